#!/usr/bin/env bash
# usage: routes.sh host|cuda [ROUTE...]
# Builds the README's first program and its CUDA form by each route that a user can take, outside
# the checkout. Runs the host program, and with "cuda" the other too. Call it through ./dev package.
# shellcheck disable=SC2329 # the routes are called by name
set -euo pipefail

space=$1
shift
here=$(cd "$(dirname "$0")" && pwd)
root=$here/../..
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
url=file://$work/idx.git

# The test is of the plumbing, so the kernels need not be optimised.
export NVCC_APPEND_FLAGS=--Ofast-compile=max

# The working tree, as a repository, an archive, and a prefix that has moved since the install.
publish() {
  git init --quiet --bare --initial-branch=main idx.git
  git --git-dir=idx.git --work-tree="$root" add --all
  git --git-dir=idx.git --work-tree="$root" -c user.name=test -c user.email= commit -qm snapshot
  git clone --quiet "$url" source
  meson setup source/build source --prefix="$work/first-prefix" -Dauto_features=disabled \
    -Dexamples=false
  meson dist -C source/build --no-tests
  meson install -C source/build
  mv first-prefix prefix
  mv source/build/meson-dist/idx-*.tar.xz .
  rm -rf source/build
}

by_hand() {
  mkdir build
  "${CXX:-c++}" -std=c++20 first.cpp -o build/first "$@"
  nvcc -std=c++20 first.cu -o build/first_cuda "$@"
}

with_meson() {
  cp "$here/meson/meson.build" .
  mkdir subprojects
  printf '%s\n' "$@" >subprojects/idx.wrap
  meson setup build --force-fallback-for=idx
  ninja -C build -j 1
}

with_cmake() {
  cp "$here/$1/CMakeLists.txt" .
  cmake -B build -G Ninja -DCMAKE_CUDA_ARCHITECTURES=75 "${@:2}"
  ninja -C build -j 1
}

route_include() { by_hand -I"$work/source/include"; }

route_pkg_config() {
  local flags
  read -ra flags < <(PKG_CONFIG_PATH=$work/prefix/share/pkgconfig pkg-config --cflags --libs idx)
  by_hand "${flags[@]}"
}

route_meson_archive() {
  local archive=("$work"/idx-*.tar.xz)
  with_meson '[wrap-file]' "directory = $(basename "${archive[0]}" .tar.xz)" \
    "source_url = file://${archive[0]}" "source_filename = idx.tar.xz" \
    "source_hash = $(sha256sum "${archive[0]}" | cut -d ' ' -f 1)"
}

route_meson_git() { with_meson '[wrap-git]' "url = $url" 'revision = main'; }

route_find_package() { with_cmake installed -DCMAKE_PREFIX_PATH="$work/prefix"; }

route_fetch_content() { with_cmake fetched -DIDX_URL="$url"; }

try() {
  mkdir "$1"
  cd "$1"
  cp "$root"/examples/first/first.{cpp,cu} .
  "route_$1"
  "$root/test/manual/check.py" output first.cpp build/first
  [[ $space == host ]] || "$root/test/manual/check.py" output first.cu build/first_cuda
  touch passed
}

cd "$work"
publish >publish.log
(($#)) || set -- find_package fetch_content meson_archive meson_git pkg_config include
for route; do
  while (($(jobs -rp | wc -l) >= $(nproc))); do wait -n || true; done
  try "$route" >"$route.log" 2>&1 &
done
wait

status=0
for route; do
  if [[ -e $route/passed ]]; then
    echo "ok - $route"
  else
    cat "$route.log"
    echo "not ok - $route"
    status=1
  fi
done
exit "$status"
