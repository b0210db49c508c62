"""Calls on a GPU's streams. With tests/stand_in on the path, CuPy's run on the stand-in too."""

import os
import weakref

import numpy as np
import pytest
import torch

import riffle
from riffle import Sharding

SPIN = (
    'extern "C" __global__ void spin() { for (auto t = clock64(); clock64() - t < 1000000000;); }'
)


@pytest.fixture(scope="module")
def gpu(world):
    if world.device < 0 or (world.size > 1 and world.backend(riffle.Memory.device) != "nccl"):
        pytest.skip("it needs a GPU, and NCCL")
    return world


@pytest.fixture(scope="module")
def cupy(gpu):
    return pytest.importorskip("cupy")


@pytest.fixture
def cuda(gpu):
    if os.environ.get("RIFFLE_TEST_DEVICE") != "cuda":
        pytest.skip("it needs PyTorch on a GPU")
    return torch.device("cuda", gpu.device)


def write_late(cupy, x, values):
    """Queues a long delay on the current stream, and then the copy."""
    if hasattr(cupy, "runtime"):
        cupy.runtime("delay", cupy.cuda.get_current_stream().ptr, 500)
    else:
        cupy.RawKernel(SPIN, "spin")((1,), (1,), ())
    x[...] = values


def zeros_and_ones(cupy):
    arrays = cupy.asarray(np.zeros(4)), cupy.asarray(np.ones(4))
    cupy.cuda.get_current_stream().synchronize()
    return arrays


@pytest.mark.parametrize("form", ["blocking", "task", "prepared", "started"])
def test_a_call_is_queued_on_cupys_stream(gpu, cupy, form):
    x, ones = zeros_and_ones(cupy)
    step = riffle.prepare(gpu, lambda g: riffle.all_gather(g, x))
    call = {
        "blocking": lambda: riffle.all_gather(gpu, x),
        "task": lambda: riffle.all_gather(gpu, x, async_op=True).wait(),
        "prepared": step.run,
        "started": lambda: step.start().wait(),
    }[form]
    tokens = Sharding.zigzag_documents(range(0, 4 * gpu.size + 1), 1)
    with cupy.cuda.Stream(non_blocking=True) as stream:
        # Connecting and allocating may wait for the GPU.
        riffle.shard(tokens, 0, call()).get()
        write_late(cupy, x, ones)
        result = riffle.shard(tokens, 0, call())
        assert not stream.done
        assert type(result) is cupy.ndarray and result.get().tolist() == [1] * 4 * gpu.size


@pytest.mark.parametrize("async_op", [False, True])
def test_a_call_lets_go_of_its_arrays_once_the_stream_has_waited(gpu, cupy, async_op):
    with cupy.cuda.Stream(non_blocking=True) as stream:
        x, ones = zeros_and_ones(cupy)
        riffle.all_gather(gpu, x).get()
        write_late(cupy, x, ones)
        result = riffle.all_gather(gpu, x, async_op=async_op)
        result = result.wait() if async_op else result
        held = weakref.ref(x)
        del x
        assert held() is None and not stream.done
        assert result.get().tolist() == [1] * 4 * gpu.size


class Foreign:
    """An array of a library that has no current stream, but keeps its own work in order."""

    def __init__(self, array, stream):
        self.array, self.stream = array, stream

    def __dlpack__(self, **options):
        with self.stream:
            return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


@pytest.mark.parametrize("is_first", [False, True])
@pytest.mark.parametrize("is_prepared", [False, True])
def test_each_array_of_a_list_follows_its_own_stream(gpu, cupy, is_first, is_prepared):
    (a, ones), (b, _) = zeros_and_ones(cupy), zeros_and_ones(cupy)
    out = list(zeros_and_ones(cupy))
    own, other = cupy.cuda.Stream(non_blocking=True), cupy.cuda.Stream(non_blocking=True)
    inputs = [a, Foreign(b, other)][:: -1 if is_first else 1]
    step = riffle.prepare(gpu, lambda g: riffle.all_reduce(g, inputs, out=out))
    with other:
        write_late(cupy, b, ones)
    with own:
        write_late(cupy, a, ones)
        step.run() if is_prepared else riffle.all_reduce(gpu, inputs, out=out)
    # The host has waited, so any stream may read the results.
    assert [x.get().tolist() for x in out] == [[gpu.size] * 4] * 2


def test_cupy_captures_a_prepared_call(gpu, cupy):
    x, ones = zeros_and_ones(cupy)
    step = riffle.prepare(gpu, lambda g: riffle.all_reduce(g, x))
    with cupy.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        total = step.run()
        graph = stream.end_capture()
        for expected in (0, gpu.size):
            graph.launch(stream)
            assert total.get().tolist() == [expected] * 4
            x[...] = ones


def test_a_full_gpu_gets_back_what_other_libraries_have_cached(gpu, cupy):
    if not hasattr(cupy, "runtime"):
        pytest.skip("a GPU that ranks share cannot be filled by each")
    x, out = cupy.asarray(np.ones(1 << 16)), cupy.empty(1 << 16, np.float64)
    cupy.runtime("set_full", True)
    assert (riffle.inclusive_scan(gpu, x, out=out).get() == gpu.rank + 1).all()


@pytest.mark.parametrize("is_prepared", [False, True])
def test_a_call_is_queued_on_pytorchs_stream(gpu, cuda, is_prepared):
    x = torch.zeros(4, device=cuda)
    step = riffle.prepare(gpu, lambda g: riffle.all_reduce(g, x))
    call = step.run if is_prepared else lambda: riffle.all_reduce(gpu, x)
    torch.cuda.synchronize()
    with torch.cuda.stream(stream := torch.cuda.Stream()):
        call().tolist()
        torch.cuda._sleep(10**9)
        x.fill_(1)
        result = call()
        assert not stream.query()
        assert result.tolist() == [gpu.size] * 4


def test_pytorch_captures_a_prepared_call(gpu, cuda):
    x = torch.ones(4, device=cuda)
    step = riffle.prepare(gpu, lambda g: riffle.all_reduce(g, x))
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        x.copy_(2 * step.run())
    graph.replay()
    graph.replay()
    assert x.tolist() == [(2 * gpu.size) ** 2] * 4
    del graph


def test_inductor_records_cuda_graphs_round_a_call(gpu, cuda):
    world = gpu.with_timeout(300)
    tokens = Sharding.zigzag(8 * gpu.size, gpu.size)

    def loss(x):
        return (1 + gpu.rank) * riffle.unshard(world, tokens, x.sin()).cos().sum()

    def with_gradient(function, x):
        value = function(x)
        return value.detach().clone(), torch.autograd.grad(value, x)[0].clone()

    compiled = torch.compile(loss, fullgraph=True, mode="reduce-overhead")
    for _ in range(4):  # It warms up, records, and then replays.
        x = torch.rand(8, 4, device=cuda, requires_grad=True)
        torch.testing.assert_close(with_gradient(compiled, x), with_gradient(loss, x))


def test_a_list_may_mix_cupy_and_pytorch(gpu, cuda, cupy):
    (a, ones), b = zeros_and_ones(cupy), torch.zeros(4, device=cuda)
    torch.cuda.synchronize()
    with cupy.cuda.Stream(non_blocking=True), torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(2 * 10**9)
        b.fill_(1)
        write_late(cupy, a, ones)
        results = riffle.all_reduce(gpu, [a, b])
    assert [x.tolist() for x in results] == [[gpu.size] * 4] * 2
