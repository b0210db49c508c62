"""The script of a rank that `launch` has started. Its argument is the folder that they share.

It imports the caller's modules before Riffle and MPI, so that libraries load in the caller's order.
"""

import os
import pickle
import sys
import traceback
from multiprocessing import spawn
from pathlib import Path


def report(folder: Path, rank: str) -> None:
    words = f"{rank} failed:\n{traceback.format_exc()}"
    (folder / f"failure-{os.getpid()}").write_text(words, "utf-8", "backslashreplace")


def main(folder: Path) -> None:
    setting, work = pickle.loads((folder / "work").read_bytes())
    try:
        os.environ["RIFFLE_IS_IMPORTING"] = "1"
        spawn.prepare(setting)
        fn = pickle.loads(work)
        del os.environ["RIFFLE_IS_IMPORTING"]

        from riffle._launch import run_here, world

        rank = world().rank
    except Exception:
        report(folder, "starting a rank")
        raise
    process = os.getpid()
    result = run_here(fn, lambda: report(folder, f"rank {rank}"))
    if rank == 0 and os.getpid() == process:
        (folder / "result").write_bytes(pickle.dumps(result))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
