"""Times idx beside PyTorch, in the same mode, on the cases of cases.py; on the host, NumPy too.

A ratio is the faster peer's time over idx's, and the worst come last. Results that involve no
arithmetic and no race are also compared with PyTorch's. The exit status is 1 if one differs or if
an idx call fails.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import statistics
import time
import warnings
from dataclasses import asdict, dataclass
from pathlib import Path

import idx
import torch

from cases import CASES, CPP_ONLY, Case
from spellings import Call, idx_call, numpy_call, torch_call
from tensors import make_tensor

BATCH_SECONDS = 0.004
LARGE_BYTES = 1 << 31
SLOWER = 1 / 1.1  # the ratio below which a peer is more than 10% faster


@dataclass
class Row:
    case: str
    idx_us: float | None = None
    torch_us: float | None = None
    numpy_us: float | None = None
    failed: bool = False
    note: str = ""

    @property
    def ratio(self) -> float | None:
        peers = [us for us in (self.torch_us, self.numpy_us) if us]
        return min(peers) / self.idx_us if peers and self.idx_us else None

    def __str__(self) -> str:
        def column(value: float | None, form: str) -> str:
            return "-" if value is None else format(value, form)

        times = " ".join(
            f"{column(us, '.1f'):>10}" for us in (self.idx_us, self.torch_us, self.numpy_us)
        )
        return f"{self.case:52} {times} {column(self.ratio, '.2f'):>7}  {self.note}".rstrip()


class Sweep:
    def __init__(self, device: str) -> None:
        self.device, self.on_gpu = device, device == "cuda"
        self.status = idx.status()
        if self.on_gpu:
            self.waiting = idx.device(torch.cuda.current_stream().cuda_stream).nosync()
            self.queued = self.waiting.async_(self.status)
            self.description = torch.cuda.get_device_name()
            self.memory = torch.cuda.mem_get_info()[1]
        else:
            self.waiting = self.queued = idx.host(torch.get_num_threads())
            self.description = f"host, {torch.get_num_threads()} threads"
            self.memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")

    def batch(self, call: Call, calls: int) -> float:
        self.wait()
        start = time.perf_counter()
        for _ in range(calls):
            call()
        self.wait()
        return (time.perf_counter() - start) / calls

    def wait(self) -> None:
        if self.on_gpu:
            torch.cuda.synchronize()

    def let_threads_rest(self) -> None:
        """PyTorch's workers spin after a call, and would take cores from the next contender."""
        for _ in range(0 if self.on_gpu else 100):
            spent = time.process_time()
            time.sleep(0.002)
            if time.process_time() - spent < 0.0005:
                return

    def microseconds(self, call: Call) -> float:
        """A slow call is timed once, so it should have run before if it has a first-time cost."""
        once = self.batch(call, 1)
        if once > 5 * BATCH_SECONDS:
            return once * 1e6
        calls = max(1, min(200, int(BATCH_SECONDS / once)))
        return statistics.median(self.batch(call, calls) for _ in range(3)) * 1e6

    def compare(self, case: Case, row: Row) -> None:
        inputs = {role: operand for role, operand in case.operands.items() if role != "out"}
        tensors = {role: make_tensor(operand, self.device) for role, operand in inputs.items()}
        ours = idx_call(case, tensors, self.waiting, self.queued)
        theirs = torch_call(case, tensors)

        # An assignment can be repeated, so PyTorch must leave the destination as idx did.
        got = torch.from_dlpack(ours()).clone()
        self.let_threads_rest()
        row.idx_us = self.microseconds(ours)
        self.status.rethrow()

        torch.use_deterministic_algorithms(case.ordered and not case.relaxed)
        try:
            exact = case.reduction == "none" and not case.relaxed
            if not torch.equal(theirs(), got) and exact:
                row.failed, row.note = True, "FAILED: the results differ"
            del got
            row.torch_us = self.microseconds(theirs)
        except RuntimeError as refusal:
            row.note = "PyTorch: " + str(refusal).splitlines()[0][:60]
        finally:
            torch.use_deterministic_algorithms(False)
        if not self.on_gpu and (in_numpy := numpy_call(case, tensors)):
            row.numpy_us = self.microseconds(in_numpy)

    def run(self, case: Case) -> Row:
        row = Row(case.name)
        footprint = sum(operand.storage_bytes for operand in case.operands.values())
        if footprint > self.memory / 4:  # leaves room for results and a sort's scratch
            row.note = "skipped: does not fit in memory"
            return row
        try:
            self.compare(case, row)
        except (idx.index_error, idx.shape_error, idx.value_error, MemoryError) as error:
            row.failed, row.note = True, f"FAILED: {error}"
            self.status.clear()
        if self.on_gpu and footprint > LARGE_BYTES:
            torch.cuda.empty_cache()  # idx cannot use what PyTorch keeps
        return row


def summarise(rows: list[Row], worst: int) -> None:
    ratios = sorted(((row.ratio, str(row)) for row in rows if row.ratio), reverse=True)
    if ratios:
        print("\nThe lowest ratios:")
        print("\n".join(line for _, line in ratios[-worst:]))
        mean = statistics.geometric_mean(ratio for ratio, _ in ratios)
        behind = sum(ratio < SLOWER for ratio, _ in ratios)
        print(f"{len(ratios)} ratios, geometric mean {mean:.2f}; ", end="")
        print(f"a peer is over 10% faster in {behind}")
    for row in rows:
        if row.failed:
            print(row)


def main() -> None:
    has_gpu = hasattr(idx, "device") and torch.cuda.is_available()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cuda" if has_gpu else "cpu")
    parser.add_argument("--only", default="", metavar="REGEX", help="run the cases that match")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write every row here")
    parser.add_argument("--worst", type=int, default=40, help="how many ratios to list at the end")
    options = parser.parse_args()
    in_python = (case for case in CASES if case.operation not in CPP_ONLY)
    cases = [case for case in in_python if re.search(options.only, case.name)]
    if not cases:
        parser.error(f"no case matches {options.only}")
    if options.device == "cuda" and not has_gpu:
        parser.error("--device cuda needs a GPU, and the module and PyTorch both built with CUDA")

    warnings.simplefilter("ignore")  # PyTorch calls index_reduce a beta
    torch.manual_seed(0)
    torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
    sweep = Sweep(options.device)
    print(f"{sweep.description}, PyTorch {torch.__version__}")
    print(f"{'case':52} {'idx us':>10} {'torch us':>10} {'numpy us':>10} {'ratio':>7}")
    rows: list[Row] = []
    try:
        for case in cases:
            rows.append(sweep.run(case))
            print(rows[-1], flush=True)
    finally:  # an interrupted sweep still reports what it has
        summarise(rows, options.worst)
        if options.json:
            records = [asdict(row) | {"ratio": row.ratio} for row in rows]
            options.json.write_text(json.dumps(records, indent=1))
    raise SystemExit(any(row.failed for row in rows))


if __name__ == "__main__":
    main()
