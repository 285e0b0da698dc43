"""Measurements that are made in a process of their own, and kept."""

import hashlib
import json
import os
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

_HERE = Path(__file__).resolve().parent


def run_script(python: str, script: str, environment: dict[str, str] | None = None, **job: Any) -> Any:
    """Run a script of this folder on a job, as peers/job.py describes."""
    command = [python, _HERE / f"{script}.py", json.dumps(job, default=str)]
    done = subprocess.run(command, env=os.environ | (environment or {}), capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(f"{script} failed:\n{done.stderr[-3000:]}")
    return json.loads(done.stdout.splitlines()[-1])


def kept(path: Path, measure: Callable[[], Any], again: bool = False) -> Any:
    """A measurement, made once, so that a benchmark can be stopped and continued."""
    if again or not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(measure()))
    return json.loads(path.read_text())


def digest(*settings: object) -> str:
    return hashlib.sha256(json.dumps(settings, sort_keys=True, default=str).encode()).hexdigest()[:8]


def best_way(options: dict[str, tuple], cost: Callable[[dict], float]) -> dict:
    """Start from each option's first value, and try the others one option at a time."""
    way, costs = {name: values[0] for name, values in options.items()}, {}
    for name, values in options.items():
        if len(ways := [way | {name: value} for value in dict.fromkeys(values)]) > 1:
            costs |= {digest(each): cost(each) for each in ways if digest(each) not in costs}
            way = min(ways, key=lambda each: costs[digest(each)])
    return way


def describe(way: dict) -> str:
    return ", ".join(f"{name}={value}" for name, value in way.items())
