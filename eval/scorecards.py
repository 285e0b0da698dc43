"""Train and score the models of docs/results.md.

    python eval/scorecards.py DATA OUT [circa] [weibo]

DATA has a folder for each corpus, with train.jsonl, dev.jsonl and test.jsonl. Runs resume, so the command can be
repeated. The budgets are in minutes: run nothing else meanwhile.
"""

import sys
from pathlib import Path

import latentgen
from latentgen.training.budget import SHARES

MINUTES = {"circa": 5, "weibo": 15}
COLUMNS = {
    "BLEU-1": ("bleu", 0),
    "BLEU-2": ("bleu", 1),
    "BLEU-4": ("bleu", 3),
    "max F1": ("max_f1", None),
    "lift": ("lift", None),
    "echo": ("echo", None),
    "distinct-2": ("distinct", 1),
    "top share": ("top_share", None),
    "stutter": ("stutter", None),
    "coverage": ("coverage", None),
    "POS edit distance": ("pos_edit_distance", None),
}


def train_models(corpus: Path, out: Path, minutes: float) -> dict[str, Path]:
    default, frozen, plain = (out / f"{corpus.name}{suffix}" for suffix in ("", "-frozen", "-none"))
    files = {"data": corpus / "train.jsonl", "dev": corpus / "dev.jsonl", "quiet": True}
    latentgen.train(**files, out=default, minutes=minutes)
    # The same joint stage, from the same two-stage model and for as long, without REINFORCE.
    control = {"init": default / "two-stage", "stage": "joint", "joint": {"freeze_predictor": True}}
    latentgen.train(**files, **control, out=frozen, minutes=minutes * SHARES["joint"])
    latentgen.train(**files, out=plain, minutes=minutes, latent="none")
    return {"REINFORCE": default, "two-stage": default / "two-stage", "predictor frozen": frozen, "no latent": plain}


def cell(row: dict, key: str, index: int | None) -> str:
    if key not in row:
        return "–"
    value, p_value = row[key], row.get("p_values", {}).get(key)
    if index is not None:
        value, p_value = value[index], p_value and p_value[index]
    mark = r"\*" if not row["control"] and p_value is not None and p_value < 0.05 else ""
    return f"{value:.1f}{mark}" if key == "bleu" else f"{value:.3f}{mark}"


def main(data: str, out: str, *corpora: str) -> None:
    for name in corpora or MINUTES:
        models = train_models(Path(data, name), Path(out), MINUTES[name])
        report = Path(out, f"{name}.html")
        scorecard = latentgen.evaluate(list(models.values()), Path(data, name, "test.jsonl"), report=report)
        labels = {str(folder): label for label, folder in models.items()}
        print(f"\n| {name}, {MINUTES[name]} minutes | {' | '.join(COLUMNS)} |\n|{'---|' * (len(COLUMNS) + 1)}")
        for row in scorecard.rows:
            label = labels.get(row["system"], f"`{row['system']}`")
            print(f"| {label} | {' | '.join(cell(row, *column) for column in COLUMNS.values())} |")
        print("", *scorecard.warnings, sep="\n", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
