"""ONNX's node tests for its indexing operators, each spelled as one idx call."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import idx
import torch
from torch import Tensor

from executors import Variant

REDUCTIONS = {"add": "sum", "mul": "prod", "max": "amax", "min": "amin"}


def _evaluate(executor: Any, op: str, attributes: dict[str, Any], inputs: list[Tensor]) -> Any:
    x, axis = inputs[0], attributes.get("axis", 0)
    name = REDUCTIONS.get(attributes.get("reduction", ""))
    reduction = getattr(idx.reduction, name) if name else None
    match op:
        case "Gather":
            return idx.index(executor, x, (*[slice(None)] * (axis % x.dim()), inputs[1]))
        case "GatherElements":
            return idx.gather(executor, x, axis, inputs[1])
        case "GatherND":
            batches = [
                torch.arange(n, device=x.device).view(-1, *[1] * (inputs[1].dim() - 2 - dim))
                for dim, n in enumerate(x.shape[: attributes.get("batch_dims", 0)])
            ]
            return idx.index(executor, x, (*batches, *inputs[1].unbind(-1)))
        case "ScatterElements" if reduction is None:
            return idx.scatter(executor, x, axis, *inputs[1:])
        case "ScatterElements":
            return idx.scatter_reduce(executor, x, axis, *inputs[1:], reduction)
        case "ScatterND":
            return idx.index_put(executor, x, inputs[1].unbind(-1), inputs[2], reduction)
        case "NonZero":
            return torch.from_dlpack(idx.nonzero(executor, x)).T
        case "Compress":
            # The condition may be shorter than its axis.
            source = x if "axis" in attributes else x.flatten()
            axis %= source.dim()
            covered = source.narrow(axis, 0, len(inputs[1]))
            return idx.index(executor, covered, (*[slice(None)] * axis, inputs[1]))
    raise ValueError(f"unknown operator {op}")


def _tensor(record: dict[str, Any], device: str) -> Tensor:
    dtype = getattr(torch, record["dtype"])
    return torch.tensor(record["data"], dtype=dtype, device=device).view(record["shape"])


def run(path: Path, device: str) -> bool:
    """`path` holds a JSON list of {name, op, attributes, inputs, output}, with flat tensors."""
    cases = json.loads(path.read_text())
    deterministic = Variant().executor(device).bounds(idx.bounds.from_end)
    failures = 0
    for case in cases:
        for executor in (deterministic, deterministic.relaxed()):
            inputs = [_tensor(record, device) for record in case["inputs"]]
            got = torch.from_dlpack(_evaluate(executor, case["op"], case["attributes"], inputs))
            if not torch.equal(got, _tensor(case["output"], device)):
                print(f"{case['name']}: expected {case['output']['data']}, got {got.tolist()}")
                failures += 1
                break
    print(f"ONNX on {device}: {len(cases) - failures} of {len(cases)} cases pass in both modes")
    return failures == 0
