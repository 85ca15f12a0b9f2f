#!/usr/bin/env bash
# usage: warnings.sh CLANG [FLAGS]
# Compiles each public header alone, and the test files that instantiate them, with every compiler
# and standard. Fails on a warning in a header. Call it through ./dev headers.
set -uo pipefail
cd "$(dirname "$0")/../.." || exit

clang=$1
shift
shared=(-Iinclude -Itest "$@")
strict=(-Wall -Wextra -Wconversion -Wshadow -fsyntax-only)
objects=$(mktemp -d)
trap 'rm -rf "$objects"' EXIT

# is_clean FILE COMMAND...: a header is compiled as the only line of a source file.
is_clean() {
  local source=$1 output
  if [[ $1 == include/* ]]; then
    source=$objects/$BASHPID.cpp
    echo "#include <${1#include/}>" >"$source"
  fi
  output=$(LC_ALL=C "${@:2}" "${shared[@]}" -c "$source" -o "$objects/$BASHPID.o" 2>&1) &&
    ! grep -qE '^include/.* warning' <<<"$output" && return
  echo "not ok - $*"
  grep -E '^include/.* warning|error:' <<<"$output" | sort -u
  touch "$objects/failed"
}

checks=0
check() {
  while (($(jobs -rp | wc -l) >= $(nproc))); do wait -n; done
  ((++checks))
  is_clean "$@" &
}

for file in include/idx/*.hpp test/host/*.cpp; do
  for compiler in g++ "$clang"; do
    for standard in c++20 c++23; do
      check "$file" "$compiler" -std="$standard" -Wpedantic "${strict[@]}"
    done
  done
done

# nvcc 13.0 has no C++23, and the code that it hands to the host compiler is itself not pedantic.
for file in include/idx/*.{hpp,cuh} test/device/*.cu; do
  check "$file" nvcc -x cu -std=c++20 -arch=sm_90 --fdevice-syntax-only "${strict[@]/#/-Xcompiler=}"
done
wait

[[ ! -e $objects/failed ]] && echo "ok - $checks compilations without a warning"
