"""The executors that a process runs its calls on. All must give the same results."""

from __future__ import annotations

import functools
import random
from dataclasses import dataclass
from typing import Any

import idx
import torch


@dataclass(frozen=True)
class Variant:
    """Small calls reach most scatter strategies only if `route` forces them."""

    threads: int | None = None
    isa: str = "best"
    route: str = "automatic"

    @staticmethod
    def draw(rng: random.Random) -> Variant:
        return Variant(
            rng.choice([None, 1, 2, 3, 7]),
            rng.choice(["best", "best", "avx2", "baseline"]),
            rng.choice(["automatic"] * 3 + ["grouped", "owned", "atomic"]),
        )

    def executor(self, device: str) -> Any:
        plain = _on_host(self.threads).limited(idx.isa[self.isa]) if device == "cpu" else _on_gpu()
        return plain.forced(idx.route[self.route])


@functools.cache
def _on_host(threads: int | None) -> Any:
    return idx.host(threads)


@functools.cache
def _on_gpu() -> Any:
    # Work that strayed onto the default stream would race with this one.
    stream = torch.cuda.Stream()  # type: ignore[no-untyped-call]
    torch.cuda.set_stream(stream)
    return idx.device(stream.cuda_stream)
