"""Each benchmark case as a call to idx, to PyTorch and to NumPy. All allocate their results."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import idx
import numpy as np
import torch
from torch import Tensor

import group_spellings
from cases import Case

Call = Callable[[], Any]

SHIFT = 7
# These size their result by the data, so they cannot use an asynchronous executor.
WAITING = ("nonzero", "masked_select", "repeat_interleave", "bincount")


def _include_self(case: Case) -> bool:
    """With the old value included, a repeated amax or amin would find nothing left to do."""
    return case.reduction not in ("amax", "amin")


def _keys(case: Case, i: Any, j: Any) -> tuple[Any, ...]:
    return (i, j) if case.dim == 0 else (i, slice(None), j)


def _capacity(case: Case) -> int:
    return case.operands["out"].shape[0]


def idx_call(case: Case, tensors: dict[str, Tensor], waiting: Any, queued: Any) -> Call:
    if case.on_groups:
        return group_spellings.idx_call(case, tensors, queued)
    executor = waiting if case.operation in WAITING else queued
    if case.relaxed:
        executor = executor.relaxed()
    views = {role: idx.view(tensor) for role, tensor in tensors.items()}
    x, index, source, mask = map(views.get, ("x", "index", "source", "mask"))
    keys = _keys(case, index, views.get("second_index"))
    reduction = () if case.reduction == "none" else (idx.reduction[case.reduction],)

    def call(*arguments: Any, **options: Any) -> Call:
        function = getattr(idx, case.operation.replace("count_nonzero_dim", "count_nonzero"))
        return partial(function, executor, *arguments, **options)

    match case.operation:
        case "index":
            return call(x, keys)
        case "index_put":
            return call(x, keys, source, *reduction)
        case "index_select" | "gather":
            return call(x, case.dim, index)
        case "index_add" | "index_copy" | "scatter" | "scatter_add":
            return call(x, case.dim, index, source)
        case "index_reduce" | "scatter_reduce":
            return call(x, case.dim, index, source, *reduction, include_self=_include_self(case))
        case "index_fill":
            return call(x, case.dim, index, 1)
        case "take":
            return call(x, index)
        case "put":
            return call(x, index, source)
        case "take_along_dim" | "repeat_interleave":
            return call(x, index, case.dim)
        case "put_along_dim":
            return call(x, index, source, case.dim)
        case "masked_select":
            return call(x, mask)
        case "masked_fill":
            return call(x, mask, 1)
        case "masked_scatter":
            return call(x, mask, source)
        case "nonzero" | "copy":
            return call(x)
        case "nonzero_static":
            return call(x, _capacity(case))
        case "count_nonzero":  # with dims, even none, the count stays on the device as PyTorch's
            return call(x, ())
        case "count_nonzero_dim" | "flip":
            return call(x, (case.dim,))
        case "roll":
            return call(x, (SHIFT,), (case.dim,))
        case "bincount":
            return call(*views.values())
    raise ValueError(f"unknown operation {case.operation}")


def torch_call(case: Case, tensors: dict[str, Tensor]) -> Call:
    if case.on_groups:
        return group_spellings.torch_call(case, tensors)
    absent = torch.empty(0)
    x, index, source, mask = (tensors.get(r, absent) for r in ("x", "index", "source", "mask"))
    keys = _keys(case, index, tensors.get("second_index"))
    put_keys = [None if isinstance(key, slice) else key for key in keys]
    dim, how, include_self = case.dim, case.reduction, _include_self(case)
    calls: dict[str, Call] = {
        "index": lambda: x[keys],
        # Tensor.index_put_ cannot leave an axis out; the operator behind it can.
        "index_put": lambda: torch.ops.aten.index_put_.default(x, put_keys, source, how == "sum"),
        "index_select": lambda: x.index_select(dim, index),
        "index_add": lambda: x.index_add_(dim, index, source),
        "index_copy": lambda: x.index_copy_(dim, index, source),
        "index_fill": lambda: x.index_fill_(dim, index, 1),
        "index_reduce": lambda: x.index_reduce_(dim, index, source, how, include_self=include_self),
        "gather": lambda: x.gather(dim, index),
        "scatter": lambda: x.scatter_(dim, index, source),
        "scatter_add": lambda: x.scatter_add_(dim, index, source),
        "scatter_reduce": lambda: x.scatter_reduce_(
            dim, index, source, how, include_self=include_self
        ),
        "take": lambda: x.take(index),
        "put": lambda: x.put_(index, source),
        "take_along_dim": lambda: x.take_along_dim(index, dim),
        "put_along_dim": lambda: x.scatter_(dim, index, source),
        "masked_select": lambda: x.masked_select(mask),
        "masked_fill": lambda: x.masked_fill_(mask, 1),
        "masked_scatter": lambda: x.masked_scatter_(mask, source),
        "nonzero": x.nonzero,
        "nonzero_static": lambda: x.nonzero_static(size=_capacity(case)),
        "count_nonzero": x.count_nonzero,
        "count_nonzero_dim": lambda: x.count_nonzero(dim),
        "copy": x.clone,
        "flip": lambda: x.flip(dim),
        "roll": lambda: x.roll(SHIFT, dim),
        "repeat_interleave": lambda: x.repeat_interleave(index, dim),
        "bincount": lambda: index.bincount(tensors.get("source")),
    }
    return calls[case.operation]


def numpy_call(case: Case, tensors: dict[str, Tensor]) -> Call | None:
    """None where NumPy has no such type or operation."""
    if case.on_groups or any(tensor.dtype == torch.bfloat16 for tensor in tensors.values()):
        return None
    arrays = {role: tensor.numpy() for role, tensor in tensors.items()}
    absent = np.empty(0)
    x, index, source, mask = (arrays.get(r, absent) for r in ("x", "index", "source", "mask"))
    dim = case.dim
    key: tuple[Any, ...] = (*[slice(None)] * dim, index)
    if "second_index" in arrays:
        key = _keys(case, index, arrays["second_index"])
    elif index.ndim > 1:  # the other axis counts through its positions
        counting: tuple[Any, ...] = np.indices(index.shape, sparse=True)
        key = (*counting[:dim], index, *counting[dim + 1 :])
    if case.operation == "bincount":
        return lambda: np.bincount(index, arrays.get("source"))
    if case.reduction != "none":  # ufunc.at always includes the old value
        ufunc = {"sum": np.add, "prod": np.multiply}.get(case.reduction)
        return partial(ufunc.at, x, key, source) if ufunc else None
    calls: dict[str, Call] = {
        "index": lambda: x[key],
        "index_put": lambda: x.__setitem__(key, source),
        "index_select": lambda: x.take(index, dim),
        "index_copy": lambda: x.__setitem__(key, source),
        "index_fill": lambda: x.__setitem__(key, 1),
        "gather": lambda: x[key],
        "scatter": lambda: x.__setitem__(key, source),
        "take": lambda: x.take(index),
        "put": lambda: x.put(index, source),
        "take_along_dim": lambda: np.take_along_axis(x, index, dim),
        "put_along_dim": lambda: np.put_along_axis(x, index, source, dim),
        "masked_select": lambda: x[mask],
        "masked_fill": lambda: np.putmask(x, mask, 1),
        "masked_scatter": lambda: np.place(x, mask, source),
        "nonzero": x.nonzero,
        "count_nonzero": lambda: np.count_nonzero(x),
        "count_nonzero_dim": lambda: np.count_nonzero(x, dim),
        "copy": x.copy,
        "flip": lambda: np.flip(x, dim).copy(),
        "roll": lambda: np.roll(x, SHIFT, dim),
        "repeat_interleave": lambda: x.repeat(index, dim),
    }
    return calls.get(case.operation)
