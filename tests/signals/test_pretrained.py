import shutil

import pytest
import torch
from huggingface_hub import constants
from transformers import BertModel

from kgcore.signals.pretrained import is_downloaded, load_pretrained
from kgcore.signals.signal import Unavailable
from kgcore.signals.text.encoder import adapted, trainable, with_adapter

WITHOUT_TOKENIZER = shutil.ignore_patterns("tokenizer*", "vocab*")
COMMIT = "a" * 40


def test_a_folder_without_tokenizer_files_is_refused(encoder, tmp_path):
    folder = shutil.copytree(encoder, tmp_path / "bare", ignore=WITHOUT_TOKENIZER)
    with pytest.raises(Unavailable, match="lacks its tokenizer files"):
        load_pretrained("AutoModel", str(folder))


def test_a_cache_without_tokenizer_files_is_not_a_download(encoder, tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    snapshot = tmp_path / "models--some--encoder" / "snapshots" / COMMIT
    shutil.copytree(encoder, snapshot, ignore=WITHOUT_TOKENIZER)
    assert not is_downloaded("some/encoder", COMMIT)
    with pytest.raises(Unavailable, match="it is not downloaded"):
        load_pretrained("AutoModel", "some/encoder", COMMIT)
    shutil.copytree(encoder, snapshot, dirs_exist_ok=True)
    assert is_downloaded("some/encoder", COMMIT)
    assert len(load_pretrained("AutoModel", "some/encoder", COMMIT)[0]) > 5


def test_a_layer_that_the_checkpoint_lacks_is_the_same_in_training_and_scoring(encoder, graph, tmp_path):
    folder = str(shutil.copytree(encoder, tmp_path / "no pooler"))
    BertModel.from_pretrained(encoder, add_pooling_layer=False).save_pretrained(folder)
    tokenizer, trained = adapted(folder, None, seed=7)
    adapter = {name: tensor.detach().numpy() for name, tensor in trainable(trained).items()}
    batch = tokenizer(*graph.entities.names[:2], return_tensors="pt")
    _, scoring = with_adapter(folder, None, adapter)
    assert scoring(**batch).logits.item() == pytest.approx(trained.eval()(**batch).logits.item(), abs=1e-5)
    other = trainable(adapted(folder, None, seed=8)[1])
    assert not all(torch.equal(tensor, other[name]) for name, tensor in trainable(trained).items())
