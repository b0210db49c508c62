# shellcheck shell=bash
# What the scripts and the CI lanes share. Source it.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=${RIFFLE_BUILD_DIR:-$root/build/default}
CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
export CMAKE_BUILD_PARALLEL_LEVEL

die() {
  echo "error: $*" >&2
  exit 1
}

# Installs those of the Debian packages that are missing, and says which.
install_missing() {
  local missing=() sudo=() package
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian, so nothing is installed. Needed, by their Debian names: $*"
    return
  fi
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  echo "Installing with apt: ${missing[*]}"
  if ((EUID != 0)); then
    command -v sudo >/dev/null || die "installing needs root or sudo: apt-get install ${missing[*]}"
    sudo=(sudo)
  fi
  "${sudo[@]}" apt-get update -qq || echo "Some package lists could not be updated; going on."
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Prints the first file of that name under a prefix of CMAKE_PREFIX_PATH.
find_in_prefixes() {
  local prefixes prefix found
  IFS=':;' read -ra prefixes <<<"${CMAKE_PREFIX_PATH:-}"
  for prefix in "${prefixes[@]}"; do
    found=$(find -L "$prefix" -maxdepth 5 -name "$1" -print -quit 2>/dev/null) || true
    [[ -z $found ]] || { echo "$found"; return; }
  done
  return 1
}

# Installs what the library needs, and the given packages too.
install_needs() {
  local packages=("$@") found
  command -v "${CXX:-c++}" >/dev/null || packages+=(g++)
  command -v cmake >/dev/null || packages+=(cmake)
  command -v ninja >/dev/null || packages+=(ninja-build)
  if found=$(find_in_prefixes KokkosConfig.cmake); then
    echo "Using the Kokkos of $found"
  else
    packages+=(libtrilinos-kokkos-dev)
  fi
  if found=$(find_in_prefixes mpicxx || command -v mpicxx); then
    echo "Using the MPI of $found"
  else
    packages+=(libopenmpi-dev openmpi-bin)
  fi
  find_in_prefixes hwloc.h >/dev/null || packages+=(libhwloc-dev)
  install_missing "${packages[@]}"
}

# configure [CMAKE ARGUMENT]...: sets up $build. Where CI is set, warnings are errors, and each file is compiled
# alone unless the lane says otherwise. Elsewhere many are compiled as one, which shortens a first build.
configure() {
  local batches=(-DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=32)
  [[ -z ${CI:-} ]] || batches=(-DCMAKE_UNITY_BUILD=OFF)
  if command -v ccache >/dev/null; then export CMAKE_CXX_COMPILER_LAUNCHER=ccache; fi
  cmake -S "$root" -B "$build" --preset "${preset:-default}" --log-level=WARNING \
    "-DRIFFLE_WARNINGS_AS_ERRORS=${CI:-OFF}" "${batches[@]}" "$@" >/dev/null
}
