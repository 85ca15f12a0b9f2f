"""A call to idx, with its spellings in NumPy and PyTorch."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from dtypes import Array, DType, Scalar, Shape
from operands import Operand


class Difference(Enum):
    """Where the contract overrules a peer. docs/porting.md gives the reason for each."""

    BOUNDS = "an index that the bounds mode refuses"
    SILENT_WRAP = "take_along_dim out of range"
    EMPTY_WORK = "a bad index where there is nothing to move"
    EMPTY_ROLL = "a bad dim of an empty tensor in roll"
    UNUSED_WEIGHTS = "misshapen weights for no values in bincount"
    EXPANDED = "an expanded destination"
    BOOL_MEAN = "the mean of bool"
    MISSHAPEN_OUT = "an output of the wrong shape"
    PYTORCH_SHAPES = "PyTorch's shape rules, for an operation with its name"
    NUMPY_SHAPES = "NumPy's shape rules, for put_along_dim"
    NEGATIVE_STEP = "a negative slice step"
    INTEGER_APART = "an integer apart from an index array"
    ELLIPSES = "two ellipses, or an empty one between index arrays"
    EMPTY_MASK = "a mask axis of length 0"
    MASKED_VALUES = "the shape of the values for a lone mask or a False key"


@dataclass(frozen=True)
class Lookup:
    """An index array or integer key, and the axis it selects from (None: the flattened tensor)."""

    index: Operand | int
    axis: int | None


@dataclass(frozen=True)
class Built:
    """An argument that is made by `idx.<name>(*parts)`; a grouping takes the executor first."""

    name: str
    parts: tuple[Any, ...]


@dataclass(kw_only=True)
class Call:
    """`idx.<name>(executor, *args, **options)`.

    Both spellings take plain copies of `x` and then of each lookup's index. `authority` names the
    peer whose shape rules hold, and `overruled` says why the other cannot judge this call.
    """

    name: str
    args: list[Any]
    options: dict[str, Any] = field(default_factory=dict)
    x: Operand
    lookups: list[Lookup] = field(default_factory=list)
    default_bounds: str = "strict"
    numpy: Callable[..., Any]
    torch: Callable[..., Any]
    authority: str = "torch"
    overruled: Difference | None = None
    must_refuse: Difference | None = None
    waits: bool = False
    takes_bounds: bool = False  # even without lookups

    def __str__(self) -> str:
        options = [f"{name}={value!r}" for name, value in self.options.items()]
        return f"{self.name}({', '.join([*map(repr, self.args), *options])})"


@dataclass(kw_only=True)
class Read(Call):
    """`result` is the result's type where the operation computes it and does not just move `x`.

    `capacity` cuts or pads the result to so many rows, and asks for the true count. A peer in
    `tolerances` is compared by value, within so much, and not by bits.
    """

    result: DType | None = None
    fill: Scalar = 0
    capacity: int | None = None
    has_twin: bool = True  # with the same arguments
    tolerances: dict[str, float] = field(default_factory=dict)


@dataclass(kw_only=True)
class Write(Call):
    """`numpy` reads the elements that the call writes, and `align` gives a source their shape.

    `torch` writes in place, and takes the source after `x`. Without `torch_computes` it stands
    in for a reduction that PyTorch lacks, and shows only whether the call is valid.
    """

    source: Operand | Scalar
    scalar_shape: Shape = ()
    align: Callable[[Array, Shape], Array]
    reduction: str | None = None
    torch_computes: bool = True
