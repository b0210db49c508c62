"""Calls within torch.compile, which must leave no break in the graph."""

from dataclasses import replace

import pytest
import torch
from meanings import all_meanings, inputs_of
from torch._dynamo.backends.common import aot_autograd
from torch._dynamo.testing import CompileCounterWithBackend
from torch._functorch.aot_autograd import make_boxed_func
from torch.autograd import forward_ad
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

import riffle
from riffle import Grid, Route, Sharding
from riffle._operation import by_name
from riffle._torch import untraced
from riffle._torch.fields import change_views, whole_tensors
from riffle.compat import gsplat, nemo, vila

MEANINGS = all_meanings(riffle.world().with_timeout(300))


@pytest.fixture(autouse=True)
def no_earlier_graphs():
    torch.compiler.reset()


@pytest.fixture(scope="session")
def world():
    """One rank may take much longer to compile than another."""
    return riffle.world().with_timeout(300)


def compiled(function, backend="aot_eager", **options):
    return torch.compile(function, fullgraph=True, backend=backend, **options)


def every_call(xs, **options):
    results = [m.call(x.clone(), **options) for m, x in zip(MEANINGS.values(), xs, strict=True)]
    return [r.wait() if isinstance(r, riffle.Task) else r for r in results]


def with_gradients(function, xs):
    xs = [x.detach().requires_grad_() for x in xs]
    results = function(xs)
    weights = [torch.arange(r.numel()).reshape(r.shape).to(r) for r in results]
    return results, torch.autograd.grad(results, xs, weights)


@pytest.mark.parametrize(("backend", "async_op"), [("inductor", False), ("aot_eager", True)])
def test_every_call_forward_and_backward(world, device, backend, async_op):
    xs = [inputs_of(meaning, world.size, device)[world.rank] for meaning in MEANINGS.values()]
    function = compiled(lambda xs: every_call(xs, async_op=async_op), backend)
    for _ in range(2):
        assert_close(with_gradients(function, xs), with_gradients(every_call, xs))


def test_every_call_without_gradients_and_into_existing_memory(world, device):
    xs = [inputs_of(meaning, world.size, device)[world.rank] for meaning in MEANINGS.values()]
    results = every_call(xs)
    assert_close(compiled(every_call)(xs), results)

    def into(outs):
        for meaning, x, out in zip(MEANINGS.values(), xs, outs, strict=True):
            if meaning.takes_out and out is not None:
                meaning.call(x, out=out)
            elif meaning.takes_out:
                meaning.call(x)
        return outs

    outs = [[None if r is None else torch.full_like(r, 7) for r in results] for _ in range(2)]
    assert_close(compiled(into)(outs[0]), into(outs[1]))


def test_calls_keep_their_order_and_are_made_though_unused(world, device):
    def step(x):
        first = riffle.all_reduce(world, x)
        riffle.barrier(world)
        task = riffle.shift(world, x + world.rank, async_op=True)
        third = riffle.all_gather(world, 2 * x)
        return third.sum() + task.wait().sum() + first.sum() if world.rank else x + 1

    x = torch.ones(2, device=device)
    expected = step(x)
    # The last rank is not compiled, so the others' calls must be just the same.
    result = (step if 0 < world.rank == world.size - 1 else compiled(step, "inductor"))(x)
    assert_close(result, expected)


def test_calls_keep_their_order_where_another_would_save_memory(world, several):
    def step(x, y):
        kept = riffle.all_reduce(world, x)
        return kept, riffle.all_reduce(world, y @ y).sum()

    x, y = torch.full((100, 100), 2.0), torch.ones(100, 100)
    kept, total = (compiled(step, "inductor") if world.rank == 0 else step)(x, y)
    assert_close(kept, world.size * x)
    assert total == world.size * 100**3


def test_a_backward_pass_has_the_number_of_its_own_run(world, several):
    group = world.checked()
    total = compiled(lambda x: riffle.all_reduce(group, x).sum())
    x = torch.ones(2, requires_grad=True)
    losses = [total(x), total(x), riffle.all_reduce(group, x).sum() if world.rank else total(x)]
    losses[2].backward()
    assert x.grad.tolist() == [world.size] * 2
    with pytest.raises(riffle.Mismatch, match="rank 0 has the gradient of call"):
        losses[min(world.rank, 1)].backward()


def test_depend_reaches_a_call_in_a_graph(world):
    def loss(x):
        whole = riffle.all_gather(world, x)
        return whole.sum() if world.rank == 0 else riffle.depend(x.sum(), whole)

    x = torch.ones(2, requires_grad=True)
    compiled(loss, "inductor")(x).backward()
    assert x.grad.tolist() == [1 + (world.rank > 0)] * 2


def test_messages_that_do_not_block_cross(world, several, device):
    right, left = (world.rank + 1) % world.size, (world.rank - 1) % world.size

    def start(x):
        return riffle.send(world, x + world.rank, right, async_op=True)

    def finish(task, x):
        arrived = riffle.recv(world, left, like=x)
        task.wait()
        return arrived

    if device.type != "cpu":
        pytest.skip("under NCCL, a send must not be started before the recv that its peer needs")
    x = torch.zeros(1 << 20)
    assert (compiled(lambda x: finish(start(x), x))(x) == left).all()
    assert (finish(compiled(start)(x), x) == left).all()


def test_one_graph_serves_routes_and_shardings_of_many_sizes(world):
    counter = CompileCounterWithBackend("aot_eager")

    @torch.compile(fullgraph=True, backend=counter)
    def there_and_back(route, sharding, x):
        moved = riffle.exchange(world, route, riffle.shard(sharding, world.rank, x))
        back = riffle.exchange_back(world, route, 2 * moved[: route.rows_out()])
        return riffle.unshard(world, sharding, back, backward="slice")

    for n in range(2, 14):
        sharding = Sharding.zigzag_documents([0, 2 * world.size, 2 * n * world.size], world.size)
        x = torch.ones(sharding.length(), requires_grad=True)
        ranks = [(world.rank + 1) % world.size] * sharding.local_size(world.rank)
        # Only the graph then holds the route.
        result = there_and_back(Route.by_destination(world, ranks), sharding, x)
        result.sum().backward()
        assert (result == 2).all() and x.grad.sum() == 2 * len(ranks)
    assert counter.frame_count <= 2


def test_shardings_and_grids_may_be_made_in_the_graph(world):
    def function(x):
        everyone = riffle.world()
        tokens = Sharding.zigzag(x.shape[1], everyone.size, remainder=riffle.Remainder.pad)
        ring = Grid.blocks([2 * everyone.size], [everyone.size]).periodic([True]).with_halo([1])
        mine = riffle.shard(tokens, everyone.rank, x, dim=1)
        return (
            riffle.unshard(everyone, tokens, mine * (1 + tokens.padding(everyone.rank)), 1),
            riffle.fill_halo(everyone, ring, x[0, : ring.local_extents(0)[0]] + everyone.rank),
            vila.extract_local_zigzag(x, everyone.rank, everyone.size, "cpu"),
            nemo.cat_outputs_cp(x, 1, everyone),
            gsplat.all_gather_tensor_list(everyone.size, [x]),
            riffle.all_reduce(everyone, x, op="max"),
        )

    graph = compiled(function)
    for length in (7, 9, 7):
        x = torch.arange(2.0 * length).reshape(2, -1)
        assert_close(graph(x), function(x))


def test_positions_are_wrapped_and_shifted(world):
    domain = riffle.Domain(
        Grid.blocks([world.size], [world.size]).periodic([True]), [0], [world.size]
    )
    x = torch.tensor([[world.rank + 0.25]])
    route = Route.to_ghosts(world, domain, x, 0.5)

    def ghosts(xs):
        images = torch.zeros(1, 1, dtype=torch.int64)
        inside = domain.wrap(domain.wrap(xs[0] + world.size, images) - world.size) * images
        return [riffle.add_images(route, riffle.exchange(world, route, inside)).square()]

    assert_close(with_gradients(compiled(ghosts), [x]), with_gradients(ghosts, [x]))


def test_a_prepared_call_sees_the_graphs_values(world, device):
    x = torch.ones(2, device=device)
    step = riffle.prepare(world, lambda g: riffle.all_reduce(g, x))

    def advance():
        old = x + 0
        x.mul_(2)
        return old + step.run()

    graph = compiled(advance, "inductor")
    assert [graph()[0].item() for _ in range(2)] == [1 + 2 * world.size, 2 + 4 * world.size]


def test_a_step_may_change_an_array_of_which_a_part_is_prepared(world):
    state = torch.ones(2, 3)
    step = riffle.prepare(world, lambda g: riffle.all_reduce(g, state[0], out=state[0]))

    def advance():
        state.mul_(2)
        step.run()

    compiled(advance)()
    assert state.tolist() == [[2 * world.size] * 3, [2] * 3]


def test_an_output_is_not_left_unwritten_without_a_word(world):
    def start(x, y):
        return riffle.all_reduce(world, x, out=y, async_op=True)

    def drops(x, y):
        start(x, y)

    def reads(x, y, row):
        task = start(x[0], y[0])
        total = riffle.all_reduce(world, y[row])
        task.wait()
        return total + riffle.all_reduce(world, y[0])

    x, y = torch.ones(2, 2), torch.zeros(2, 2)
    with pytest.raises(riffle.InvalidArgument, match="has dropped its task"):
        compiled(drops)(x, y)
    with pytest.raises(RuntimeError, match="overlaps an output of a pending call"):
        compiled(reads)(x, y, 0)
    assert compiled(reads)(x, y, 1).tolist() == [world.size**2] * 2
    compiled(start)(2 * x, y)
    assert (y == 2 * world.size).all()


@pytest.mark.parametrize("is_compiled", [False, True])
def test_a_checkpoint_may_hold_a_call(world, is_compiled):
    def block(x):
        return riffle.all_gather(world, x.sin()).square()

    def model(xs):
        return [checkpoint(block, xs[0], use_reentrant=False).cos()]

    xs = [torch.ones(2) + world.rank]
    expected = with_gradients(lambda xs: [block(xs[0]).cos()], xs)
    assert_close(
        with_gradients(compiled(model, "inductor") if is_compiled else model, xs), expected
    )


@pytest.mark.parametrize("fullgraph", [False, True])
def test_an_old_pytorch_is_refused_in_one_sentence(world, monkeypatch, fullgraph):
    monkeypatch.setattr(untraced, "can_compile", False)
    step = torch.compile(lambda x: riffle.all_reduce(world, x), fullgraph=fullgraph)
    with pytest.raises(Exception, match=r"all_reduce: compiling it needs PyTorch 2\.10 or later"):
        step(torch.ones(2))


def test_what_cannot_be_traced_runs_outside_the_graph(world):
    @torch.compile(backend="aot_eager")
    def step(x):
        route = Route.by_destination(world, (x > 0).long() * (world.size - 1))
        count = riffle.all_reduce(
            world.checked(), route.in_place().rows_out(), async_op=True
        ).wait()
        sizes = Sharding.from_sizes(riffle.all_gather(world, (x > 0).sum()[None]))
        tangent = torch.func.jvp(lambda x: riffle.all_reduce(world, x), (x,), (x,))[1]
        return riffle.exchange(world, route, x).sum(), count, sizes.length(), tangent.sum()

    for rows in (2, 3):
        total = rows * world.size
        assert step(torch.ones(rows)) == (
            total * (world.rank == world.size - 1),
            total,
            total,
            total,
        )


def test_a_function_that_is_compiled_already_still_carries_tangents(world):
    step = torch.compile(lambda x: riffle.all_reduce(world, x), backend="eager")
    x = torch.ones(2)
    assert_close(step(x), world.size * x)
    with forward_ad.dual_level():
        tangent = forward_ad.unpack_dual(step(forward_ad.make_dual(x, 3 * x))).tangent
    assert_close(tangent, 3 * world.size * x)
    assert_close(torch.func.vmap(step)(torch.ones(3, 2)), torch.full((3, 2), float(world.size)))


def test_a_graph_is_not_reused_for_another_choice(world, several):
    step = compiled(lambda x, op: riffle.all_reduce(world, x, op), "eager")
    x = torch.tensor([1.0 + world.rank])
    assert [step(x, op).item() for op in (riffle.Op.min, riffle.Op.max)] == [1, world.size]


def test_a_graph_that_is_run_as_it_is_has_gradients(world):
    x = torch.ones(2, requires_grad=True)
    result = compiled(lambda x: riffle.all_gather(world, x), "eager")(x)
    assert_close(torch.autograd.grad(result.sum(), x)[0], torch.full((2,), float(world.size)))


def test_a_call_is_known_to_be_no_part_of_a_cuda_graph(world):
    found = []

    def inspect(graph, _):
        found.append(torch._inductor.utils.get_first_incompatible_cudagraph_node(graph))
        return make_boxed_func(graph)

    backend = aot_autograd(fw_compiler=inspect)
    compiled(lambda x: riffle.all_reduce(world, x.sin()), backend)(torch.ones(2))
    compiled(lambda x: x.sin(), backend)(torch.ones(2))
    assert found[0].args[1].name().startswith("riffle::call") and found[1] is None


def test_what_is_made_from_a_field_does_not_change_with_it(world):
    grid = Grid.blocks([3 * world.size, 2], [world.size, 1]).periodic([True] * 2).with_halo([1] * 2)

    def step(u, old, weights):
        riffle.fold_halo(world, grid, u)
        old.copy_(u)
        between, twice = (1 * u).clone(), 2 * u
        product = u.clone() * weights + twice * weights
        riffle.fold_halo(world, grid, u)
        return product, between, twice + u, u.clone(), u.clone()[0].clone()

    def run(function):
        u, old = torch.arange(20.0).reshape(5, 4) + world.rank, torch.zeros(5, 4)
        weights = torch.ones(5, 4, requires_grad=True)
        results = function(u, old, weights)
        u.zero_()
        return results, old, torch.autograd.grad(results[0].sum(), weights)

    assert_close(run(compiled(step, "inductor") if world.rank == 0 else step), run(step))


@pytest.mark.parametrize("backend", ["inductor", "aot_eager"])
def test_a_field_may_lie_anywhere_in_its_storage(world, backend):
    grid = Grid.blocks([2 * world.size], [world.size]).periodic([True]).with_halo([1])

    def step(u, v, w, z):
        riffle.fold_halo(world, grid, u)
        copies = u.clone(), v.clone()
        w.mul_(2)
        fields = [copies[0], copies[1][2], w.T[1], torch.view_as_real(z)[:, 1]]
        riffle.fold_halo(world, grid, fields)
        return [x + 1 for x in (*copies, u, v)]

    def run(function, place):
        u, v, w = (torch.arange(48.0).reshape(3, 4, 4) + world.rank for _ in range(3))
        z = torch.complex(u, -u)
        return function(u[place, 0], v[place], w[place], z[place, 0]), u, v, w, z

    function = compiled(step, backend) if world.rank == 0 else step
    for place in (1, 0, 2):
        assert_close(run(function, place), run(step, place))


def test_a_field_is_found_in_a_tensor_that_has_been_given_other_strides():
    traced = torch.zeros(3, 4)
    _, layout = whole_tensors([traced[1, 1:], traced[2]])
    whole = torch.zeros(4, 3).T
    change_views([whole], layout, lambda fields: [x.fill_(i + 1) for i, x in enumerate(fields)])
    assert whole.tolist() == [[0, 0, 0, 0], [0, 1, 1, 1], [2, 2, 2, 2]]


def test_a_halo_is_filled_in_the_field_itself_and_in_its_turn(world, monkeypatch):
    grid = Grid.blocks([3 * world.size], [world.size]).periodic([True]).with_halo([1])

    def step(u, v):
        total = riffle.all_reduce(world, u[1:4].sum())
        riffle.fill_halo(world, grid, [u, v[1]])
        return riffle.all_reduce(world, u[0] + v[1, 4]) + total

    def run(function):
        u, v = torch.arange(5.0) + world.rank, torch.arange(10.0).reshape(2, 5)
        return function(u, v), u, v

    addresses = []
    operation = by_name["fill_halo"]

    def noting(group, inputs, fields, *arguments):
        addresses.extend(x.data_ptr() for x in fields)
        return operation.call(group, inputs, fields, *arguments)

    monkeypatch.setitem(by_name, "fill_halo", replace(operation, call=noting))
    results = run(compiled(step, "inductor") if world.rank == 0 else step)
    assert_close(results, run(step))
    assert addresses == (
        [results[1].data_ptr(), results[2][1].data_ptr()] if world.rank == 0 else []
    )
