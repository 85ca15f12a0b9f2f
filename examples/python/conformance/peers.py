"""What NumPy and PyTorch make of a call."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from bounds import Resolved
from calls import Call, Difference, Read, Write
from dtypes import Array, bits_from_torch, bits_to_torch
from folding import fold, multiply
from operands import Operand


@dataclass
class Refusal:
    reason: str


@dataclass
class Answer:
    """`values` is None where the peer accepts the call but cannot compute its result."""

    values: Array | None
    count: int | None = None
    # For a write in NumPy: each contribution, and its flat position in the destination.
    addresses: Array = field(default_factory=lambda: np.zeros(0, np.int64))
    contributions: Array = field(default_factory=lambda: np.zeros(0))


Verdict = Answer | Refusal | Difference


def consult(call: Call, resolved: Resolved, bounds: str | None) -> dict[str, Verdict]:
    """Each peer's verdict, or the difference that overrules it; then the contract may speak."""
    if isinstance(call, Write):
        verdicts = {
            "numpy": _attempt(lambda: _numpy_write(call, resolved)),
            "torch": _attempt(lambda: _torch_write(call, resolved)),
        }
    else:
        assert isinstance(call, Read)
        verdicts = {peer: _attempt(_reader(call, resolved, peer)) for peer in ("numpy", "torch")}

    refusal = call.must_refuse or (None if resolved.is_valid else Difference.BOUNDS)
    if refusal:
        for peer, verdict in verdicts.items():
            if isinstance(verdict, Answer):
                is_own_rule = peer == call.authority and not call.must_refuse and bounds is None
                verdicts[peer] = _lapse(call, verdict) if is_own_rule else refusal
        return {**verdicts, "contract": Refusal(refusal.value)}

    other = "numpy" if call.authority == "torch" else "torch"
    if call.overruled:
        verdicts[other] = call.overruled
    elif call.name not in ("index", "index_put") and type(verdicts["numpy"]) is not type(
        verdicts["torch"]
    ):
        in_charge = Difference.PYTORCH_SHAPES if other == "numpy" else Difference.NUMPY_SHAPES
        verdicts[other] = in_charge
    return verdicts


def _lapse(call: Call, answer: Answer) -> Verdict:
    """Excuses the authority for accepting a bad index only where it is known to."""
    if call.name == "take_along_dim":
        return Difference.SILENT_WRAP
    if isinstance(call, Write) and call.authority == "numpy":
        is_empty = answer.addresses.size == 0
    else:
        is_empty = answer.values is not None and answer.values.size == 0
    return Difference.EMPTY_WORK if is_empty or 0 in call.x.shape else answer


def _attempt(compute: Callable[[], Answer]) -> Verdict:
    try:
        return compute()
    except (IndexError, ValueError, RuntimeError, TypeError, OverflowError) as error:
        return Refusal(f"{type(error).__name__}: {error}"[:160])


def _torch_indices(resolved: Resolved) -> list[Any]:
    return [i if isinstance(i, int) else torch.from_numpy(i.copy()) for i in resolved.indices]


def _reader(call: Read, resolved: Resolved, peer: str) -> Callable[[], Answer]:
    def read() -> Answer:
        dtype = call.result or call.x.dtype
        fill = dtype.convert(call.fill)
        x = resolved.extend(call.x.values, fill)
        if peer == "numpy":
            values = np.asarray(call.numpy(x, *resolved.indices))
        else:
            result = call.torch(bits_to_torch(x), *_torch_indices(resolved))
            if result is None:
                return Answer(None)
            values = result.numpy() if call.result else bits_from_torch(result, dtype)
        if call.result:
            values = dtype.narrow(values)
        if call.capacity is None:
            return Answer(values)
        padded = np.full((call.capacity, *values.shape[1:]), fill, values.dtype)
        padded[: len(values)] = values[: call.capacity]
        return Answer(padded, count=len(values))

    return read


def _source(call: Write) -> Array:
    if isinstance(call.source, Operand):
        values = call.source.values
        if call.source.dtype is not call.x.dtype:
            return call.x.dtype.narrow(call.source.dtype.widen(values))
        return values
    return np.full(call.scalar_shape, call.x.dtype.convert(call.source))


def _numpy_write(call: Write, resolved: Resolved) -> Answer:
    dtype, old = call.x.dtype, call.x.values
    positions = resolved.extend(np.arange(old.size).reshape(old.shape), np.array(-1))
    located = np.asarray(call.numpy(positions, *resolved.indices))
    kept = located.reshape(-1) >= 0
    addresses = located.reshape(-1)[kept]
    values = call.align(_source(call), located.shape).reshape(-1)[kept]
    if call.reduction is None:
        result = old.reshape(-1)
        np.put(result, addresses, values)
    else:
        wide = dtype.widen(values)
        if "alpha" in call.options:
            wide = multiply(dtype.widen(dtype.convert(call.options["alpha"])), wide)
        include_self = call.options.get("include_self", True)
        result = fold(dtype, old.reshape(-1), addresses, wide, call.reduction, include_self)
    return Answer(result.reshape(old.shape), addresses=addresses, contributions=values)


def _torch_write(call: Write, resolved: Resolved) -> Answer:
    """PyTorch reduces in the accumulator's type, or int64, where it neither stalls nor wraps."""
    dtype = call.x.dtype
    operands = [resolved.extend(call.x.values, dtype.convert(0)), _source(call)]
    if "alpha" in call.options:
        dtype.convert(call.options["alpha"])
    if call.reduction is None:
        x, source = map(bits_to_torch, operands)
    elif call.torch_computes:
        wide = dtype.accumulator if dtype.is_inexact else np.dtype(np.int64)
        x, source = (torch.from_numpy(dtype.widen(each).astype(wide)) for each in operands)
    else:
        x, source = (torch.zeros(each.shape) for each in operands)
    call.torch(x, source, *_torch_indices(resolved))
    if not call.torch_computes:
        return Answer(None)
    result = bits_from_torch(x, dtype) if call.reduction is None else dtype.narrow(x.numpy())
    return Answer(resolved.crop(result, call.x.shape))


def has_repeats(answer: Answer, call: Call) -> bool:
    size = math.prod(call.x.shape)
    return bool(np.bincount(answer.addresses, minlength=size).max(initial=0) > 1)
