"""Starting MPI, and finding the ranks of a process group, through PyTorch's key-value store."""

from __future__ import annotations

import ipaddress
import itertools
import os
import re
import secrets
import socket
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any

import torch.distributed

from .. import _core
from .._core import InvalidArgument, Timeout, Unsupported
from .._errors import refusal

# The type hints of PyTorch 2.10 leave out its stores.
dist: Any = torch.distributed
#: The longest value that a line of PMI-1 has room for.
_LONGEST_VALUE = 900
_FIRST_USE = "Riffle's first use"


def _patience() -> timedelta:
    return timedelta(seconds=min(_core.timeout(), timedelta(days=20).total_seconds()))


def _own_keys(store: Any) -> Any:
    return dist.PrefixStore(f"riffle/{os.environ.get('WORLD_SIZE', '')}", store)


def default_store() -> Any:
    everyone: Any = dist.group.WORLD
    if not hasattr(everyone, "get_group_store"):
        reason = f"process groups need PyTorch 2.10 or later, and this is {torch.__version__}"
        raise refusal("Group.from_torch", reason, Unsupported)
    return _own_keys(everyone.get_group_store())


def _gave_up(topic: str, rank: int, absent: Sequence[int]) -> Timeout:
    return Timeout(
        f"riffle: rank {rank} gave up after {_core.timeout():g} s of waiting for ranks "
        f"{absent[:10]} to reach {topic}"
    )


def meet(store: Any, topic: str, rank: int, ranks: Sequence[int], value: str) -> list[str]:
    """Collective over those ranks. Returns the value of each."""
    keys = [f"{topic}/{other}" for other in ranks]
    store.set(f"{topic}/{rank}", value)
    try:
        store.wait(keys, _patience())
    except RuntimeError:
        absent = [other for other, key in zip(ranks, keys, strict=True) if not store.check([key])]
        raise _gave_up(topic, rank, absent) from None
    return [text.decode() for text in store.multi_get(keys)]


def _name_of_process(process: int) -> str | None:
    """It is never that of another process. None once it has ended."""
    try:
        state, *fields = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
    except (FileNotFoundError, ProcessLookupError):
        return None
    return None if state == "Z" else f"{process} {fields[18]} {socket.gethostname()}"


def _keys_of_this_start(store: Any, rank: int, ranks: int) -> Any:
    """Collective. Under `torchrun` the store outlives its workers, and each node counts restarts
    for itself. So each rank gives its name, and rank 0 answers under that name with its own."""
    me = _name_of_process(os.getpid())
    before = store.compare_set(f"process/{rank}", "", me).decode()
    if before != me and before == _name_of_process(int(before.split()[0])):
        raise InvalidArgument(
            f"riffle.world: another process has already started as rank {rank}. A child of a rank, "
            "such as a DataLoader's worker, is no rank itself"
        )
    store.set(f"process/{rank}", me)

    give_up = time.monotonic() + _patience().total_seconds()
    absent = list(range(ranks)) if rank == 0 else []
    while absent := [other for other in absent if other and not store.check([f"{me}/has/{other}"])]:
        if time.monotonic() > give_up:
            raise _gave_up(_FIRST_USE, rank, absent)
        for key in (f"process/{other}" for other in absent):
            if store.check([key]):
                store.set(f"answer/{store.get(key).decode()}", me)
        time.sleep(0.01)
    try:
        if rank != 0:
            store.wait([f"answer/{me}"], _patience())
    except RuntimeError:
        raise _gave_up(_FIRST_USE, rank, [0]) from None
    first = me if rank == 0 else store.get(f"answer/{me}").decode()
    store.set(f"{first}/has/{rank}", "")
    return dist.PrefixStore(first, store)


def _own_address(hosts: list[str]) -> str:
    """One by which the other nodes reach this one, even where they cannot look up its name."""
    if len(set(hosts)) == 1:
        return "127.0.0.1"
    master = os.environ.get("MASTER_ADDR", socket.gethostname())
    family, _, _, _, place = socket.getaddrinfo(master, 1, type=socket.SOCK_DGRAM)[0]
    with socket.socket(family, socket.SOCK_DGRAM) as probe:
        probe.connect(place)  # It sends nothing.
        address: str = probe.getsockname()[0]
    return master if ipaddress.ip_address(address).is_loopback else address


def _join_tree(store: Any, rank: int, hosts: list[str]) -> tuple[int, list[int]]:
    """Collective. The sockets to this rank's parent, or -1, and to its children."""
    children = [child for child in (2 * rank + 1, 2 * rank + 2) if child < len(hosts)]
    address = _own_address(hosts)
    family = socket.getaddrinfo(address, 0)[0][0]
    with socket.create_server(
        (address if len(set(hosts)) == 1 else "", 0), family=family
    ) as server:
        server.settimeout(_patience().total_seconds())
        store.set(f"port/{rank}", f"{server.getsockname()[1]} {address}")
        parent = -1
        if rank > 0:
            store.wait([f"port/{(rank - 1) // 2}"], _patience())
            port, host = store.get(f"port/{(rank - 1) // 2}").decode().split()
            parent = socket.create_connection((host, int(port))).detach()
        return parent, [server.accept()[0].detach() for _ in children]


def _process_mapping(hosts: list[str]) -> str:
    """PMI's way to say who shares a node: blocks of (first node, nodes, ranks on each)."""
    nodes = {host: node for node, host in enumerate(dict.fromkeys(hosts))}
    blocks: list[list[int]] = []
    for host, run in itertools.groupby(hosts):
        count = len(list(run))
        if blocks and [blocks[-1][0] + blocks[-1][1], blocks[-1][2]] == [nodes[host], count]:
            blocks[-1][1] += 1
        else:
            blocks.append([nodes[host], 1, count])
    return "(vector," + ",".join(f"({a},{b},{c})" for a, b, c in blocks) + ")"


class _ProcessManager:
    """Answers one rank's requests in the PMI-1 wire protocol, as MPICH's launcher would."""

    def __init__(self, store: Any, hosts: list[str]) -> None:
        self._store = dist.PrefixStore("pmi", store)
        self._ranks = len(hosts)
        self._mapping = _process_mapping(hosts)
        self._barriers = itertools.count()
        # MPICH names its shared memory after this, so no two jobs may have the same.
        self._name = store.compare_set("name", "", secrets.token_hex(8)).decode()

    def __call__(self, line: str) -> str:
        request = dict(word.partition("=")[::2] for word in line.split())
        match request["cmd"]:
            case "init":
                return "cmd=response_to_init pmi_version=1 pmi_subversion=1 rc=0"
            case "get_maxes":
                return f"cmd=maxes kvsname_max=64 keylen_max=64 vallen_max={_LONGEST_VALUE} rc=0"
            case "get_appnum":
                return "cmd=appnum appnum=0 rc=0"
            case "get_universe_size":
                return f"cmd=universe_size size={self._ranks} rc=0"
            case "get_my_kvsname":
                return f"cmd=my_kvsname kvsname=riffle-{self._name} rc=0"
            case "put":
                self._store.set(f"value/{request['key']}", request["value"])
                return "cmd=put_result rc=0"
            case "get":
                value = self._value_of(request["key"])
                return "cmd=get_result " + (
                    "rc=-1 msg=absent" if value is None else f"rc=0 value={value}"
                )
            case "barrier_in":
                self._wait_for_all(next(self._barriers))
                return "cmd=barrier_out"
        raise _core.Unsupported(f"MPI asks for {line.strip()!r}, which only a launcher can do")

    def _value_of(self, key: str) -> str | None:
        if key == "PMI_process_mapping":
            # Without it, MPICH compares the hosts' names itself, which is slower.
            return self._mapping if len(self._mapping) < _LONGEST_VALUE else None
        key = f"value/{key}"
        return self._store.get(key).decode() if self._store.check([key]) else None

    def _wait_for_all(self, number: int) -> None:
        if self._store.add(f"arrivals/{number}", 1) == self._ranks:
            self._store.set(f"release/{number}", "")
        self._store.wait([f"release/{number}"], _patience())


def unlink_shared_memory() -> None:
    """Once all ranks have mapped it. MPICH would leave it behind if the job failed."""
    for path in set(
        re.findall(rb"/dev/shm/mpich_\w+$", Path("/proc/self/maps").read_bytes(), re.M)
    ):
        Path(path.decode()).unlink(missing_ok=True)


@contextmanager
def as_launcher() -> Iterator[None]:
    """Collective. An MPICH that starts within this has PyTorch's ranks."""
    if dist.is_initialized():
        store, rank, ranks = default_store(), dist.get_rank(), dist.get_world_size()
    else:
        whole, rank, ranks = next(dist.rendezvous("env://", timeout=_patience()))
        store = _own_keys(whole)
    store = _keys_of_this_start(store, rank, ranks)
    hosts = meet(store, _FIRST_USE, rank, range(ranks), socket.gethostname())

    ours, theirs = socket.socketpair()
    _core.serve_pmi(ours.detach(), _ProcessManager(store, hosts), *_join_tree(store, rank, hosts))
    # Those of an outer launcher, such as srun, would mislead MPICH. Ours would mislead children.
    outer = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith("PMI")}
    own = {"PMI_FD": str(theirs.detach()), "PMI_RANK": str(rank), "PMI_SIZE": str(ranks)}
    os.environ.update(own)
    try:
        yield
    finally:
        for name in own:
            del os.environ[name]
        os.environ.update(outer)
