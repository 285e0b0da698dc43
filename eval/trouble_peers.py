"""IB1-IG against TiMBL, and RIPPER against Weka's JRip, on the same features and folds.

apt-get install timbl weka
python eval/trouble_peers.py DSTC2_FOLDER [--folds N] [--tasks N...]

Times are CPU seconds for one fold, user and system, children included. A peer's *net* time leaves out a run that only
starts and loads the same files. For TiMBL that run also learns, so its net time is that of classifying alone, while
latentgen's is always that of `fit` and `predict`.
"""

import argparse
import resource
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from latentgen.conversation.trouble.ib1 import IB1IG
from latentgen.conversation.trouble.logs import read_turns
from latentgen.conversation.trouble.ripper import Ripper
from latentgen.conversation.trouble.study import FOLDS
from latentgen.conversation.trouble.tasks import TASKS, PaperFeatures
from latentgen.conversation.trouble.turns import QUESTIONS
from latentgen.conversation.trouble.validation import Scores, assign_folds, splits

WEKA_JAR = Path("/usr/share/java/weka.jar")
# The quickest of the settings tried: compact files and gain-ratio order for TiMBL, sparse ARFF for Weka.
TIMBL = "timbl -a IB1 -m O -w gr -k 1 -F Compact -l 1 --Treeorder=GRO +vS -f train.txt -o out.txt -t".split()
JAVA = ["java", "-Xms1g", "-Xmx3g", "-XX:+UseSerialGC", "-cp", str(WEKA_JAR)]
WEKA_FILES = "-t train.arff -T test.arff -p 0".split()  # with -p, it does not also evaluate on the training set


class Trial:
    """Each learner's predictions and CPU seconds on one task, over the folds so far."""

    def __init__(self, patterns, folder):
        self.patterns, self.folder = patterns, folder
        self.predicted, self.seconds, self.truth = defaultdict(list), defaultdict(float), []

    def add_fold(self, training, test):
        values, labels = self.patterns.values, self.patterns.labels
        self.truth += labels[test].tolist()
        for name, learner in {"IB1-IG": IB1IG(), "RIPPER": Ripper()}.items():
            with self.timed(name):
                predicted = learner.fit(values[training], labels[training]).predict(values[test])
            self.predicted[name] += predicted.tolist()

        for name, rows in {"train": training, "test": test, "one": test[:1]}.items():
            (self.folder / f"{name}.txt").write_bytes(as_compact(values[rows], labels[rows]))
            (self.folder / f"{name}.arff").write_text(as_arff(values[rows], labels[rows], self.patterns.features))
        self.run("TiMBL loading", [*TIMBL, "one.txt"])
        self.run("TiMBL", [*TIMBL, "test.txt"])
        self.predicted["TiMBL"] += [line.endswith("1") for line in (self.folder / "out.txt").read_text().split()]
        self.run("JRip loading", [*JAVA, "weka.classifiers.rules.ZeroR", *WEKA_FILES])
        listing = self.run("JRip", [*JAVA, "weka.classifiers.rules.JRip", *WEKA_FILES])
        rows = [line.split() for line in listing.splitlines()]
        self.predicted["JRip"] += [cells[2].endswith(":1") for cells in rows if cells and cells[0].isdecimal()]

    def run(self, name, command):
        with self.timed(name):
            return subprocess.run(command, cwd=self.folder, check=True, capture_output=True, text=True).stdout

    @contextmanager
    def timed(self, name):
        start = cpu_seconds()
        yield
        self.seconds[name] += cpu_seconds() - start

    def agreement(self, ours, peer):
        return f"{np.mean(np.equal(self.predicted[ours], self.predicted[peer])):.2%}"

    def scores(self, name):
        scores = Scores.of(np.array(self.truth), np.array(self.predicted[name]))
        return f"{100 * scores.accuracy:.1f} / {100 * scores.f1:.1f}"

    def times(self, ours, peer, folds):
        mine, whole, loading = (self.seconds[name] / folds for name in (ours, peer, f"{peer} loading"))
        return f"{mine:.3f} | {whole:.2f} | {whole - loading:.2f} | {(whole - loading) / mine:.0f}×"


def cpu_seconds():
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


def as_compact(values, labels):
    """One character a feature, and then the class."""
    newlines = np.full(len(labels), -1, np.int8)
    codes = np.column_stack([values.astype(np.int8).toarray(), labels, newlines])
    return np.frombuffer(b"0123456789ABCDEF\n", np.uint8)[codes].tobytes()


def as_arff(values, labels, features):
    sizes = [2 if feature.word else len(QUESTIONS) + 1 for feature in features] + [2]
    header = [f"@attribute f{number} {{{','.join(map(str, range(size)))}}}" for number, size in enumerate(sizes)]
    lists = values.tolil()
    rows = [
        ",".join(f"{column} {value}" for column, value in [*zip(columns, row, strict=True), (len(features), label)])
        for columns, row, label in zip(lists.rows, lists.data, labels.astype(int), strict=True)
    ]
    return "\n".join(["@relation turns", *header, "@data", *(f"{{{row}}}" for row in rows), ""])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="holds train.jsonl.gz")
    parser.add_argument("--folds", type=int, default=1, choices=range(1, FOLDS + 1), help="how many of the ten to run")
    parser.add_argument("--tasks", type=int, nargs="+", default=[3, 5, 8], help="of the eight; 7 and 8 are slow")
    options = parser.parse_args()
    if not (shutil.which("timbl") and WEKA_JAR.exists()):
        parser.error("the peers are missing: apt-get install timbl weka")

    turns = read_turns(options.folder / "train.jsonl.gz", labelled=True)
    features, folds = PaperFeatures(turns), assign_folds(turns, FOLDS, seed=0)
    memory = ["| Task | Same predictions | IB1-IG s | TiMBL s | TiMBL net s | Speed, on net |", "|---" * 6 + "|"]
    rules = [
        "| Task | RIPPER accuracy / F1 | JRip accuracy / F1 | RIPPER s | JRip s | JRip net s | Speed, on net |",
        "|---" * 7 + "|",
    ]
    with tempfile.TemporaryDirectory() as folder:
        for task in (task for task in TASKS if task.number in options.tasks):
            trial = Trial(features.patterns(task), Path(folder))
            for training, test in splits(folds[trial.patterns.turns], trial.patterns.labels)[: options.folds]:
                trial.add_fold(training, test)
            agreement, scores = trial.agreement("IB1-IG", "TiMBL"), " | ".join(map(trial.scores, ("RIPPER", "JRip")))
            memory.append(f"| {task.number} | {agreement} | {trial.times('IB1-IG', 'TiMBL', options.folds)} |")
            rules.append(f"| {task.number} | {scores} | {trial.times('RIPPER', 'JRip', options.folds)} |")
            print(memory[-1], rules[-1], file=sys.stderr)  # as progress
    print(*memory, "", *rules, "", f"{cpu_seconds():.0f} CPU seconds in all", sep="\n")


if __name__ == "__main__":
    main()
