"""Training tokens a second beside Eole, in short runs. training.py has the time to a dev loss."""

from functools import partial

from cases import Case, print_table
from peer_training import short_run
from training import own_run

SECONDS = 60


def report(cases: list[Case]) -> None:
    rows = []
    for case in cases:
        peer = case.kept("Eole-throughput", partial(short_run, case, "Eole", SECONDS // 2))
        runs = {"latentgen": own_run(case, SECONDS), "AdamW": own_run(case, SECONDS // 2, "adamw")}
        cells = [f"{run['tokens_per_second']:,.0f} ({run['peak_bytes'] / 1e9:.1f})" for run in (peer, *runs.values())]
        ratios = [f"{run['tokens_per_second'] / peer['tokens_per_second']:.2f}" for run in runs.values()]
        rows.append([case, *cells, *ratios])
    print_table(["Target tokens/s (peak GB)", "Eole", "latentgen", "With AdamW", "Times Eole", "With AdamW"], rows)
