"""Measures what idx adds to a build: the CPU time to compile a file with one call, at -O2."""

import argparse
import os
import re
import resource
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

INCLUDE = Path(__file__).resolve().parents[1] / "include"
INDEX_ADD = "idx::index_add(e, x, 0, index, source);"


@dataclass(frozen=True)
class Space:
    executor: str
    header: str
    file: str
    compiler: list[str]
    sort_symbol: str


@dataclass(frozen=True)
class Case:
    name: str
    call: str = ""
    sorts: bool = False
    extern: bool = False


SPACES = {
    "host": Space("host", "idx.hpp", "a.cpp", [os.environ.get("CXX", "c++")], r"host::partition\b"),
    "cuda": Space("device", "device.cuh", "a.cu", ["nvcc", "-arch=sm_90"], r"gpu::first_pass\b"),
}
CASES = [
    Case("include"),
    Case("flip", "idx::flip(e, x, {0});"),
    Case("index_select", "idx::index_select(e, x, 0, index);"),
    Case("index_add", INDEX_ADD, sorts=True),
    Case("index_add, extern", INDEX_ADD, extern=True),
]
LIMITS = {("host", "include"): 2.5, ("host", "index_add"): 5.0, ("cuda", "index_add"): 20.0}


def source_of(case: Case, space: Space) -> str:
    policy = f"idx::policy<float, idx::{space.executor}, idx::mode::deterministic>"
    return f"""#include <idx/{space.header}>
        {f"extern template struct {policy};" if case.extern else ""}
        void call(const idx::{space.executor}& e, const idx::view<float>& x,
                  const idx::view<const int>& index, const idx::view<const float>& source) {{
          {case.call}
        }}"""


def cpu_seconds(command: list[str], folder: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, cwd=folder, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure(case: Case, space: Space, runs: int) -> tuple[float, bool]:
    """The least time of `runs`, and whether the object file holds a sort."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, space.file).write_text(source_of(case, space))
        command = [*space.compiler, "-std=c++20", "-O2", f"-I{INCLUDE}", "-c", space.file]
        seconds = min(cpu_seconds(command, folder) for _ in range(runs))
        symbols = subprocess.check_output(["nm", "--demangle", "a.o"], cwd=folder, text=True)
    return seconds, re.search(space.sort_symbol, symbols) is not None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("spaces", nargs="+", choices=SPACES)
    parser.add_argument("--runs", type=int, default=1, help="report the least of this many")
    arguments = parser.parse_args()
    as_promised = True
    print(f"{'build':<24}{'CPU s':>7}  {'sort':<6}limit")
    for name in arguments.spaces:
        for case in CASES:
            seconds, sorts = measure(case, SPACES[name], arguments.runs)
            limit = LIMITS.get((name, case.name))
            verdict = "" if limit is None else f"{limit:g}, {'met' if seconds <= limit else 'over'}"
            sort = "yes" if sorts else "no"
            print(f"{name} {case.name:<19}{seconds:7.1f}  {sort:<6}{verdict}", flush=True)
            as_promised &= sorts == case.sorts
    if not as_promised:
        print("only a reduction that is not extern may compile a sort", file=sys.stderr)
    return int(not as_promised)


if __name__ == "__main__":
    sys.exit(main())
