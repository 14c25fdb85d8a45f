import os
import socket
import subprocess
import sys

import numpy as np
import psutil

from kgcore.building.build import build
from kgcore.workspace.workspace import Workspace


def test_two_workers_resume_after_a_loss_and_match_one_process(graph, built, request_for, tmp_path):
    request = request_for(["text"], settings={"epochs": 6, "precision": "fp32", "text.reference": "base"}, sample=60)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={port}",
    ]
    command += [
        "-m",
        "--",
        "kgcore",
        "build",
        built,
        "--out",
        tmp_path / "two",
        "--signals=text",
        "--map=pca",
        "--device=cpu",
        "--sample=60",
    ]
    command += [f"--set={key}={value}" for key, value in request.settings.items()]
    environment = os.environ | {"KGCORE_CHECKPOINT_SECONDS": "0", "KGCORE_CACHE": str(tmp_path / "cache")}
    environment["GLOO_SOCKET_IFNAME"] = next(name for name in psutil.net_if_addrs() if name.startswith("lo"))
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as first:
        next(line for line in first.stderr if "epoch 2" in line)
        next(child for child in psutil.Process(first.pid).children() if child.environ().get("RANK") == "1").kill()
        first.communicate(timeout=60)
    assert first.returncode != 0
    second = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=200)
    assert second.returncode == 0, second.stderr
    assert "epoch 1:" not in second.stderr

    build(graph, tmp_path / "one", request)
    one, two = (Workspace(tmp_path / name).model() for name in ("one", "two"))
    np.testing.assert_allclose(one.reranker.base.embeddings.entities, two.reranker.base.embeddings.entities, atol=0.01)
    entity, relation, answer = one.results("valid").rows[0].tolist()
    np.testing.assert_allclose(
        *(each.score_query(entity, relation, "valid", answer).signal_scores["lambda"].values for each in (one, two)),
        atol=0.02,
    )
