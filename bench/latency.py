# SPDX-License-Identifier: GPL-2.0
"""How long after it begins a stall is reported, at T = 10 s."""

import math
import os
import random

import matplotlib
import numpy
from matplotlib.figure import Figure

from commands import TREE
from guests import DETECTORS, Detector, for_each
from table import Table, ours

THRESHOLD_SECONDS = 10
PHASES = int(os.environ.get("PHASES") or 100)
SEED = int(os.environ.get("SEED") or 1)
ONE, EVERY = "One CPU stuck", "Every CPU stuck"
PLOT = TREE / "docs/latency.svg"
COLOURS = ["#d55e00", "#0072b2", "#cc79a7", "#009e73"]

Seconds = list[float]  # one for each stall; infinite where it was missed


def _trials(shape: str) -> list[str]:
    dice = random.Random(SEED)
    return [f"{dice.randrange(4) if shape == ONE else '0-3'}:{dice.randrange(10_000, 20_000)}"
            for _ in range(PHASES)]


def _latencies(detector: Detector, shape: str) -> Seconds:
    return [math.inf if value == "missed" else int(value) / 1e6
            for value in detector.measure("latency.sh", *_trials(shape),
                                          options="--shift 7")["latency"]]


def _plot(shapes: dict[str, list[Seconds]]) -> None:
    matplotlib.rcParams.update({"svg.hashsalt": "nmiwatch", "svg.fonttype": "none"})
    figure = Figure(figsize=(9, 3.2), layout="constrained")
    panels = figure.subplots(1, len(shapes), sharex=True, sharey=True)
    for axes, (shape, runs) in zip(panels, shapes.items()):
        axes.axvline(THRESHOLD_SECONDS, color="grey", linestyle=":", linewidth=1)
        for row, (seconds, colour) in enumerate(zip(runs, COLOURS)):
            if caught := [value for value in seconds if math.isfinite(value)]:
                spread = numpy.linspace(-0.3, 0.3, len(caught))
                axes.scatter(caught, row + spread, s=7, color=colour, linewidths=0)
            if missed := len(seconds) - len(caught):
                axes.text(20.5, row, f"{missed} of {len(seconds)} missed", color=colour,
                          ha="right", va="center")
        axes.set(title=shape, xlabel="seconds from the stall to its report", xlim=(0, 21),
                 ylim=(len(runs) - 0.5, -0.5), yticks=range(len(runs)),
                 yticklabels=[detector.name for detector in DETECTORS])
    figure.suptitle(f"Threshold {THRESHOLD_SECONDS} s, {PHASES} random phases, in emulation",
                    fontsize="medium")
    figure.savefig(PLOT, metadata={"Date": None, "Creator": None})


def measure() -> Table:
    shapes = {shape: for_each(DETECTORS, lambda detector: _latencies(detector, shape))
              for shape in (ONE, EVERY)}
    _plot(shapes)
    table = Table()

    def add(shape: str, name: str, percent: int, least: float = 0, most: float = math.inf) -> None:
        values = [sorted(seconds)[max(math.ceil(len(seconds) * percent / 100), 1) - 1]
                  for seconds in shapes[shape]]
        target = f"≥ {least} s" if least else f"≤ {most} s" if math.isfinite(most) else ""
        table.add(f"{shape}: {name}",
                  [f"{value:.3f} s" if math.isfinite(value) else "missed" for value in values],
                  target, all(least <= value <= most for value in ours(values)))

    add(ONE, "earliest", 0, least=THRESHOLD_SECONDS)
    add(ONE, "median", 50)
    add(ONE, "99th percentile", 99, most=THRESHOLD_SECONDS + 0.02)
    add(ONE, "latest", 100, most=THRESHOLD_SECONDS + 0.5)
    add(EVERY, "earliest", 0, least=THRESHOLD_SECONDS)
    add(EVERY, "median", 50)
    add(EVERY, "latest", 100, most=THRESHOLD_SECONDS + 2.5)
    return table
