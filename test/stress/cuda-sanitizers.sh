#!/usr/bin/env bash
# The CUDA suite under compute-sanitizer's memcheck, racecheck, initcheck and synccheck.
# usage: cuda-sanitizers.sh [TOOLS [TESTS [PROGRAM]]], as in memcheck,racecheck '[routes]'
source test/stress/common.bash

need_gpu
need compute-sanitizer
IFS=, read -ra tools <<<"${1:-memcheck,racecheck,initcheck,synccheck}"
tests=${2:-'~[large]~[unsanitized]~[.]'}
program=${3:-$(./dev --cuda test-program)}
shards=12

# The tools spend much of their time on the host. Some tests make the runtime refuse a call.
under() {
  local pace=()
  # Otherwise racecheck loses track of launches from several threads.
  [[ $1 != racecheck ]] || pace=(--force-synchronization-limit 1)
  seq 0 $((shards - 1)) | xargs -n 1 -P $((($(nproc) + 2) / 3)) \
    compute-sanitizer --tool "$1" --error-exitcode 1 --report-api-errors no "${pace[@]}" \
    "$program" "$tests" --allow-running-no-tests --durations yes --order rand --rng-seed 1 \
    --shard-count "$shards" --shard-index
}

for tool in "${tools[@]}"; do check "$tool" under "$tool"; done
((failed == 0))
