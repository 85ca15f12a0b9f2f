"""The executors that a process runs its calls on."""

from __future__ import annotations

import functools
from typing import Any

import idx
import torch

THREAD_COUNTS = [1, 2, 3, 7]


@functools.cache
def executors(device: str) -> list[Any]:
    if device == "cpu":
        return [idx.host(), *map(idx.host, THREAD_COUNTS)]
    # Work that strayed onto the default stream would race with this one.
    stream = torch.cuda.Stream()  # type: ignore[no-untyped-call]
    torch.cuda.set_stream(stream)
    return [idx.device(stream.cuda_stream)]
