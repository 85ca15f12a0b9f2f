# shellcheck shell=bash
# What the parts share. They run in the repository's root.
set -euo pipefail

out=build/stress
mkdir -p "$out"

skip() {
  echo "skipped: $*"
  exit 77
}

need() {
  for tool; do command -v "$tool" >/dev/null || skip "$tool is not installed"; done
}

need_gpu() { [[ $IDX_SPACE == cuda ]] || skip "no GPU"; }

# build_reference OBJECT COMPILER: the table, its inputs and the reference, as one object.
build_reference() {
  "$2" -std=c++20 -O2 -ffp-contract=off -Itest -r -o "$1" \
    test/digests/{cases,table}.cpp test/reference/*.cpp test/support/inputs.cpp
}

# build_check PROGRAM REFERENCE COMPILER FLAGS...: the program that holds idx to the table.
build_check() {
  local linker=("$3")
  # nvcc's own g++ may be too old for the reference.
  [[ $3 != nvcc ]] || linker+=(-ccbin g++ --no-device-link)
  "${@:3}" -std=c++20 -Iinclude -Itest -c test/digests/check.cpp -o "$1.o" &&
    "${linker[@]}" "$1.o" "$2" -lpthread -o "$1"
}

failed=0

# check NAME COMMAND...: a failure is counted in `failed`, and later checks still run.
check() {
  if "${@:2}"; then
    echo "ok - $1"
  else
    echo "not ok - $1"
    ((++failed))
  fi
}

# run_tagged TAG: the suite's tests with that tag, on the host and then on the GPU if there is one.
run_tagged() {
  check "host $1" "$(./dev --no-cuda test-program)" "$1"
  [[ $IDX_SPACE != cuda ]] || check "cuda $1" "$(./dev --cuda test-program)" "$1"
  ((failed == 0))
}
