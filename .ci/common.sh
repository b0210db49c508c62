# shellcheck shell=bash
# What the lanes share. Source it from the project's root.
set -euo pipefail
# shellcheck source=scripts/common.sh
source scripts/common.sh

# What is fetched and built for CI, outside the checkout.
cache=${XDG_CACHE_HOME:-${HOME:-/tmp}/.cache}/riffle-ci
mkdir -p "$cache"
export CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1 NINJA_STATUS='[%f/%t] '
# Open MPI otherwise spends half of each start on looking for fast networks, and keeps the builds from running while it waits.
export OMPI_MCA_pml=ob1 OMPI_MCA_mpi_yield_when_idle=1
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
install_needs ccache fypp gfortran iproute2 libopenmpi-dev openmpi-bin \
  libfftw3-dev libpng-dev libcli11-dev nlohmann-json3-dev libgtest-dev librapidcheck-dev

# For the lanes that test logic and not speed. Most of a file's time goes on its headers, so many are compiled as one.
unity=(-DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=32)
# shellcheck disable=SC2034  # The lanes use it.
quick_build=("${unity[@]}" -DCMAKE_CXX_FLAGS_RELEASE=-O1)

# Builds quietly, unless it fails.
compile() {
  local log
  log=$(cmake --build "$@" 2>&1) || { tail -n 100 <<<"$log" && return 1; }
}

# Lets the next lane build, waits until no other is testing, and goes on at normal priority.
start_testing() {
  flock --unlock 8
  exec 9>"$cache/testing.lock"
  flock 9
  renice --priority 0 --pid $$ >/dev/null
  echo "testing starts"
}

# For a lane that only compiles, once it has fetched all it needs. Lets the next lane build, and gives way to it.
fill_idle_time() {
  flock --unlock 8
  chrt --idle --pid 0 $$
}

run_tests() { ctest --test-dir "$build" --output-on-failure --no-tests=error "$@"; }

# Ends a lane that cannot run, through no fault of the project's.
skip() {
  printf '\n!!!!\n!!!! THIS LANE IS SKIPPED, AND HAS TESTED NOTHING: %s\n!!!!\n\n' "$*"
  exit 77
}

# The system's own mirror of Debian.
debian_mirror() {
  # shellcheck disable=SC2016  # The format is apt's.
  apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE)' | awk '$2 == "bookworm" && !seen++ { print $1 }'
}

# A Python with the oldest PyTorch that is supported, for the CPU, in $cache/torch. PyPI's would bring gigabytes of CUDA.
install_torch() {
  local version=2.10
  [[ ! -f $cache/torch/complete-$version ]] || return 0
  rm -rf "$cache/torch"
  micromamba create -y -q -p "$cache/torch" -c conda-forge python=3.12 "pytorch=$version.*=cpu*" numpy pip >/dev/null
  "$cache/torch/bin/pip" install -q --root-user-action=ignore 'nanobind>=3,<4' 'scikit-build-core<2'
  touch "$cache/torch/complete-$version"
}

# debian_apt TYPE SUITE ARGUMENT...: apt-get on a private state, with the system's own mirror.
debian_apt() {
  local state=$cache/apt-$1-$2 mirror
  mirror=$(debian_mirror)
  [[ -n $mirror ]] || die "apt has no source for Debian 12"
  mkdir -p "$state/lists/partial" "$state/none"
  echo "$1 [signed-by=${keyring:-/usr/share/keyrings/debian-archive-keyring.gpg}] $mirror $2 main" >"$state/sources.list"
  local options=(-qq "-oDir::Etc::SourceList=$state/sources.list" "-oDir::Etc::SourceParts=$state/none"
    "-oDir::State::Lists=$state/lists" "-oDir::Cache=$state" -oAPT::Sandbox::User=root)
  apt-get "${options[@]}" update
  apt-get "${options[@]}" "${@:3}"
}

fetch_kokkos() {
  local source=$cache/kokkos-source
  [[ ! -f $source/complete ]] || return 0
  install_missing xz-utils
  rm -rf "$source" && mkdir -p "$source"
  (cd "$source" && debian_apt deb-src bookworm source --download-only --tar-only trilinos)
  tar -xf "$source"/trilinos_*.orig.tar.* -C "$source" --strip-components=3 --wildcards \
    --no-wildcards-match-slash '*/packages/kokkos'
  # CUDA 13 has dropped sm_35, changed how a prefetch names its device, and refuses this half type.
  sed -i '1i #define KOKKOS_CUDA_HALF_HPP_' "$source/core/src/Cuda/Kokkos_Cuda_Half.hpp"
  sed -i 's/^default_arch="sm_35"/default_arch="sm_80"/' "$source/bin/nvcc_wrapper"
  sed -i 's/cudaMemPrefetchAsync(ptr, bytes, space.cuda_device(),/cudaMemPrefetchAsync(ptr, bytes, cudaMemLocation{cudaMemLocationTypeDevice, space.cuda_device()}, 0,/' \
    "$source/core/src/Cuda/Kokkos_CudaSpace.cpp"
  touch "$source/complete"
}

# build_kokkos NAME CMAKE_ARGUMENT...: Kokkos from Debian's Trilinos source, into $cache/kokkos-NAME.
build_kokkos() {
  local prefix=$cache/kokkos-$1 source=$cache/kokkos-source
  [[ ! -f $prefix/complete ]] || return 0
  fetch_kokkos
  rm -rf "$prefix" "$prefix-build"
  cmake -S "$source" -B "$prefix-build" -G Ninja --log-level=ERROR -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_FLAGS_RELEASE=-O0 \
    -DCMAKE_CXX_STANDARD=17 -DCMAKE_POSITION_INDEPENDENT_CODE=ON -DKokkos_ENABLE_SERIAL=ON \
    "-DCMAKE_INSTALL_PREFIX=$prefix" "${@:2}" >/dev/null
  compile "$prefix-build" --target install
  touch "$prefix/complete"
}
