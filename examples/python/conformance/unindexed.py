"""Random calls of the operations that take no index: masks, counts and rearrangements."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import torch

from calls import Call, Difference, Read
from draw import Draw
from dtypes import INT32, INT64, Array, DType, Shape
from writes import ASSIGN, Writer, assigned


def _capacity(draw: Draw, most: int) -> int:
    return draw.rng.choice([0, most // 3, most // 2, most, most + 3])


def _perhaps_bounded(draw: Draw, call: Read, most: int, fills: bool = True) -> Read:
    """Half of the time, the call's `_into` twin with a fixed capacity."""
    if draw.chance(0.5):
        call.name, call.capacity, call.waits = f"{call.name}_into", _capacity(draw, most), False
        if fills and draw.chance(0.5):
            call.fill = call.options["fill"] = draw.scalar(call.result or call.x.dtype)
    return call


def masked_select(draw: Draw) -> Call:
    shape = draw.shape()
    x = draw.bits(draw.dtype(), draw.broadcastable(shape) if draw.chance(0.3) else shape)
    mask = draw.mask(draw.spoiled(draw.broadcastable(shape)))
    call = Read(
        name="masked_select",
        args=[x, mask],
        x=x,
        numpy=lambda x: np.extract(*np.broadcast_arrays(mask.values, x)),
        torch=lambda x: x.masked_select(torch.from_numpy(mask.values)),
        waits=True,
    )
    return _perhaps_bounded(draw, call, math.prod(shape))


def _write_masked(name: str, draw: Draw) -> Call:
    writer = Writer(draw, draw.shape(), ASSIGN)
    size = math.prod(writer.x.shape)
    mask = draw.mask(draw.spoiled(draw.broadcastable(writer.x.shape)))
    if name == "masked_fill":
        source = writer.source(draw.spoiled(()), scalar_chance=0.7)
    else:
        source = writer.source(draw.rng.choice([writer.x.shape, (size + 2,), (size // 2,)]), 0)

    def leading(values: Array, shape: Shape) -> Array:
        return values.reshape(-1)[: shape[0]].reshape(shape)

    return writer.call(
        name,
        [mask, source],
        source=source,
        numpy=lambda x: np.extract(np.broadcast_to(mask.values, x.shape), x),
        align=assigned if name == "masked_fill" else leading,
        torch=lambda x, source: getattr(x, f"{name}_")(torch.from_numpy(mask.values), source),
    )


def masked_fill(draw: Draw) -> Call:
    return _write_masked("masked_fill", draw)


def masked_scatter(draw: Draw) -> Call:
    return _write_masked("masked_scatter", draw)


def _as_numbers(bits: torch.Tensor, dtype: DType) -> torch.Tensor:
    return bits.view(dtype.in_torch) if dtype.is_inexact else bits


def nonzero(draw: Draw) -> Call:
    x = draw.sparse(draw.dtype(), draw.shape())
    call = Read(
        name="nonzero",
        args=[x],
        x=x,
        result=INT32 if draw.chance(0.3) else INT64,
        fill=-1,
        numpy=lambda values: np.argwhere(x.dtype.widen(values) != 0),
        torch=lambda bits: _as_numbers(bits, x.dtype).nonzero(),
        waits=True,
    )
    call = _perhaps_bounded(draw, call, math.prod(x.shape))
    if call.capacity is not None and draw.chance(0.5):
        call.name = "nonzero_static"
        call.args.append(call.capacity)
    if call.result is INT32 and call.name != "nonzero_into":
        call.options["int32"] = True
    return call


def count_nonzero(draw: Draw) -> Call:
    x = draw.sparse(draw.dtype(), draw.shape())
    dims = draw.dims(len(x.shape)) if draw.chance(0.7) else None
    axes = tuple(dims) if dims else None
    return Read(
        name="count_nonzero",
        args=[x, dims],
        x=x,
        result=INT64,
        numpy=lambda values: np.count_nonzero(x.dtype.widen(values) != 0, axes),
        torch=lambda bits: torch.count_nonzero(_as_numbers(bits, x.dtype), dims),
        waits=dims is None,
    )


def flip(draw: Draw) -> Call:
    x = draw.bits(draw.dtype(), draw.shape())
    dims = draw.dims(len(x.shape))
    return Read(
        name="flip",
        args=[x, dims],
        x=x,
        numpy=lambda x: np.flip(x, tuple(dims)),
        torch=lambda x: x.flip(dims),
    )


def roll(draw: Draw) -> Call:
    x = draw.bits(draw.dtype(), draw.shape())
    dims = draw.dims(len(x.shape))
    reach = 2 * max(x.shape, default=1) + 1
    shifts = [draw.rng.randint(-reach, reach) for _ in range(len(dims) or 1)]
    if draw.blunders():
        shifts = draw.rng.choice([shifts[1:], [*shifts, 1]])
    has_bad_dim = any(not -len(x.shape) <= dim < len(x.shape) for dim in dims)
    return Read(
        name="roll",
        args=[x, shifts, dims],
        x=x,
        numpy=lambda x: np.roll(x, shifts, tuple(dims) or None),
        torch=lambda x: x.roll(shifts, dims),
        must_refuse=Difference.EMPTY_ROLL if has_bad_dim and 0 in x.shape else None,
    )


def _counts(draw: Draw, shape: Shape, top: int) -> Any:
    counts = np.asarray(draw.arrays.integers(top, size=shape))
    if counts.size and draw.blunders():
        counts.flat[draw.rng.randrange(counts.size)] = -1
    return draw.integers(counts)


def repeat_interleave(draw: Draw) -> Call:
    if draw.chance(0.15):
        counts = _counts(draw, draw.spoiled((draw.count(4),)), 5)
        return Read(
            name="repeat_interleave",
            args=[counts],
            x=counts,
            result=INT64,
            numpy=lambda counts: np.repeat(np.arange(counts.size), counts.astype(np.int64)),
            torch=lambda _: torch.repeat_interleave(torch.from_numpy(counts.values.astype(int))),
            waits=True,
        )
    x = draw.bits(draw.dtype(), draw.shape())
    dim = draw.dim(len(x.shape)) if draw.chance(0.7) else None
    extent = x.shape[dim % len(x.shape)] if x.shape and dim is not None else math.prod(x.shape)
    if draw.chance(0.3):
        repeats = draw.rng.randint(-1 if draw.blunders() else 0, 3)
        plain: Any = repeats
    else:
        repeats = _counts(draw, draw.spoiled(draw.rng.choice([(extent,)] * 4 + [(), (1,)])), 4)
        plain = torch.from_numpy(repeats.values.astype(np.int64))
    call = Read(
        name="repeat_interleave",
        args=[x, repeats, dim],
        x=x,
        numpy=lambda x: np.repeat(x, np.asarray(plain), dim),
        torch=lambda x: x.repeat_interleave(plain, dim),
        waits=True,
    )
    return _perhaps_bounded(draw, call, 2 * extent) if dim in (None, 0) else call


def bincount(draw: Draw) -> Call:
    bins = draw.rng.choice([1, 5, 40, 300, 20000] if draw.is_large else [1, 5, 40])
    x = _counts(draw, draw.spoiled((draw.count(),)), bins)
    values, dtype, weights = x.values.astype(np.int64), INT64, None
    if draw.chance(0.5):
        dtype = draw.dtype()
        weights = draw.place(dtype, draw.tame(dtype, draw.spoiled(x.shape), "sum"))

    def totals(count: Any) -> Array:
        minlength = call.options.get("minlength", 0)
        if weights is None:
            return np.asarray(count(values, None, minlength))
        wide = dtype.widen(weights.values).astype(np.complex128)
        real, imag = (count(values, part.copy(), minlength) for part in (wide.real, wide.imag))
        if dtype.kind == "c":
            return np.stack([real, imag], -1).astype(np.float64).view(np.complex128)[:, 0]
        return np.asarray(real, np.float64 if dtype.is_inexact else np.int64)

    def in_torch(values: Array, weights: Array | None, minlength: int) -> Array:
        tensor = None if weights is None else torch.from_numpy(weights)
        return torch.bincount(torch.from_numpy(values), tensor, minlength).numpy()

    call = Read(
        name="bincount",
        args=[x, weights],
        x=x,
        result=dtype,
        numpy=lambda _: totals(np.bincount),
        torch=lambda _: torch.from_numpy(totals(in_torch).copy()),
        waits=True,
    )
    if weights and x.shape == (0,) and weights.shape != x.shape:
        call.must_refuse = Difference.UNUSED_WEIGHTS
    call = _perhaps_bounded(draw, call, bins, fills=False)
    if call.capacity is None and draw.chance(0.4):
        call.options["minlength"] = draw.rng.choice([-1] if draw.blunders() else [1, 7, bins + 3])
    return call


GENERATORS = [
    *[masked_select, masked_fill, masked_scatter, nonzero, nonzero, count_nonzero],
    *[flip, roll, repeat_interleave, bincount],
]
