# Each job is one lane of .ci/run. This workflow has not yet run on GitHub.
name: CI
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read
concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true
jobs:
  lane:
    name: ${{ matrix.lane }}
    runs-on: ubuntu-latest
    timeout-minutes: 60
    container:
      image: debian:12
      # Some lanes make namespaces and mounts of their own.
      options: --privileged --init --shm-size=4g
    strategy:
      fail-fast: false
      matrix:
        # The cuda lane needs the CUDA 13 toolkit, which this image lacks.
        lane: [test, two-nodes, slurm, emulated, python, install, released, sanitize, openmp, hip, pack, current, lint]
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends bzip2 ca-certificates git make python3
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0  # The released lane builds the examples of the last release.
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: git config --global --add safe.directory '*' && .ci/run ${{ matrix.lane }}
