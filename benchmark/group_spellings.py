"""The cases of groupings and of the operations on groups, as calls to idx and to PyTorch."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import idx
import torch
from torch import Tensor

from cases import Case

Call = Callable[[], Any]


def _bound(case: Case) -> int:
    return int(case.operands["index"].parameter) if "index" in case.operands else 0


def idx_call(case: Case, tensors: dict[str, Tensor], executor: Any) -> Call:
    if "starts" in tensors:
        tensors["starts"][0] = 0  # as PyTorch demands
    views = {role: idx.view(tensor) for role, tensor in tensors.items()}
    x, index, bound, total = views.get("x"), views.get("index"), _bound(case), idx.reduction.sum
    match case.operation:
        case "rebuild":
            grouping = idx.grouping(executor, index, bound)
            return lambda: (grouping.rebuild(executor, index), grouping.permutation())[1]
        case "index_add_grouped":
            grouping = idx.grouping(executor, index, bound)
            return partial(idx.index_add, executor, x, 0, grouping, views["source"])
        case "gather_reduce" | "gather_reduce_grouped":
            along = idx.edges(views["second_index"], index, views["weights"])
            if case.operation == "gather_reduce_grouped":
                along = idx.grouping(executor, along, bound)
            return partial(idx.gather_reduce, executor, x, along, total)
        case "segment_reduce":
            by = idx.by_starts(views["starts"])
            return partial(idx.segment_reduce, executor, x, 0, by, total)
        case "embedding_bag":
            by = idx.by_starts(views["starts"])
            return partial(idx.embedding_bag, executor, x, index, by, idx.reduction.mean)
        case "embedding_bag_backward":
            by = idx.by_starts(views["starts"])
            return partial(idx.embedding_bag_backward, executor, x, index, by, bound, total)
        case "embedding_backward":
            return partial(idx.embedding_backward, executor, x, index, bound)
    return partial(getattr(idx, case.operation), executor, x, 0, (index, bound))


def _by_group(operation: str, x: Tensor, index: Tensor, groups: int) -> Tensor:
    """PyTorch has none of these, so they are composed."""
    shape, column = (groups, *x.shape[1:]), (-1, *[1] * (x.dim() - 1))
    wide = index.view(column).expand_as(x)
    start, extreme = (math.inf, "amin") if operation == "group_argmin" else (-math.inf, "amax")
    top = x.new_full(shape, start).scatter_reduce_(0, wide, x, extreme)
    if operation.startswith("group_arg"):
        positions = torch.arange(len(x), device=x.device).view(column)
        winners = torch.where(x == top[index], positions, len(x))
        return index.new_full(shape, -1).scatter_reduce_(
            0, wide, winners, "amin", include_self=False
        )
    powers = (x - top[index]).exp_()
    totals = torch.zeros_like(top).scatter_add_(0, wide, powers)
    if operation == "group_softmax":
        return powers.div_(totals[index])
    sums = totals.log_().add_(top)
    return sums if operation == "group_logsumexp" else x - sums[index]


def torch_call(case: Case, tensors: dict[str, Tensor]) -> Call:
    roles = ("x", "index", "second_index", "weights", "starts", "source")
    x, index, sources, weights, starts, source = (tensors.get(r, torch.empty(0)) for r in roles)
    bound, embedding_bag = _bound(case), torch.nn.functional.embedding_bag
    match case.operation:
        case "rebuild":
            return lambda: index.argsort(stable=True).int()
        case "index_add_grouped":
            return lambda: x.index_add_(0, index, source)
        case "gather_reduce":
            return lambda: torch.zeros_like(x).index_add_(0, index, x[sources] * weights[:, None])
        case "gather_reduce_grouped":
            order = index.argsort(stable=True)
            firsts = torch.searchsorted(index[order], torch.arange(bound, device=x.device)).int()
            rows, factors = sources[order].int(), weights[order]
            return lambda: embedding_bag(rows, x, firsts, mode="sum", per_sample_weights=factors)
        case "segment_reduce":
            offsets = torch.cat([starts, starts.new_full((1,), len(x))])
            return lambda: torch.segment_reduce(x, "sum", offsets=offsets)
        case "embedding_bag":
            return lambda: embedding_bag(index, x, starts, mode="mean")
        case "embedding_bag_backward":
            table = torch.zeros_like(x, requires_grad=True)
            bags = embedding_bag(index, table, starts, mode="sum")
            return lambda: torch.autograd.grad(bags, table, x, retain_graph=True)[0]
        case "embedding_backward":
            return partial(torch.ops.aten.embedding_dense_backward, x, index, bound, -1, False)
    return partial(_by_group, case.operation, x, index, bound)
