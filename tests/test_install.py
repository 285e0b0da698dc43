"""The package runs its main job outside the checkout. Its dependencies come from the environment under test."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PIP, OFFLINE = [sys.executable, "-m", "pip", "--quiet"], ["--no-index", "--no-deps", "--no-build-isolation"]


@pytest.mark.parametrize("source, language", [("wheel", "zh"), ("git", "en")])
def test_an_installed_copy_trains_the_demo(cli, tmp_path, source, language):
    project, site = tmp_path / "project", tmp_path / "site"
    shutil.copytree(ROOT / "latentgen", project / "latentgen")
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, project)
    if source == "wheel":
        subprocess.run([*PIP, "wheel", *OFFLINE, "--wheel-dir", tmp_path, project], check=True)
        (requirement,) = tmp_path.glob("*.whl")
    else:
        git = ["git", "-C", project, "-c", "user.name=test", "-c", "user.email=test@example.com"]
        for arguments in (["init", "-q"], ["add", "."], ["commit", "-q", "--no-gpg-sign", "-m", "Test"]):
            subprocess.run([*git, *arguments], check=True)
        requirement = f"git+{project.as_uri()}"
    subprocess.run([*PIP, "install", *OFFLINE, "--target", site, requirement], check=True)

    environment = {"PYTHONPATH": str(site), "PYTHONVERBOSE": "1"}  # which says where each module came from
    trained = cli("train", "--steps", 2, "--set", f"language={language}", env=environment, cwd=tmp_path)
    assert trained.returncode == 0, trained.stderr[-2000:]
    assert str(site / "latentgen" / "training") in trained.stderr
    assert (tmp_path / "runs" / f"demo-{language}" / "report.html").exists()


def test_the_checks_pass_whatever_a_user_leaves_in_the_checkout(tmp_path):
    for name in ("eval", "tests", "latentgen"):
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__", "fixtures"))
    shutil.copy(ROOT / "pyproject.toml", tmp_path)

    def complaints():
        commands = (
            [sys.executable, "-m", "ruff", "check", "."],
            [sys.executable, "-m", "ruff", "format", "--check", "."],
        )
        return [subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout for command in commands]

    before = complaints()
    for name in ("runs", "tables", "training", "datasets", "tokenizers", "data"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "mine.py").write_text("import os,sys\n")
    (tmp_path / "my_rewards.py").write_text("import os,sys\n")
    assert all(before)
    assert complaints() == before
