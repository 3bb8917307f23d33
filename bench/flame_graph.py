# SPDX-License-Identifier: GPL-2.0
"""Draws the manual's flame graph. Debian does not package flamegraph.pl by itself."""

from itertools import groupby
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

COLOURS = ["#fdd49e", "#fdbb84", "#fc8d59"]


def draw_flame_graph(totals_ms: dict[str, int], path: Path) -> None:
    """TOTALS_MS has the lines of 'nmiwatchctl stalls --folded'."""
    stacks = sorted((frames.split(";"), total_ms) for frames, total_ms in totals_ms.items())
    depth = max(len(frames) for frames, _ in stacks)
    matplotlib.rcParams.update({"svg.hashsalt": "nmiwatch", "svg.fonttype": "none"})
    figure = Figure(figsize=(9, 0.8 + 0.25 * depth), layout="constrained")
    axes = figure.subplots()
    for level in range(depth):
        left_ms = 0
        for frames, group in groupby(stacks, lambda stack: stack[0][:level + 1]):
            width_ms = sum(total_ms for _, total_ms in group)
            if len(frames) > level:
                bar, = axes.barh(level, width_ms, 1, left_ms, color=COLOURS[level % len(COLOURS)],
                                 edgecolor="white")
                axes.text(left_ms, level, f" {frames[level]}", va="center", fontsize=7,
                          clip_on=True, in_layout=False).set_clip_path(bar)
            left_ms += width_ms
    axes.set(xlabel="total duration of the stalls in ms", xlim=(0, sum(totals_ms.values())),
             ylim=(-0.5, depth - 0.5), yticks=[])
    figure.savefig(path, metadata={"Date": None, "Creator": None})
