"""Random ways to put positions in groups, and the group of each position that they stand for."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bounds import places
from calls import Built
from draw import Draw
from dtypes import Array, Shape


class Index:
    def __init__(self, draw: Draw, shape: Shape, extent: int) -> None:
        if draw.bounds == "unchecked":
            draw.bounds = "strict"
        self.bounds, self.extent = draw.bounds or "strict", extent
        self.operand = draw.index(shape, extent, "strict")

    def places(self) -> Array:
        """Flat, with -1 for what is left out. Raises what the bounds mode refuses."""
        return places(self.operand.values.reshape(-1), self.extent, self.bounds)

    def grouped(self) -> Built:
        return Built("grouping", (self.operand, self.extent))


@dataclass
class Groups:
    """`slots()` gives each position's group or -1, and raises if `argument` must be refused."""

    argument: Any
    count: int
    slots: Callable[[], Array]
    offsets: Array | None = None


def by_index(draw: Draw, shape: Shape, count: int) -> Groups:
    index = Index(draw, shape, count)
    argument = index.grouped() if draw.chance(0.4) else (index.operand, count)
    return Groups(argument, count, index.places)


def by_segments(draw: Draw, shape: Shape, count: int) -> Groups:
    size, form = math.prod(shape), draw.rng.choice(["offsets", "starts", "lengths"])
    cuts = np.sort(draw.arrays.integers(size + 1, size=count + 1))
    if form == "lengths" or draw.chance(0.7):
        cuts[0], cuts[-1] = 0, size
    given = {"offsets": cuts, "starts": cuts[:-1], "lengths": np.diff(cuts)}[form]
    if given.size and draw.blunders():
        given[draw.rng.randrange(given.size)] = draw.rng.choice([-1, 0, size, size + 1])
    operand = draw.integers(given)
    argument, given = Built(f"by_{form}", (operand,)), operand.values.astype(np.int64)
    ends = {"offsets": [], "starts": [size]}
    offsets = np.cumsum([0, *given]) if form == "lengths" else np.array([*given, *ends[form]])
    if len(shape) == 2 and draw.chance(0.5):
        argument, offsets = Built("by_rows", ()), np.arange(shape[0] + 1) * shape[1]
    elif len(shape) == 1 and draw.chance(0.2):
        argument = Built("grouping", (argument, size))

    def slots() -> Array:
        if (np.diff(offsets, prepend=0, append=size) < 0).any():
            raise ValueError("the offsets decrease or overrun")
        if form == "lengths" and offsets[-1] != size:
            raise ValueError("the lengths do not add up")
        found = np.searchsorted(offsets, np.arange(size), side="right") - 1
        return np.where(found < len(offsets) - 1, found, -1)

    return Groups(argument, len(offsets) - 1, slots, offsets)


def draw_groups(draw: Draw, shape: Shape, count: int) -> Groups:
    return (by_index if draw.chance(0.5) else by_segments)(draw, shape, count)
