"""Two real processes train as one would."""

import os
import signal
import socket
import subprocess
import sys

import pytest
import torch

import latentgen
from latentgen.training.engine.distributed import DistributedContext
from latentgen.training.engine.log import read_log
from tests.toy import TINY, same_weights, toy_bags, weights

# Seven dev posts do not halve. Dropout is the one thing that depends on how a batch is cut.
DATA, DEV = toy_bags()[7:], toy_bags()[:7]
SETTINGS = TINY | {"steps": 6, "save_every": 2, "generator.dropout": 0.0, "joint.batch_posts": 9, "device": "cpu"}

# The real command. One process may send itself a signal as a step of the joint stage begins.
COMMAND = """
import os, sys
from latentgen.cli.app import main
from latentgen.training.stages import JointStage
rank, number, step = sys.argv.pop(1).split()
loss = JointStage.loss

def signalling(stage, *part):
    if os.environ["RANK"] == rank and stage.step_seed[-1] == int(step):
        os.kill(os.getpid(), int(number))
    return loss(stage, *part)

JointStage.loss = signalling
main()
"""


@pytest.fixture(scope="module")
def arguments(tmp_path_factory):
    from tests.toy import write_bags

    folder = tmp_path_factory.mktemp("data")
    files = ["--data", write_bags(folder / "data.jsonl", DATA), "--dev", write_bags(folder / "dev.jsonl", DEV)]
    return ["train", *map(str, files), *(f"--set={name}={value}" for name, value in SETTINGS.items())]


@pytest.fixture(scope="module")
def by_two(tmp_path_factory, arguments):
    folder = tmp_path_factory.mktemp("two")
    launcher = [
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={free_port()}",
    ]
    command = [sys.executable, *launcher, "-m", "latentgen", *arguments, "--out", folder]
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=200, env=os.environ | {"OMP_NUM_THREADS": "1"}
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("Scorecard on dev") == done.stderr.count("Training on") == 1
    return folder


@pytest.fixture(scope="module")
def by_one(tmp_path_factory):
    folder = tmp_path_factory.mktemp("one")
    latentgen.train(data=DATA, dev=DEV, out=folder, quiet=True, **SETTINGS)
    return folder


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def run_bare(arguments, fault):
    """Without a launcher, which would end the other process itself. Returns each one's status and messages."""
    shared = os.environ | {"WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port())}
    ranks = [
        subprocess.Popen(
            [sys.executable, "-c", COMMAND, fault, *arguments],
            env=shared | {"RANK": rank, "LOCAL_RANK": rank, "OMP_NUM_THREADS": "1"},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        )
        for rank in "01"
    ]
    try:
        return [(process.communicate(timeout=120)[1], process.returncode) for process in ranks]
    finally:
        for process in ranks:
            process.kill()


def assert_same_training(folder, other):
    torch.testing.assert_close(weights(folder), weights(other), atol=1e-4, rtol=0)
    for own, others in zip(read_log(folder), read_log(other), strict=True):
        assert own | {"seconds": 0} == pytest.approx(others | {"seconds": 0}, abs=1e-3)


def test_two_processes_make_the_updates_of_one_and_count_each_dev_post_once(by_one, by_two):
    assert {record["stage"] for record in read_log(by_two) if "dev_top_share" in record} == {
        "generator",
        "predictor",
        "joint",
    }
    assert_same_training(by_two, by_one)


@pytest.mark.parametrize("passes", [3, 40])
def test_accumulated_passes_make_the_update_of_one(by_one, tmp_path, passes):
    latentgen.train(data=DATA, dev=DEV, out=tmp_path, quiet=True, passes=passes, **SETTINGS)
    assert_same_training(tmp_path, by_one)


def test_when_one_process_is_stopped_or_dies_so_does_the_other_and_the_run_resumes_exactly(by_two, arguments, tmp_path):
    arguments = [*arguments, "--out", str(tmp_path)]
    (said, status), (_, other_status) = run_bare(arguments, f"1 {signal.SIGTERM:d} 0")
    assert status == other_status == -signal.SIGTERM
    assert "Saved at step 1 of the joint stage" in said

    (said, status), _ = run_bare(arguments, f"1 {signal.SIGKILL:d} 3")
    assert status == 1
    assert "Another process of this run has stopped" in said
    assert "Traceback" not in said

    assert [status for _, status in run_bare(arguments, "none 0 0")] == [0, 0]
    assert same_weights(weights(tmp_path), weights(by_two))


@pytest.mark.parametrize("count", [0, 1, 7, 12])
def test_every_item_is_in_one_part_of_one_process(count):
    members = [type("Member", (DistributedContext,), {"rank": rank, "size": 3})() for rank in range(3)]
    parts = [part for member in members for part in member.parts(count, passes=2)]
    assert sorted(item for part in parts for item in range(count)[part]) == list(range(count))
