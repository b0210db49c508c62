"""The backward pass where ranks differ in what they hold and use."""

import threading
from functools import partial

import pytest
import torch
from torch.autograd import forward_ad
from torch.utils.checkpoint import checkpoint, create_selective_checkpoint_contexts

import riffle
from riffle import Grid, Route


def test_a_list_may_mix_integers_and_leave_results_unused(world, device):
    rows = 0 if world.rank == 0 and world.size > 1 else 2
    route = Route.by_destination(world, [0, world.size - 1][:rows])
    a, b = (torch.ones(rows, 3, device=device, requires_grad=True) for _ in range(2))
    new_a, ids, new_b = riffle.exchange(world, route, (a, torch.arange(rows, device=device), b))
    assert ids.dtype == torch.int64 and not ids.requires_grad
    (2 * new_a.sum() if world.rank == 0 else 3 * new_b.sum()).backward()
    alone = world.size == 1
    assert a.grad[:, 0].tolist() == [2, 2 if alone else 0][:rows]
    assert b.grad[:, 0].tolist() == [0, 0 if alone else 3][:rows]


def test_depend_reaches_a_call_that_the_loss_does_not_use(world, device):
    x = torch.ones(2, device=device, requires_grad=True)
    whole = riffle.all_gather(world, x, async_op=True).wait()
    whole.data[0] = torch.nan
    loss = whole[1:].sum() if world.rank == 0 else riffle.depend(0 * x.sum(), whole)
    assert loss.isfinite()
    loss.backward()
    assert x.grad.tolist() == [world.rank > 0, 1]


def test_gradients_of_different_calls_never_meet(several):
    group = several.checked()
    x = torch.ones(2, requires_grad=True)
    results = [riffle.all_reduce(group, x), riffle.all_reduce(group, x)]
    with pytest.raises(riffle.Mismatch, match="the backward pass: rank 0 has the gradient of call"):
        results[min(group.rank, 1)].sum().backward()


def test_slicing_suits_a_loss_that_all_ranks_share(world, device):
    for backward, factor in (("sum", world.size), ("slice", 1)):
        x = torch.ones(2, device=device, requires_grad=True)
        whole = riffle.all_gather(world, x, backward=backward)
        (whole * torch.arange(len(whole), device=device)).sum().backward()
        assert x.grad.tolist() == [factor * (2 * world.rank + i) for i in range(2)]
    with pytest.raises(riffle.InvalidArgument, match='must be "sum" or "slice"'):
        riffle.all_gather(world, x, backward="mean")


def test_a_send_gets_its_gradient_from_the_receiver(several):
    x = torch.full((2,), 5.0, requires_grad=True)
    if several.rank == 0:
        riffle.send(several, x, 1).sum().backward()
        assert x.grad.tolist() == [10, 10]
    elif several.rank == 1:
        riffle.recv(several, 0, like=x).square().sum().backward()


def test_a_parameter_gets_its_values_in_place(world, device):
    weight = torch.nn.Parameter(torch.full((2,), world.rank + 1.0, device=device))
    riffle.broadcast(world, weight, 0).sum().backward()
    assert weight.tolist() == [1, 1]
    assert weight.grad.tolist() == [world.size if world.rank == 0 else 0] * 2


def test_the_backward_pass_may_run_on_another_thread(world, device):
    x = torch.ones(2, device=device, requires_grad=True)
    thread = threading.Thread(target=riffle.all_reduce(world, x).sum().backward)
    thread.start()
    thread.join()
    assert x.grad.tolist() == [world.size] * 2


def test_what_has_no_gradient_says_so(world):
    x = torch.ones(2, requires_grad=True)
    with pytest.raises(riffle.Unsupported, match="Op.max has no gradient"):
        riffle.all_reduce(world, x, riffle.Op.max).sum().backward()
    with pytest.raises(riffle.InvalidArgument, match="input 0 requires gradients"):
        riffle.all_reduce(world, x, out=torch.empty(2))
    with pytest.raises(riffle.InvalidArgument, match="requires gradients"):
        riffle.prepare(world, lambda g: riffle.all_reduce(g, x))


def test_autograd_notices_that_a_saved_tensor_was_overwritten(world):
    x = torch.ones(2, requires_grad=True)
    factor = torch.ones(2)
    loss = (x * factor).sum()
    riffle.all_reduce(world, factor, out=factor)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_a_prepared_run_overwrites_in_plain_sight_too(world):
    x, factor = torch.ones(2, requires_grad=True), torch.ones(2)
    step = riffle.prepare(world, lambda g: riffle.all_reduce(g, factor, out=factor))
    for run in (step.run, lambda: step.start().wait()):
        loss = (x * factor).sum()
        run()
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            loss.backward()


def test_a_loss_on_forces_where_only_one_rank_is_nonlinear(world, device):
    x = torch.full((1,), 2.0, device=device, requires_grad=True)
    total = riffle.all_reduce(world, x)
    energy = x.square() + (total.square() if world.rank == 0 else total)
    (force,) = torch.autograd.grad(energy.sum(), x, create_graph=True)
    assert force.item() == 4 + 4 * world.size + world.size - 1
    assert torch.autograd.grad(force.sum(), x)[0].item() == 2 + 2 * world.size


def test_slicing_suits_a_sum_that_all_ranks_share(world, device):
    x = torch.full((1,), 1.0, device=device, requires_grad=True)
    total = riffle.all_reduce(world, x, backward="slice")
    (gradient,) = torch.autograd.grad(total.square().sum(), x, create_graph=True)
    assert gradient.item() == 2 * world.size
    assert torch.autograd.grad(gradient.sum(), x)[0].item() == 2 * world.size


def test_tangents_pass_through_a_call_and_round_it(world, device):
    with forward_ad.dual_level():
        x = forward_ad.make_dual(*torch.ones(2, 100_000, device=device))
        y = x + 3 * riffle.all_reduce(world, x)
        assert (forward_ad.unpack_dual(y).tangent == 1 + 3 * world.size).all()
        # Under NCCL, a send must not be started before the recv that its peer needs.
        if world.size > 1 and device.type == "cpu":
            task = riffle.send(world, x, (world.rank + 1) % world.size, async_op=True)
            y = riffle.recv(world, (world.rank - 1) % world.size, like=x)
            task.wait()
            assert (forward_ad.unpack_dual(y).tangent == 1).all()
        with pytest.raises(riffle.InvalidArgument, match="input 0 has a tangent"):
            riffle.all_reduce(world, x, out=torch.empty_like(forward_ad.unpack_dual(x).primal))
        with pytest.raises(riffle.Unsupported, match="Op.max has no gradient"):
            riffle.all_reduce(world, x, "max")


@pytest.fixture
def pair(several):
    """A checked group outlives a Mismatch."""
    group = several.split(0 if several.rank < 2 else -1)
    if group is None:
        pytest.skip("it needs two ranks")
    return group.checked()


def microbatches(pair):
    xs = [torch.full((2,), n, requires_grad=True) for n in (1.0, 2.0)]
    if pair.rank == 0:
        return xs, [riffle.send(pair, x, 1).sum() for x in xs]
    return xs, [riffle.recv(pair, 0, like=x).square().sum() for x in xs]


def test_a_messages_gradient_meets_only_its_own(pair):
    xs, losses = microbatches(pair)
    for loss in reversed(losses):
        loss.backward()
    assert pair.rank == 1 or [x.grad[0] for x in xs] == [2, 4]
    _, losses = microbatches(pair)
    words = "rank 0 has the gradient of their message 3, rank 1 has the gradient of their message 4"
    with pytest.raises(riffle.Mismatch, match=words):
        losses[pair.rank].backward()


def test_a_loss_is_not_taken_for_a_gradient(pair):
    x = torch.ones(2, requires_grad=pair.rank == 0)
    with pytest.raises(riffle.Mismatch, match="rank 1 has a forward call"):
        if pair.rank == 0:
            riffle.send(pair, x, 1).sum().backward()
        else:
            riffle.send(pair, riffle.recv(pair, 0, like=x).square(), 0)


def test_send_recv_may_trade_floats_for_integers(pair):
    x, tokens = torch.ones(3, requires_grad=True), torch.arange(2)
    if pair.rank == 0:
        arrived = riffle.send_recv(pair, [x, 2 * x], 1, 1, like=[tokens, x, x[:1]])
        assert arrived[0].tolist() == [0, 1]
        (arrived[1].sum() + 5 * arrived[2].sum()).backward()
        assert x.grad.tolist() == [3 + 2 * 4] * 3
    else:
        a, b = riffle.send_recv(pair, [tokens, x, x[:1]], 0, 0, like=[x, x])
        (3 * a + 4 * b).sum().backward()
        assert x.grad.tolist() == [6, 1, 1]


def test_the_gradient_of_a_scan_keeps_its_small_terms(world, device):
    x = torch.ones(1, dtype=torch.bfloat16, device=device, requires_grad=True)
    gradients = [512, 1, 0.5, *[0] * world.size][: world.size]
    riffle.exclusive_scan(world, x).backward(torch.full_like(x, gradients[world.rank]))
    assert x.grad.item() == sum(gradients[world.rank + 1 :])


def ring_of(world):
    return Grid.blocks([3 * world.size], [world.size]).periodic([True]).with_halo([1])


def test_inner_cells_may_change_under_a_pending_halo(world, device):
    x = torch.arange(5.0, device=device, requires_grad=True)
    field = x.clone()
    task = riffle.fill_halo(world, ring_of(world), field, async_op=True)
    field[2] *= 10
    assert task.wait() is field
    assert field.tolist() == [3, 1, 20, 3, 1]
    field.sum().backward()
    assert x.grad.tolist() == [0, 2, 10, 2, 0]


def test_a_dropped_task_still_fills_views_that_need_gradients(world, device):
    x = torch.arange(10.0, device=device, requires_grad=True)
    fields = x.reshape(2, 5).clone()
    riffle.fill_halo(world, ring_of(world), [fields[0], fields[1]], async_op=True)
    assert fields.tolist() == [[3, 1, 2, 3, 1], [8, 6, 7, 8, 6]]
    fields.sum().backward()
    assert x.grad.tolist() == [0, 2, 1, 2, 0] * 2


def test_a_leaf_is_not_changed_behind_autograds_back(world):
    x = torch.arange(5.0, requires_grad=True)
    route = Route.by_destination(world, [world.rank])
    for field in (x, x[:]):
        with pytest.raises(riffle.InvalidArgument, match="field 0 is a leaf"):
            riffle.fill_halo(world, ring_of(world), field)
        with pytest.raises(riffle.InvalidArgument, match="field 0 is a leaf"):
            riffle.migrate(world, route, field)
    assert x.tolist() == [0, 1, 2, 3, 4]
    with torch.no_grad():
        assert riffle.fill_halo(world, ring_of(world), x).tolist() == [3, 1, 2, 3, 1]


def test_frozen_weights_stay_frozen(world):
    torch.manual_seed(world.rank)
    model = torch.nn.Sequential(
        torch.nn.Linear(2, 2).requires_grad_(False), torch.nn.BatchNorm1d(2)
    )
    tensors = [*model.parameters(), *model.buffers()]
    before = [x.requires_grad for x in tensors]
    riffle.broadcast(world, tensors, 0)
    assert [x.requires_grad for x in tensors] == before
    assert all(x.is_leaf for x in tensors)
    torch.manual_seed(0)
    assert model[0].weight.tolist() == torch.nn.Linear(2, 2).weight.tolist()


def test_ranks_must_agree_on_which_fields_need_gradients(pair):
    fields = [torch.ones(5, requires_grad=i == pair.rank).clone() for i in range(2)]
    riffle.fill_halo(pair, ring_of(pair), fields)
    with pytest.raises(riffle.Mismatch, match="which tensors of the list need gradients"):
        fields[pair.rank].sum().backward()


def test_gradients_pass_through_a_cell_that_tilts_and_stretches(world):
    upright = riffle.Domain.blocks([0, 0], [4 * world.size, 2], [world.size, 1])
    cell = upright.periodic([False, True]).tilted([1])
    later = cell.stretched([0, 0], [4 * world.size, 3]).tilted([0.5])
    start = torch.tensor([[4 * world.rank + 3, 2.25, 9]], requires_grad=True)
    images = torch.zeros(1, 2, dtype=torch.int32)
    x = cell.wrap(start.clone(), images)
    assert x.tolist() == [[4 * world.rank + 2, 0.25, 9]] and images.tolist() == [[0, 1]]
    route = Route.to_ghosts(world, cell, x, 0.5).in_domain(later)
    ghost = riffle.fill_ghosts(world, route, torch.cat([x, torch.zeros(1, 3)]))[1]
    assert ghost.tolist() == [4 * world.rank + 2.5, 3.25, 9]
    ghost.square().sum().backward()
    assert start.grad.tolist() == [(2 * ghost).tolist()]


def test_forces_by_torch_func_pass_through_periodic_images(world):
    domain = riffle.Domain(ring_of(world), [0], [world.size])
    x = torch.tensor([[world.rank + 0.25]])
    route = Route.to_ghosts(world, domain, x, 0.5)

    def energy(x):
        return riffle.add_images(route, riffle.exchange(world, route, x)).square().sum()

    image = 0.25 + (world.rank or world.size)
    assert torch.func.grad(energy)(x).item() == 2 * image
    assert torch.func.jvp(energy, (x,), (torch.ones_like(x),))[1].item() == 2 * (world.rank + 1.25)


def _by_reverse_mode(function, x):
    x = x.clone().requires_grad_()
    return torch.autograd.grad(function(x), x)[0].sum()


def _by_forward_mode(function, x):
    with forward_ad.dual_level():
        return forward_ad.unpack_dual(function(forward_ad.make_dual(x, x * 0 + 1))).tangent


@pytest.mark.parametrize(
    "slope_of",
    [
        _by_reverse_mode,
        _by_forward_mode,
        lambda function, x: torch.func.grad(function)(x).sum(),
        lambda function, x: torch.func.jacfwd(function)(x).sum(),
    ],
)
def test_a_function_that_is_differentiated_may_wrap_its_particles_and_build_routes(world, slope_of):
    domain = riffle.Domain(ring_of(world), [0], [world.size])

    def energy(x):
        x = domain.wrap(x + world.size)
        assert not riffle.any_outside(world, domain, x)
        assert riffle.exact_sum(world, x) == world.size * (world.size - 0.5) / 2
        x = riffle.exchange(world, Route.to_owners(world, domain, x), x)
        x = riffle.exchange(world, Route.by_destination(world, x[:, 0].long()), x)
        x = riffle.exchange(world, Route.balanced(world, x[:, 0] * 0 + 1), x)
        experts = Route.by_buckets(world, riffle.Sharding.blocks(world.size, world.size), x.long())
        x = riffle.exchange(world, experts, x)
        ghosts = Route.to_ghosts(world, domain, x, 0.5)
        return riffle.add_images(ghosts, riffle.exchange(world, ghosts, x)).square().sum()

    # A rank's one ghost is the particle of the next rank, which for the last lies a period on.
    slope = slope_of(energy, torch.tensor([[world.rank + 0.25]])).item()
    assert riffle.all_reduce(world, slope) == sum(2 * (r + 1.25) for r in range(world.size))


def test_what_torch_func_cannot_follow_is_refused_by_name(world):
    x = torch.ones(2, 3)
    with pytest.raises(riffle.InvalidArgument, match="weights has a batch axis of vmap"):
        torch.func.vmap(lambda row: row * Route.balanced(world, row).rows_out())(x)
    with pytest.raises(riffle.InvalidArgument, match="output 0 may have derivatives"):
        torch.func.grad(lambda y: riffle.all_reduce(world, x, out=y.detach() * 0).sum())(x)
    with pytest.raises(riffle.InvalidArgument, match="a batch from is_grads_batched or vectorize"):
        torch.autograd.functional.jacobian(lambda y: riffle.shift(world, y), x, vectorize=True)


def test_float8_may_travel_beside_its_scale_or_have_a_gradient(world, device):
    scale = torch.ones(1, device=device, requires_grad=True)
    values = torch.tensor([1.5], device=device).to(torch.float8_e4m3fn)
    all_values, scales = riffle.all_gather(world, [values, scale])
    assert not all_values.requires_grad
    (all_values.float() * scales).sum().backward()
    assert scale.grad.item() == 1.5 * world.size
    riffle.all_gather(world, values.requires_grad_()).float().sum().backward()
    assert values.grad.item() == world.size


def test_a_tensor_that_needs_no_gradient_sends_none_back(several):
    route = Route.by_destination(several, [(several.rank + 1) % several.size])
    narrow, wide = torch.ones(1, 2, requires_grad=True), torch.ones(1, 100)
    new_narrow, new_wide = riffle.exchange(several, route, [narrow, wide])
    assert not new_wide.requires_grad
    (3 * new_narrow).sum().backward()
    assert narrow.grad.tolist() == [[3, 3]]
    assert "exchange_back, 8 B out, 8 B in" in several.recent_calls().splitlines()[-1]


@pytest.mark.parametrize("is_in_order", [True, False])
def test_the_adjoint_of_a_task_starts_at_its_wait(several, device, is_in_order):
    xs = [torch.full((2,), n, device=device, requires_grad=True) for n in (1.0, 2.0)]
    tasks = [riffle.all_reduce(several, x, async_op=True) for x in xs]
    between = xs[0] * 5
    calls = []
    between.register_hook(lambda _: calls.append(several._last_call()))
    if not is_in_order and several.rank == 0:
        tasks[1].wait()
    loss = between.sum() + tasks[0].wait().sum() + 7 * tasks[1].wait().sum()
    before = several._last_call()
    loss.backward()
    assert [x.grad[0].item() for x in xs] == [5 + several.size, 7 * several.size]
    assert calls[0] - before == (2 if is_in_order or several.rank > 0 else 1)


@pytest.mark.parametrize("keeps", [True, False])
@pytest.mark.parametrize("async_op", [True, False])
def test_a_checkpoints_policy_may_keep_a_calls_result(world, keeps, async_op):
    def policy(_, operator, *arguments, **options):
        return keeps and operator is torch.ops.riffle.collective.default

    def layer(x):
        whole = riffle.all_gather(world, x.sin(), async_op=async_op)
        count = riffle.all_reduce(world, torch.ones(1))
        return ((whole.wait() if async_op else whole).square() * count).sum()

    x = torch.ones(2, requires_grad=True)
    contexts = partial(create_selective_checkpoint_contexts, policy)
    loss = checkpoint(layer, x, use_reentrant=False, context_fn=contexts)
    before = world._last_call()
    loss.backward()
    assert world._last_call() - before == (1 if keeps else 3)
    torch.testing.assert_close(x.grad, (2 * x.detach()).sin() * world.size**2)


def test_the_profiler_shows_calls_and_their_adjoints(world):
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        riffle.all_gather(world, torch.ones(2, requires_grad=True)).sum().backward()
    names = [event.name for event in profile.events() if event.name.startswith("riffle::")]
    assert names == ["riffle::all_gather", "riffle::reduce_scatter"]
