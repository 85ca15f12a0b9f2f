#!/usr/bin/env bash
# Fuzzes host calls against the reference, under ASan and UBSan: [SECONDS [libFuzzer's flags]]
# It needs a clang with libFuzzer: IDX_CLANG, which ./dev stress sets, or else clang++.
# The corpus and any finding stay in build/fuzz. To repeat a finding, give its file to the program.
set -euo pipefail

root=$(cd "$(dirname "$0")/../.." && pwd)
build=$root/build/fuzz
compile=("${IDX_CLANG:-clang++}" -std=c++20 "-I$root/include" "-I$root/test")

mkdir -p "$build/corpus"
cd "$build"
"${compile[@]}" -O2 -ffp-contract=off -c \
  "$root"/test/{reference/addressing,reference/reduction,support/inputs}.cpp
# Tracing comparisons would slow every inner loop, and the input has no constants to discover.
"${compile[@]}" -O1 -gline-tables-only -fsanitize=fuzzer,address,undefined \
  -fno-sanitize-recover=all -fno-sanitize-coverage=trace-cmp \
  -DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION \
  "$root/test/fuzz/target.cpp" addressing.o reduction.o inputs.o -o idx_fuzz
./idx_fuzz -max_total_time="${1:-1200}" -max_len=256 -len_control=0 -timeout=60 \
  -print_final_stats=1 "${@:2}" corpus
