"""Encoders from a stand-in for the Hub on this machine, which can refuse, stall and cut a download off."""

import hashlib
import json
import shutil
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from huggingface_hub import constants
from transformers import BertModel, GPT2Config, GPT2Model, GPT2Tokenizer, T5Config, T5Model, ViTConfig, ViTModel

from kgcore.data.graph import Labels
from kgcore.progress import silent
from kgcore.signals import hub
from kgcore.signals.evidence import sentences
from kgcore.signals.pretrained import is_downloaded, load_pretrained, revision_of
from kgcore.signals.signal import Unavailable
from kgcore.signals.text import encoder as cross_encoder

NAME = "some/encoder"
COMMIT = "a" * 40


def local_only(host, *rest, look_up=socket.getaddrinfo, **more):
    if host != "127.0.0.1":
        pytest.fail(f"A request for {host} went past the stand-in.")
    return look_up(host, *rest, **more)


class Handler(BaseHTTPRequestHandler):
    """`server.faults` gives, by method and file, what goes wrong with each next request for it."""

    def do_GET(self):
        file = self.path.partition("?")[0].rpartition("/")[2]
        self.server.requests.append((self.command, file))
        fault = next(self.server.faults.get((self.command, file), iter(())), None)
        if fault == "stall":
            return self.server.ended.wait()
        body = self.content(file)
        status, code = fault if isinstance(fault, tuple) else (200, "") if body else (404, "EntryNotFound")
        self.send_response(status)
        headers = {"X-Error-Code": code, "X-Repo-Commit": COMMIT, "ETag": hashlib.sha256(body).hexdigest()}
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body[: 100 if fault == "cut" else None])

    do_HEAD = do_GET

    def content(self, file):
        files = {path.name: path.read_bytes() for path in self.server.folder.iterdir()}
        if "/resolve/" in self.path:
            return files.get(file, b"")
        listing = [{"type": "file", "path": name, "size": len(body), "oid": name} for name, body in files.items()]
        about = {"id": NAME, "sha": COMMIT, "siblings": [{"rfilename": name} for name in files]}
        return (
            b""
            if file == "additional_chat_templates"
            else json.dumps(listing if "/tree/" in self.path else about).encode()
        )

    def log_message(self, *_):
        """Keep the test output clean."""


@pytest.fixture(scope="module")
def sharded(encoder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sharded")
    shutil.copytree(encoder, folder, ignore=shutil.ignore_patterns("*.safetensors"), dirs_exist_ok=True)
    BertModel.from_pretrained(encoder).save_pretrained(folder, max_shard_size="60KB")
    return folder


@pytest.fixture
def stand_in(encoder, tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.folder, server.faults, server.requests, server.ended = Path(encoder), {}, [], threading.Event()
        address = f"http://127.0.0.1:{server.server_port}"
        settings = {"ENDPOINT": address, "HF_HUB_OFFLINE": False, "HF_HUB_CACHE": str(tmp_path / "hub")}
        settings |= {"HUGGINGFACE_CO_URL_TEMPLATE": address + "/{repo_id}/resolve/{revision}/{filename}"}
        settings |= {"HF_HUB_DISABLE_TELEMETRY": True, "HF_HUB_DISABLE_IMPLICIT_TOKEN": True}
        for name, value in settings.items():
            monkeypatch.setattr(constants, name, value)
        monkeypatch.setattr("huggingface_hub.hf_api.api.endpoint", address)
        monkeypatch.setattr("transformers.utils.hub._hf_api", None, raising=False)
        monkeypatch.setattr(socket, "getaddrinfo", local_only)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(hub, "PAUSES", (0, 0))
        monkeypatch.setattr(hub, "QUICK_FAILURE", float("inf"))
        monkeypatch.setattr("huggingface_hub.file_download.time", Mock())
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.ended.set()
        server.shutdown()


def test_a_download_in_shards_survives_faults_and_is_never_asked_for_again(stand_in, sharded):
    stand_in.folder = sharded
    first, *_, last = sorted(path.name for path in sharded.glob("*.safetensors"))
    stand_in.faults = {("HEAD", "config.json"): iter([(503, "")]), ("GET", first): iter(["cut", (500, "")])}
    load_pretrained("AutoModel", NAME)
    assert is_downloaded(NAME, None) and revision_of(NAME) == COMMIT
    stand_in.requests.clear()
    cross_encoder.check(NAME)
    assert not stand_in.requests
    (hub.cached_folder(NAME, None) / last).unlink()
    assert not is_downloaded(NAME, None)


def test_a_download_that_stays_cut_off_is_not_taken_for_whole(stand_in):
    stand_in.faults = {("GET", "model.safetensors"): iter(["cut"] * 100)}
    with pytest.raises(hub.Unreachable, match="did not finish"):
        load_pretrained("AutoModel", NAME)
    assert not is_downloaded(NAME, None)
    stand_in.faults = {}
    assert load_pretrained("AutoModel", NAME)[1].config.hidden_size == 32


@pytest.mark.parametrize(
    ("fault", "said", "requests"),
    [
        ((401, "GatedRepo"), "gated.*hf auth login", 1),
        ((404, "RepoNotFound"), "no model on Hugging Face is called that", 1),
        ((404, "EntryNotFound"), "no transformers model", 1),
        ((503, ""), "no usable answer.*HF_ENDPOINT", 3),
    ],
)
def test_a_refusal_names_its_cause_and_only_a_passing_one_is_retried(stand_in, fault, said, requests):
    stand_in.faults = {("HEAD", "config.json"): iter([fault] * 100)}
    with pytest.raises(Unavailable, match=said):
        load_pretrained("AutoModel", NAME)
    assert len(stand_in.requests) == requests


def test_a_hub_that_stalls_is_waited_for_once_and_one_that_is_down_is_unreachable(stand_in, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 0.3)
    monkeypatch.setattr(hub, "QUICK_FAILURE", 0.1)
    stand_in.faults = {("HEAD", "config.json"): iter(["stall"])}
    with pytest.raises(hub.Unreachable, match="timed out"):
        load_pretrained("AutoModel", NAME)
    stand_in.shutdown()
    stand_in.socket.close()
    with pytest.raises(hub.Unreachable, match="refused"):
        load_pretrained("AutoModel", NAME)


def test_a_timeout_that_means_never_does_not_stop_a_download(stand_in, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 10**12)
    assert len(load_pretrained("AutoModel", NAME)[0]) > 5


def test_a_folder_may_be_relative_or_under_home(stand_in, sharded, monkeypatch):
    monkeypatch.setenv("HOME", str(sharded.parent))
    monkeypatch.chdir(sharded.parent)
    for name in (f"~/{sharded.name}", sharded.name):
        assert len(load_pretrained("AutoModel", name)[0]) > 5 and revision_of(name) == ""
        assert hub.located(name) == str(sharded.resolve())
    for name in ("~/missing", "./missing", "/no/such/folder", ""):
        with pytest.raises(Unavailable, match="no such folder"):
            load_pretrained("AutoModel", name)
    assert not stand_in.requests


def test_without_a_pad_token_a_text_reads_the_same_alone_and_in_a_batch(tmp_path):
    letters = ["<|endoftext|>", "Ġ", ":", *"abcdefghijklmnopqrstuvwxyz"]
    GPT2Tokenizer(vocab={letter: index for index, letter in enumerate(letters)}, merges=[]).save_pretrained(tmp_path)
    size = {"n_embd": 16, "n_layer": 1, "n_head": 2, "bos_token_id": 0, "eos_token_id": 0, "initializer_range": 0.5}
    GPT2Model(GPT2Config(vocab_size=len(letters), **size)).save_pretrained(tmp_path)
    name = str(tmp_path)
    labels = Labels.bare(["short", "a much longer text"])
    adapter = {
        key: value.detach().numpy()
        for key, value in cross_encoder.trainable(cross_encoder.adapted(name, None)[1]).items()
    }
    pairs = [(text, text) for text in labels.names]
    vectors = [sentences.read(labels, np.arange(count), name, "cpu", silent)[0] for count in (1, 2)]
    scores = [
        cross_encoder.probabilities(name, None, name, adapter, pairs[:count], "cpu", "fp32")[0] for count in (1, 2)
    ]
    np.testing.assert_allclose(*vectors, atol=0.02)
    np.testing.assert_allclose(*scores, atol=1e-5)


def test_an_encoder_decoder_gives_sentence_vectors_and_an_image_model_is_refused(encoder, tmp_path):
    t5, vit = (str(shutil.copytree(encoder, tmp_path / name)) for name in ("t5", "vit"))
    T5Model(T5Config(vocab_size=5000, d_model=8, d_kv=4, d_ff=8, num_layers=1, num_heads=2)).save_pretrained(t5)
    sentences.check(t5)
    ViTModel(ViTConfig(hidden_size=8, num_hidden_layers=1, num_attention_heads=2, intermediate_size=8)).save_pretrained(
        vit
    )
    for check in (sentences.check, cross_encoder.check):
        with pytest.raises(Unavailable, match="vit"):
            check(vit)
