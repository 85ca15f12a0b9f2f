"""idx as two contenders in a benchmark against PyTorch, NumPy, CuPy and JAX.

Each method takes PyTorch tensors and returns `{spelling: call}`, where `call()` does the work once
and returns the result or the destination. Tensors are wrapped as views beforehand. Indices are
checked in every call, and on the GPU a call waits only for a count that sizes its result.
IDX_ISA=avx2 or IDX_ISA=baseline in the environment caps the vector code on the host.
"""

from __future__ import annotations

import math
import os
from collections.abc import Callable
from functools import partial
from typing import Any

import idx
import torch
from torch import Tensor

Calls = dict[str, Callable[[], Any]]


def _viewed(argument: Any) -> Any:
    if isinstance(argument, tuple):
        return tuple(map(_viewed, argument))
    return idx.view(argument) if isinstance(argument, Tensor) else argument


def _bind(operation: Any, executor: Any, *arguments: Any) -> Calls:
    return {operation.__name__: partial(operation, executor, *_viewed(arguments))}


class Idx:
    def __init__(self, device: str, deterministic: bool) -> None:
        self.name = "idx" if deterministic else "idx-relaxed"
        self.deterministic = deterministic
        on_gpu = device == "cuda"
        if on_gpu:
            executor = idx.device(torch.cuda.current_stream().cuda_stream).nosync()
        else:
            executor = idx.host().limited(idx.isa[os.environ.get("IDX_ISA", "best")])
        self.waiting = executor if deterministic else executor.relaxed()
        self.status = idx.status()
        self.executor = self.waiting.async_(self.status) if on_gpu else self.waiting

    def reduce_at(self, dst: Tensor, index: Tensor, src: Tensor, how: str) -> Calls:
        if how == "sum":
            return _bind(idx.index_add, self.executor, dst, 0, index, src)
        return _bind(idx.index_reduce, self.executor, dst, 0, index, src, idx.reduction[how])

    def max_at(self, dst: Tensor, index: Tensor, src: Tensor) -> Calls:
        """Starts from -inf each time, as the peers do."""
        (reset,) = _bind(idx.index_put, self.executor, dst, ..., -math.inf).values()
        ((spelling, reduce),) = self.reduce_at(dst, index, src, "amax").items()
        return {spelling: lambda: (reset(), reduce())[1]}

    def propagate(self, x: Tensor, sources: Tensor, targets: Tensor, weights: Tensor) -> Calls:
        """The edges are grouped beforehand, as the peers' are."""
        graph = idx.grouping(self.waiting, idx.edges(sources, targets, weights), len(x))
        return _bind(idx.gather_reduce, self.executor, x, graph, idx.reduction.sum)

    def group_softmax(self, scores: Tensor, index: Tensor, groups: int) -> Calls:
        return _bind(idx.group_softmax, self.executor, scores, 0, (index, groups))

    def put_at(self, dst: Tensor, index: Tensor, src: Tensor) -> Calls:
        return _bind(idx.index_copy, self.executor, dst, 0, index, src)

    def add_at_2d(self, dst: Tensor, i: Tensor, j: Tensor, src: Tensor) -> Calls:
        return _bind(idx.index_put, self.executor, dst, (i, j), src, idx.reduction.sum)

    def scatter_add(self, dst: Tensor, dim: int, index: Tensor, src: Tensor) -> Calls:
        return _bind(idx.scatter_add, self.executor, dst, dim, index, src)

    def index_select(self, x: Tensor, dim: int, index: Tensor) -> Calls:
        return _bind(idx.index_select, self.executor, x, dim, index)

    def gather(self, x: Tensor, dim: int, index: Tensor) -> Calls:
        return _bind(idx.gather, self.executor, x, dim, index)

    def index(self, x: Tensor, key: tuple[Any, ...]) -> Calls:
        return _bind(idx.index, self.executor, x, key)

    def nonzero(self, x: Tensor) -> Calls:
        return _bind(idx.nonzero, self.waiting, x)

    def count_nonzero(self, x: Tensor) -> Calls:
        """With dims, even none, the count is a tensor that stays on the device, as PyTorch's."""
        return _bind(idx.count_nonzero, self.executor, x, ())

    def masked_select(self, x: Tensor, mask: Tensor) -> Calls:
        return _bind(idx.masked_select, self.waiting, x, mask)

    def masked_fill(self, x: Tensor, mask: Tensor, value: float) -> Calls:
        return _bind(idx.masked_fill, self.executor, x, mask, value)

    def masked_scatter(self, x: Tensor, mask: Tensor, src: Tensor) -> Calls:
        return _bind(idx.masked_scatter, self.executor, x, mask, src)

    def flip(self, x: Tensor, dims: tuple[int, ...]) -> Calls:
        return _bind(idx.flip, self.executor, x, dims)


def contenders(device: str) -> list[Idx]:
    return [Idx(device, deterministic=True), Idx(device, deterministic=False)]
