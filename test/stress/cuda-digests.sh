#!/usr/bin/env bash
# The digests on the GPU: as built for it, with --use_fast_math, and from compute_75 PTX.
# usage: cuda-digests.sh [--build-only | --run-only]
# The first needs no GPU, and then builds for sm_90. The programs are build/stress/cuda-*.
source test/stress/common.bash

[[ ${1:-} == --build-only ]] || need_gpu
arch=sm_90
[[ $IDX_SPACE != cuda ]] || arch=native

build() { build_check "$out/cuda-$1" "$out/reference.o" nvcc -x cu "${@:2}"; }

if [[ ${1:-} != --run-only ]]; then
  need nvcc
  rm -f "$out"/cuda-*
  build_reference "$out/reference.o" g++
  build plain -arch="$arch" &
  build fast-math -arch="$arch" --use_fast_math &
  build ptx -arch=compute_75 &
  wait
fi
for name in plain fast-math ptx; do
  if [[ ${1:-} == --build-only ]]; then
    check "$name is built" test -x "$out/cuda-$name"
  else
    check "$name" "$out/cuda-$name"
  fi
done
((failed == 0))
