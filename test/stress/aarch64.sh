#!/usr/bin/env bash
# The digests on aarch64, from the reference and from idx, under qemu-user.
# Debian has the tools in g++-aarch64-linux-gnu and qemu-user.
source test/stress/common.bash

compiler=aarch64-linux-gnu-g++
need "$compiler" qemu-aarch64
export QEMU_LD_PREFIX=${QEMU_LD_PREFIX:-/usr/aarch64-linux-gnu}
reference=$out/reference-aarch64.o

writes_the_table() {
  "$compiler" -std=c++20 -Itest test/digests/write.cpp "$reference" -o "$out/write-aarch64" &&
    qemu-aarch64 "$out/write-aarch64" | diff - test/digests/table.inc
}

has_the_digests() {
  build_check "$out/digests-aarch64" "$reference" "$compiler" -O3 -ffp-contract=fast &&
    qemu-aarch64 "$out/digests-aarch64"
}

build_reference "$reference" "$compiler"
check "the reference" writes_the_table
check "idx" has_the_digests
((failed == 0))
