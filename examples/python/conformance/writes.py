"""The arguments that all writing operations share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import idx
import numpy as np

from calls import Difference, Write
from draw import REDUCTIONS, Draw
from dtypes import BOOL, DTYPES, Array, Scalar, Shape
from operands import Operand


class Writer:
    """Draws a destination, a source and options that suit one of `reductions` (None: assign)."""

    def __init__(self, draw: Draw, shape: Shape, reductions: Sequence[str | None]) -> None:
        self.draw = draw
        self.reduction = draw.rng.choice(reductions)
        self.dtype = draw.dtype()
        self.is_chosen = len(reductions) > 1 and self.reduction is not None
        self.include_self = not self.is_chosen or draw.chance(0.6)
        order_matters = self.dtype.is_inexact and self.reduction not in ("amax", "amin")
        self.is_wild = draw.chance(0.4) and not (order_matters and draw.relaxed)
        if self.reduction is None:
            self.x = draw.bits(self.dtype, shape, written=True)
        else:
            self.x = draw.place(self.dtype, self._numbers(self.dtype.name, shape), written=True)

    def _numbers(self, dtype: str, shape: Shape) -> Array:
        assert self.reduction
        make = self.draw.wild if self.is_wild else self.draw.tame
        return make(DTYPES[dtype], shape, self.reduction)

    def source(self, shape: Shape, scalar_chance: float = 0.1) -> Operand | Scalar:
        if self.draw.chance(scalar_chance):
            if self.reduction is None or self.is_wild:
                return self.draw.scalar(self.dtype)
            return 1
        if self.reduction is None:
            return self.draw.sharing(self.draw.bits(self.dtype, shape), self.x)
        dtype = self.dtype.name
        if dtype == "float32" and self.reduction in ("sum", "mean") and self.draw.chance(0.25):
            dtype = self.draw.rng.choice(["float16", "bfloat16"])
        source = self.draw.place(DTYPES[dtype], self._numbers(dtype, shape))
        return source if self.reduction == "prod" else self.draw.sharing(source, self.x)

    @property
    def accumulates(self) -> bool:
        """Whether this is what PyTorch calls `accumulate=True`."""
        return self.reduction == "sum" and self.include_self

    def scatter_reduce(self, x: Any, dim: int, index: Any, source: Any) -> None:
        if self.reduction is None:
            x.scatter_(dim, index, source)
        else:
            x.scatter_reduce_(dim, index, source, self.reduction, include_self=self.include_self)

    @property
    def has_scatter_reduce(self) -> bool:
        return not (self.dtype.kind == "c" and self.reduction in ("amax", "amin"))

    def call(self, name: str, args: list[Any], torch_has_it: bool = True, **fields: Any) -> Write:
        """Adds the destination, and the reduction where the operation takes one, to `args`."""
        call = Write(name=name, args=[self.x, *args], x=self.x, reduction=self.reduction, **fields)
        call.torch_computes = self.reduction is None or (torch_has_it and not self.is_wild)
        if self.is_chosen:
            call.args.append(getattr(idx.reduction, str(self.reduction)))
            if not self.include_self:
                call.options["include_self"] = False
        if self.x.is_expanded:
            call.must_refuse = Difference.EXPANDED
        elif self.dtype is BOOL and self.reduction == "mean":
            call.must_refuse = Difference.BOOL_MEAN
        return call


ASSIGN: list[str | None] = [None]
ADD: list[str | None] = ["sum"]
REDUCE: list[str | None] = list(REDUCTIONS)
ANY: list[str | None] = [None, None, None, "sum", *REDUCTIONS]


def assigned(source: Array, shape: Shape) -> Array:
    """`source` broadcast as NumPy's assignment does it, which drops surplus leading ones."""
    target = np.empty(shape, source.dtype)
    target[...] = source
    return target
