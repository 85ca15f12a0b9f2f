#!/usr/bin/env python3
"""Fails if an include points back up the layers of docs/architecture.md, or lies on a cycle."""

import graphlib
import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2] / "include" / "idx"
FOLDERS = {"lowering": "lowering", "host": "host engines", "cuda": "CUDA engines"}
FILES = {
    "thread_pool.hpp": "host engines",
    "host.hpp": "host engines",
    "idx.hpp": "entry",
    "device.cuh": "entry",
}
# What each layer may include, beside itself and the vocabulary.
BELOW = {
    "vocabulary": set[str](),
    "host engines": set[str](),
    "CUDA engines": set[str](),
    "lowering": set[str](),
    "operations": {"lowering"},
    "entry": {"operations", "host engines", "CUDA engines"},
}


def includes_of(header: Path) -> list[Path]:
    names = re.findall(r'^#include (?:"(.*)"|<idx/(.*)>)', header.read_text(), re.M)
    return [(header.parent / near if near else ROOT / far).resolve() for near, far in names]


def layer_of(header: Path) -> str:
    if header.parent != ROOT:
        return FOLDERS.get(header.parent.name, "vocabulary")
    lowers = any(included.parent.name == "lowering" for included in includes_of(header))
    return FILES.get(header.name, "operations" if lowers else "vocabulary")


def main() -> int:
    graph = {header: includes_of(header) for header in ROOT.rglob("*") if header.is_file()}
    faults = [
        f"{header.relative_to(ROOT)} ({own}) includes {included.relative_to(ROOT)} ({other})"
        for header, includes in graph.items()
        for included in includes
        for own, other in [(layer_of(header), layer_of(included))]
        if other not in {own, "vocabulary", *BELOW[own]}
    ]
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as cycle:
        faults.append("a cycle: " + ", ".join(header.name for header in cycle.args[1]))
    print(*faults, f"{len(graph)} headers, {len(faults)} faults", sep="\n")
    return int(bool(faults) or not graph)


if __name__ == "__main__":
    sys.exit(main())
