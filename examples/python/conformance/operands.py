"""Strided tensors over a flat buffer."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from dtypes import BOOL, Array, DType, Shape


@dataclass(frozen=True, eq=False)
class Operand:
    """A tensor argument. `start` and `strides` count elements of `buffer`, which may be shared."""

    dtype: DType
    buffer: Array
    start: int
    shape: Shape
    strides: Shape

    @staticmethod
    def dense(dtype: DType, values: Array) -> Operand:
        buffer = np.append(values, np.zeros(1, values.dtype))
        return Operand(dtype, buffer, 0, values.shape, row_major_strides(values.shape))

    def over(self, buffer: Array) -> Array:
        size = buffer.itemsize
        strides = [stride * size for stride in self.strides]
        return np.ndarray(self.shape, buffer.dtype, buffer, self.start * size, strides)

    @property
    def values(self) -> Array:
        """A row-major copy, in which a true bool is the byte 1."""
        stored = self.over(self.buffer).copy(order="C")
        return np.asarray(stored.view(np.uint8) != 0) if self.dtype is BOOL else stored

    @property
    def is_expanded(self) -> bool:
        repeats = any(n > 1 and s == 0 for n, s in zip(self.shape, self.strides, strict=True))
        return repeats and 0 not in self.shape

    def __repr__(self) -> str:
        values = self.dtype.widen(self.values)
        shown = f" {values.tolist()}" if 0 < values.size <= 12 else ""
        return f"<{self.dtype.name} {self.shape} strides {self.strides}{shown}>"


def row_major_strides(shape: Shape) -> Shape:
    strides, step = [], 1
    for extent in reversed(shape):
        strides.append(step)
        step *= max(extent, 1)
    return tuple(reversed(strides))
