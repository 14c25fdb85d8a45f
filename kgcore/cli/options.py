"""Arguments and options that several commands take."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option
from typer.core import TyperCommand

from kgcore.errors import UserError
lazy from kgcore.data.options import ImportOptions

Source = Annotated[str, Argument(help="demo, a benchmark's name, a file, a folder, an archive or a saved mapping.")]
Where = Annotated[str, Argument(help="demo, or a workspace's folder.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace what is there.")]
Device = Annotated[str, Option(help="auto, cpu, cuda or mps.")]
SPLIT_SEED = "Which automatic split to draw. 0 by default."
Set = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="A setting, such as epochs=20 or text.k=5.")
]
Out = Annotated[Path | None, Option(help="Write a .csv, .tsv, .xlsx, .parquet, .json, .tex or .md file.")]
Top = Annotated[int, Option(min=1, help="How many to show.")]

Model = Annotated[str | None, Option(help="The workspace's first, by default.")]
Method = Annotated[str | None, Option(help="base, prototypes, text, papers or everything, which is the default.")]
Preset = Annotated[str | None, Option(help="Saved weights, in place of the tuned ones.")]
Weight = Annotated[list[str] | None, Option("--weight", metavar="NAME=VALUE", help="Such as mu=0.5 or lambda=0.")]
Type = Annotated[list[str] | None, Option("--type", help="Allow only candidates of this type.")]
Candidates = Annotated[Path | None, Option(help="Allow only the candidates in this file, one id or name a line.")]

Separator = Annotated[str | None, Option(help="A character, or tab, comma, semicolon, pipe or space.")]
Header = Annotated[bool | None, Option("--header/--no-header", help="Whether the first row names the columns.")]
Encoding = Annotated[str | None, Option(help="Of text files, such as cp1252.")]
Language = Annotated[str | None, Option(help="Of the labels to take from RDF or KGTK, such as de. en by default.")]
IdsPerType = Annotated[bool | None, Option(help="Whether one id under two types is two entities.")]
Sheet = Annotated[str | None, Option(help="Of a workbook.")]
Columns = Annotated[str | None, Option(metavar="HEAD,RELATION,TAIL", help="By name, or by number from 1.")]
Target = Annotated[str | None, Option(help="The relation that splitting, stopping, tuning and metrics follow.")]
ColdStart = Annotated[str | None, Option(help="head or tail: hold out all target facts of such entities.")]
Holdout = Annotated[float | None, Option(help="The share of facts for each of valid and test.")]
DescribedOnly = Annotated[bool | None, Option("--described-only", help="Drop entities that have no description.")]


def pairs(given: list[str] | None, option: str) -> dict[str, str]:
    if wrong := [item for item in given or () if "=" not in item]:
        raise UserError(f"{option} {wrong[0]}: write it as NAME=VALUE.")
    found = [(key.strip(), value) for key, _, value in (item.partition("=") for item in given or ())]
    if twice := [key for key, count in Counter(key for key, _ in found).items() if count > 1]:
        raise UserError(f"{option} {twice[0]} is given more than once.")
    return dict(found)


class StrictCommand(TyperCommand):
    """Refuses an option that takes one value and is given twice, where Typer would keep the last without a word."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, met = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(met).items():
            if count > 1 and not option.multiple:
                ctx.fail(f"{option.opts[0]} is given more than once, and takes only one value.")
        return super().parse_args(ctx, args)


def import_options(context: Context, split_seed: int | None = None) -> ImportOptions:
    """The import options among a command's own, which bear their names."""
    given = {name: context.params.get(name) for name in ImportOptions.model_fields} | {"seed": split_seed}
    return ImportOptions.checked(**{name: value for name, value in given.items() if value is not None})
