"""The public benchmarks that load by name, with their text."""

import csv
import io
import json
from collections.abc import Callable
from dataclasses import dataclass

from kgcore.data.downloads import Download, fetch
from kgcore.data.graph import SPLITS
from kgcore.data.options import ImportOptions, TableOptions
from kgcore.data.parts import ENDS, Attributes, Parts
from kgcore.data.readers.files import File, members
from kgcore.progress import Progress
lazy from kgcore.data.readers.gather import gather
lazy from kgcore.data.readers.tables import read_grid
lazy from kgcore.data.readers.texts import unescape

CONVE = "TimDettmers/ConvE/f3c0eb286025410fa5b4c04696c918264163d0ca"
KG_BERT = "yao8839836/kg-bert/0b8f625108efcb9b43603b6840f2548ff3d3c973/data"
CODEX = "tsafavi/codex/3132e426c2a6b643b70bad679905a3a6270be440/data"
FREEBASE_TEXT = Download(
    "wangbo9719/StAR_KGC/a42a82c4a3510110e434611191b922ee0613495f/StAR/data/FB15k-237/fb-entity2text-new.txt",
    "d982bb5b950820dabc00aee9870cae2035d48c169d10c9f2c225579e19528aa2",
)
FREEBASE_CREDIT = "from Freebase, with descriptions gathered by Xie et al. 2016."


@dataclass(frozen=True)
class Benchmark:
    """`facts` is one archive or a file for each split. `describe` takes the parts, then the files of `text`."""

    title: str
    credit: str
    entities: int
    relations: int
    train: int
    valid: int
    test: int
    facts: tuple[Download, ...]
    text: tuple[Download, ...]
    describe: Callable[..., None]


def read_benchmark(name: str, progress: Progress) -> Parts:
    benchmark = BENCHMARKS[name]
    paths = [fetch(download, progress) for download in benchmark.facts]
    text = [File.at(fetch(download, progress)) for download in benchmark.text]
    source = paths[0] if len(paths) == 1 else dict(zip(SPLITS, paths, strict=True))
    parts = gather(source, ImportOptions(separator="\t", header=False, columns=("1", "2", "3")), progress)
    parts.name, parts.credit = benchmark.title, benchmark.credit
    benchmark.describe(parts, *text)
    return parts


def _id_lines(file: File) -> dict[str, str]:
    """Lines of an id, a tab and a text."""
    grid = read_grid(file, TableOptions(separator="\t"), [])
    return dict(zip(grid.texts(0), grid.texts(1), strict=True))


def _freebase(parts: Parts, file: File) -> None:
    for id_, text in _id_lines(file).items():
        name, _, description = text.partition(" -- ")
        parts.entities[id_] = Attributes(unescape(name), unescape(description))
    parts.notes.append("Descriptions are the first sentence of Freebase's, and some are cut short.")


def _wordnet(parts: Parts, file: File) -> None:
    for id_, text in _id_lines(file).items():
        name, _, gloss = text.partition(", ")
        parts.entities[id_] = Attributes(name.strip(), gloss.strip())


def _yago(parts: Parts) -> None:
    parts.entities = {id_: Attributes(id_.replace("_", " ")) for id_ in parts.ids(ENDS)}


def _codex(parts: Parts, archive: File, relations: File) -> None:
    table = next(file for file in members(archive) if file.stem == "entity_text")
    rows = csv.DictReader(io.StringIO(table.text()), delimiter="\t")
    parts.entities = {row["qid"]: Attributes(row["name"], row["description"], row["ent_type"]) for row in rows}
    labels = json.loads(relations.content())
    parts.relations = {id_: Attributes(text["label"], text["description"]) for id_, text in labels.items()}


def _counted(folder: str, *counts: int) -> tuple[Download, ...]:
    names = ("train", "dev", "test")
    return tuple(Download(f"{KG_BERT}/{folder}/{name}.tsv", facts=n) for name, n in zip(names, counts, strict=True))


# fmt: off
BENCHMARKS: dict[str, Benchmark] = {
    "fb15k": Benchmark(
        "FB15k", f"FB15k: Bordes et al. 2013, {FREEBASE_CREDIT}",
        14_951, 1_345, 483_142, 50_000, 59_071,
        _counted("FB15K", 483_142, 50_000, 59_071),
        (FREEBASE_TEXT,),
        _freebase,
    ),
    "fb15k-237": Benchmark(
        "FB15k-237", f"FB15k-237: Toutanova and Chen 2015, {FREEBASE_CREDIT}",
        14_541, 237, 272_115, 17_535, 20_466,
        (Download(f"{CONVE}/FB15k-237.tar.gz", "311df7930f842a02979eaa7a802484a6afe62303c07f915f1e6edbc30cbe05e8"),),
        (FREEBASE_TEXT,),
        _freebase,
    ),
    "wn18rr": Benchmark(
        "WN18RR", "WN18RR: Dettmers et al. 2018, from Princeton WordNet.",
        40_943, 11, 86_835, 3_034, 3_134,
        (Download(f"{CONVE}/WN18RR.tar.gz", "1eb9152f804c140d163462c0d49f65e5a0b30ab5fbb375c5e3353c11a6249060"),),
        (Download(f"{KG_BERT}/WN18RR/entity2text.txt",
                  "8f5c6f11753dafa879917b9bdf73d398ceb3bd4bed8d5553177e1e0f2c37521f"),),
        _wordnet,
    ),
    "yago3-10": Benchmark(
        "YAGO3-10", "YAGO3-10: Dettmers et al. 2018, from YAGO3 by Mahdisoltani et al. 2015.",
        123_182, 37, 1_079_040, 5_000, 5_000,
        _counted("YAGO3-10", 1_079_040, 5_000, 5_000),
        (),
        _yago,
    ),
    "codex-s": Benchmark(
        "CoDEx-S", "CoDEx-S: Safavi and Koutra 2020, from Wikidata.",
        2_034, 42, 32_888, 1_827, 1_828,
        (Download(f"{CODEX}/triples/codex-s/train.txt",
                  "64f93b7f314f3936a6f65739721429db3f6a7c8f5a1e1104ec3bb544f7434f59"),
         Download(f"{CODEX}/triples/codex-s/valid.txt",
                  "3831c0e57daef03c3a18cdd1a72e370b496f696c5218883d35c7d2ab8a6a772c"),
         Download(f"{CODEX}/triples/codex-s/test.txt",
                  "27127fcb34688c4778e88a39ef3c9b540807da846021e9d9685660ac1838aca1")),
        (Download("tsafavi/cascader/a4c10c567a5fbddf7c0e0f9af86f37097a69b7d3/data/codex-s.zip",
                  "a694dce18671c0361b06d9c661d5aff55d865528fad2b7fa7e542ce38c340103"),
         Download(f"{CODEX}/relations/en/relations.json",
                  "2b467fab26430a0500e5fe82cdb9b3c4fbcfda01827ff3bfa833dc5470ad92f7")),
        _codex,
    ),
}
# fmt: on
