"""Restates a bounds mode for peers that lack it.

An axis with left-out indices gains one spare slot, at which they all point. A read finds the fill
value there, and what a write leaves there is cut off again.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from calls import Call
from dtypes import Array, Shape
from operands import Operand

INT64_MAX = (1 << 63) - 1


@dataclass
class Resolved:
    """`indices` are int64 arrays or integers; those that the mode refuses are left as given."""

    indices: list[Any]
    shape: Shape
    spare_slots: list[int]
    is_valid: bool = True
    is_in_range: bool = True

    def extend(self, x: Array, fill: Array) -> Array:
        if not any(self.spare_slots):
            return x
        extended = np.full(np.add(self.shape, self.spare_slots), fill, x.dtype)
        extended[self._original] = x.reshape(self.shape)
        return extended

    def crop(self, extended: Array, shape: Shape) -> Array:
        return extended[self._original].reshape(shape) if any(self.spare_slots) else extended

    @property
    def _original(self) -> tuple[slice, ...]:
        return tuple(map(slice, self.shape))


def resolve(call: Call, bounds: str | None) -> Resolved:
    is_flat = any(lookup.axis is None for lookup in call.lookups)
    shape = (math.prod(call.x.shape),) if is_flat else call.x.shape or (1,)
    resolved = Resolved([], shape, [0] * len(shape))
    for lookup in call.lookups:
        axis, given = lookup.axis or 0, lookup.index
        raw = given.values if isinstance(given, Operand) else np.array(given)
        index = _as_int64(raw)
        if -len(shape) <= axis < len(shape):
            extent = shape[axis]
            inside = (index >= 0) & (index < extent)
            resolved.is_in_range &= bool(inside.all())
            moved = _apply(bounds or call.default_bounds, raw, index, inside, extent)
            if moved is None:
                resolved.is_valid = False
            elif bounds is not None:
                index = np.asarray(moved, np.int64)
                resolved.spare_slots[axis] |= bool((index == extent).any())
        resolved.indices.append(index if isinstance(given, Operand) else int(index))
    return resolved


def places(raw: Array, extent: int, bounds: str) -> Array:
    """With -1 for what is left out. Raises what the mode refuses."""
    index = _as_int64(raw)
    moved = _apply(bounds, raw, index, (index >= 0) & (index < extent), extent)
    if moved is None:
        raise IndexError("an index that the bounds mode refuses")
    return np.where(moved == extent, -1, moved.astype(np.int64))


def _as_int64(raw: Array) -> Array:
    return np.asarray(np.minimum(raw, INT64_MAX) if raw.dtype == np.uint64 else raw, np.int64)


def _apply(bounds: str, raw: Array, index: Array, inside: Array, extent: int) -> Array | None:
    if inside.all():
        return index
    match bounds:
        case "from_end" if ((index >= -extent) & (index < extent)).all():
            return index % extent
        case "pad" if (inside | (index == -1)).all():
            return np.where(inside, index, extent)
        case "skip":
            return np.where(inside, index, extent)
        case "clamp" if extent > 0:
            return np.asarray(np.clip(index, 0, extent - 1))
        case "wrap" if extent > 0:
            return (raw if raw.dtype == np.uint64 else index) % extent
    return None
