"""From a corpus of the paper's size to the first training steps: time and memory."""

import json
import os
import random
import shutil
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import psutil
from cases import Case, print_table

_PAIRS, _REPLIES_TO_POST = 4_250_000, 10


def report(cases: list[Case]) -> None:
    case = next(case for case in cases if case.corpus.name == "weibo")
    rows = []
    for pairs in (_PAIRS // 10, _PAIRS):
        runs = case.kept(f"scale-{pairs}", partial(_measure, case, pairs))
        rows.append([f"{pairs:,}", *(f"{seconds:.0f} s, {memory / 1e9:.1f} GB" for seconds, memory in runs)])
    print_table(["Pairs", "First run", "The same run, resumed", "A new run on the same file"], rows)


def _measure(case: Case, pairs: int) -> list[tuple[float, int]]:
    folder = case.path(f"scale-{pairs}")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    _synthesise(case, pairs, folder / "corpus.jsonl")
    return [_until_training(folder, out) for out in ("first", "first", "second")]


def _synthesise(case: Case, pairs: int, path: Path) -> None:
    """Each text is the head of one real text and the tail of another, and no two are the same."""
    bags, draw, seen = case.bags("train"), random.Random(0), set()

    def spliced(texts: list[str]) -> str:
        while True:
            first, second = draw.choices(texts, k=2)
            if (text := first[: len(first) // 2 + 1] + second[len(second) // 2 :]) not in seen:
                seen.add(text)
                return text

    posts = [bag.post.replace(" ", "") for bag in bags]
    replies = [reply.replace(" ", "") for bag in bags for reply in bag.responses]
    with path.open("w", encoding="utf-8") as file:
        for _ in range(pairs // _REPLIES_TO_POST):
            bag = {"post": spliced(posts), "responses": [spliced(replies) for _ in range(_REPLIES_TO_POST)]}
            print(json.dumps(bag, ensure_ascii=False), file=file)


def _until_training(folder: Path, out: str) -> tuple[float, int]:
    """Seconds, and the most memory that the command and its workers held together, mapped files included."""
    command = [sys.executable, "-m", "latentgen", "train", "--data", "corpus.jsonl", "--out", out]
    command += ["--pretrained", "none"]
    log, started, peak = folder / "stderr.txt", time.perf_counter(), 0
    with log.open("w") as errors:
        settings = {"cwd": folder, "env": os.environ | {"LATENTGEN_CACHE": "cache"}, "stderr": errors}
        process = psutil.Popen([*command, "--set", "tagger=rjieba"], stdout=subprocess.DEVNULL, **settings)
        while "  step " not in log.read_text():
            if process.poll() is not None:
                raise SystemExit(log.read_text())
            peak = max(peak, sum(map(_resident, (process, *process.children(recursive=True)))))
            time.sleep(0.1)
        seconds = time.perf_counter() - started
        process.terminate()
        process.wait()
    return seconds, peak


def _resident(process: psutil.Process) -> int:
    try:
        return process.memory_info().rss
    except psutil.NoSuchProcess:
        return 0
