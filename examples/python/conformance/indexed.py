"""Random calls of the operations that take one index array."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import torch

from calls import Call, Lookup, Read
from draw import Draw
from dtypes import Array, Shape
from operands import Operand
from writes import ADD, ANY, ASSIGN, REDUCE, Writer, assigned


def with_fill(draw: Draw, call: Read) -> Read:
    if draw.bounds in ("pad", "skip") and draw.chance(0.5):
        call.fill = call.options["fill"] = draw.scalar(call.x.dtype)
    return call


class Axis:
    """A random dim of `shape`; it may be out of range."""

    def __init__(self, draw: Draw, shape: Shape) -> None:
        self.draw, self.shape, self.dim = draw, shape, draw.dim(len(shape))
        self.at = self.dim % max(len(shape), 1)
        self.extent = shape[self.at] if shape else 1
        self.width = math.prod(shape[: self.at] + shape[self.at + 1 :])
        if not shape and draw.bounds in ("pad", "skip"):
            draw.bounds = None  # a 0-d tensor has no axis to which the peers could add a slot

    def resized(self, shape: Shape, extent: int) -> Shape:
        return (*shape[: self.at], extent, *shape[self.at + 1 :]) if shape else ()

    def vector_index(self, default_bounds: str = "strict") -> Operand:
        is_single = self.draw.chance(0.05 if self.shape else 0.5)
        shape = () if is_single else (self.draw.count(self.width) if self.shape else 1,)
        return self.draw.index(self.draw.spoiled(shape), self.extent, default_bounds)

    def full_index(self, broadcasts: bool, default_bounds: str) -> Operand:
        """An index of the tensor's rank: its other extents broadcast, or else are no larger."""
        draw = self.draw

        def vary(extent: int) -> int:
            if not broadcasts:
                return draw.rng.randint(min(extent, 1), extent)
            return 3 if extent == 1 and not draw.is_large else 1

        others = tuple(vary(n) if draw.chance(0.2) else n for n in self.shape)
        shape = self.resized(others, draw.count(self.width))
        return draw.index(draw.spoiled(shape), self.extent, default_bounds)

    def take(self, x: Array, index: Array) -> Array:
        taken = np.take(np.atleast_1d(x), np.atleast_1d(index), self.dim)
        return np.asarray(taken if x.ndim else taken.reshape(()))

    def gather(self, x: Array, index: Array) -> Array:
        full, ranked = np.atleast_1d(x), np.atleast_1d(index)
        corner = [slice(None) if at == self.at else slice(n) for at, n in enumerate(ranked.shape)]
        return np.take_along_axis(full[tuple(corner)], ranked, self.dim).reshape(index.shape)


def index_select(draw: Draw) -> Call:
    x = draw.bits(draw.dtype(), draw.shape())
    axis = Axis(draw, x.shape)
    index = axis.vector_index()
    call = Read(
        name="index_select",
        args=[x, axis.dim, index],
        x=x,
        lookups=[Lookup(index, axis.dim)],
        numpy=axis.take,
        torch=lambda x, index: x.index_select(axis.dim, index),
    )
    return with_fill(draw, call)


def _write_slices(name: str, writer: Writer, in_torch: Any, torch_has_it: bool = True) -> Call:
    draw, is_fill = writer.draw, name == "index_fill"
    axis, bounds = Axis(draw, writer.x.shape), "from_end" if is_fill else "strict"
    index = axis.vector_index(bounds)
    shape = () if is_fill else axis.resized(axis.shape, math.prod(index.shape))
    source = writer.source(draw.spoiled(shape), scalar_chance=0.7 if is_fill else 0.1)

    def in_place(x: torch.Tensor, source: torch.Tensor, index: torch.Tensor) -> None:
        if not is_fill:  # idx takes shape () for (1,), which of PyTorch's only index_copy_ does
            x, source = (each.view(each.shape or (1,)) for each in (x, source))
        in_torch(x, axis.dim, index, source)

    return writer.call(
        name,
        [axis.dim, index, source],
        torch_has_it,
        lookups=[Lookup(index, axis.dim)],
        default_bounds=bounds,
        source=source,
        scalar_shape=shape if axis.shape or is_fill else (math.prod(index.shape),),
        numpy=axis.take,
        align=assigned,
        torch=in_place,
    )


def index_copy(draw: Draw) -> Call:
    return _write_slices("index_copy", Writer(draw, draw.shape(), ASSIGN), torch.Tensor.index_copy_)


def index_fill(draw: Draw) -> Call:
    return _write_slices("index_fill", Writer(draw, draw.shape(), ASSIGN), torch.Tensor.index_fill_)


def index_add(draw: Draw) -> Call:
    writer, options = Writer(draw, draw.shape(), ADD), dict[str, Any]()
    if draw.chance(0.3):
        alphas: dict[str, list[Any]] = {"b": [1, 0], "f": [2, -0.5, 0], "c": [2, -0.5, 1 + 2j]}
        options["alpha"] = draw.rng.choice(alphas.get(writer.dtype.kind, [2, 3, -1, 0, 2.5]))

    def in_torch(x: torch.Tensor, dim: int, index: torch.Tensor, source: torch.Tensor) -> None:
        x.index_add_(dim, index, source, **(options if not writer.is_wild else {}))

    call = _write_slices("index_add", writer, in_torch)
    call.options.update(options)
    return call


def index_reduce(draw: Draw) -> Call:
    writer = Writer(draw, draw.shape(), REDUCE)
    is_offered = writer.reduction != "sum" and writer.dtype.kind != "c"

    def in_torch(x: torch.Tensor, dim: int, index: torch.Tensor, source: torch.Tensor) -> None:
        if is_offered:
            x.index_reduce_(
                dim, index, source, str(writer.reduction), include_self=writer.include_self
            )
        else:
            x.index_add_(dim, index, source)

    return _write_slices("index_reduce", writer, in_torch, is_offered or writer.accumulates)


def gather(draw: Draw) -> Call:
    x = draw.bits(draw.dtype(), draw.shape())
    axis = Axis(draw, x.shape)
    index = axis.full_index(broadcasts=False, default_bounds="strict")
    call = Read(
        name="gather",
        args=[x, axis.dim, index],
        x=x,
        lookups=[Lookup(index, axis.dim)],
        numpy=axis.gather,
        torch=lambda x, index: x.gather(axis.dim, index),
    )
    return with_fill(draw, call)


def _scatter(name: str, writer: Writer) -> Call:
    draw = writer.draw
    axis = Axis(draw, writer.x.shape)
    index = axis.full_index(broadcasts=False, default_bounds="strict")
    source = writer.source(draw.spoiled(tuple(n + draw.chance(0.15) for n in index.shape)))

    def leading_corner(values: Array, shape: Shape) -> Array:
        return np.atleast_1d(values)[tuple(map(slice, shape or (1,)))].reshape(shape)

    return writer.call(
        name,
        [axis.dim, index, source],
        writer.has_scatter_reduce,
        lookups=[Lookup(index, axis.dim)],
        source=source,
        scalar_shape=index.shape,
        numpy=axis.gather,
        align=leading_corner,
        torch=lambda x, source, index: writer.scatter_reduce(x, axis.dim, index, source),
    )


def scatter(draw: Draw) -> Call:
    return _scatter("scatter", Writer(draw, draw.shape(), ASSIGN))


def scatter_add(draw: Draw) -> Call:
    return _scatter("scatter_add", Writer(draw, draw.shape(), ADD))


def scatter_reduce(draw: Draw) -> Call:
    return _scatter("scatter_reduce", Writer(draw, draw.shape(), REDUCE))


def _flat_index(draw: Draw, x: Operand) -> Operand:
    return draw.index(draw.index_shape(), math.prod(x.shape), "from_end")


def take(draw: Draw) -> Call:
    x = draw.bits(draw.dtype(), draw.shape())
    index = _flat_index(draw, x)
    call = Read(
        name="take",
        args=[x, index],
        x=x,
        lookups=[Lookup(index, None)],
        default_bounds="from_end",
        numpy=np.take,
        torch=torch.take,
    )
    return with_fill(draw, call)


def put(draw: Draw) -> Call:
    writer = Writer(draw, draw.shape(), ANY)
    index = _flat_index(draw, writer.x)
    shape = draw.rng.choice([index.shape, index.shape[::-1], (math.prod(index.shape),)])
    source = writer.source(draw.spoiled(shape))
    return writer.call(
        "put",
        [index, source],
        writer.accumulates,
        lookups=[Lookup(index, None)],
        default_bounds="from_end",
        source=source,
        scalar_shape=shape,
        numpy=np.take,
        align=np.reshape,
        torch=lambda x, source, index: x.put_(index, source, writer.accumulates),
    )


def take_along_dim(draw: Draw) -> Call:
    x = draw.bits(draw.dtype(), draw.shape())
    dim = None
    if draw.chance(0.2):
        index = _flat_index(draw, x)
    else:
        axis = Axis(draw, x.shape)
        dim, index = axis.dim, axis.full_index(broadcasts=True, default_bounds="from_end")

    def in_torch(x: torch.Tensor, index: torch.Tensor) -> torch.Tensor:
        if dim is None:  # only this form of PyTorch's refuses a negative index
            index = torch.where(index < 0, index + x.numel(), index)
        return torch.take_along_dim(x, index, dim)

    call = Read(
        name="take_along_dim",
        args=[x, index, dim],
        x=x,
        lookups=[Lookup(index, dim)],
        default_bounds="from_end",
        numpy=lambda x, index: np.take_along_axis(x, index.ravel() if dim is None else index, dim),
        torch=in_torch,
    )
    return with_fill(draw, call)


def put_along_dim(draw: Draw) -> Call:
    writer = Writer(draw, draw.shape(least_rank=1), ANY)
    axis = Axis(draw, writer.x.shape)
    index = axis.full_index(broadcasts=True, default_bounds="from_end")
    pairs = zip(index.shape, axis.resized(axis.shape, 1), strict=False)
    shape = tuple(other if n == 1 else n for n, other in pairs)
    source = writer.source(draw.spoiled(draw.broadcastable(shape)))

    def in_torch(x: torch.Tensor, source: torch.Tensor, index: torch.Tensor) -> None:
        index = torch.where(index < 0, index + x.shape[axis.dim], index).expand(shape)
        writer.scatter_reduce(x, axis.dim, index, source.expand(shape))

    return writer.call(
        "put_along_dim",
        [index, source, axis.dim],
        writer.has_scatter_reduce,
        lookups=[Lookup(index, axis.dim)],
        default_bounds="from_end",
        authority="numpy",
        source=source,
        numpy=lambda x, index: np.take_along_axis(x, index, axis.dim),
        align=assigned,
        torch=in_torch,
    )


GENERATORS = [
    *[index_select, index_copy, index_fill, gather, scatter, scatter_add],
    *[take, put, take_along_dim, put_along_dim],
    *[index_add, index_reduce, scatter_reduce] * 2,
]
