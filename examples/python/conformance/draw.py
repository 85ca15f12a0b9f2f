"""Seeded random shapes, values and layouts."""

from __future__ import annotations

import math
import random
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dtypes import BOOL, DTYPES, INT64, INTEGERS, Array, DType, Scalar, Shape
from operands import Operand, row_major_strides

BOUNDS = ["strict", "from_end", "pad", "skip", "clamp", "wrap", "unchecked"]
REDUCTIONS = ["sum", "prod", "mean", "amax", "amin"]
SMALL_EXTENTS = [0, *[1, 2, 2, 3, 3, 4, 5, 7] * 3]
LARGE_EXTENTS = [1, 2, 3, 8, 17, 33, 64, 129, 256, 257, 1031, 4096, 5003, 70001, 300007]
LARGE_COUNTS = [255, 256, 257, 1000, 2049, 4096, 9001, 25000, 65536, 66001, 270001, 1100003]
# The most elements in one tensor, and how often a call may have that many.
BUDGETS = {1500: 0.93, 80_000: 0.06, 400_000: 0.009, 1_500_000: 0.001}


class Draw:
    """The random choices of one call."""

    def __init__(self, seed: int) -> None:
        self.rng = random.Random(seed)
        self.arrays = np.random.default_rng(seed)
        (self.budget,) = self.rng.choices(list(BUDGETS), list(BUDGETS.values()))
        self.is_large = self.budget > min(BUDGETS)
        self.relaxed = self.chance(0.35)
        self.bounds = self.rng.choice(BOUNDS) if self.chance(0.45) else None

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def blunders(self) -> bool:
        """Whether to spoil one argument, which may or may not make the call invalid."""
        return not self.is_large and self.chance(0.05)

    def dtype(self) -> DType:
        return DTYPES["float32" if self.chance(0.15) else self.rng.choice(list(DTYPES))]

    def shape(self, least_rank: int = 0) -> Shape:
        if self.is_large:
            rank, choices = self.rng.choice([1, 1, 2, 2, 2, 3, 4]), LARGE_EXTENTS
        else:
            rank, choices = self.rng.choice([0, 1, 1, 1, 2, 2, 2, 3, 3, 4, 5, 6]), SMALL_EXTENTS
        extents: list[int] = []
        for _ in range(max(rank, least_rank)):
            room = self.budget // max(math.prod(extents), 1)
            extents.append(self.rng.choice([n for n in choices if n <= room]))
        self.rng.shuffle(extents)
        return tuple(extents)

    def count(self, width: int = 1) -> int:
        """How many indices to use, each of which moves `width` elements."""
        if not self.is_large:
            return self.rng.choice([*SMALL_EXTENTS, 9, 16, 33])
        room = max(self.budget // max(width, 1), 1)
        return self.rng.choice([n for n in LARGE_COUNTS if n <= room][-4:] or [room])

    def index_shape(self, width: int = 1) -> Shape:
        count = self.count(width)
        if self.chance(0.6):
            return (count,)
        if self.is_large:
            return (count // 3, 3)
        return tuple(self.rng.choices(SMALL_EXTENTS[:7], k=self.rng.choice([0, 2, 2, 3])))

    def dim(self, rank: int) -> int:
        rank = max(rank, 1)
        if self.blunders():
            return self.rng.choice([rank, -rank - 1, 17])
        return self.rng.randrange(-rank, rank)

    def dims(self, rank: int) -> list[int]:
        dims = self.rng.sample(range(rank), self.rng.randint(0, rank))
        dims = [dim - rank if self.chance(0.3) else dim for dim in dims]
        return [*dims, self.dim(rank)] if self.chance(0.1) else dims

    def spoiled(self, shape: Shape) -> Shape:
        """Usually `shape`, and now and then a near miss."""
        if not self.blunders():
            return shape
        at = self.rng.randint(0, len(shape))
        replacement = self.rng.choice([(), (1,), (2,), (sum(shape[at : at + 1]) + 1,)])
        return shape[:at] + replacement + shape[at + self.rng.randint(0, 1) :]

    def broadcastable(self, shape: Shape) -> Shape:
        if self.chance(0.6):
            return shape
        tail = shape[self.rng.randint(0, len(shape)) :]
        return tuple(1 if self.chance(0.3) else extent for extent in tail)

    def place(self, dtype: DType, values: Array, written: bool = False) -> Operand:
        """Lays `values` out: dense, or permuted, sliced, reversed and expanded at random."""
        shape, order, plain = values.shape, list(range(values.ndim)), self.chance(0.55)
        if not plain and self.chance(0.5):
            self.rng.shuffle(order)
        expands = not plain and self.chance(0.06 if written else 0.25)
        strides, start, span = [0] * len(shape), self.rng.choice([0, 0, 0, 1, 3]), 1
        for axis in reversed(order):
            if expands and self.chance(0.4):
                continue
            roomy = not plain and span * shape[axis] < 4 * self.budget
            step = self.rng.choice([1, 1, 1, -1, 2, -2] if roomy else [1])
            strides[axis] = step * span
            if step < 0:
                start -= strides[axis] * max(shape[axis] - 1, 0)
            span *= max(shape[axis], 1) * abs(step) + (roomy and self.chance(0.2))
        filler = values.reshape(-1)[::-1] if values.size else np.zeros(1, values.dtype)
        buffer = np.tile(filler, (span + 4) // filler.size + 1)[: span + 4]
        operand = Operand(dtype, buffer, start, shape, tuple(strides))
        operand.over(buffer)[...] = values
        return operand

    def sharing(self, operand: Operand, other: Operand) -> Operand:
        """Usually `operand`, and now and then a tensor like it in the memory of `other`."""
        spare = len(other.buffer) - math.prod(max(extent, 1) for extent in operand.shape)
        if operand.dtype is not other.dtype or spare < 0 or not self.chance(0.12):
            return operand
        start, strides = self.rng.randint(0, spare), row_major_strides(operand.shape)
        return replace(operand, buffer=other.buffer, start=start, strides=strides)

    def bits(self, dtype: DType, shape: Shape, written: bool = False) -> Operand:
        """Any bit patterns, NaNs with payloads among them."""
        return self.place(dtype, self._bits(dtype, math.prod(shape)).reshape(shape), written)

    def _bits(self, dtype: DType, size: int) -> Array:
        top = 2 if dtype is BOOL else 256
        raw = self.arrays.integers(top, size=size * dtype.storage.itemsize, dtype=np.uint8)
        return raw.view(dtype.storage)

    def tame(self, dtype: DType, shape: Shape, reduction: str) -> Array:
        """Values that `reduction` combines without rounding or overflow, so in any order."""
        size = math.prod(shape)
        if dtype is BOOL:
            return self._flags(size).reshape(shape)
        values: Array
        if reduction == "prod":
            units = {"u": [1], "c": [1, -1, 1j, -1j]}.get(dtype.kind, [1, -1])
            values = self.arrays.choice(np.array(units, dtype.accumulator), size)
            self._sprinkle(values, [2, 3, 0, 2, 1 + 1j if dtype.kind == "c" else 2], 4)
        else:
            values = self.arrays.integers(0 if dtype.kind == "u" else -32, 33, size)
            if dtype.kind == "c":
                values = values + 1j * self.arrays.integers(-32, 33, size)
            values = values / 4 if dtype.is_inexact else values
        if dtype.kind == "f" and self.chance(0.3):
            self._sprinkle(values, [math.nan, math.inf, -math.inf, -0.0, 0.0], 3)
        return dtype.narrow(values).reshape(shape)

    def wild(self, dtype: DType, shape: Shape, reduction: str) -> Array:
        """Values that round, wrap and overflow."""
        size = math.prod(shape)
        if not dtype.is_inexact:
            bits = self._bits(dtype, size)
            return (bits | 1 if reduction == "prod" and dtype is not BOOL else bits).reshape(shape)
        parts = self.arrays.standard_normal(size * (2 if dtype.kind == "c" else 1))
        if self.chance(0.3):
            self._sprinkle(parts, [math.nan, -math.nan, math.inf, -math.inf, -0.0, 0.0], 4)
        values = parts.view(np.complex128) if dtype.kind == "c" else parts
        if reduction == "prod":
            values = values / (np.abs(values) ** 0.99 + 1e-9)
        elif not self.relaxed and self.chance(0.1):
            values = values * float(np.finfo(dtype.accumulator).smallest_normal)
        return dtype.narrow(values).reshape(shape)

    def _sprinkle(self, values: Array, specials: Sequence[Scalar], count: int) -> None:
        for _ in range(count if values.size else 0):
            values[self.rng.randrange(values.size)] = self.rng.choice(specials)

    def _flags(self, size: int) -> Array:
        return self.arrays.random(size) < self.rng.choice([0, 0.02, 0.3, 0.5, 0.5, 0.9, 1])

    def mask(self, shape: Shape) -> Operand:
        flags = self._flags(math.prod(shape)).view(np.uint8)
        if self.chance(0.2):
            flags = flags * self.arrays.integers(1, 256, flags.size, dtype=np.uint8)
        return self.place(BOOL, flags.view(np.bool_).reshape(shape))

    def sparse(self, dtype: DType, shape: Shape) -> Operand:
        """Zeros of both signs, and values with few bits set, such as denormals."""
        if dtype is BOOL:
            return self.mask(shape)
        size, width = math.prod(shape), dtype.storage.itemsize
        raw = np.zeros((size, width), np.uint8)
        chosen = np.flatnonzero(self._flags(size))
        raw[chosen, self.arrays.integers(width, size=chosen.size)] = self.arrays.choice(
            [1, 0x80, 0xFF], chosen.size
        )
        values = raw.view(dtype.storage).reshape(-1)
        if dtype.is_inexact and size and self.chance(0.3):
            values[self.rng.randrange(size)] = dtype.convert(math.nan)
        return self.place(dtype, values.reshape(shape))

    def scalar(self, dtype: DType) -> Scalar:
        if dtype is BOOL:
            return self.chance(0.5)
        if dtype.kind == "c":
            return self.rng.choice([1, -0.5, 2 - 1j, 0.1 + 3j])
        if dtype.kind == "f":
            return self.rng.choice([1, -2, 0.25, 0.1, -0.0, -1e9, math.inf, True])
        limits = np.iinfo(dtype.storage)
        if self.chance(0.1):
            return self.rng.choice([2.5, -1, 300, 1 << 40, 1 << 63, math.inf])
        return self.rng.choice([0, 1, 7, 3.0, True, limits.min, limits.max])

    def integers(self, values: Array) -> Operand:
        """`values` in any integer type, clipped to its range."""
        dtype = INT64 if self.chance(0.4) else self.rng.choice(INTEGERS)
        limits = np.iinfo(dtype.storage)
        fitting = np.clip(values, limits.min, min(limits.max, (1 << 63) - 1))
        return self.place(dtype, np.asarray(fitting).astype(dtype.storage))

    def index(self, shape: Shape, extent: int, default_bounds: str) -> Operand:
        """Indices into an axis of `extent`, which exercise the call's bounds mode."""
        bounds, size = self.bounds or default_bounds, math.prod(shape)
        values = self._positions(size, max(extent, 1))
        if bounds not in ("strict", "unchecked") and self.chance(0.7):
            strays = self.arrays.random(size) < 0.3
            if bounds == "from_end":
                values[strays] -= extent
            elif bounds == "pad":
                values[strays] = -1
            else:
                values[strays] += self.arrays.integers(-3, 4, size)[strays] * max(extent, 1)
        operand = self.integers(values.reshape(shape))
        if size and self.chance(0.06):
            limits = np.iinfo(operand.dtype.storage)
            suspects = [extent, -1, -2, -extent - 1, (1 << 32) + 1, limits.min, limits.max]
            stray = self.rng.choice([n for n in suspects if limits.min <= n <= limits.max])
            operand.over(operand.buffer)[tuple(map(self.rng.randrange, shape))] = stray
        return operand

    def _positions(self, size: int, extent: int) -> Array:
        law = self.rng.choice(["uniform", "uniform", "sorted", "hot", "skewed", "distinct"])
        if law == "distinct" and size <= extent:
            return self.arrays.permutation(extent)[:size]
        if law == "skewed":
            return (extent ** self.arrays.random(size)).astype(np.int64) - 1
        values = self.arrays.integers(extent, size=size)
        if law == "hot":
            values[self.arrays.random(size) < 0.9] = self.rng.randrange(extent)
        return np.sort(values) if law == "sorted" else values
