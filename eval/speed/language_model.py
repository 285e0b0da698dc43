"""A language model's decoding on a CPU, beside CTranslate2, llama.cpp and Hugging Face `generate`. Needs Linux.

    python eval/speed/language_model.py MODEL POSTS OUT PEERS/bin/python

latentgen writes free samples first, and the peers then get its prompts and the length of each of its drafts.
LATENTGEN_RUNTIME chooses its runtime. OUT keeps one model's conversions, trials of the peers' settings, and results.
A peer is measured again when latentgen's drafts have changed.

    latentgen, ctranslate2, q8_0, q4_0    drafts for one post and for a batch; the last two are llama.cpp
    default, generate                     `generate(post, 5)`, and five plain samples of the untuned base
    shell                                 `latentgen generate -n 5`
    profile                               where the time of latentgen's 5 drafts goes
"""

import argparse
import hashlib
import json
import os
import subprocess
import sys
from functools import cached_property, partial
from pathlib import Path
from statistics import fmean, median

from cases import print_table
from jobs import best_way, describe, digest, kept, run_script
from shares import HEADER

from latentgen.corpus.reading import read_posts

PEERS = {"ctranslate2": "CTranslate2, int8", "q8_0": "llama.cpp, Q8_0", "q4_0": "llama.cpp, Q4_0"}
WHOLE = {"default": "`generate(post, 5)`", "generate": "Hugging Face `generate`", "shell": "`latentgen generate -n 5`"}
SYSTEMS, MODES, DRAFTS = ("latentgen", *PEERS, *WHOLE, "profile"), ("alone", "batch"), (5, 12)
_POSTS_IN_TRIAL, _SHELL_RUNS = {"alone": 3, "batch": 16}, 3


class Benchmark:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options, self.out, self.export = options, options.out, options.out / "export"
        self.runtime = os.environ.get("LATENTGEN_RUNTIME", "default")
        self.posts = [bag.post for bag in read_posts(options.posts_file)[: options.posts + 1]]
        if len(self.posts) <= options.posts:
            raise SystemExit(f"{options.posts_file} needs {options.posts + 1} posts, as one is for warming up.")
        with (options.model / "model.safetensors").open("rb") as file:
            weights = hashlib.file_digest(file, "sha256").hexdigest()
        if kept(self.out / "weights.json", lambda: weights) != weights:
            raise SystemExit(f"{self.out} belongs to another model.")

    def keep(self, system: str, key: object, measure: partial) -> dict:
        name = f"{system}-{digest(key, self.posts, self.options.threads)}.json"
        return kept(self.out / "results" / name, measure, system in self.options.again)

    def command(self, name: str, *arguments: object) -> list[str]:
        return [sys.executable, "-m", "latentgen", name, *map(str, (self.options.model, *arguments))]

    def converted(self, system: str) -> dict[str, object]:
        """The start of a peer's job."""
        job = {"system": system, "export": self.export, "model": self.out / system, "threads": self.options.threads}
        if not self.export.exists():
            subprocess.run(self.command("export", self.export), stdout=sys.stderr, check=True)
        if not job["model"].exists():
            run_script(self.options.peer_python, "peers/convert", **job)
        return job

    @cached_property
    def first_use(self) -> dict:
        """What a runtime prepares on its first use should count in no time and no peak."""
        return run_script(sys.executable, "peers/shell", commands=[self.command("generate", "--", self.posts[-1])])

    def own(self, part: str) -> dict:
        options = self.options
        job = {"model": options.model, "posts_file": options.posts_file, "posts": options.posts, "drafts": DRAFTS}
        if part == "generate":
            return run_script(sys.executable, "own_drafts", {"LATENTGEN_RUNTIME": "eager"}, part=part, **job)
        assert self.first_use
        if part == "shell":
            commands = [self.command("generate", "-n", 5, "--", post) for post in self.posts[:-1][:_SHELL_RUNS]]
            return run_script(sys.executable, "peers/shell", commands=commands)
        return run_script(sys.executable, "own_drafts", part=part, **job)

    def peer(self, system: str, mode: str, own: dict) -> dict:
        work, threads = self.out / "results" / "work.json", self.options.threads
        work.write_text(json.dumps(own["work"]))
        job = (
            self.converted(system) | {"work": work, "mode": mode} | {key: own[key] for key in ("temperature", "min_p")}
        )
        script, batched = "peers/draft_ctranslate2" if system == "ctranslate2" else "peers/draft_llama", mode == "batch"
        run = partial(run_script, self.options.peer_python, script, **job)
        choices = {"workers": (threads, 1) if batched else (1,)}
        if system == "ctranslate2":
            choices |= {"mkl": (False, True), "slack": (0, 40) if batched else (0,)}
        else:
            choices |= {"flash_attention": (True, False), "together": (16, 4) if batched else (1,)}

        def trial(way: dict) -> float:
            return sum(run(**way, drafts=DRAFTS[:1], most_posts=_POSTS_IN_TRIAL[mode])["seconds"][str(DRAFTS[0])])

        size = min(self.options.posts, _POSTS_IN_TRIAL[mode])
        chosen = self.out / "results" / f"{system}-way-{digest(choices, mode, size, threads)}.json"
        way = kept(chosen, partial(best_way, choices, trial))
        return run(**way, drafts=DRAFTS, most_posts=None) | {"way": way}

    def report_drafts(self, peers: list[str]) -> None:
        own = self.keep("latentgen", self.runtime, partial(self.own, "drafts"))
        for mode in MODES:
            found, work = {f"latentgen, {self.runtime}": own[mode]}, own["work"][mode]
            found |= {PEERS[name]: self.keep(name, (mode, work), partial(self.peer, name, mode, own)) for name in peers}
            header = ["One post, median ms" if mode == "alone" else f"{self.options.posts} posts, posts/s"]
            for n, calls in work.items():
                tokens = fmean(length for call in calls for post in call for length in post["lengths"])
                header += [f"{n} drafts of {tokens:.1f} tokens", "latentgen's lead"]
            rows = []
            for name, result in found.items():
                rows.append([name])
                for n in work:
                    seconds, ours = median(result["seconds"][n]), median(own[mode]["seconds"][n])
                    figure = f"{1000 * seconds:,.0f}" if mode == "alone" else f"{self.options.posts / seconds:.2f}"
                    rows[-1] += [figure, f"{seconds / ours:.2f}"]
                rows[-1] += [_gigabytes(result), describe(result.get("way", {}))]
            print_table([*header, "Peak GB", "Settings"], rows)

    def report_whole(self, parts: list[str]) -> None:
        found = {part: self.keep(part, part == "generate" or self.runtime, partial(self.own, part)) for part in parts}
        rows = [[WHOLE[part], f"{median(each['seconds']):.2f}", _gigabytes(each)] for part, each in found.items()]
        print_table([f"One post, five replies, runtime {self.runtime}", "Median seconds", "Peak GB"], rows)


def _gigabytes(result: dict) -> str:
    return f"{result['peak_bytes'] / 1e9:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("model", "posts_file", "out"):
        parser.add_argument(name, type=Path)
    parser.add_argument("peer_python")
    parser.add_argument("--posts", type=int, default=8)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=SYSTEMS)
    parser.add_argument("--again", nargs="+", choices=SYSTEMS, default=[], help="measure these, even if they are kept")
    parser.add_argument("--convert-only", action="store_true")
    options = parser.parse_args()
    os.environ |= {"OMP_NUM_THREADS": str(options.threads), "CUDA_VISIBLE_DEVICES": ""}
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: options.threads])  # for libraries that count cores
    benchmark = Benchmark(options)
    peers, whole = ([name for name in names if name in options.systems] for names in (PEERS, WHOLE))
    for name in peers:
        benchmark.converted(name)
    if options.convert_only:
        return
    if peers or "latentgen" in options.systems:
        benchmark.report_drafts(peers)
    if whole:
        benchmark.report_whole(whole)
    if "profile" in options.systems:
        found = benchmark.keep("profile", benchmark.runtime, partial(benchmark.own, "profile"))
        print_table(["5 drafts", *HEADER], [[name, *each] for name, each in found.items()])


if __name__ == "__main__":
    main()
