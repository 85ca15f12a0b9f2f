"""Plants the faults of faults.toml one at a time, and fails unless the named tests catch each.

The tests must first pass without the fault. A fault whose text is not found exactly once, or that
does not compile, is an error and not a catch.
"""

import argparse
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import tomllib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

TEST = Path(__file__).resolve().parents[1]
INCLUDE = TEST.parent / "include"
CXX = shlex.split(os.environ.get("CXX", "c++"))
PRECOMPILED = [
    *("algorithm", "chrono", "complex", "condition_variable", "functional", "map", "memory"),
    *("memory_resource", "mutex", "numeric", "optional", "span", "string", "thread", "variant"),
    *("vector", "catch2/catch_test_macros.hpp"),
]


class SetupError(Exception):
    """The fault could not be put to the test."""


@dataclass(frozen=True)
class Suite:
    """The test headers of one program."""

    space: str
    headers: tuple[str, ...]


@dataclass(frozen=True)
class Fault:
    name: str
    file: str
    old: str
    new: str
    suite: Suite
    cases: str  # a Catch2 filter

    def planted(self) -> str:
        """The file's text with the fault in it. White space need not match."""
        path = INCLUDE / "idx" / self.file
        pattern = r"\s+".join(map(re.escape, self.old.split()))
        text, count = re.subn(
            pattern, lambda _: self.new, path.read_text() if path.exists() else ""
        )
        if count != 1:
            raise SetupError(f"its text occurs {count} times in {self.file}")
        return text


def read_faults() -> list[Fault]:
    listed = tomllib.loads(Path(__file__).with_name("faults.toml").read_text())
    return [
        Fault(name, f["file"], f["old"], f["new"], Suite(space, tuple(f["tests"])), f["cases"])
        for space, faults in listed.items()
        for name, f in faults.items()
    ]


def execute(*command: str | Path) -> None:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise SetupError(f"it does not compile:\n{(done.stdout + done.stderr)[:2000]}")


def catch2_flags(kind: str, otherwise: str) -> list[str]:
    status, flags = subprocess.getstatusoutput(f"pkg-config {kind} catch2-with-main")
    return shlex.split(flags if status == 0 else otherwise)


class Workshop:
    """Builds and runs test programs in a folder, with what they share compiled once."""

    def __init__(self, folder: Path, spaces: set[str], pool: ThreadPoolExecutor) -> None:
        self.folder = folder
        flags = ["-std=c++20", f"-I{TEST}", *catch2_flags("--cflags", "")]
        self.libraries = catch2_flags("--libs", "-lCatch2Main -lCatch2")
        for path in [flag[2:] for flag in self.libraries if flag.startswith("-L")]:
            self.libraries += ["-Xlinker", f"-rpath={path}"]  # Catch2 may be a shared library
        shared = [
            *TEST.glob("reference/*.cpp"),
            TEST / "support/inputs.cpp",
            TEST / "support/storage.cpp",
        ]
        self.objects = [folder / f"{source.stem}.o" for source in shared]
        optimised = [*CXX, *flags, "-O2", "-ffp-contract=off", "-c"]
        steps: list[list[str | Path]] = [
            [*optimised, source, "-o", made]
            for source, made in zip(shared, self.objects, strict=True)
        ]
        header = folder / "precompiled.hpp"
        header.write_text("".join(f"#include <{name}>\n" for name in PRECOMPILED))
        host = [*CXX, *flags, "-O0", "-pthread"]
        cuda = ["nvcc", *flags, "-arch=native"]
        self.compilers = {"host": [*host, "-include", str(header)], "cuda": cuda}
        # nvcc's own g++ may be too old for the shared objects.
        self.linkers = {"host": host, "cuda": ["nvcc", "-ccbin", CXX[0], "--no-device-link"]}
        if "host" in spaces:
            steps.append([*host, "-xc++-header", header, "-o", f"{header}.gch"])
            steps.append([*optimised, TEST / "support/host_memory.cpp", "-o", folder / "host.o"])
        if "cuda" in spaces:
            steps.append([*cuda, "-c", TEST / "support/device_memory.cu", "-o", folder / "cuda.o"])
        list(pool.map(lambda step: execute(*step), steps))

    def build(self, suite: Suite, fault: Fault | None = None) -> Path:
        own = Path(tempfile.mkdtemp(dir=self.folder))
        shutil.copytree(INCLUDE, own / "include")
        if fault:
            (own / "include/idx" / fault.file).write_text(fault.planted())
        source = own / ("tests.cu" if suite.space == "cuda" else "tests.cpp")
        source.write_text("".join(f'#include "{header}"\n' for header in suite.headers))
        program = own / "tests"
        tests = own / "tests.o"
        execute(*self.compilers[suite.space], f"-I{own / 'include'}", "-c", source, "-o", tests)
        objects = [tests, *self.objects, self.folder / f"{suite.space}.o"]
        execute(*self.linkers[suite.space], *objects, *self.libraries, "-o", program)
        return program


def failure_of(program: Path, cases: str, patience: float) -> str | None:
    """How the tests fail, if they do. To run none, or to skip all, counts as failing."""
    try:
        done = subprocess.run(
            [program, "--abort", cases], capture_output=True, timeout=patience, check=False
        )
    except subprocess.TimeoutExpired:
        return "a hang"
    if done.returncode == 0:
        return None
    place = re.search(rb"([\w/]+\.\w+:\d+): FAILED", done.stdout)
    if done.returncode < 0 or not place:
        return f"exit status {done.returncode}"
    return os.path.relpath(place[1].decode(), TEST)


def try_faults(faults: list[Fault], jobs: int, patience: float) -> int:
    """Prints a line for each fault, and returns how many were caught."""
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(jobs) as pool:
        shop = Workshop(Path(folder), {fault.suite.space for fault in faults}, pool)
        suites = dict.fromkeys(fault.suite for fault in faults)
        sound = {suite: pool.submit(shop.build, suite) for suite in suites}
        controls = {
            key: pool.submit(lambda k: failure_of(sound[k[0]].result(), k[1], patience), key)
            for key in dict.fromkeys((fault.suite, fault.cases) for fault in faults)
        }

        def verdict(fault: Fault) -> tuple[str, str]:
            try:
                if failure := controls[fault.suite, fault.cases].result():
                    raise SetupError(f"its tests fail without it, by {failure}")
                failure = failure_of(shop.build(fault.suite, fault), fault.cases, patience)
            except SetupError as error:
                return "ERROR", str(error)
            return ("caught", failure) if failure else ("SURVIVED", ", ".join(fault.suite.headers))

        caught = 0
        for fault, (word, detail) in zip(faults, pool.map(verdict, faults), strict=True):
            print(f"{word:8} {fault.name}: {detail}", flush=True)
            caught += word == "caught"
        return caught


def stale(faults: list[Fault]) -> list[str]:
    complaints = []
    for fault in faults:
        try:
            fault.planted()
        except SetupError as error:
            complaints.append(f"ERROR    {fault.name}: {error}")
    return complaints


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only these faults")
    spaces = ["host", "cuda"] if os.environ.get("IDX_SPACE") == "cuda" else ["host"]
    parser.add_argument("--space", action="append", choices=["host", "cuda"], help="may repeat")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--patience", type=float, default=300, help="seconds that mean a hang")
    parser.add_argument("--match", action="store_true", help="only look for each fault's text")
    options = parser.parse_args()

    faults = read_faults()
    if unknown := set(options.names) - {fault.name for fault in faults}:
        parser.error(f"no such fault: {', '.join(sorted(unknown))}")
    if options.names:
        faults = [fault for fault in faults if fault.name in options.names]
    elif not options.match:
        faults = [fault for fault in faults if fault.suite.space in (options.space or spaces)]
    if complaints := stale(faults):
        sys.exit("\n".join(complaints))
    if options.match:
        return
    caught = try_faults(faults, options.jobs, options.patience)
    print(f"{caught} of {len(faults)} faults were caught")
    sys.exit(caught != len(faults))


if __name__ == "__main__":
    main()
