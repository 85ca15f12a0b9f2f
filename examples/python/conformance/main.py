"""Compares idx with NumPy and PyTorch on seeded random calls, or with ONNX's node tests."""

from __future__ import annotations

import argparse
import math
import os
import time
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

import idx
import numpy as np
import torch

import onnx_nodes
import workers
from trial import Report

# Processes take turns on a GPU, and each loads its own copy of the kernels.
MOST_JOBS_ON_A_GPU = 6


def summarise(reports: Iterable[Report], examples: int) -> tuple[int, int]:
    """Prints what the calls showed, and returns how many there were and how many disagreed."""
    calls = refused = skipped = 0
    judges, differences = Counter[str](), Counter[str]()
    failures: dict[str, list[Report]] = defaultdict(list)
    for report in reports:
        calls += 1
        refused += report.was_refused
        skipped += report.was_skipped
        judges.update(report.judges)
        differences.update(report.differences)
        if report.disagreement:
            failures[report.operation].append(report)

    if skipped:
        print(f"Skipped {skipped} calls, whose reductions the module was built without.")
    print(f"{calls} calls, {refused} of them refused; NumPy judged {judges['numpy']}, ", end="")
    print(f"PyTorch {judges['torch']}. The contract overruled a peer for:")
    for difference, count in sorted(differences.items()):
        print(f"{count:8}  {difference}")
    for operation, failed in sorted(failures.items()):
        seeds = " ".join(map(str, sorted(report.seed for report in failed)[:8]))
        print(f"\n{operation}: {len(failed)} disagree; seeds {seeds}")
        for report in sorted(failed, key=lambda report: len(report.disagreement))[:examples]:
            print(f"  seed {report.seed}: {report.disagreement[:700]}".replace("\n", "\n    "))
    return calls, sum(map(len, failures.values()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--calls", type=int, default=20000)
    parser.add_argument("--seed", type=int, default=0, help="of the first call; the rest count up")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--seconds", type=float, default=math.inf, help="give up after this long")
    parser.add_argument("--examples", type=int, default=1, help="disagreements shown an operation")
    parser.add_argument("--onnx", type=Path, metavar="FILE", help="run these node tests instead")
    options = parser.parse_args()
    if min(options.calls, options.jobs) < 1 or options.seed < 0:
        parser.error("--calls and --jobs must be positive, and --seed not negative")
    if options.device == "cuda" and not (hasattr(idx, "device") and torch.version.cuda):
        parser.error("--device cuda needs the module and PyTorch both built with CUDA")
    if options.device == "cpu" and not hasattr(idx, "host"):
        parser.error("the module was built without the host; pass --device cuda")
    if options.onnx and not options.onnx.is_file():
        parser.error(f"{options.onnx} is not a file")
    warnings.simplefilter("ignore")
    np.seterr(all="ignore")

    if options.onnx:
        raise SystemExit(not onnx_nodes.run(options.onnx, options.device))
    start = time.monotonic()
    seeds = range(options.seed, options.seed + options.calls)
    jobs = min(options.jobs, MOST_JOBS_ON_A_GPU) if options.device == "cuda" else options.jobs
    reports = workers.run(seeds, options.device, jobs, start + options.seconds)
    calls, failures = summarise(reports, options.examples)
    print(
        f"\n{failures} disagreements in {calls} of {options.calls} calls on {options.device}, "
        f"{time.monotonic() - start:.0f} s, NumPy {np.__version__}, PyTorch {torch.__version__}"
    )
    if failures:
        print("Repeat one with --seed SEED --calls 1.")
    raise SystemExit(failures > 0 or calls < options.calls)


if __name__ == "__main__":
    main()
