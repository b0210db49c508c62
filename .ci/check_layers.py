"""Fails on an include that goes against the order of the folders."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

# A folder may include itself and those on earlier lines, but not the others on its own line.
LAYERS = [
    ["core/src"],
    ["kernels/src"],
    ["comm/src/plan"],
    ["comm/src/stages"],
    ["comm/src/system"],
    ["comm/src/node"],
    ["comm/src/agreement/signature"],
    ["comm/src/agreement/channels"],
    ["comm/src/agreement"],
    ["comm/src/transport"],
    ["comm/src/transport/shared_memory", "comm/src/transport/mpi", "comm/src/transport/nccl"],
    ["comm/src/schedule"],
    ["comm/src/runtime"],
    ["comm/src/operations"],
]
LEVEL = {folder: level for level, folders in enumerate(LAYERS) for folder in folders}
# The first folder that may include each of these.
LIBRARIES = {
    "mpi.h": "comm/src/system",
    "riffle/group.hpp": "comm/src/system",
    "hwloc.h": "comm/src/system",
    "nccl.h": "comm/src/transport/nccl",
}
# A pickle holds how a layout was made, which no public query shows.
EXCEPTIONS = {
    ("python/src/layouts.cpp", "core/src/grid/state.hpp"),
    ("python/src/layouts.cpp", "core/src/sharding/rule.hpp"),
}


def folder_of(path: str) -> str | None:
    return max((f for f in LEVEL if path.startswith(f + "/")), key=len, default=None)


def violations(path: str, source: str) -> Iterator[str]:
    if path.startswith(("python/", "c/", "fortran/")):
        for included in re.findall(r'#include "((?:core|kernels|comm)/src/.*?)"', source):
            if (path, included) not in EXCEPTIONS:
                yield f"{path}: the binding may use only the public headers, and not {included}"
        return
    own = folder_of(path)
    if own is None:
        yield f"{path}: its folder has no place in the order in .ci/check_layers.py"
        return
    for included in re.findall(r'^\s*#\s*include\s*["<](.*?)[">]', source, re.MULTILINE):
        if ".." in included:
            yield f"{path}: name {included} by its path from the project's root"
        other = LIBRARIES.get(included) or folder_of(included)
        if other is not None and other != own and LEVEL[other] >= LEVEL[own]:
            yield f"{path}: {own} may not include {included}"


def all_violations() -> Iterator[str]:
    if not any(violations("comm/src/plan/plan.hpp", '#include "comm/src/runtime/run/run.hpp"')):
        yield "the check lets the plan include the runtime"
    for file in sorted(ROOT.glob("*/src/**/*.*")):
        yield from violations(file.relative_to(ROOT).as_posix(), file.read_text())


if __name__ == "__main__":
    sys.exit("\n".join(all_violations()) or 0)
