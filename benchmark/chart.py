"""Draws idx's speed against its peers as an SVG bar chart.

    ./dev python benchmark/chart.py docs/speed.csv docs/speed.svg --title "NVIDIA H100"

The CSV has the columns case, score, peer, peer_us and idx_us. Each score gets a panel, or with
--summary one line.
"""

from __future__ import annotations

import argparse
import csv
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

import matplotlib.pyplot as plt
from matplotlib.axes import Axes

FASTER, SLOWER = "#2a7ab0", "#d1603d"
BAR_INCHES, PANEL_INCHES = 0.19, 0.7
HEADINGS = {
    "det": "Deterministic, against deterministic peers",
    "relaxed": "Relaxed, against any peer",
    "free": "Deterministic, against any peer",
    "plain": "Order cannot matter, against any peer",
    "fused": "Fused reductions, against any peer",
}


@dataclass(frozen=True)
class Bar:
    case: str
    peer: str
    ratio: float


def read_panels(path: Path) -> dict[str, list[Bar]]:
    panels: dict[str, list[Bar]] = {}
    with path.open(newline="", encoding="utf-8-sig") as file:
        for row in csv.DictReader(file):
            ratio = float(row["peer_us"]) / float(row["idx_us"])
            panels.setdefault(row["score"], []).append(Bar(row["case"], row["peer"], ratio))
    return panels


def draw_panel(axes: Axes, score: str, bars: list[Bar]) -> None:
    """Bars start at 1 on a log scale, so a loss is drawn as large as the same win."""
    bars = sorted(bars, key=lambda bar: bar.ratio)
    for y, bar in enumerate(bars):
        axes.barh(y, bar.ratio - 1, left=1, color=FASTER if bar.ratio >= 1 else SLOWER)
        axes.text(max(1, bar.ratio) * 1.04, y, f"{bar.ratio:.2f}  ({bar.peer})", va="center")
    mean = geometric_mean(bar.ratio for bar in bars)
    axes.set_title(f"{HEADINGS.get(score, score)}: geometric mean {mean:.2f}", loc="left")
    axes.set_yticks(range(len(bars)), [bar.case for bar in bars])
    axes.set_ylim(-0.7, len(bars) - 0.3)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.tick_params(left=False, labelbottom=True)
    axes.spines[["left", "top", "right"]].set_visible(False)


def draw_panels(panels: dict[str, list[Bar]]) -> Axes:
    heights = [BAR_INCHES * len(bars) for bars in panels.values()]
    _, grid = plt.subplots(
        len(panels),
        figsize=(8, sum(heights) + PANEL_INCHES * len(panels)),
        height_ratios=heights,
        sharex=True,
        squeeze=False,
        layout="constrained",
    )
    for axes, (score, bars) in zip(grid[:, 0], panels.items(), strict=True):
        draw_panel(axes, score, bars)
    return plt.gca()


def draw_summary(panels: dict[str, list[Bar]]) -> Axes:
    """One dot for each case."""
    _, axes = plt.subplots(figsize=(8, 2), layout="constrained")
    for y, bars in enumerate(panels.values()):
        colours = [FASTER if bar.ratio >= 1 else SLOWER for bar in bars]
        axes.scatter([bar.ratio for bar in bars], [y] * len(bars), c=colours, alpha=0.6)
    axes.set_yticks(range(len(panels)), [HEADINGS.get(score, score) for score in panels])
    axes.set_ylim(len(panels) - 0.5, -0.5)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def draw(panels: dict[str, list[Bar]], title: str, output: Path, summary: bool) -> None:
    # A fixed salt and no date keep the file the same for the same data.
    plt.rcParams.update({"font.size": 8, "svg.fonttype": "none", "svg.hashsalt": "idx"})
    last = draw_summary(panels) if summary else draw_panels(panels)
    ratios = [1, *(bar.ratio for bars in panels.values() for bar in bars)]
    label_room = 1.2 if summary else 3
    low, high = min(ratios) / 1.2, max(ratios) * label_room
    ticks = [2.0**power for power in range(-10, 11) if low <= 2.0**power <= high]
    last.set_xscale("log")
    last.minorticks_off()
    last.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    last.set_xlim(low, high)
    last.set_xlabel("the fastest peer's time over idx's (above 1, idx is faster)")
    plt.suptitle(title)
    plt.savefig(output, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("csv", type=Path)
    parser.add_argument("svg", type=Path)
    parser.add_argument("--title", default="")
    parser.add_argument("--summary", action="store_true")
    arguments = parser.parse_args()
    panels = read_panels(arguments.csv)
    if not panels:
        parser.error(f"{arguments.csv} has no rows")
    draw(panels, arguments.title, arguments.svg, arguments.summary)


if __name__ == "__main__":
    main()
