"""Ways for a process to fork, fail or end. The argument names one; test_processes.py runs them."""

import gc
import os
import signal
import sys
import threading
import time
from pathlib import Path

import numpy as np

import riffle


def receive(world):
    return riffle.recv(world, 1 - world.rank, out=np.zeros(1), async_op=True)


def in_a_child(action):
    """Returns the child's exit code."""
    child = os.fork()
    if child == 0:
        action()
        sys.exit(0)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def forks(world):
    def child():
        gc.collect()
        domain = riffle.Domain(riffle.Grid.blocks([2], [2]).periodic([True]), [0], [1])
        assert (domain.wrap(np.full((1 << 20, 1), 1.5)) == 0.5).all()
        try:
            riffle.all_reduce(world, 100)
        except riffle.InvalidArgument as error:
            print(error, flush=True)

    riffle.all_reduce(world, np.ones(1 << 21))  # This starts the kernels' threads.
    gc.disable()
    if world.rank == 0:
        message = np.zeros(1)
        garbage = [riffle.recv(world, 1, out=message, async_op=True), world.split(0)]
        garbage.append(garbage)
        del garbage
        waiter = threading.Thread(target=riffle.barrier, args=(world,))
        waiter.start()
        time.sleep(0.2)
        assert in_a_child(child) == 0
        Path(sys.argv[2]).touch()
        waiter.join()
        gc.collect()
        assert message[0] == 7
    else:
        world.split(0)
        riffle.send(world, np.full(1, 7.0), 0)
        while not Path(sys.argv[2]).exists():
            time.sleep(0.01)
        riffle.barrier(world)
    print(f"total {riffle.all_reduce(world, 1)}", flush=True)


def forks_in_launch(_):
    riffle.launch(forks)


def fails_among_tasks(world):
    return [receive(world), 1 / 0]


def fails_in_a_comprehension(world):
    outputs = np.zeros(2), np.zeros(2)[::-1]
    return [riffle.recv(world, 1 - world.rank, out=x, async_op=True) for x in outputs]


def exits_with_words(world):
    task = receive(world)
    if world.rank == 1:
        sys.exit("no such file")
    task.wait()


def exits_with_a_task(world):
    global last_task
    if world.rank == 0:
        last_task = receive(world)
    else:
        riffle.send(world, np.ones(1), 0)
    sys.exit(0)


def interrupt_soon():
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()


def is_interrupted_in_a_drop(world):
    interrupt_soon()
    receive(world)
    for _ in range(6000):
        time.sleep(0.1)


def catches_an_interruption_in_a_drop(world):
    try:
        is_interrupted_in_a_drop(world.split(0))
    except KeyboardInterrupt:
        riffle.barrier(world)


def is_interrupted_with_a_group_to_drop(world):
    threading.Thread(target=receive(world).wait, daemon=True).start()
    time.sleep(0.1)
    interrupt_soon()
    return [world.checked(), riffle.barrier(world)]


def is_interrupted_behind_a_thread(world):
    threading.Thread(target=receive(world).wait, daemon=True).start()
    time.sleep(0.1)
    interrupt_soon()
    riffle.barrier(world)


def sleep_as_a_rank(world):
    os.write(1, f"{os.getpid()}\n".encode())
    time.sleep(600)


if __name__ == "__main__":
    if sys.argv[1] == "launches":
        riffle.launch(sleep_as_a_rank, ranks=2)
    elif sys.argv[1] == "is_interrupted_in_its_last_line":
        riffle.world()
        interrupt_soon()
        receive(riffle.world())
    else:
        globals()[sys.argv[1]](riffle.world())
