#!/usr/bin/env bash
# Sizes past 2^31 and 2^32. A case is skipped if the space has too little memory.
source test/stress/common.bash

run_tagged '[huge]'
