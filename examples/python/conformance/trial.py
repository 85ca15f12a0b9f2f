"""Draws one call from a seed, runs it, and holds the outcome against each peer's verdict."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import idx
import numpy as np
import torch

import grouped
import indexed
import keyed
import unindexed
from bounds import resolve
from calls import Built, Difference, Read, Write
from compare import mismatch
from draw import Draw
from dtypes import DTYPES, INT64, Array, DType, bits_from_torch
from executors import Variant
from memory import Memory
from operands import Operand
from peers import Answer, Refusal, consult, has_repeats

GENERATORS = [*keyed.GENERATORS, *indexed.GENERATORS, *unindexed.GENERATORS, *grouped.GENERATORS]
REFUSALS = (idx.index_error, idx.shape_error, idx.value_error)


@dataclass
class Report:
    seed: int
    operation: str
    was_refused: bool = False
    was_skipped: bool = False
    judges: list[str] = field(default_factory=list)
    differences: list[str] = field(default_factory=list)
    disagreement: str = ""


class Trial:
    def __init__(self, seed: int, device: str) -> None:
        self.seed, self.device = seed, device
        self.draw = draw = Draw(seed)
        self.call = call = draw.rng.choice(GENERATORS)(draw)
        self.bounds = draw.bounds if call.lookups or call.takes_bounds else None
        if self.bounds == "unchecked" and not resolve(call, "strict").is_in_range:
            self.bounds = "strict"
        self.verdicts = consult(call, resolve(call, self.bounds), self.bounds)
        self.written = call.x if isinstance(call, Write) else None
        self.count: Operand | None = None
        answer = next((v for v in self.verdicts.values() if isinstance(v, Answer)), None)
        if isinstance(call, Read):
            self._add_outputs(call, answer)
        self.is_unique = draw.chance(0.5) and self._has_distinct_destinations()
        styles = ["throw", "throw", "report"] + ["async"] * 2 * (
            device == "cuda" and not call.waits
        )
        self.style = draw.rng.choice(styles)
        self.variant = Variant.draw(draw.rng)
        self.prepares = isinstance(call, Write) and draw.chance(0.2)

    def _groups_of(self, operand: Operand) -> int | None:
        """The extent of its axis, if it is an index that goes through a grouping."""
        shape = self.call.x.shape or (1,)
        for lookup in self.call.lookups if self.prepares else []:
            if lookup.index is operand and lookup.axis is None:
                return math.prod(shape)
            if lookup.index is operand and -len(shape) <= (lookup.axis or 0) < len(shape):
                return shape[lookup.axis or 0]
        return None

    def _has_distinct_destinations(self) -> bool:
        answer = self.verdicts["numpy"]
        is_write = isinstance(self.call, Write)
        return is_write and isinstance(answer, Answer) and not has_repeats(answer, self.call)

    def _add_outputs(self, call: Read, answer: Answer | None) -> None:
        draw, dtype = self.draw, call.result or call.x.dtype
        shape = answer.values.shape if answer and answer.values is not None else None
        if call.capacity is not None:
            self.count = call.options["count"] = draw.bits(INT64, (1,), written=True)
            if call.name.endswith("_into"):
                self.written = draw.bits(dtype, shape or (call.capacity,), written=True)
                call.args.insert(0, self.written)
        elif shape is not None and not call.waits and call.has_twin and draw.chance(0.3):
            out = draw.bits(dtype, draw.spoiled(shape), written=True)
            self.written = draw.sharing(out, call.x)
            call.name += "_into"
            call.args.insert(0, self.written)
            if out.shape != shape:
                self._overrule(Difference.MISSHAPEN_OUT)
        if self.written and self.written.is_expanded:
            self._overrule(Difference.EXPANDED)

    def _overrule(self, difference: Difference) -> None:
        self.verdicts = {"numpy": difference, "torch": difference}
        self.verdicts["contract"] = Refusal(difference.value)

    def __str__(self) -> str:
        modifiers = [self.style, self.bounds, self.draw.relaxed and "relaxed"]
        modifiers.append(self.is_unique and "unique")
        modifiers.append(self.prepares and "prepared")
        modifiers.append(str(self.variant))
        return f"[{', '.join(str(each) for each in modifiers if each)}] {self.call}"

    def _executor(self, status: Any) -> Any:
        executor = self.variant.executor(self.device)
        if self.draw.relaxed:
            executor = executor.relaxed()
        if self.bounds:
            executor = executor.bounds(getattr(idx.bounds, self.bounds))
        if self.is_unique:
            executor = executor.unique()
        if self.style == "report":
            return executor.report(status)
        return executor.async_(status) if self.style == "async" else executor

    def run(self) -> Report:
        status = idx.status()
        executor = self._executor(status)
        memory = Memory(_operands([*self.call.args, *self.call.options.values()]), self.device)

        def export(argument: Any) -> Any:
            if isinstance(argument, tuple):
                return tuple(map(export, argument))
            if isinstance(argument, Built):
                first = [executor] if argument.name == "grouping" else []
                return getattr(idx, argument.name)(*first, *export(argument.parts))
            if not isinstance(argument, Operand):
                return argument
            tensor, groups = memory.export(argument, self.draw.rng), self._groups_of(argument)
            bounds = idx.bounds[self.bounds or self.call.default_bounds]
            return (
                tensor if groups is None else idx.grouping(executor.bounds(bounds), tensor, groups)
            )

        outcome: Answer | Refusal
        try:
            args = [export(argument) for argument in self.call.args]
            options = {name: export(value) for name, value in self.call.options.items()}
            result = getattr(idx, self.call.name)(executor, *args, **options)
            after = memory.read()
            status.rethrow()
            outcome = self._answer(result, memory, after)
        except idx.not_built:
            return Report(self.seed, self.call.name, was_skipped=True)
        except REFUSALS as error:
            after, outcome = memory.read(), Refusal(f"{type(error).__name__}: {error}")
        return self._judge(outcome, self._stray_write(outcome, memory, after))

    def _answer(self, result: Any, memory: Memory, after: Array) -> Answer:
        count = int(memory.find(self.count, after)[0]) if self.count else None
        if self.written:
            if self.count and self.style != "async" and result != count:
                raise AssertionError(f"returned the count {result}, but stored {count}")
            return Answer(memory.find(self.written, after).copy(), count)
        if isinstance(result, int):
            return Answer(np.array(result))
        return Answer(fetch(result, DTYPES[result.dtype]), count)

    def _stray_write(self, outcome: Answer | Refusal, memory: Memory, after: Array) -> str:
        """A refused call may leave anything in an output, unless that overlaps an input."""
        allowed = memory.before.copy()
        is_output = isinstance(self.call, Read) and self.written is not None
        is_apart = self.written is not None and self.written.buffer is not self.call.x.buffer
        may_change = isinstance(outcome, Answer) or (is_output and is_apart)
        for operand in (self.written if may_change else None, self.count):
            if operand:
                memory.find(operand, allowed)[...] = memory.find(operand, after)
        if np.array_equal(allowed, after):
            return ""
        return "wrote outside its destination" if may_change else "refused, yet changed memory"

    def _judge(self, outcome: Answer | Refusal, stray_write: str) -> Report:
        report = Report(self.seed, self.call.name, isinstance(outcome, Refusal))
        complaints = [stray_write] if stray_write else []
        for peer, verdict in self.verdicts.items():
            if isinstance(verdict, Difference):
                report.differences.append(f"{peer}: {verdict.value}")
                continue
            report.judges.append(peer)
            if fault := mismatch(self.call, self.draw.relaxed, outcome, peer, self.verdicts):
                complaints.append(f"{peer}: {fault}")
        if complaints:
            report.disagreement = f"{'; '.join(complaints)}\n{self}"
        return report


def _operands(arguments: Iterable[Any]) -> Iterator[Operand]:
    for argument in arguments:
        if isinstance(argument, Operand):
            yield argument
        elif isinstance(argument, tuple | Built):
            yield from _operands(argument.parts if isinstance(argument, Built) else argument)


def fetch(result: Any, dtype: DType) -> Array:
    if 0 in result.shape:
        return np.zeros(result.shape, dtype.storage)
    return bits_from_torch(torch.from_dlpack(result), dtype)
