#!/usr/bin/env bash
# The host suite under the sanitizers, with the large cases that CI leaves out.
source test/stress/common.bash

for kind in address thread; do check "$kind" ./dev sanitize "$kind" '~[unsanitized]~[.]'; done
((failed == 0))
