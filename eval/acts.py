"""Every figure in docs/acts.md.

    OMP_NUM_THREADS=1 python -m eval.acts DATA OUT [STEP...]

DATA has the folders swda, cped and banking77. A step is a run below, CORPUS-linear, few-examples or speed; with
none, all are taken. Models and their scores are kept in OUT, and are not trained again.
"""

import argparse
import json
import shutil
import time
from pathlib import Path
from random import Random
from statistics import fmean, median
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import torch

from eval.acts_linear import linear_baseline
from latentgen.conversation.acts.evaluation import evaluate_acts
from latentgen.conversation.acts.plan import hold_out
from latentgen.conversation.acts.tagger import ActTagger
from latentgen.conversation.acts.training import train_acts
from latentgen.conversation.acts.utterances import read_utterances


class Corpus(NamedTuple):
    train: str
    dev: str | None
    test: str
    measure: str  # what is tuned on dev


CORPORA = {
    "swda": Corpus("swda/train.jsonl.gz", "swda/dev.jsonl", "swda/test.jsonl", "accuracy"),
    "mapped": Corpus("swda/mapped-train.jsonl.gz", "swda/mapped-dev.jsonl", "swda/mapped-test.jsonl", "macro_f1"),
    "cped": Corpus("cped/train.jsonl", None, "cped/test.jsonl", "weighted_f1"),
    "banking77": Corpus("banking77/train.csv", None, "banking77/test.csv", "accuracy"),
}
MINILM = {"encoder": "sentence-transformers/all-MiniLM-L6-v2"}
CHINESE_BERT = {"encoder": "google-bert/bert-base-chinese"}
MULTILINGUAL = {"encoder": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"}
ALONE, BESIDE = {"ngrams": False}, {"subwords": True}
# Each name begins with its corpus.
RUNS: dict[str, dict[str, Any]] = {
    "swda-frozen": MINILM | ALONE | {"freeze": True, "minutes": 2},
    "swda-tuned-3-layers": MINILM | ALONE | {"layers": 3, "minutes": 2},
    **{
        f"swda-{architecture}": ALONE | {"architecture": architecture, "minutes": 0.75}
        for architecture in ("bilstm-attention", "cnn", "cnn-lstm", "contextual-lstm")
    },
    "swda-no-download": {"minutes": 4},
    "mapped-no-download": {"minutes": 2},
    "cped-no-download": {"minutes": 1, "epochs": 3},
    "banking77-no-download": {"minutes": 1},
    "swda-pretrained": MINILM | BESIDE | {"layers": 4, "encoder_learning_rate": 2e-4, "minutes": 19},
    "mapped-pretrained": MINILM | BESIDE | {"layers": 4, "encoder_learning_rate": 2e-4, "minutes": 3.5},
    "cped-pretrained": CHINESE_BERT | BESIDE | {"layers": 4, "encoder_learning_rate": 1e-4, "minutes": 11, "epochs": 3},
    "cped-multilingual": MULTILINGUAL | BESIDE | {"layers": 6, "minutes": 5.5, "epochs": 3},
}
SHOWN = ("accuracy", "weighted_f1", "macro_f1", "auc", "calibration_error", "minutes")


def train_and_score(data: Path, folder: Path, corpus: Corpus, settings: dict[str, Any]) -> dict[str, Any]:
    shutil.rmtree(folder, ignore_errors=True)  # a resumed run's time would be too short
    dev, started = corpus.dev and data / corpus.dev, time.monotonic()
    tagger = train_acts(data / corpus.train, dev=dev, out=folder, favour=corpus.measure, **settings)
    minutes = (time.monotonic() - started) / 60
    return evaluate_acts(tagger, data / corpus.test) | {"minutes": minutes}


def score_linear(data: Path, corpus: Corpus) -> dict[str, Any]:
    train, test = read_utterances(data / corpus.train), read_utterances(data / corpus.test)
    train, dev = (train, read_utterances(data / corpus.dev)) if corpus.dev else hold_out(train, seed=0)
    parts = [([row.text for row in rows], [row.act for row in rows]) for rows in (train, dev, test)]
    return linear_baseline(*parts, corpus.measure, refit=corpus.dev is None)


def print_scores(data: Path, out: Path, step: str) -> None:
    result, corpus = out / f"{step}.json", CORPORA[step.partition("-")[0]]
    if not result.exists():
        scores = train_and_score(data, out / step, corpus, RUNS[step]) if step in RUNS else score_linear(data, corpus)
        result.write_text(json.dumps(scores))
    scores = json.loads(result.read_text())
    print(f"{step:24}", *(f"{name} {scores[name]:.4f}" for name in SHOWN if name in scores), sep="  ", flush=True)


def print_few_examples(data: Path) -> None:
    """Ten draws of 5 intents. The confidence should be high for those alone."""
    train, test = (read_utterances(data / name) for name in (CORPORA["banking77"].train, CORPORA["banking77"].test))
    small_talk = read_utterances(data / CORPORA["swda"].test)[:500]
    for examples in (3, 10):
        draws = []
        for random in map(Random, range(10)):
            intents = random.sample(sorted({row.act for row in train}), 5)
            rows = [row[:2] for act in intents for row in random.sample([x for x in train if x.act == act], examples)]
            with TemporaryDirectory() as folder:
                tagger = train_acts(rows, out=folder, quiet=True)
            known = [row for row in test if row.act in intents]
            others = random.sample([row for row in test if row.act not in intents], 200)
            sure = [fmean(x.confidence >= 0.5 for x in tagger.tag(texts)) for texts in (known, others, small_talk)]
            draws.append([fmean(x.act == row.act for x, row in zip(tagger.tag(known), known, strict=True)), *sure])
        line = "{} examples: accuracy {:.2f}; confident on these intents {:.2f}, on others {:.2f}, on small talk {:.2f}"
        print(line.format(examples, *map(fmean, zip(*draws, strict=True))))


def print_speed(data: Path, out: Path) -> None:
    """From text to label, on swda's test set: all of it at once, and one utterance at a time."""
    texts = [row.text for row in read_utterances(data / CORPORA["swda"].test)]
    for name, count in (("swda-no-download", len(texts)), ("swda-pretrained", 1000)):
        if (out / f"{name}.json").exists():
            tagger = ActTagger.from_pretrained(out / name, "cpu")
            tagger.tag(texts[-1:])
            rate = count / _seconds_to_tag(tagger, texts[:count])  # once, since a second pass would find words cached
            latency = median(_seconds_to_tag(tagger, [text]) for text in texts[:100])
            print(f"{name}: {rate:,.0f} a second; {1000 * latency:.1f} ms for one; {torch.get_num_threads()} thread(s)")


def _seconds_to_tag(tagger: ActTagger, texts: list[str]) -> float:
    started = time.perf_counter()
    tagger.tag(texts)
    return time.perf_counter() - started


def main() -> None:
    known = [*(f"{corpus}-linear" for corpus in CORPORA), *RUNS, "few-examples", "speed"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("steps", nargs="*", metavar="STEP", help=", ".join(known))
    arguments = parser.parse_args()
    if unknown := set(arguments.steps).difference(known):
        parser.error(f"there is no step {', '.join(sorted(unknown))}")
    data, out = arguments.data, arguments.out
    out.mkdir(parents=True, exist_ok=True)
    for step in arguments.steps or known:
        if step == "speed":
            print_speed(data, out)
        elif step == "few-examples":
            print_few_examples(data)
        else:
            print_scores(data, out, step)


if __name__ == "__main__":
    main()
