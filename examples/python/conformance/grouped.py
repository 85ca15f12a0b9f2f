"""Random calls of the operations on groups.

NumPy's verdict is built from the contract's fold. PyTorch's is its own operation, or the usual
composition where it has none, wherever the values make the order irrelevant.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import idx
import numpy as np
import torch
from torch import Tensor

from calls import Built, Call, Read
from draw import Draw
from dtypes import DTYPES, INT64, Array, Shape
from folding import fold
from membership import Groups, Index, by_index, by_segments, draw_groups
from operands import Operand

REDUCTIONS = ["sum", "sum", "mean", "amax", "amin"]
EMPTY_SEGMENT = {"sum": 0, "mean": math.nan, "amax": -math.inf, "amin": math.inf}


class Rows:
    """Real values for one call, with the grouped dim in front as the references want it."""

    def __init__(self, draw: Draw, along_any_dim: bool = False) -> None:
        self.draw = draw
        self.dtype = DTYPES[
            draw.rng.choice(["float32", "float32", "float64", "float16", "bfloat16"])
        ]
        self.is_wild = draw.chance(0.5)
        self.groups, *row = draw.shape(least_rank=1)
        self.row, self.width = tuple(row), math.prod(row)
        self.count = draw.count(self.width)
        self.dim = draw.rng.randint(0, len(row)) if along_any_dim else 0

    def numbers(self, shape: Shape) -> Array:
        return (self.draw.wild if self.is_wild else self.draw.tame)(self.dtype, shape, "sum")

    def table(self, rows: int) -> tuple[Operand, Array]:
        """The operand, and its rows in the accumulator's type."""
        x = self.draw.place(self.dtype, np.moveaxis(self.numbers((rows, *self.row)), 0, self.dim))
        return x, self.dtype.widen(np.moveaxis(x.values, self.dim, 0))

    def weights(self, shape: Shape, chance: float) -> Operand | None:
        return (
            self.draw.place(self.dtype, self.numbers(shape)) if self.draw.chance(chance) else None
        )

    def factors(self, weights: Operand | None) -> Array | None:
        return self.dtype.widen(weights.values).reshape(-1) if weights else None

    def carried(self, table: Array, sources: Array, factors: Array | None) -> Array:
        """A row for each edge; one whose source is left out has any."""
        rows = np.concatenate([table, np.zeros((1, *self.row), table.dtype)])[sources]
        return rows if factors is None else rows * factors.reshape(-1, *[1] * len(self.row))

    def reduced(self, values: Array, slots: Array, groups: int, how: str, fill: float = 0) -> Array:
        kept = slots >= 0
        addresses = (slots[kept, None] * self.width + np.arange(self.width)).reshape(-1)
        old = np.full(groups * self.width, self.dtype.convert(fill))
        result = fold(self.dtype, old, addresses, values[kept].reshape(-1), how, False)
        return self.dtype.widen(result).reshape(groups, *self.row)

    def in_torch(
        self, values: Array, slots: Array, groups: int, how: str, fill: float = 0
    ) -> Tensor:
        source, index = torch.from_numpy(values[slots >= 0]), torch.from_numpy(slots[slots >= 0])
        wide = index.view(-1, *[1] * len(self.row)).expand_as(source)
        out = source.new_full((groups, *self.row), fill)
        return out.scatter_reduce_(0, wide, source, how, include_self=False)

    def call(
        self,
        name: str,
        args: list[Any],
        in_numpy: Callable[[], Array],
        in_torch: Callable[[], Tensor | None],
        **fields: Any,
    ) -> Read:
        def torch_verdict(_: Any) -> Tensor | None:
            in_numpy()  # refuses for both: PyTorch has neither the bounds modes nor every form
            result = None if self.is_wild else in_torch()
            return None if result is None else result.movedim(0, self.dim)

        fields.setdefault("result", self.dtype)
        fields.setdefault("tolerances", {"torch": 0.0})
        return Read(
            name=name,
            args=args,
            x=args[0],
            numpy=lambda _: np.moveaxis(in_numpy(), 0, self.dim),
            torch=torch_verdict,
            takes_bounds=True,
            **fields,
        )


def segment_reduce(draw: Draw) -> Call:
    rows, how = Rows(draw, along_any_dim=True), draw.rng.choice(REDUCTIONS)
    x, values = rows.table(rows.count)
    by = draw_groups(draw, (rows.count,), rows.groups)

    def in_torch() -> Tensor:
        if by.offsets is None or values.size == 0 or by.count == 0:
            return rows.in_torch(values, by.slots(), by.count, how, EMPTY_SEGMENT[how])
        name = how.removeprefix("a")
        return torch.segment_reduce(torch.tensor(values), name, offsets=torch.tensor(by.offsets))

    return rows.call(
        "segment_reduce",
        [x, rows.dim, by.argument, idx.reduction[how]],
        lambda: rows.reduced(values, by.slots(), by.count, how, EMPTY_SEGMENT[how]),
        in_torch,
    )


def _whole_edges(targets: Array, sources: Array) -> Array:
    return np.where(sources >= 0, targets, -1)


def gather_reduce(draw: Draw) -> Call:
    rows, how = Rows(draw), draw.rng.choice(REDUCTIONS)
    table_rows = draw.rng.choice([rows.groups, 1, 5])
    x, table = rows.table(table_rows)
    shape = draw.index_shape(rows.width)
    sources, targets = Index(draw, shape, table_rows), Index(draw, shape, rows.groups)
    weights = rows.weights(shape, 0.5 if how in ("sum", "mean") else 0)
    by_target = targets.grouped() if draw.chance(0.3) else targets.operand
    along = Built("edges", (sources.operand, by_target, weights))
    if draw.chance(0.4):
        along = Built("grouping", (along, rows.groups, table_rows))

    def by(reduce: Callable[..., Any]) -> Any:
        carried = rows.carried(table, sources.places(), rows.factors(weights))
        return reduce(carried, _whole_edges(targets.places(), sources.places()), rows.groups, how)

    return rows.call(
        "gather_reduce",
        [x, along, idx.reduction[how]],
        lambda: by(rows.reduced),
        lambda: by(rows.in_torch),
        options={"rows": rows.groups},
    )


class Lookups:
    """Indices into a table of `rows.groups`, in bags."""

    def __init__(self, draw: Draw, rows: Rows, how: str) -> None:
        shape = draw.index_shape(rows.width)
        self.rows, self.how, self.index = rows, how, Index(draw, shape, rows.groups)
        count = draw.rng.choice([1, 3, max(math.prod(shape) // 4, 1)])
        self.bags: Groups = (by_index if draw.chance(0.1) else by_segments)(draw, shape, count)
        self.weights = rows.weights(shape, 0.4 if how == "sum" else 0)
        self.padding = draw.rng.randrange(rows.groups) if rows.groups and draw.chance(0.4) else None
        self.options = {"padding_index": self.padding, "per_sample_weights": self.weights}

    def places(self) -> Array:
        places = self.index.places()
        return np.where(places == self.padding, -1, places)

    def in_torch(self, table: Tensor) -> Tensor | None:
        """PyTorch's own operation, where it has one that treats every value alike."""
        offsets, places = self.bags.offsets, self.index.places()
        covers = offsets is not None and (offsets[0], offsets[-1]) == (0, len(places))
        if not covers or (places < 0).any() or self.how == "amin" or table.numel() == 0:
            return None
        factors = self.rows.factors(self.weights)
        bags = torch.nn.functional.embedding_bag(
            torch.tensor(places),
            table.reshape(len(table), -1),
            torch.tensor(offsets)[:-1],
            mode=self.how.removeprefix("a"),
            per_sample_weights=None if factors is None else torch.tensor(factors),
            padding_idx=self.padding,
        )
        return bags.reshape(-1, *self.rows.row)


def embedding_bag(draw: Draw) -> Call:
    rows, how = Rows(draw), draw.rng.choice(REDUCTIONS)
    x, table = rows.table(rows.groups)
    given = Lookups(draw, rows, how)

    def in_numpy() -> Array:
        carried = rows.carried(table, given.places(), rows.factors(given.weights))
        slots = _whole_edges(given.bags.slots(), given.places())
        return rows.reduced(carried, slots, given.bags.count, how)

    return rows.call(
        "embedding_bag",
        [x, given.index.operand, given.bags.argument, idx.reduction[how]],
        in_numpy,
        lambda: None if np.isnan(table).any() else given.in_torch(torch.tensor(table)),
        options=given.options,
    )


def embedding_bag_backward(draw: Draw) -> Call:
    rows, how = Rows(draw), draw.rng.choice(["sum", "mean"])
    given = Lookups(draw, rows, how)
    x, gradient = rows.table(given.bags.count)

    def in_numpy() -> Array:
        bags, factors = (
            _whole_edges(given.bags.slots(), given.places()),
            rows.factors(given.weights),
        )
        if how == "mean":
            factors = 1 / np.bincount(bags + 1, minlength=1)[bags + 1].astype(gradient.dtype)
        carried = rows.carried(gradient, bags, factors)
        return rows.reduced(carried, _whole_edges(given.places(), bags), rows.groups, "sum")

    drift = given.index.operand.values.size * float(np.finfo(gradient.dtype).eps)  # of a serial sum

    def by_autograd() -> Tensor | None:
        table = torch.tensor(np.zeros((rows.groups, *rows.row), gradient.dtype), requires_grad=True)
        bags = given.in_torch(table)
        return None if bags is None else torch.autograd.grad(bags, table, torch.tensor(gradient))[0]

    return rows.call(
        "embedding_bag_backward",
        [x, given.index.operand, given.bags.argument, rows.groups, idx.reduction[how]],
        in_numpy,
        by_autograd,
        options=given.options,
        tolerances={"torch": 0.0 if how == "sum" else max(100 * _precision(rows), drift)},
        has_twin=False,
    )


def embedding_backward(draw: Draw) -> Call:
    rows = Rows(draw)
    x, gradient = rows.table(rows.count)
    index = Index(draw, (rows.count,), rows.groups)
    padding = draw.rng.randrange(rows.groups) if rows.groups and draw.chance(0.4) else None

    def by(reduce: Callable[..., Any]) -> Any:
        places = index.places()
        return reduce(gradient, np.where(places == padding, -1, places), rows.groups, "sum")

    return rows.call(
        "embedding_backward",
        [x, index.grouped() if draw.chance(0.3) else index.operand, rows.groups],
        lambda: by(rows.reduced),
        lambda: by(rows.in_torch),
        options={"padding_index": padding},
        has_twin=False,
    )


def _precision(rows: Rows) -> float:
    return float(torch.finfo(rows.dtype.in_torch).eps)


def _each_group(slots: Array) -> list[Array]:
    order = np.argsort(slots, kind="stable")[np.count_nonzero(slots < 0) :]
    return np.split(order, np.flatnonzero(np.diff(slots[order])) + 1) if order.size else []


def group_extreme(draw: Draw) -> Call:
    rows, name = Rows(draw, along_any_dim=True), draw.rng.choice(["argmax", "argmin"])
    x, values = rows.table(rows.count)
    by = draw_groups(draw, (rows.count,), min(rows.groups, 1031))
    # Both peers take the two zeros for equal, where idx takes -0 for less.
    least = np.finfo(values.dtype).smallest_subnormal
    keys = np.where(np.signbit(values) & (np.abs(values) < 1e-3), values - least, values)

    def winners(find: Callable[[Array], Array]) -> Array:
        result, slots = np.full((by.count, *rows.row), -1), by.slots()
        for members in _each_group(slots):
            result[slots[members[0]]] = members[find(keys[members])]
        return result

    return rows.call(
        f"group_{name}",
        [x, rows.dim, by.argument],
        lambda: winners(lambda group: getattr(group, name)(0)),
        lambda: torch.tensor(winners(lambda group: getattr(torch.tensor(group), name)(0).numpy())),
        result=INT64,
    )


def group_softmax(draw: Draw) -> Call:
    rows = Rows(draw, along_any_dim=True)
    name = draw.rng.choice(["softmax", "log_softmax", "logsumexp"])
    x, values = rows.table(rows.count)
    by = draw_groups(draw, (rows.count,), min(rows.groups, 1031))

    def plain(group: Array) -> Array:
        top = group.max(0)
        log_of_total = np.log(np.exp(group - top).sum(0))
        if name == "logsumexp":
            return np.where(np.isinf(top), top, top + log_of_total)
        logs: Array = group - top - log_of_total
        return np.exp(logs) if name == "softmax" else logs

    def in_double(function: Callable[[Array], Array]) -> Array:
        slots, is_reduced = by.slots(), name == "logsumexp"
        shape = (by.count if is_reduced else rows.count, *rows.row)
        result = np.full(shape, 0.0 if name == "softmax" else -np.inf)
        for members in _each_group(slots):
            group = values[members].astype(np.float64)
            result[slots[members[0]] if is_reduced else members] = function(group)
        return result

    # Past the rounding of the result, a sum may drift by a unit for each few of a run's terms.
    tolerance = max(_precision(rows), 64 * float(np.finfo(values.dtype).eps))
    return rows.call(
        f"group_{name}",
        [x, rows.dim, by.argument],
        lambda: in_double(plain),
        lambda: torch.tensor(in_double(lambda g: getattr(torch, name)(torch.tensor(g), 0).numpy())),
        tolerances={"numpy": tolerance, "torch": tolerance},
    )


GENERATORS = [
    *[segment_reduce, gather_reduce, embedding_bag, embedding_bag_backward, embedding_backward],
    *[group_extreme, group_softmax],
]
