#!/usr/bin/env bash
# The CUDA suite under compute-sanitizer's memcheck, racecheck, initcheck and synccheck.
# usage: cuda-sanitizers.sh [TOOLS [TESTS [PROGRAM]]], as in memcheck,racecheck '[routes]'
source test/stress/common.bash

need_gpu
need compute-sanitizer
IFS=, read -ra tools <<<"${1:-memcheck,racecheck,initcheck,synccheck}"
tests=${2:-'~[large]~[unsanitized]~[.]'}
program=${3:-$(./dev --cuda test-program)}

# Some tests make the runtime refuse a call on purpose.
for tool in "${tools[@]}"; do
  check "$tool" compute-sanitizer --tool "$tool" --error-exitcode 1 --report-api-errors no \
    "$program" "$tests"
done
((failed == 0))
