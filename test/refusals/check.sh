#!/usr/bin/env bash
# usage: check.sh SOURCE COMPILER [ARGS]
# A line of SOURCE after "// refused: TEXT" or "// refused with FLAGS: TEXT" is a mistake. Compiles
# SOURCE with one mistake at a time, and reports in TAP whether the first error says TEXT.
set -u
source=$1
shift
variant=$(mktemp --suffix=".${source##*.}")
trap 'rm -f "$variant"' EXIT

mapfile -t mistakes < <(grep -n '^ *// refused' "$source")
echo "1..${#mistakes[@]}"
for mistake in "${mistakes[@]}"; do
  [[ $mistake =~ ^([0-9]+):\ *//\ refused(\ with\ ([^:]*))?:\ (.*) ]]
  line=${BASH_REMATCH[1]} text=${BASH_REMATCH[4]}
  read -ra flags <<<"${BASH_REMATCH[3]}"
  sed "${line}n; \|^ *// refused|{n;d}" "$source" >"$variant"
  if output=$(LC_ALL=C "$@" "${flags[@]}" "$variant" 2>&1); then
    echo "not ok - it compiled: $text"
  elif [[ $(grep -m 1 'error: ' <<<"$output") == *"$text"* ]]; then
    echo "ok - $text"
  else
    echo "not ok - $text"
    echo "$output" >&2
  fi
done
