"""Two real processes under torchrun, on loopback. This file is also the script that they run."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import raam

EXAMPLE = Path(__file__).parents[3] / "examples" / "deep_distributed.py"
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback")


def torchrun(*arguments):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    launch = (
        f"-m torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port}"
    )
    done = subprocess.run(
        [sys.executable, *launch.split(), *arguments],
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_example_trains_one_model(tmp_path):
    lines = torchrun(EXAMPLE, tmp_path / "m.raam").splitlines()
    saved = raam.load(tmp_path / "m.raam").fingerprint
    assert sorted(lines) == [f"process {rank} has model {saved}" for rank in (0, 1)]


def test_processes_agree_stop_together_and_resume(tmp_path):
    torchrun(__file__, tmp_path)
    first, second = (json.loads((tmp_path / f"{rank}.json").read_text()) for rank in (0, 1))
    assert first == second
    assert first["alone"] != first["together"] == first["resumed"]
    assert "differ in their data" in first["refusal"]


def work(folder, rank):
    trees = raam.loads("(f a b) (g (f b (g a))) (h a b a (g b) b) (a)", "penn")

    def fit(items=trees, **options):
        return raam.DeepRAAM(8, hidden=4, **options).fit(items).fingerprint

    fit(max_steps=20, checkpoint=folder / "run")
    results = {
        "resumed": fit(max_steps=30, checkpoint=folder / "run"),
        "together": fit(max_steps=30),
        "alone": fit(max_steps=30, distributed=False),
        "timed": fit(max_seconds=0.1, variational=True),
        "leaves": fit(trees[-1:], max_steps=3),
    }
    try:
        fit(trees[rank:])
    except raam.InputError as error:
        results["refusal"] = str(error)
    (folder / f"{rank}.json").write_text(json.dumps(results))


if __name__ == "__main__":
    work(Path(sys.argv[1]), int(os.environ["RANK"]))
