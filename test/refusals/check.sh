#!/bin/sh
# usage: check.sh SOURCE COMPILER [ARGS]
# Compiles SOURCE once, and reports in TAP whether each "// refused: TEXT" in it was an error.
source=$1
shift
output=$("$@" "$source" 2>&1)
echo "1..$(grep -c '// refused: ' "$source")"
sed -n 's|.*// refused: ||p' "$source" | while read -r text; do
  if printf '%s\n' "$output" | grep error | grep -qF -- "$text"; then
    echo "ok - $text"
  else
    echo "not ok - $text"
    printf '%s\n' "$output" >&2
  fi
done
