#!/usr/bin/env bash
# usage: spared.sh USER OWNER
# USER sums floats through a policy that is extern, and OWNER instantiates it. The name of every
# loop and kernel of that sum holds its rule, so OWNER must have such symbols, and USER none.
set -euo pipefail

count() { nm --demangle --defined-only "$1" | awk '/sum_rule<float>/ { ++n } END { print n + 0 }'; }

user=$(count "$1")
owner=$(count "$2")
echo "symbols of the float sum: $user in $1, $owner in $2"
((user == 0 && owner > 0))
