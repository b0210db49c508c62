"""Holds the simple GPU kernels to their budget: inspect_kernels.py OBJECT ARCHITECTURE...

Needs cuobjdump. For each kernel it prints the registers, and the instructions per word of the inner
loop for each width of word. It fails on local memory, too many registers, or a missing loop.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass

MOST_REGISTERS = 48
MOST_INSTRUCTIONS_PER_4_BYTES = 40
KERNELS = ["box_kernel", "rows_kernel", "transpose_kernel"]
TABLES = {"JobsInParameters": "parameters", "JobsInMemory": "memory"}
WORD_BYTES = {".U8": 1, ".U16": 2, "": 4, ".64": 8, ".128": 16}


@dataclass
class Instruction:
    address: int
    text: str


def cuobjdump(option: str, path: str, architecture: str) -> str:
    command = ["cuobjdump", option, "--gpu-architecture", architecture, path]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def part_about(listing: str, kernel: str, table: str) -> str:
    for part in listing.split("Function")[1:]:
        if kernel in part.splitlines()[0] and table in part.splitlines()[0]:
            return part
    sys.exit(f"there is no {kernel} for {table}")


def loops(code: list[Instruction]) -> Iterator[list[Instruction]]:
    """Each stretch of code that a backward branch closes, shortest first."""
    bounds = []
    for instruction in code:
        branch = re.search(r"\bBRA\b.*0x([0-9a-f]+)", instruction.text)
        if branch and int(branch[1], 16) < instruction.address:
            bounds.append((int(branch[1], 16), instruction.address))
    for first, last in sorted(bounds, key=lambda loop: loop[1] - loop[0]):
        yield [instruction for instruction in code if first <= instruction.address <= last]


def instructions_per_word(sass: str) -> dict[int, float]:
    """For each width, the worst of the innermost loops that store words of that width."""
    lines = re.findall(r"/\*([0-9a-f]{4,})\*/\s+(.*?);", sass)
    counted: set[int] = set()
    worst: dict[int, float] = {}
    for loop in loops([Instruction(int(address, 16), text) for address, text in lines]):
        stores = {
            instruction.address: WORD_BYTES[store[1]]
            for instruction in loop
            if (store := re.search(r"\bSTG?\.E((?:\.U8|\.U16|\.64|\.128)?) ", instruction.text))
        }
        if not stores or counted & stores.keys():
            continue
        counted |= stores.keys()
        for width in set(stores.values()):
            worst[width] = max(worst.get(width, 0), len(loop) / len(stores))
    return worst


def problems(path: str, architecture: str) -> Iterator[str]:
    usage = cuobjdump("--dump-resource-usage", path, architecture)
    sass = cuobjdump("--dump-sass", path, architecture)
    for kernel in KERNELS:
        for table, place in TABLES.items():
            name = f"{architecture} {kernel}, jobs in {place}"
            resources = dict(re.findall(r"(\w+):(\d+)", part_about(usage, kernel, table)))
            per_word = instructions_per_word(part_about(sass, kernel, table))
            counts = ", ".join(f"{per_word[width]:.0f} for {width} B" for width in sorted(per_word))
            print(f"{name:44} {resources['REG']} registers; instructions per word: {counts}")
            if int(resources["STACK"]) + int(resources["LOCAL"]) > 0:
                yield f"{name}: it uses local memory"
            if int(resources["REG"]) > MOST_REGISTERS:
                yield f"{name}: it has more than {MOST_REGISTERS} registers"
            if 4 not in per_word or 16 not in per_word:
                yield f"{name}: it has no loop that stores 4 bytes at once, or none for 16"
            elif per_word[4] > MOST_INSTRUCTIONS_PER_4_BYTES:
                yield f"{name}: it takes over {MOST_INSTRUCTIONS_PER_4_BYTES} instructions for 4 B"


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    sys.exit("\n".join(p for name in sys.argv[2:] for p in problems(sys.argv[1], name)) or 0)
