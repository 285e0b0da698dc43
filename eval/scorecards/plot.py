"""POS edit distance during joint tuning."""

from collections.abc import Mapping
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from latentgen.training.engine.log import read_log


def plot_edit_distance(runs: Mapping[str, Path], path: Path) -> None:
    figure = Figure(figsize=(6, 3), layout="constrained")
    axes = figure.subplots()
    for label, folder in runs.items():
        points = [(row["step"], row["pos_edit_distance"]) for row in read_log(folder) if "pos_edit_distance" in row]
        axes.plot(*zip(*points, strict=True), label=label)
    axes.set(xlabel="step of the joint stage", ylabel="POS edit distance", xlim=0, ylim=0)
    axes.legend()
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None})
