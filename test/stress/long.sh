#!/usr/bin/env bash
# The long forms of the suite's tests of failed allocations, bad indices and crowds of threads.
source test/stress/common.bash

run_tagged '[stress]'
