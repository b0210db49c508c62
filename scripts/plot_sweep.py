"""Plots sweeps from `riffle-bench --sweep ... --json FILE`: plot_sweep.py OUT.png FILE...

Needs matplotlib. Each file becomes a panel, titled with its name.
"""

import json
import sys
from pathlib import Path

import matplotlib.pyplot as plt


def plot(out: Path, files: list[Path]) -> None:
    figure, grid = plt.subplots(
        1, len(files), figsize=(4 * len(files) + 1.5, 3.8), sharey=True, squeeze=False
    )
    for axes, file in zip(grid[0], files, strict=True):
        results = json.loads(file.read_text())["results"]
        for index, name in enumerate(dict.fromkeys(result["name"] for result in results)):
            points = [(r["bytes"], r["speedup"]) for r in results if r["name"] == name]
            axes.plot(*zip(*points, strict=True), ".-" if index < 10 else "k.:", label=name)
        axes.axhline(1, color="grey", linewidth=0.8)
        axes.set(xscale="log", xlabel="output bytes per rank", title=file.stem.replace("_", " "))
        axes.set_yscale("log", base=2)
        axes.yaxis.set_major_formatter("{x:g}")
    grid[0][0].set_ylabel("best MPI's time / Riffle's")
    grid[0][-1].legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize="small")
    figure.tight_layout()
    figure.savefig(out, dpi=90)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    plot(Path(sys.argv[1]), [Path(name) for name in sys.argv[2:]])
