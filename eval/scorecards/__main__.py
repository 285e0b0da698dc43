"""Train and score the models of docs/results.md, and print its tables.

    python eval/scorecards DATA OUT [circa] [dailydialog-pp] [weibo]

DATA has a folder for each corpus, with train.jsonl, dev.jsonl and test.jsonl. Runs resume and replies are kept in OUT,
so the command can be repeated. The budgets are in minutes: run nothing else meanwhile. Delete
OUT/kept after a change to decoding.
"""

import sys
from pathlib import Path

from plot import plot_edit_distance
from runs import MINUTES, Runs
from tables import Tables


def main(data: str, out: str, *corpora: str) -> None:
    for name in corpora or MINUTES:
        runs = Runs(Path(data, name), Path(out))
        tables = Tables(runs)
        tables.default_against_plain()
        tables.steering()
        if name != "dailydialog-pp":
            tables.latents()
        if name == "circa":
            tables.candidate_counts()
            lines = {"default loss": runs.default(), "the paper's loss": runs.papers_loss()}
            plot_edit_distance(lines, Path(out, "pos-edit-distance.svg"))


if __name__ == "__main__":
    main(*sys.argv[1:])
