#!/usr/bin/env bash
# Plants faults in a copy of the headers, and expects the tests to catch each: [--help] [NAME ...]
set -euo pipefail

root=$(cd "$(dirname "$0")/../.." && pwd)
tools=$root/.env/tools
export PKG_CONFIG_PATH=${PKG_CONFIG_PATH:+$PKG_CONFIG_PATH:}$tools/lib/pkgconfig:$tools/share/pkgconfig
exec python3 "$root/test/stress/plant_faults.py" "$@"
