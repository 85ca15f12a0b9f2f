"""Random calls of index and index_put."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import torch

from calls import Call, Difference, Lookup, Read
from draw import Draw
from dtypes import BOOL, Array, Shape
from indexed import with_fill
from operands import Operand
from writes import ANY, Writer, assigned


class Keys:
    """A random subscript for a tensor of `shape`."""

    def __init__(self, draw: Draw, shape: Shape) -> None:
        self.draw, self.shape = draw, shape
        self.items: list[Any] = []
        self.lookups: list[Lookup] = []
        self.has_misfit_empty_mask = False
        self.has_empty_ellipsis = False
        kinds = ["array"] * 5 + ["slice", "all", "all", "integer", "mask"]
        self.kinds = [draw.rng.choice(kinds) for _ in shape]
        first_skipped = draw.rng.randint(0, len(shape)) if draw.chance(0.5) else len(shape)
        last_skipped = draw.rng.randint(first_skipped, len(shape))
        if draw.chance(0.5):
            last_skipped = len(shape)
        skipped = range(first_skipped, last_skipped)
        width = math.prod(
            n for axis, n in enumerate(shape) if axis in skipped or self.kinds[axis] != "array"
        )
        self.index_shape = draw.index_shape(width)

        self._cover(0, first_skipped)
        if last_skipped < len(shape) or draw.chance(0.15):
            self.items.append(...)
            self.has_empty_ellipsis = not skipped
        self._cover(last_skipped, len(shape))
        if draw.blunders():
            self.items.append(draw.rng.choice([..., slice(None), slice(None, None, 0)]))
            if ... in self.items[:-1] and self.items[-1] is not ...:
                self.items[-1] = slice(None, None, 0)

    def _cover(self, axis: int, end: int) -> None:
        draw = self.draw
        while axis < end:
            if draw.chance(0.08):
                self.items.append(draw.rng.choice([None, None, None, True, True, False]))
            extent, covered = self.shape[axis], 1
            match self.kinds[axis]:
                case "array":
                    shape = draw.spoiled(draw.broadcastable(self.index_shape))
                    self._look_up(draw.index(shape, extent, "from_end"), axis)
                case "integer":
                    value = int(draw.index((), extent, "from_end").values)
                    self._look_up(min(value, 1 << 62), axis)
                case "mask":
                    covered = draw.rng.randint(1, end - axis)
                    self._add_mask(self.shape[axis : axis + covered])
                case "slice":
                    ends = [None, None, *range(-extent - 2, extent + 3, extent // 8 + 1)]
                    step = draw.rng.choice([None, 1, 2, 3, -1, -2])
                    self.items.append(slice(draw.rng.choice(ends), draw.rng.choice(ends), step))
                case _:
                    self.items.append(slice(None))
            axis += covered

    def _look_up(self, index: Operand | int, axis: int) -> None:
        self.items.append(index)
        self.lookups.append(Lookup(index, axis))

    def _add_mask(self, covered: Shape) -> None:
        shape = covered
        if self.draw.blunders():
            shape = (*covered[:-1], self.draw.rng.choice([0, 1, covered[-1] + 1]))
        self.has_misfit_empty_mask |= shape != covered and shape[-1] == 0
        self.items.append(self.draw.mask(shape))
        # Beside a mask, whose count is arbitrary, most other lengths would fail to broadcast.
        self.index_shape = (*self.index_shape[:-1][:1], 1) if not self.draw.is_large else (1,)

    def spelled(self, indices: tuple[Any, ...], for_torch: bool = False) -> tuple[Any, ...]:
        """The subscript, with the peer's own form of each lookup and mask."""
        remaining = iter(indices)

        def spell(item: Any) -> Any:
            if _is_mask(item):
                return torch.from_numpy(item.values) if for_torch else item.values
            return next(remaining) if isinstance(item, Operand) or type(item) is int else item

        return tuple(map(spell, self.items))

    @property
    def has_mask(self) -> bool:
        return any(_is_mask(item) or isinstance(item, bool) for item in self.items)

    def torch_difference(self) -> Difference | None:
        places = [at for at, item in enumerate(self.items) if isinstance(item, Operand | int)]
        is_apart = bool(places) and places[-1] - places[0] >= len(places)
        if any(isinstance(item, slice) and (item.step or 1) < 0 for item in self.items):
            return Difference.NEGATIVE_STEP
        if self.items.count(...) > 1 or (self.has_empty_ellipsis and is_apart):
            return Difference.ELLIPSES
        if is_apart and any(_is_integer(self.items[at]) for at in places):
            return Difference.INTEGER_APART
        return Difference.EMPTY_MASK if self.has_misfit_empty_mask else None

    def fields(self) -> dict[str, Any]:
        return {
            "lookups": self.lookups,
            "default_bounds": "from_end",
            "authority": "numpy",
            "overruled": self.torch_difference(),
            "numpy": lambda x, *indices: x[self.spelled(indices)],
        }


def _is_mask(item: Any) -> bool:
    return isinstance(item, Operand) and item.dtype is BOOL


def _is_integer(item: Any) -> bool:
    return type(item) is int or (isinstance(item, Operand) and item.shape == ())


def index(draw: Draw) -> Call:
    x = draw.bits(draw.dtype(), draw.shape())
    keys = Keys(draw, x.shape)
    call = Read(
        name="index",
        args=[x, tuple(keys.items)],
        x=x,
        torch=lambda x, *indices: x[keys.spelled(indices, for_torch=True)],
        waits=keys.has_mask,
        **keys.fields(),
    )
    return with_fill(draw, call)


def index_put(draw: Draw) -> Call:
    writer = Writer(draw, draw.shape(), ANY)
    keys = Keys(draw, writer.x.shape)
    zeros = tuple(
        np.zeros(each.index.shape, np.int64) if isinstance(each.index, Operand) else 0
        for each in keys.lookups
    )
    looked_up = {lookup.axis for lookup in keys.lookups}
    roomy = [max(n, 1) if axis in looked_up else n for axis, n in enumerate(writer.x.shape)]
    try:
        indexed_shape = np.empty(roomy, np.bool_)[keys.spelled(zeros)].shape
    except (IndexError, ValueError):
        indexed_shape = ()
    source = writer.source(draw.spoiled(draw.broadcastable(indexed_shape)))
    only_arrays = bool(keys.items) and all(
        isinstance(item, Operand) and item.shape != () for item in keys.items
    )
    source_rank = len(source.shape) if isinstance(source, Operand) else 0
    accumulates = writer.accumulates and only_arrays and source_rank <= len(indexed_shape)

    def in_numpy(values: Array, shape: Shape) -> Array:
        np.empty(roomy, np.bool_)[keys.spelled(zeros)] = np.empty(values.shape, np.bool_)
        return assigned(values, shape)

    def in_torch(x: torch.Tensor, values: torch.Tensor, *indices: Any) -> None:
        if accumulates:
            x.index_put_(keys.spelled(indices, for_torch=True), values, accumulate=True)
        else:
            x[keys.spelled(indices, for_torch=True)] = values

    call = writer.call(
        "index_put",
        [tuple(keys.items), source],
        torch_has_it=accumulates,
        source=source,
        align=in_numpy,
        torch=in_torch,
        **keys.fields(),
    )
    is_lone_mask = len(keys.items) == 1 and keys.has_mask and source_rank > 1
    if is_lone_mask or any(item is False for item in keys.items):
        call.overruled = call.overruled or Difference.MASKED_VALUES
    return call


GENERATORS = [index, index, index_put, index_put, index_put]
