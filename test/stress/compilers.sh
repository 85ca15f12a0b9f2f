#!/usr/bin/env bash
# The digests under g++ and clang, from -O0 to -O3 -march=native -ffp-contract=fast.
# usage: compilers.sh [COMPILER [FLAGS]]
source test/stress/common.bash

# Below -O2, every combination of conditions would take too long.
digests_under() {
  local all=(--all)
  [[ $* != *" -O"[01]* ]] || all=()
  build_check "$out/digests" "$out/reference.o" "$@" && "$out/digests" "${all[@]}"
}

if (($#)); then
  build_reference "$out/reference.o" "$1"
  check "$*" digests_under "$@"
else
  for compiler in g++ "$IDX_CLANG"; do
    build_reference "$out/reference.o" "$compiler"
    for level in -O0 -O1 -O2 '-O3 -march=native -ffp-contract=fast'; do
      read -ra flags <<<"$level"
      check "${compiler##*/} $level" digests_under "$compiler" "${flags[@]}"
    done
  done
fi
((failed == 0))
