"""The contract's order of reduction, in terms of NumPy's `ufunc.at`."""

from __future__ import annotations

import numpy as np

from dtypes import BOOL, Array, DType, with_plain_nans

RUN = 256


def multiply(a: Array, b: Array) -> Array:
    """As `a * b`, whose complex loop may fuse a multiply with an add."""
    if a.dtype.kind != "c":
        return np.asarray(a * b)
    product = np.empty(np.broadcast_shapes(a.shape, b.shape), a.dtype)
    product.real = a.real * b.real - a.imag * b.imag
    product.imag = a.real * b.imag + a.imag * b.real
    return product


def fold(
    dtype: DType, old: Array, addresses: Array, values: Array, reduction: str, include_self: bool
) -> Array:
    """Flat `old` after `values`, already widened, are reduced into it at `addresses`."""
    result = old.copy()
    if addresses.size == 0:
        return result
    order = np.argsort(addresses, kind="stable")
    slots, counts = np.unique(addresses, return_counts=True)
    values = values[order]
    if include_self:
        values = np.insert(values, np.cumsum(counts) - counts, dtype.widen(old[slots]))
    totals = counts + include_self
    starts = np.cumsum(totals) - totals
    if reduction in ("amax", "amin"):
        folded = _extremes(values, starts, np.maximum if reduction == "amax" else np.minimum)
    elif dtype.is_inexact:
        folded = _fold_in_runs(values, totals, include_self, reduction == "prod")
        if reduction == "mean":
            parts = folded.view(folded.real.dtype).reshape(len(slots), -1)
            parts /= totals[:, None].astype(parts.dtype)
    elif reduction == "mean":
        folded = np.add.reduceat(values.astype(object), starts) // totals.astype(object)
    else:
        ufunc = np.multiply if reduction == "prod" else np.add
        folded = ufunc.reduceat(values, starts, dtype=np.bool_ if dtype is BOOL else values.dtype)
    result[slots] = dtype.narrow(with_plain_nans(folded))
    return result


def _fold_in_runs(values: Array, totals: Array, led_by_old: bool, is_product: bool) -> Array:
    """`values` holds one group after another; the old value is not one of a run's 256."""
    while len(values) > len(totals):
        place = np.arange(len(values)) - np.repeat(np.cumsum(totals) - totals, totals)
        opens = (place == 0) | ((place > 1) & ((place - led_by_old) % RUN == 0))
        heads = np.flatnonzero(opens)
        runs = values[heads]
        if is_product and values.dtype.kind == "c":
            lengths = np.diff(heads, append=len(values))
            for step in range(1, lengths.max()):
                live = np.flatnonzero(lengths > step)
                runs[live] = multiply(runs[live], values[heads[live] + step])
        else:
            ufunc = np.multiply if is_product else np.add
            ufunc.at(runs, np.cumsum(opens)[~opens] - 1, values[~opens])
        values, totals = runs, np.maximum(-(-(totals - led_by_old) // RUN), 1)
        led_by_old = False
    return values


def _extremes(values: Array, starts: Array, choose: np.ufunc) -> Array:
    if values.dtype.kind not in "fc":
        return np.asarray(choose.reduceat(values, starts))
    parts = [values.imag, values.real] if values.dtype.kind == "c" else [values]
    keys = [key for part in parts for key in (~np.signbit(part), part)]
    if values.dtype.kind == "c":
        keys.append(_squared_magnitude(values))
    ascending = np.lexsort(keys)
    winners: Array = values[ascending[choose.reduceat(np.argsort(ascending), starts)]]
    poisoned = np.logical_or.reduceat(np.isnan(values), starts)
    winners[poisoned] = complex(np.nan, np.nan) if values.dtype.kind == "c" else np.nan
    return winners


def _squared_magnitude(values: Array) -> Array:
    """Rounded as in double, but held in a long double, whose exponent has room."""
    real, imag = values.real.astype(np.float64), values.imag.astype(np.float64)
    _, exponent = np.frexp(np.maximum(np.abs(real), np.abs(imag)))
    scaled = np.ldexp(real, -exponent) ** 2 + np.ldexp(imag, -exponent) ** 2
    return np.asarray(np.ldexp(scaled.astype(np.longdouble), 2 * exponent))
