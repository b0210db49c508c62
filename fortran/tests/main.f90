! Fortran's calls beside plain loops, and their messages.
program tests
  use, intrinsic :: iso_c_binding, only: c_loc
  use, intrinsic :: iso_fortran_env, only: int16, int64, real32, real64, real128
  use riffle
  use checks, only: expect, expect_message, failures, stored, test_end_mpi, test_start_mpi, &
      test_use_device, values_of
  implicit none (type, external)

  type(riffle_group) :: world
  integer :: comm, me, ranks, below, above, stat
  character(len=300) :: message
  character(len=10) :: option

  comm = test_start_mpi()
  call get_command_argument(1, option)
  if (option == "--gpu") call test_use_device(riffle_choose_device(comm))
  world = riffle_group(comm, timeout=60.0_real64, host_only=option /= "--gpu")
  me = world%rank()
  ranks = world%size()
  below = modulo(me - 1, ranks)
  above = modulo(me + 1, ranks)
  if (option == "--fail") call riffle_broadcast(world, stat, root=ranks)
  if (option == "--copy") call describe_a_copy()

  call test_types()
  call test_components()
  call test_logicals()
  call test_quads()
  call test_strings()
  call test_freed_handles()
  call test_pencils()
  call test_collectives()
  call test_shardings()
  call test_halos()
  call test_many_boxes()
  call test_routes()
  call test_buckets()
  call test_box_routes()
  call test_particles()
  call test_tilted_cell()
  call test_messages()
  call world%free()
  call test_end_mpi()
  if (failures > 0) error stop

contains

  !> Each entry tells its rank, row and column.
  function numbered(rank, rows, columns) result(values)
    integer, intent(in) :: rank, rows, columns
    real(real64) :: values(rows, columns)
    integer :: i, j
    values = reshape([((1000 * rank + 10 * j + i, i = 1, rows), j = 1, columns)], shape(values))
  end function numbered

  subroutine test_types()
    type(riffle_group) :: same
    complex(real32) :: z
    integer(int64) :: total
    integer, allocatable :: all_ranks(:)
    integer :: r
    same = riffle_group(world%comm())
    call riffle_all_reduce(same, cmplx(1, me, real32), z)
    call expect(z == cmplx(ranks, ranks * (ranks - 1) / 2, real32), "a complex sum")
    call same%free()
    call expect(same%is_empty(), "a freed group")
    call riffle_inclusive_scan(world, 2_int64**40, total)
    call expect(total == (me + 1) * 2_int64**40, "a scan of 64-bit integers")
    if (me == 0) allocate (all_ranks(ranks))
    call riffle_gather(world, [me], all_ranks, root=0)
    if (me == 0) call expect(all(all_ranks == [(r, r = 0, ranks - 1)]), "unallocated off the root")
  end subroutine test_types

  subroutine test_components()
    type :: body
      integer(int16) :: kind(4)
      real(real64) :: mass  ! It is not first, so that its offset counts.
    end type body
    type(body), allocatable, target :: bodies(:)
    real(real64), pointer :: masses(:)
    type(riffle_task) :: task
    type(riffle_prepared) :: step
    allocate (bodies(3), source=body(int(me, int16), me))
    masses => bodies%mass
    call riffle_broadcast(world, riffle_section(masses), ranks - 1, task=task)
    call task%wait()
    call expect(all(bodies%mass == ranks - 1) .and. all(bodies%kind(1) == me), "a component")
    call riffle_broadcast(world, bodies%kind(2), ranks - 1)
    call expect(all(bodies%kind(2) == ranks - 1), "a component in a blocking call")
    call expect(bodies(3)%kind(1) == me, "the array after that")
    call riffle_broadcast(world, riffle_array(bodies(::2), c_loc(bodies(1))), 0)
    call expect(all(bodies%kind(4) == [0, me, 0]), "a section of a derived type")
    call world%record()
    call riffle_broadcast(world, bodies%mass, 0, stat=stat, errmsg=message)
    call expect_message(message, "cannot be recorded; pass riffle_array(x)")
    step = world%prepare(stat=stat)
    call expect(stat == riffle_invalid_argument, "a recording with a bare array")
  end subroutine test_components

  subroutine describe_a_copy()
    real(real64), target :: u(3)
    u = 1
    call riffle_broadcast(world, riffle_array(2 * u, c_loc(u)), 0)
  end subroutine describe_a_copy

  subroutine test_logicals()
    logical :: flags(3), field(3)
    type(riffle_grid) :: grid
    call riffle_all_reduce(world, [me == 0, .false., .true.], flags, riffle_any)
    call expect(all(flags .eqv. [.true., .false., .true.]), "any of logicals")
    call expect(count(.not. flags) == 1, "the opposite of that")
    call riffle_all_reduce(world, [me == 0, .false., .true.], flags, riffle_all)
    call expect(all(flags .eqv. [ranks == 1, .false., .true.]), "all of logicals")
    call riffle_all_reduce(world, .true., flags(1), stat=stat, errmsg=message)
    call expect_message(message, "bool, which has no sum")
    call riffle_exclusive_scan(world, .true., flags(1), riffle_all, stat=stat, errmsg=message)
    call expect_message(message, "cannot give rank 0 a true")
    grid = riffle_grid_blocks([ranks], [ranks], periodic=[.true.], halo=[1])
    field = [.true., .false., .true.]
    call riffle_fold_halo(world, grid, field, stat=stat, errmsg=message)
    call expect_message(message, "bool, which cannot be added")
    call riffle_fold_halo(world, grid, field, riffle_any)
    call expect(field(2) .and. count(.not. field) == 0, "a fold of logicals")
    call grid%free()
  end subroutine test_logicals

  subroutine test_quads()
    real(real128), parameter :: bit = 2.0_real128**(-80)
    real(real128), allocatable, target :: terms(:), totals(:)
    real(real128) :: least, field(3)
    type(riffle_grid) :: grid
    type(riffle_task) :: task
    integer :: i, n
    do n = 1, 20001, 10000
      terms = [(i + bit * me, i = 1, n)]
      totals = [(0.0_real128, i = 1, 2 * n)]
      call riffle_all_reduce(world, terms, totals(::2))
      call riffle_all_reduce(world, riffle_array(terms), riffle_array(terms), task=task)
      call task%wait()
      call expect(all(terms == [(i * ranks + bit * (ranks * (ranks - 1) / 2), i = 1, n)]), "quads")
      call expect(all(totals(::2) == terms) .and. all(totals(2::2) == 0), "a section of quads")
    end do
    call riffle_exclusive_scan(world, 1 - bit * me, least, riffle_min)
    call expect(merge(least > huge(least), least == 1 - bit * (me - 1), me == 0), "the least quad")
    grid = riffle_grid_blocks([ranks], [ranks], periodic=[.true.], halo=[1])
    field = [bit, 1.0_real128, bit]
    call riffle_fold_halo(world, grid, field)
    call expect(field(2) == 1 + 2 * bit, "a fold of quads")
    call grid%free()
  end subroutine test_quads

  subroutine test_strings()
    character(len=3) :: names(ranks)
    character(len=5000) :: long
    character(len=0) :: empty
    character(len=8) :: short(2)
    call riffle_all_gather(world, ["no" // achar(48 + me)], names)
    call expect(names(ranks) == "no" // achar(47 + ranks), "characters")
    long = repeat(achar(48 + me), len(long))
    call riffle_broadcast(world, long, 0)
    call expect(long == repeat("0", len(long)), "a long string")
    call riffle_broadcast(world, empty, 0, stat=stat)
    call expect(stat == riffle_success, "an empty string")
    short = "as given"
    call riffle_broadcast(world, long, ranks, stat=stat, errmsg=short(1))
    call expect(short(1) == "riffle::" .and. short(2) == "as given", "errmsg beside a string")
  end subroutine test_strings

  subroutine test_freed_handles()
    type(riffle_grid) :: original, copy, newer
    type(riffle_task) :: task, same_task
    real(real64) :: u(3)
    original = riffle_grid_blocks([3 * ranks], [ranks])
    copy = original
    call original%free()
    newer = riffle_grid_blocks([3 * ranks], [ranks])
    u = 0
    call riffle_fill_halo(world, copy, u, stat=stat, errmsg=message)
    call expect_message(message, "the grid is a copy of one that has been freed")
    call copy%free(stat)
    call expect(stat == riffle_invalid_argument, "freeing twice")
    call expect(newer%ranks() == ranks, "the grid that took its place")
    call newer%free()
    call riffle_barrier(world, task)
    same_task = task
    call task%wait()
    call same_task%wait(stat=stat, errmsg=message)
    call expect_message(message, "the task is a copy")
  end subroutine test_freed_handles

  !> The second pencil is stored as (j, k, i).
  subroutine test_pencils()
    integer, target :: x_pencil(2 * ranks, 3, 4), y_pencil(3 * ranks, 4, 2)
    type(riffle_grid) :: along_x, along_y
    integer :: i, j, k
    along_x = riffle_grid_blocks([2 * ranks, 3 * ranks, 4], [1, ranks, 1])
    along_y = riffle_grid_blocks([2 * ranks, 3 * ranks, 4], [ranks, 1, 1])
    x_pencil = reshape([(((i + 100 * (3 * me + j) + 10000 * k, i = 1, 2 * ranks), j = 1, 3), &
        k = 1, 4)], shape(x_pencil))
    call riffle_reshard(world, along_x, along_y, riffle_array(x_pencil), &
        riffle_array(y_pencil, order=[2, 3, 1]))
    call expect(all(y_pencil == reshape([(((2 * me + i + 100 * j + 10000 * k, j = 1, 3 * ranks), &
        k = 1, 4), i = 1, 2)], shape(y_pencil))), "a pencil in another order")
    call along_x%free()
    call along_y%free()
  end subroutine test_pencils

  subroutine test_collectives()
    real(real64), pointer :: in(:, :), out(:, :)
    real(real64) :: expected(5, ranks), theirs(5, ranks)
    type(riffle_task) :: task
    integer :: r
    in => stored(numbered(me, 5, ranks))
    expected = -1
    out => stored(expected)
    call riffle_all_gather(world, riffle_array(in(1:5:2, 1:1), c_loc(in)), &
        riffle_array(out(2:4, :), c_loc(out(2, 1))), task=task)
    do while (.not. task%test())
    end do
    do r = 1, ranks
      expected(2:4, r) = 1000 * (r - 1) + [11, 13, 15]
    end do
    call expect(all(values_of(out) == expected), "all_gather of sections")

    call riffle_all_to_all(world, in, out)
    do r = 1, ranks
      theirs = numbered(r - 1, 5, ranks)
      expected(:, r) = theirs(:, me + 1)
    end do
    call expect(all(values_of(out) == expected), "all_to_all")
    call riffle_shift(world, in, out)
    call expect(all(values_of(out) == numbered(below, 5, ranks)), "shift")
    call riffle_send_recv(world, in, below, out, above)
    call expect(all(values_of(out) == numbered(above, 5, ranks)), "send_recv")
    call riffle_gather(world, in(:, 1:1), out, root=0)
    call riffle_scatter(world, out, in(:, ranks:ranks), root=0)
    theirs = values_of(in)
    call expect(all(theirs(:, ranks) == 1000 * me + [11, 12, 13, 14, 15]), "gather and scatter")

    in => stored(numbered(0, 5, ranks))
    call riffle_reduce_scatter(world, in, out(:, 1:1))
    expected = ranks * numbered(0, 5, ranks)
    theirs = values_of(out)
    call expect(all(theirs(:, 1) == expected(:, me + 1)), "reduce_scatter")
    call riffle_exclusive_scan(world, in, out)
    call expect(all(values_of(out) == me * numbered(0, 5, ranks)), "exclusive_scan")
    call riffle_reduce(world, in, out, root=0)
    if (me == 0) call expect(all(values_of(out) == expected), "reduce")
    call riffle_barrier(world)
  end subroutine test_collectives

  subroutine test_shardings()
    real(real64), pointer :: whole(:, :), part(:, :), other(:, :)
    real(real64) :: start(2 * ranks, 3)
    type(riffle_sharding) :: zigzag, blocks
    zigzag = riffle_sharding_zigzag(2 * ranks, ranks)
    blocks = riffle_sharding_blocks(2_int64 * ranks, ranks)
    call expect(all(zigzag%indices(me) == [me + 1, 2 * ranks - me]), "a sharding's indices")
    call expect(zigzag%owner(2 * ranks) == 0, "a sharding's owner")
    call expect(zigzag%local_index(2 * ranks) == 2, "a sharding's local index")
    call expect(all(blocks%segments(me) == reshape([2 * me + 1, 2], [2, 1])), "segments")
    start = numbered(0, 2 * ranks, 3)
    whole => stored(start)
    part => stored(numbered(-1, 2, 3))
    other => stored(numbered(-1, 2, 3))
    call riffle_shard(zigzag, me, whole, part, dim=1)
    call expect(all(values_of(part) == start(zigzag%indices(me), :)), "shard")
    call riffle_reshard(world, zigzag, blocks, part, other, dim=1)
    call expect(all(values_of(other) == start(2 * me + 1:2 * me + 2, :)), "reshard")
    whole => stored(0 * start)
    call riffle_unshard(world, zigzag, part, whole, dim=1)
    call expect(all(values_of(whole) == start), "unshard")
    call riffle_scatter(world, zigzag, whole, other, root=0, dim=1)
    call expect(all(values_of(other) == values_of(part)), "scatter by a sharding")
    call zigzag%free()
    call blocks%free()
  end subroutine test_shardings

  !> A field whose cell (i, j) holds 100 i + j, with i wrapped round. Those that a rank does not own
  !> are -1 unless it is `filled`, and those past the open edges always are.
  function field(extra, filled) result(values)
    integer, intent(in) :: extra
    logical, intent(in) :: filled
    real(real64) :: values(3 * me:3 * me + 4 + extra, 0:3)
    integer :: i, j
    values = -1
    do concurrent (i = 3 * me:3 * me + 4 + extra, j = 1:2, &
        filled .or. (i > 3 * me .and. i <= 3 * me + 3))
      values(i, j) = 100 * (modulo(i - 1, 3 * ranks) + 1) + j
    end do
  end function field

  subroutine test_halos()
    real(real64), pointer, contiguous :: density(:, :), flux(:, :), whole(:, :)
    real(real64) :: gathered(3 * ranks, 2)
    type(riffle_grid) :: cells, faces
    type(riffle_box) :: box
    type(riffle_prepared) :: step
    type(riffle_task) :: task
    integer :: i
    cells = riffle_grid(world, [3 * ranks, 2], [3 * me + 1, 1], [3_int64 * me + 3, 2_int64], &
        periodic=[.true., .false.], halo=[1, 1])
    faces = cells%staggered([.true., .false.])
    box = cells%box(me)
    call expect(all(box%first == [3 * me + 1, 1] .and. box%last == [3 * me + 3, 2]), "a box")
    box = cells%interior(me)
    call expect(all(box%first == 2 .and. box%last == [4, 3]), "the interior")
    call expect(cells%owner([3 * ranks, 1]) == ranks - 1, "a cell's owner")
    call expect(cells%is_periodic(1), "a periodic axis")
    call expect(all(faces%local_extents(me) == [6, 4]), "local extents")

    density(-7:, 5:) => stored(field(0, .false.))
    flux => stored(field(1, .false.))
    call world%record()
    call riffle_fill_halo(world, [cells, faces], [riffle_array(density), riffle_array(flux)])
    step = world%prepare()
    call expect(all(values_of(flux) == field(1, .false.)), "recording moves nothing")
    task = step%start()
    call task%wait()
    call step%run()
    call expect(all(values_of(density) == field(0, .true.)), "the halo of cells")
    call expect(all(values_of(flux) == field(1, .true.)), "the halo of faces")

    call riffle_fold_halo(world, cells, density)
    whole => stored(numbered(0, 3 * ranks, 2))
    call riffle_gather(world, cells, density, whole, root=0)
    gathered = values_of(whole)
    if (me == 0) call expect(all(gathered(:, 2) == [((100 * i + 2) * merge(1, 2, mod(i, 3) == 2), &
        i = 1, 3 * ranks)]), "fold_halo and gather")
    call step%free()
    call faces%free()
    call cells%free()
  end subroutine test_halos

  subroutine test_many_boxes()
    real(real64), pointer :: u(:, :)
    type(riffle_box) :: boxes(2 * ranks)
    type(riffle_grid) :: grid
    integer :: b, i
    do b = 1, size(boxes)
      boxes(b) = riffle_box([3_int64 * b - 2], [3_int64 * b])
    end do
    grid = riffle_grid_from_boxes([6 * ranks], boxes, [(b / 2, b = 0, 2 * ranks - 1)], &
        periodic=[.true.], halo=[1])
    boxes(1:2) = grid%boxes(me)
    call expect(boxes(2)%first(1) == 6 * me + 4, "a rank's boxes")
    u => stored(reshape([((merge(6 * me + 3 * b + i, -1, i >= 0 .and. i < 3) * 1.0_real64, &
        i = -1, 3), b = 0, 1)], [5, 2]))
    call riffle_fill_halo(world, grid, u)
    call expect(all(values_of(u) == reshape([((modulo(6 * me + 3 * b + i, 6 * ranks), i = -1, 3), &
        b = 0, 1)], [5, 2])), "the halos of several boxes")
    call riffle_fill_halo(world, grid, u(:4, :), stat=stat, errmsg=message)
    call expect_message(message, "has shape [4, 2], but this rank's largest box with its halo is &
        &[5], with a last axis for its 2 boxes")
    call grid%free()
  end subroutine test_many_boxes

  subroutine test_routes()
    real(real64), pointer :: x(:, :), copies(:, :)
    real(real64) :: theirs(3, 4), expected(3, 4)
    type(riffle_route) :: route
    x => stored(numbered(me, 3, 4))
    copies => stored(numbered(-1, 3, 2))
    theirs = numbered(below, 3, 4)
    route = riffle_route_by_pairs(world, 4, [4, 1], [above, above])
    call expect(sum(route%recv_counts()) == 2, "a route's counts")
    call riffle_exchange(world, route, x, copies)
    call expect(all(values_of(copies) == theirs(:, [4, 1])), "exchange")
    call riffle_exchange_back(world, route, copies, x)
    expected = numbered(me, 3, 4)
    expected(:, [1, 4]) = 2 * expected(:, [1, 4])
    call expect(all(values_of(x) == expected), "exchange_back")
    call route%free()

    x => stored(numbered(me, 3, 4))
    route = riffle_route_by_destination(world, [me, -1, above])
    call riffle_migrate(world, route, x, stat=stat, errmsg=message)
    call expect(stat == riffle_success, "migrate's status")
    call expect(route%rows_out() == 2, "migrate's rows")
    expected = numbered(me, 3, 4)
    expected(:, 2) = theirs(:, 3)
    call expect(all(values_of(x) == expected), "migrate")
    call riffle_migrate(world, route, x(:, :2), stat=stat, errmsg=message)
    call expect(stat == riffle_invalid_argument, "the status of a short field")
    call expect_message(message, "field 1 has room for 2 rows on axis 2, but needs 3")
    call route%free()
  end subroutine test_routes

  !> Each rank has two buckets, and sends its rows to those of the next.
  subroutine test_buckets()
    real(real64), pointer :: x(:, :), held(:, :), weights(:, :)
    real(real64) :: theirs(3, 2), expected(3, 4)
    type(riffle_sharding) :: buckets
    type(riffle_route) :: route
    integer :: ids(2, 2)
    buckets = riffle_sharding_blocks(2 * ranks, ranks)
    ids = reshape([2 * above + 2, 2 * above + 1, -1, 2 * above + 2], [2, 2])
    route = riffle_route_by_buckets(world, buckets, ids, align=2)
    call expect(all(route%bucket_offsets() == [1, 3, 5]), "where buckets start")
    call expect(all(route%bucket_counts() == [1, 2]), "the rows of buckets")
    x => stored(numbered(me, 3, 2))
    held => stored(numbered(-1, 3, 4))
    call riffle_exchange(world, route, x, held)
    theirs = numbered(below, 3, 2)
    expected = theirs(:, [1, 1, 1, 2])
    expected(:, 2) = 0
    call expect(all(values_of(held) == expected), "exchange by buckets")
    weights => stored(reshape([1, 2, 4, 8] * 1.0_real64, [2, 2]))
    call riffle_exchange_back(world, route, held, x, weights)
    call expect(all(values_of(x) == numbered(me, 3, 2) * spread([4, 9], 1, 3)), "weights")
    call route%free()
    ids(2, 1) = 0
    route = riffle_route_by_buckets(world, buckets, ids, stat=stat, errmsg=message)
    call expect_message(message, "the id of row 1, entry 2, is 0")
    call buckets%free()
  end subroutine test_buckets

  subroutine test_box_routes()
    real(real64), pointer :: x(:, :), y(:, :)
    real(real64) :: theirs(3, 3), expected(3, 3)
    type(riffle_box_copy) :: copy(1)
    type(riffle_box_route) :: route
    type(riffle_grid) :: grids(3)
    copy(1) = riffle_box_copy(above, 1, riffle_box([1, 2], [3, 3]), 1, riffle_box([1, 1], [2, 3]), &
        axes=[2, 1], reversed=[.true., .false.], negated=.true.)
    route = riffle_box_route_by_request(world, copy)
    x => stored(numbered(me, 3, 3))
    y => stored(numbered(-1, 3, 3))
    call riffle_copy_boxes(world, route, x, y)
    theirs = numbered(above, 3, 3)
    expected = numbered(-1, 3, 3)
    expected(:2, :) = -transpose(theirs(:, 3:2:-1))
    call expect(all(values_of(y) == expected), "copy_boxes")
    call riffle_copy_boxes_back(world, route, [riffle_array(y, c_loc(y))], &
        riffle_array(x, c_loc(x)))
    call expect(all(values_of(x) == numbered(me, 3, 3) * spread([1, 2, 2], 1, 3)), "and back")
    call riffle_copy_boxes(world, route, x, y(:, :2), stat=stat, errmsg=message)
    call expect_message(message, "goes from [1, 1] to [2, 3] in output 1")
    call route%free()
    copy(1)%axes = [1]
    route = riffle_box_route_by_request(world, copy, stat, message)
    call expect_message(message, "copy 1: its boxes and lists must all have the same number")

    x => stored(reshape([1e300_real64, 1.0_real64, -1e300_real64, 0.5_real64], [2, 2]))
    call expect(riffle_exact_sum(world, x) == 1.5 * ranks, "exact_sum")
    call expect(riffle_exact_sum(world, x(2, :1)) == ranks, "exact_sum of a section")
    call expect(all(riffle_exact_sum(world, [riffle_array(x, c_loc(x))]) == 1.5 * ranks), "a list")

    grids(1) = riffle_grid_blocks([ranks, 1], [ranks, 1], [.true., .true.], halo=[1, 1])
    grids(2) = grids(1)%with_depth([1, 1], [0, 1])
    grids(3) = grids(2)%along(1, after=[2])
    x => stored(numbered(me, 3, 3))
    call riffle_fill_halo(world, grids(3), x)
    theirs = numbered(below, 3, 3)
    expected = numbered(me, 3, 3)
    expected(1, :) = theirs(2, :)
    call expect(all(values_of(x) == expected), "one side, after the second axis")
    call grids(1)%free()
    call grids(2)%free()
    call grids(3)%free()
  end subroutine test_box_routes

  subroutine test_particles()
    real(real64), pointer :: x(:, :), force(:, :)
    type(riffle_domain) :: open, domain
    type(riffle_route) :: route
    open = riffle_domain_gathered(world, real([me, 0]), real([me + 1, 1], real64))
    domain = open%periodic([.true., .false.])
    call expect(all(domain%high() == [ranks, 1]), "the domain's corner")
    call expect(all(domain%low(me) == [me, 0]), "a rank's corner")
    x => stored(reshape([me + 1.25_real64, 0.5_real64, 0.0_real64, 0.0_real64], [2, 2]))
    force => stored(numbered(0, 1, 2))
    call expect(riffle_any_outside(world, domain, x(:, :1)), "any_outside")
    call domain%wrap(x(:, :1))
    route = riffle_route_to_owners(world, domain, x(:, :1))
    call riffle_migrate(world, route, x)
    call route%free()
    route = riffle_route_to_ghosts(world, domain, x(:, :1), 0.4_real64)
    call riffle_fill_ghosts(world, route, x)
    call expect(all(values_of(x) == reshape([me + 0.25, 0.5, me + 1.25, 0.5], [2, 2])), "ghosts")
    call riffle_fold_ghosts(world, route, force)
    call expect(all(values_of(force) == reshape([32, 21], [1, 2])), "fold_ghosts")
    call route%free()
    route = riffle_route_to_owners(world, domain, force, stat, message)
    call expect_message(message, "2 to 16 coordinates in each, but tensor 1 has shape [1, 2]")
    call open%free()
    call domain%free()
  end subroutine test_particles

  subroutine test_tilted_cell()
    real(real64) :: x(2, 2)
    integer :: images(2, 1), i
    type(riffle_domain) :: cells(4)
    type(riffle_route) :: route, later
    cells(1) = riffle_domain_blocks([0.0, 0.0], [4.0 * ranks, 2.0], [ranks, 1])
    cells(2) = cells(1)%periodic([.false., .true.])
    cells(3) = cells(2)%tilted([1.0])
    cells(4) = cells(3)%stretched([0.0, 0.0], [4.0 * ranks, 3.0])
    call expect(all(cells(4)%tilt() == [1]), "the tilt")
    x(:, 1) = [4 * me + 3.0, 2.25]
    images = 0
    call cells(3)%wrap(x(:, :1), images)
    call expect(all(x(:, 1) == [4 * me + 2.0, 0.25]) .and. all(images(:, 1) == [0, 1]), "wrap")
    route = riffle_route_to_ghosts(world, cells(3), x(:, :1), 0.5_real64)
    later = route%in_domain(cells(4))
    call riffle_fill_ghosts(world, later, x)
    call expect(all(x(:, 2) == [4 * me + 3.0, 3.25]), "a ghost in a stretched cell")
    call later%free()
    call route%free()
    do i = 1, size(cells)
      call cells(i)%free()
    end do
  end subroutine test_tilted_cell

  subroutine test_messages()
    real(real64), target :: u(4, 3)
    type(riffle_group) :: checked
    type(riffle_grid) :: grid
    type(riffle_route) :: route
    type(riffle_prepared) :: step
    u = 0
    call riffle_broadcast(world, [riffle_array(u(1, :), c_loc(u)), &
        riffle_array(u(2:, 3:1:-1), c_loc(u(2, 3)))], 0, stat=stat, errmsg=message)
    call expect_message(message, "output 2 has a negative stride on axis 2")
    call riffle_all_gather(world, u, u, dim=3, stat=stat, errmsg=message)
    call expect_message(message, "input 1 has shape [4, 3], and so no axis 3")
    call riffle_all_gather(world, u, u, dim=0, stat=stat, errmsg=message)
    call expect_message(message, "axes count from 1")
    call riffle_migrate(world, route, u, stat=stat, errmsg=message)
    call expect_message(message, "the route is null")
    route = riffle_route_by_pairs(world, 3, [1, 4], [0, 0], stat=stat, errmsg=message)
    call expect_message(message, "entry 2 names row 4, but there are 3 rows")
    grid = riffle_grid(world, [4, 4], [1, 0], [4, 4], stat=stat, errmsg=message)
    call expect_message(message, "goes from 0 to 4 on axis 2, where the grid goes from 1 to 4")
    grid = riffle_grid_compact([4, 4], 1, halo=[1, -1], stat=stat, errmsg=message)
    call expect_message(message, "low(2) is -1")
    grid = riffle_grid_blocks([3 * ranks, 3], [ranks, 1])
    call riffle_fill_halo(world, grid, u, stat=stat, errmsg=message)
    call expect_message(message, "it would fit grid%staggered([.true., .false.])")
    call grid%free()
    call world%record()
    if (me == 0) call riffle_broadcast(world, riffle_array(u(:, 3:1:-1), c_loc(u(1, 3))), 0, &
        stat=stat)
    if (me /= 0) call riffle_broadcast(world, riffle_array(u), 0)
    step = world%prepare(stat=stat, errmsg=message)
    call expect_message(message, "output 1 has a negative stride on axis 2")
    if (ranks == 1) return
    checked = world%checked()
    call riffle_broadcast(checked, u(:, :merge(2, 3, me == 0)), 0, stat=stat, errmsg=message)
    call expect(stat == riffle_mismatch, "the status of a mismatch")
    call expect_message(message, "extent 2 of tensor 1")
    call checked%free()
  end subroutine test_messages

end program tests
