"""Training logs as line charts, laid out for the page's SVG."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

Logs = Mapping[str, Sequence[Mapping[str, Any]]]  # each system's log records

LEFT, RIGHT, TOP, BOTTOM = 46, 286, 8, 128  # the plot's edges in the SVG
_MOST_POINTS = 240
_STAGES = {"generator": "Generator", "predictor": "Predictor", "joint": "Joint"}
# A chart's title, and the keys of its line on training batches and its line on dev.
_CHARTS = {
    "loss": ("loss", "dev_loss"),
    "reward": ("reward", "dev_reward"),
    "max F1": (None, "dev_max_f1"),
    "entropy": ("entropy", None),
    "KL from the pretrained predictor": ("kl", None),
    "POS edit distance": ("pos_edit_distance", "dev_pos_edit_distance"),
}


class Line(NamedTuple):
    system: str
    on_dev: bool
    points: list[tuple[float, float]]


class Chart(NamedTuple):
    title: str
    lines: list[Line]
    x_ticks: dict[str, float]  # each label's place
    y_ticks: dict[str, float]


def charts(logs: Logs) -> Iterator[Chart]:
    """A chart for each stage and quantity that was logged. Stages get their own, since their scales differ."""
    for stage, stage_title in _STAGES.items():
        for title, keys in _CHARTS.items():
            lines = [
                Line(system, key != keys[0], points)
                for system, records in logs.items()
                for key in keys
                if key and (points := _series(records, stage, key))
            ]
            if lines:
                yield _lay_out(f"{stage_title}: {title}", lines)


def _series(records: Sequence[Mapping[str, Any]], stage: str, key: str) -> list[tuple[float, float]]:
    # A resumed run logs some steps twice, and the later record is the one that counts.
    by_step = {
        record["step"]: value
        for record in records
        if record.get("stage") == stage and isinstance(value := record.get(key), int | float) and math.isfinite(value)
    }
    if not by_step:
        return []
    runs = np.array_split(np.array(sorted(by_step.items())), min(len(by_step), _MOST_POINTS))
    return [tuple(run.mean(axis=0).tolist()) for run in runs]


def _lay_out(title: str, lines: list[Line]) -> Chart:
    steps, values = zip(*(point for line in lines for point in line.points), strict=True)
    x, x_ticks = _axis(0, max(4, *steps), LEFT, RIGHT)
    y, y_ticks = _axis(min(values), max(values), BOTTOM, TOP)
    placed = [line._replace(points=[(x(step), y(value)) for step, value in line.points]) for line in lines]
    return Chart(title, placed, x_ticks, y_ticks)


def _axis(low: float, high: float, start: int, end: int) -> tuple[Callable[[float], float], dict[str, float]]:
    """Return a function from values to coordinates on an axis with round limits, and the axis's ticks."""
    rough = max(high - low, abs(high) / 100, 0.001) / 4
    power = 10 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    first = math.floor(low / step)
    last = max(first + 1, math.ceil(high / step))

    def place(value: float) -> float:
        return round(start + (value / step - first) / (last - first) * (end - start), 1)

    return place, {f"{tick * step:,.8g}": place(tick * step) for tick in range(first, last + 1)}
