#!/usr/bin/env python3
"""Keeps the manual true: its code comes from files that the tests build, and prints what it says.

check.py excerpts                 every code block of the pages stands in a source file
check.py output SOURCE COMMAND... the command prints what the source's "// prints" comments say
"""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SOURCES = {
    "cpp": ["*.cpp", "*.hpp", "*.cu", "*.cuh"],
    "python": ["*.py"],
    "meson": ["meson.build"],
    "cmake": ["CMakeLists.txt"],
}


def without_layout(code: str) -> str:
    return f" {' '.join(code.split())} "


def excerpts_hold() -> bool:
    built = {
        language: [
            without_layout(path.read_text())
            for folder in ("include", "examples", "test")
            for pattern in patterns
            for path in (ROOT / folder).rglob(pattern)
        ]
        for language, patterns in SOURCES.items()
    }
    blocks = [
        (page, language, code)
        for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
        for language, code in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.M | re.S)
        if language not in ("sh", "text", "ini")
    ]
    strays = [
        (page, code)
        for page, language, code in blocks
        if not any(without_layout(code) in source for source in built.get(language, []))
    ]
    for page, code in strays:
        print(f"{page.relative_to(ROOT)}: no source file holds this block:\n{code}")
    print(f"{len(blocks) - len(strays)} of {len(blocks)} code blocks are built")
    return bool(blocks) and not strays


def output_holds(source: Path, command: list[str]) -> bool:
    promised = re.findall(r"(?://|#) prints (.*)", source.read_text())
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    lines = [line.strip() for line in printed.splitlines()]
    for expected, actual in zip(promised, lines, strict=False):
        if expected != actual:
            print(f"{source} says  {expected}\nbut it prints  {actual}")
    print(f"{len(promised)} lines promised, {len(lines)} printed")
    return bool(promised) and promised == lines


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["excerpts"]:
            sys.exit(not excerpts_hold())
        case ["output", source, *command]:
            sys.exit(not output_holds(Path(source), command))
        case _:
            sys.exit(__doc__)
