"""A run is never lost, and never mistaken for another."""

import errno
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import latentgen
from latentgen import Responder, UserError
from latentgen.training.engine import loop
from latentgen.training.engine.log import read_log
from latentgen.training.run import Run, read_record
from latentgen.training.stages import GeneratorStage
from tests.toy import FOODS, OPENINGS, TINY, same_weights, toy_bags, weights

FIXTURES, MAPS = Path(__file__).parents[1] / "fixtures", Path("/proc/self/maps")

# Words and tags are given, so that each process starts quickly. An epoch has about four steps in every stage.
PAIRS = [
    (f"{opening} {food}", reply)
    for food in FOODS
    for opening in OPENINGS
    for reply in (f"{food}/N please/X", f"no/X more/D {food}/N now/D")
]
SETTINGS = TINY | {"language": "given", "steps": 12, "save_every": 3, "generator.dropout": 0.1}
SETTINGS |= {"generator.batch_tokens": 128, "predictor.batch_posts": 20, "joint.batch_posts": 20}

# The real command, which sends itself a signal just before the nth time that it moves a written file into place.
SIGNALLED_COMMAND = """
import os, pathlib, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell ignores it in background jobs
number, name, nth = int(sys.argv.pop(1)), sys.argv.pop(1), int(sys.argv.pop(1))
replace, calls = pathlib.Path.replace, []

def signalling(partial, path):
    calls.extend([path] * str(path).endswith(name))
    if len(calls) == nth and str(path).endswith(name):
        if number == 9:
            os.truncate(partial, partial.stat().st_size // 2)
        os.kill(os.getpid(), number)
    return replace(partial, path)

pathlib.Path.replace = signalling
from latentgen.cli.app import main
main()
"""


def train(out, data=PAIRS, **settings):
    return latentgen.train(data=data, out=out, quiet=True, **SETTINGS | settings)


def train_until_signalled(out, number, name, nth):
    data = out.parent / "pairs.tsv"
    data.write_text("".join(f"{post}\t{reply}\n" for post, reply in PAIRS))
    settings = [f"--set={name}={value}" for name, value in SETTINGS.items()]
    command = [sys.executable, "-c", SIGNALLED_COMMAND, int(number), name, nth, "train", "--data", data, "--out", out]
    return subprocess.run([*map(str, command), *settings], capture_output=True, text=True, timeout=200)


def history(folder):
    return [{**record, "seconds": None} for record in read_log(folder) if "dev_top_share" in record]


@pytest.fixture(scope="module")
def uninterrupted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("uninterrupted")
    train(folder)
    return folder


def assert_same_run(folder, other):
    assert same_weights(weights(folder), weights(other))
    assert same_weights(weights(folder / "two-stage"), weights(other / "two-stage"))
    assert history(folder) == history(other)
    assert {path.relative_to(folder) for path in folder.rglob("*")} == {
        path.relative_to(other) for path in other.rglob("*")
    }


def test_a_run_killed_in_the_middle_of_saves_ends_with_the_very_same_weights(uninterrupted, tmp_path):
    out = tmp_path / "run"
    for name, nth in [
        ("config.json", 1),  # while the model is first written
        ("generator.safetensors", 4),  # in the second epoch
        ("model.safetensors", 2),  # after a checkpoint, before its weights are published
        ("predictor.safetensors", 3),
        ("two-stage/model.safetensors", 1),
        ("joint.safetensors", 4),
    ]:
        assert train_until_signalled(out, signal.SIGKILL, name, nth).returncode == -signal.SIGKILL
    train(out)
    assert_same_run(out, uninterrupted)


@pytest.mark.parametrize("number, status", [(signal.SIGINT, 130), (signal.SIGTERM, -signal.SIGTERM)])
def test_a_signal_saves_first_and_then_exits(uninterrupted, tmp_path, number, status):
    stopped = train_until_signalled(tmp_path / "run", number, "joint.safetensors", 1)
    assert stopped.returncode == status
    assert "Saved at step 3 of the joint stage" in stopped.stderr
    assert "Traceback" not in stopped.stderr
    train(tmp_path / "run")
    assert_same_run(tmp_path / "run", uninterrupted)


def test_a_full_disk_stops_the_run_and_leaves_the_last_checkpoint(uninterrupted, tmp_path, monkeypatch):
    fsync, writes = os.fsync, []

    def filling(descriptor):
        writes.append(descriptor)
        if len(writes) > 20:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        fsync(descriptor)

    with monkeypatch.context() as patch, pytest.raises(UserError, match=r"No space left(.|\n)*checkpoint is intact"):
        patch.setattr(os, "fsync", filling)
        train(tmp_path)
    assert Responder.from_pretrained(tmp_path).generate("tea")
    train(tmp_path)
    assert_same_run(tmp_path, uninterrupted)


def test_a_loss_that_is_not_finite_stops_the_run_and_leaves_the_last_checkpoint(uninterrupted, tmp_path, monkeypatch):
    loss, factors = GeneratorStage.loss, iter([1.0] * 7 + [float("nan")])
    with monkeypatch.context() as patch, pytest.raises(UserError, match="no longer a finite number, at step 7"):
        patch.setattr(GeneratorStage, "loss", lambda *step: (loss(*step)[0] * next(factors), {}))
        train(tmp_path)
    train(tmp_path)
    assert_same_run(tmp_path, uninterrupted)


@pytest.mark.parametrize(
    "change, named",
    [
        ({"seed": 1}, r"seed \(was 0, now 1\)"),
        ({"joint.kl_weight": 0.5}, r"joint\.kl_weight"),
        ({"latent": "none"}, "latent"),
        ({"steps": 11}, "already had --steps 12, which is more than 11"),
        ({"steps": None, "epochs": 20}, "budget in steps, not epochs"),
        ({"steps": None, "minutes": 20}, "budget in steps, not minutes"),
        ({"steps": 13, "seed": 1}, r"What differs: seed \(was 0, now 1\)\."),
        ({"steps": 13, "stage": "generator"}, "past the generator stage"),
        ({"data": PAIRS[1:]}, "content of --data"),
        ({"dev": PAIRS[:2]}, "content of --dev"),
    ],
)
def test_a_different_run_is_refused_and_nothing_is_touched(uninterrupted, change, named):
    before = {path: path.read_bytes() for path in uninterrupted.rglob("*") if path.is_file()}
    with pytest.raises(UserError, match=named):
        train(uninterrupted, **change)
    assert before == {path: path.read_bytes() for path in uninterrupted.rglob("*") if path.is_file()}


def test_a_finished_run_is_not_trained_again_even_after_a_move(uninterrupted, tmp_path):
    moved = shutil.copytree(uninterrupted, tmp_path / "moved")
    train(moved, save_every=7)
    assert_same_run(moved, uninterrupted)


def test_a_second_process_on_the_folder_is_refused(cli, toy_file, tmp_path):
    with Run.claim(tmp_path):
        second = cli("train", "--data", toy_file, "--out", tmp_path)
    assert second.returncode == 1
    assert "Another process is training" in second.stderr


def test_a_folder_with_other_files_is_refused(tmp_path):
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(UserError, match="holds other files"):
        train(tmp_path)
    assert (tmp_path / "README.md").read_text() == "mine"


def test_a_stage_that_is_run_alone_may_bring_its_own_settings(uninterrupted, tmp_path):
    train(tmp_path, stage="generator")
    train(tmp_path, stage="predictor")
    train(tmp_path, stage="joint", joint={"kl_weight": 9.0})
    assert read_record(tmp_path).config.joint.kl_weight == 9.0
    assert read_log(tmp_path)[-2]["kl"] < read_log(uninterrupted)[-2]["kl"]
    with pytest.raises(UserError, match="kl_weight"):
        train(tmp_path, stage="joint", joint={"kl_weight": 1.0})


def test_a_default_that_is_given_must_be_the_runs_value_too(tmp_path):
    own = {"steps": 1, "joint.kl_weight": 9.0}
    train(tmp_path, stage="generator", steps=1)
    train(tmp_path, stage="predictor", steps=1)
    train(tmp_path, stage="joint", **own)
    with pytest.raises(UserError, match=r"joint\.kl_weight \(was 9\.0, now 0\.025\)"):
        train(tmp_path, stage="joint", **own | {"joint.kl_weight": 0.025})
    assert train(tmp_path, stage="joint", steps=1).model.stage == "joint"


def test_a_default_that_a_language_replaces_cannot_be_given_on_resuming(tmp_path):
    chinese = {"data": [(f"你好吗{number}", "我很好") for number in range(30)], "language": "zh", "tagger": "rjieba"}
    settings = chinese | {"steps": 1, "stage": "generator"}
    train(tmp_path, **settings)
    with pytest.raises(UserError, match=r"decoding\.temperature \(was 0\.5, now 0\.7\)"):
        train(tmp_path, **settings, **{"decoding.temperature": 0.7})
    assert train(tmp_path, **settings, **{"decoding.temperature": 0.5, "generator.learning_rate": None})


def test_a_run_of_format_1_is_not_resumed_with_todays_reward(tmp_path):
    run = shutil.copytree(FIXTURES / "format-1-stopped", tmp_path / "run")
    with pytest.raises(UserError, match=r"joint\.reward \(was max_f1, now specific_f1\)"):
        latentgen.train(data=toy_bags(), out=run, reward="specific_f1", steps=9, quiet=True)


@pytest.mark.parametrize("name", ["format-2-pos-sample", "format-2-sentence"])
def test_a_run_of_format_2_is_still_the_same_run(tmp_path, name):
    run = shutil.copytree(FIXTURES / name, tmp_path / "run")
    latentgen.train(**read_record(run).asked | {"data": toy_bags(), "out": run}, quiet=True)
    assert same_weights(weights(run), weights(FIXTURES / name))


@pytest.mark.skipif(not MAPS.exists(), reason="needs Linux to list the mapped files")
def test_a_resumed_run_has_no_file_mapped_when_it_saves(tmp_path, monkeypatch):
    """Windows cannot replace or delete a mapped file."""
    loss, factors = GeneratorStage.loss, iter([1.0] * 7 + [float("nan")])
    with monkeypatch.context() as patch, pytest.raises(UserError, match="finite"):
        patch.setattr(GeneratorStage, "loss", lambda *step: (loss(*step)[0] * next(factors), {}))
        train(tmp_path, stage="generator")
    save, mapped = loop.save_checkpoint, []

    def watching(*arguments):
        mapped.append([line for line in MAPS.read_text().splitlines() if str(tmp_path) in line])
        save(*arguments)

    monkeypatch.setattr(loop, "save_checkpoint", watching)
    train(tmp_path, stage="generator")
    assert mapped
    assert not any(mapped)


def test_a_run_that_never_began_does_not_hold_its_folder(uninterrupted, tmp_path):
    chinese = [("你好", "你好/l 啊/y"), ("再见", "明天/t 见/v")]
    with pytest.raises(UserError, match="cannot write"):
        train(tmp_path, chinese, init=uninterrupted)
    assert train(tmp_path, chinese, steps=1).model.stage == "joint"


def test_a_stage_needs_the_ones_before_it(tmp_path):
    with pytest.raises(UserError, match="needs the generator stage first"):
        train(tmp_path, toy_bags(), stage="joint")
