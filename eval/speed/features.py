"""The other commands, on a small input and a large one, through the command line and in a running Python."""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial

from cases import Case, print_table

import latentgen
from latentgen.corpus.reading import read_bags, read_posts
from latentgen.files.text import read_lines
from latentgen.judging import load_judge
from latentgen.predictors.pattern_classifier import PatternClassifier
from latentgen.text.languages import get_language
from latentgen.text.tagging import tag_all


def report(cases: list[Case]) -> None:
    small = [case for case in cases if case.size == "small"]
    found = [case.kept("features", partial(_measure, case)) for case in small]
    rows = [[name, *(each[name] for each in found)] for name in found[0]]
    print_table(["Seconds", *(case.corpus.name for case in small)], rows)


def _measure(case: Case) -> dict[str, str]:
    folder, (train, test) = (
        case.pattern_model,
        (case.corpus / f"{name}.jsonl" for name in ("train", "test")),
    )
    model, mbr, replies = latentgen.Responder.from_pretrained(folder), {"method": "mbr"}, case.path("replies.jsonl")
    post, posts = (bags := read_posts(test))[0].post, len(bags)
    texts = [reply for bag in read_bags(train) for reply in bag.responses]
    language, patterns = get_language(model.language.name), []
    sampler = PatternClassifier(model.blueprint.latent.candidates, width=8)

    def command(*arguments: object) -> Callable[[], bytes]:
        return partial(
            subprocess.check_output,
            [sys.executable, "-m", "latentgen", *map(str, arguments)],
            stderr=subprocess.DEVNULL,
        )

    def candidates() -> list[list[str]]:
        return [[each["text"] for each in json.loads(line)["candidates"]] for line in read_lines(replies)]

    judge = load_judge(model.language.name)
    generate_all = command("generate", folder, "--input", test, "-n", 5, "--json", "--set", "method=mbr")
    work: dict[str, tuple[Callable[[], object], str]] = {
        "`--help`": (command("--help"), ""),
        "`convert`, test": (command("convert", test), f"{posts} posts"),
        "`convert`, train": (command("convert", train), f"{len(texts):,} pairs"),
        "`read_bags`, train": (partial(read_bags, train), ""),
        "`inspect`, train": (command("inspect", train), ""),
        "`tag_all`, train's replies": (
            lambda: patterns.extend(each.tags for each in tag_all(language, texts)),
            language.tagger,
        ),
        "Labelling them with patterns": (
            lambda: [sampler.weight(patterns[i : i + 512]) for i in range(0, len(patterns), 512)],
            "",
        ),
        "`generate -n 5`, one post": (command("generate", folder, post, "-n", 5, "--set", "method=mbr"), ""),
        "`Responder.generate`, the same": (partial(model.generate, post, 5, settings=mbr), ""),
        "`generate -n 5`, test": (lambda: replies.write_bytes(generate_all()), ""),
        "`generate_many`, the same": (lambda: list(model.generate_many(bags, 5, settings=mbr)), ""),
        "`score --no-judge`, those replies": (command("score", replies, "--refs", test, "--no-judge"), ""),
        "`latentgen.score`, the same": (lambda: latentgen.score([replies], test, no_judge=True), ""),
        "The judge, 250 of them": (lambda: judge.judge(bags[:50], candidates()[:50]), ""),
    }
    model.generate(post, settings=mbr)
    judge.judge(bags[:1], [["a"]])
    found = {}
    for name, (run, note) in work.items():
        started = time.perf_counter()
        run()
        found[name] = f"{time.perf_counter() - started:.2f}" + f" ({note})" * bool(note)
    return found
