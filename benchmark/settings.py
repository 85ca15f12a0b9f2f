"""Turns an operation and a setting into the operands of one call."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

Shape = tuple[int, ...]

ELEMENT_BYTES = {
    "bool": 1,
    "uint8": 1,
    "bfloat16": 2,
    "int32": 4,
    "float32": 4,
    "int64": 8,
    "float64": 8,
    "complex64": 8,
    "complex128": 16,
}


@dataclass(frozen=True)
class Operand:
    """A strided tensor, and the law by which its storage is filled."""

    dtype: str
    shape: Shape
    strides: Shape
    offset: int
    law: str
    parameter: float  # an index's bound, or a mask's density
    passes: float  # how many times over the call must move these bytes

    @property
    def storage_size(self) -> int:
        last = sum((n - 1) * stride for n, stride in zip(self.shape, self.strides, strict=True))
        return self.offset + last + 1

    @property
    def storage_bytes(self) -> int:
        return self.storage_size * ELEMENT_BYTES[self.dtype]

    @property
    def moved_bytes(self) -> int:
        return round(math.prod(self.shape) * ELEMENT_BYTES[self.dtype] * self.passes)


def _row_major(shape: Shape) -> Shape:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def _strides(shape: Shape, layout: str) -> Shape:
    match layout:
        case "contiguous" | "misaligned":
            return _row_major(shape)
        case "transposed":
            return _row_major(shape[::-1])[::-1]
        case "sliced":  # x[..., :-3]
            return _row_major((*shape[:-1], shape[-1] + 3))
        case "stepped":  # x[..., ::2]
            return tuple(2 * stride for stride in _row_major(shape))
    raise ValueError(f"unknown layout {layout}")


@dataclass(frozen=True)
class Setting:
    """`count` indices into `slots` positions, each of which stands for a block of shape `row`.

    An operation without an index works on a tensor of `count` such blocks.
    """

    count: int
    slots: int = 1
    row: Shape = ()
    inner: bool = False  # the indexed axis is the last, not the first
    law: str = "uniform"
    dtype: str = "float32"
    index_dtype: str = "int64"
    layout: str = "contiguous"
    density: float = 0.5

    @property
    def dim(self) -> int:
        return len(self.row) if self.inner else 0

    def shape(self, length: int) -> Shape:
        return (*self.row, length) if self.inner else (length, *self.row)

    def values(self, shape: Shape, law: str = "values", passes: float = 1) -> Operand:
        offset = 1 if self.layout == "misaligned" else 0
        strides = _strides(shape, self.layout)
        return Operand(self.dtype, shape, strides, offset, law, self.density, passes)

    def index(self, shape: Shape, bound: int) -> Operand:
        return Operand(self.index_dtype, shape, _row_major(shape), 0, self.law, bound, 1)

    def output(self, shape: Shape, dtype: str | None = None) -> Operand:
        return Operand(dtype or self.dtype, shape, _row_major(shape), 0, "none", 0, 1)


def _indexed(operation: str, reduction: str, s: Setting) -> dict[str, Operand]:
    table, rows = s.shape(s.slots), s.shape(s.count)
    if operation in ("index", "index_put"):  # x[i, j] on rows, or x[i, :, j] when inner
        side = math.isqrt(s.slots)
        table = (side, *s.row, side) if s.inner else (side, side, *s.row)
        rows = (s.count, *s.row)
        keys = {"index": s.index((s.count,), side), "second_index": s.index((s.count,), side)}
    elif operation in ("take", "put"):
        keys = {"index": s.index(rows, math.prod(table))}
    elif operation.startswith("index_"):
        keys = {"index": s.index((s.count,), s.slots)}
    else:
        keys = {"index": s.index(rows, s.slots)}

    touched = min(1, s.count / s.slots)
    x = s.values(table, passes=touched if reduction == "none" else 2 * touched)
    if operation in ("index", "index_select", "gather", "take", "take_along_dim"):
        return {"x": x, **keys, "out": s.output(rows)}
    if operation == "index_fill":
        return {"x": x, **keys}
    # Repeated products of anything but signs would drift into denormals.
    return {"x": x, **keys, "source": s.values(rows, "signs" if reduction == "prod" else "values")}


def grouped_operands(operation: str, s: Setting) -> dict[str, Operand]:
    """As `operands`, for `count` rows or edges in `slots` groups."""
    table, rows = s.shape(s.slots), s.shape(s.count)
    index = s.index((s.count,), s.slots)
    starts = replace(s, law="sorted").index((s.slots,), s.count)
    match operation:
        case "rebuild":
            return {"index": index}
        case "index_add_grouped" | "index_reduce_own":
            return _indexed("index_add", "sum", s)
        case "index_add_generated_index":
            return {"x": s.values(table, passes=2), "source": s.values(rows)}
        case "index_add_generated_source":
            return {"x": s.values(table, passes=2), "index": index}
        case "gather_reduce" | "gather_reduce_grouped":
            edges = {"second_index": replace(index, law="uniform"), "weights": s.values((s.count,))}
            return {"x": s.values(table), "index": index, **edges, "out": s.output(table)}
        case "segment_reduce":
            return {"x": s.values(rows), "starts": starts, "out": s.output(table)}
        case "embedding_bag" | "embedding_bag_backward":
            return {"x": s.values(table), "index": index, "starts": starts, "out": s.output(table)}
    shape = rows if operation.endswith("softmax") else table
    out = s.output(shape, "int64" if operation.startswith("group_arg") else None)
    return {"x": s.values(rows), "index": index, "out": out}


def operands(operation: str, reduction: str, s: Setting) -> dict[str, Operand]:
    """The call's tensors by role. A result whose size depends on the data has its expected size."""
    shape = s.shape(s.count)
    size = math.prod(shape)
    selected = max(1, round(size * s.density))
    sparse = s.values(shape, "mask")
    mask = replace(sparse, dtype="bool")
    match operation:
        case "copy" | "flip" | "roll":
            return {"x": s.values(shape), "out": s.output(shape)}
        case "masked_select":
            return {"x": s.values(shape), "mask": mask, "out": s.output((selected,))}
        case "masked_fill":
            return {"x": s.values(shape, passes=2), "mask": mask}
        case "masked_scatter":
            source = s.values((size,), passes=s.density)
            return {"x": s.values(shape, passes=2), "mask": mask, "source": source}
        case "nonzero" | "nonzero_static":
            coordinates = s.output((selected, len(shape)), "int64")
            return {"x": sparse, "out": replace(coordinates, strides=(1, selected))}
        case "count_nonzero":
            return {"x": sparse, "out": s.output((), "int64")}
        case "count_nonzero_dim":
            return {"x": sparse, "out": s.output(s.row, "int64")}
        case "repeat_interleave":  # 0, 1 or 2 copies: one on average
            return {"x": s.values(shape), "index": s.index((s.count,), 3), "out": s.output(shape)}
        case "bincount":
            index = s.index((size,), s.slots)
            if reduction == "none":
                return {"index": index, "out": s.output((s.slots,), "int64")}
            return {"index": index, "source": s.values((size,)), "out": s.output((s.slots,))}
    return _indexed(operation, reduction, s)
