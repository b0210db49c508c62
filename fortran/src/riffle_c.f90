!> What <riffle/riffle.h> declares.
module riffle_c
  use, intrinsic :: iso_c_binding, only: c_double, c_int, c_int64_t, c_ptr
  implicit none (type, external)
  public
  private :: c_double, c_int, c_int64_t, c_ptr

  integer, parameter :: riffle_success = 0, riffle_invalid_argument = 1, riffle_unsupported = 2, &
      riffle_mismatch = 3, riffle_timeout = 4, riffle_transport_error = 5
  integer, parameter :: riffle_host = 0, riffle_device = 1, riffle_max_rank = 8
  integer, parameter :: riffle_transport_automatic = 1, riffle_transport_messages = 2, &
      riffle_transport_staged = 3, riffle_transport_gpu_aware = 4, riffle_transport_nccl = 5
  integer, parameter :: riffle_spread = 0, riffle_tail = 1, riffle_pad = 2, riffle_rotate = 3
  integer, parameter :: riffle_owned = 0, riffle_kept = 1
  integer, parameter :: riffle_stencil_box = 0, riffle_stencil_star = 1
  integer, parameter :: riffle_sum = 0, riffle_prod = 1, riffle_min = 2, riffle_max = 3, &
      riffle_avg = 4, riffle_add = riffle_sum, riffle_replace = 5
  integer, parameter :: last_axis = -1

  !> Describes an array or a section, for a list of them. It holds no copy.
  type, bind(c) :: riffle_array
    integer(c_int64_t), private :: words(24)
  end type riffle_array

  ! These are C's own, since gfortran copies a component of an array, as in p(:)%x, for any other.
  ! Given p%x, it adds the component's offset to the descriptor of p itself, before they are called.
  interface riffle_array
    type(riffle_array) function array_of(x) bind(c, name="riffle_fortran_array")
      import
      type(*), optional, target :: x(..)
    end function array_of
    type(riffle_array) function array_in(x, memory) bind(c, name="riffle_fortran_array_in")
      import
      type(*), target :: x(..)
      integer(c_int), value :: memory
    end function array_in
  end interface riffle_array

  interface
    type(c_ptr) function c_last_error() bind(c, name="riffle_last_error")
      import
    end function c_last_error
    subroutine c_abort(message) bind(c, name="riffle_abort")
      import
      type(c_ptr), value :: message
    end subroutine c_abort
  end interface

  abstract interface
    integer(c_int) function number_query(handle, number) bind(c)
      import
      type(c_ptr), value :: handle
      type(*), optional :: number
    end function number_query
    integer(c_int) function list_query(handle, values, count) bind(c)
      import
      type(c_ptr), value :: handle
      type(*), optional :: values(*), count
    end function list_query
    integer(c_int) function rank_query(handle, rank, values, count) bind(c)
      import
      type(c_ptr), value :: handle
      integer(c_int), value :: rank
      type(*), optional :: values(*), count
    end function rank_query
    integer(c_int) function rooted_operation(group, in, out, root, dim, task) bind(c)
      import
      type(c_ptr), value :: group, task
      type(riffle_array), intent(in), optional :: in, out
      integer(c_int), value :: root, dim
    end function rooted_operation
  end interface

  ! Each is spelled out, since gfortran loses the `value` of a procedure that is declared from an
  ! abstract interface. A result of any type goes by reference, and an absent argument is null.
  interface
    integer(c_int) function c_count_from(first) bind(c, name="riffle_count_from")
      import
      integer(c_int), value :: first
    end function c_count_from
    integer(c_int) function c_group_free(group) bind(c, name="riffle_group_free")
      import
      type(*), optional :: group
    end function c_group_free
    integer(c_int) function c_prepared_free(prepared) bind(c, name="riffle_prepared_free")
      import
      type(*), optional :: prepared
    end function c_prepared_free
    integer(c_int) function c_sharding_free(sharding) bind(c, name="riffle_sharding_free")
      import
      type(*), optional :: sharding
    end function c_sharding_free
    integer(c_int) function c_grid_free(grid) bind(c, name="riffle_grid_free")
      import
      type(*), optional :: grid
    end function c_grid_free
    integer(c_int) function c_domain_free(domain) bind(c, name="riffle_domain_free")
      import
      type(*), optional :: domain
    end function c_domain_free
    integer(c_int) function c_route_free(route) bind(c, name="riffle_route_free")
      import
      type(*), optional :: route
    end function c_route_free
    integer(c_int) function c_choose_device_f(comm, device) bind(c, name="riffle_choose_device_f")
      import
      integer(c_int), value :: comm
      type(*), optional :: device
    end function c_choose_device_f
    integer(c_int) function c_group_create_f(comm, options, group) &
        bind(c, name="riffle_group_create_f")
      import
      integer(c_int), value :: comm
      type(*), optional :: options, group
    end function c_group_create_f
    integer(c_int) function c_group_split(group, color, key, part) &
        bind(c, name="riffle_group_split")
      import
      type(c_ptr), value :: group
      integer(c_int), value :: color, key
      type(*), optional :: part
    end function c_group_split
    integer(c_int) function c_group_on(group, stream, copy) bind(c, name="riffle_group_on")
      import
      type(c_ptr), value :: group, stream
      type(*), optional :: copy
    end function c_group_on
    integer(c_int) function c_group_with_timeout(group, seconds, copy) &
        bind(c, name="riffle_group_with_timeout")
      import
      type(c_ptr), value :: group
      real(c_double), value :: seconds
      type(*), optional :: copy
    end function c_group_with_timeout
    integer(c_int) function c_group_checked(group, copy) bind(c, name="riffle_group_checked")
      import
      type(c_ptr), value :: group
      type(*), optional :: copy
    end function c_group_checked
    integer(c_int) function c_group_rank(group, rank) bind(c, name="riffle_group_rank")
      import
      type(c_ptr), value :: group
      type(*), optional :: rank
    end function c_group_rank
    integer(c_int) function c_group_size(group, size) bind(c, name="riffle_group_size")
      import
      type(c_ptr), value :: group
      type(*), optional :: size
    end function c_group_size
    integer(c_int) function c_group_local_rank(group, rank) bind(c, name="riffle_group_local_rank")
      import
      type(c_ptr), value :: group
      type(*), optional :: rank
    end function c_group_local_rank
    integer(c_int) function c_group_device(group, device) bind(c, name="riffle_group_device")
      import
      type(c_ptr), value :: group
      type(*), optional :: device
    end function c_group_device
    integer(c_int) function c_group_comm_f(group, comm) bind(c, name="riffle_group_comm_f")
      import
      type(c_ptr), value :: group
      type(*), optional :: comm
    end function c_group_comm_f
    integer(c_int) function c_group_backend(group, memory, name) &
        bind(c, name="riffle_group_backend")
      import
      type(c_ptr), value :: group
      integer(c_int), value :: memory
      type(*), optional :: name
    end function c_group_backend
    integer(c_int) function c_group_recent_calls(group, lines) &
        bind(c, name="riffle_group_recent_calls")
      import
      type(c_ptr), value :: group
      type(*), optional :: lines
    end function c_group_recent_calls
    integer(c_int) function c_group_buffer_bytes(group, bytes) &
        bind(c, name="riffle_group_buffer_bytes")
      import
      type(c_ptr), value :: group
      type(*), optional :: bytes
    end function c_group_buffer_bytes
    integer(c_int) function c_group_release_buffers(group) &
        bind(c, name="riffle_group_release_buffers")
      import
      type(c_ptr), value :: group
    end function c_group_release_buffers
    integer(c_int) function c_task_test(task, is_done) bind(c, name="riffle_task_test")
      import
      type(*), optional :: task, is_done
    end function c_task_test
    integer(c_int) function c_task_wait(task) bind(c, name="riffle_task_wait")
      import
      type(*), optional :: task
    end function c_task_wait
    integer(c_int) function c_task_wait_on(task, stream) bind(c, name="riffle_task_wait_on")
      import
      type(*), optional :: task
      type(c_ptr), value :: stream
    end function c_task_wait_on
    integer(c_int) function c_record(group) bind(c, name="riffle_record")
      import
      type(c_ptr), value :: group
    end function c_record
    integer(c_int) function c_prepare(group, prepared) bind(c, name="riffle_prepare")
      import
      type(c_ptr), value :: group
      type(*), optional :: prepared
    end function c_prepare
    integer(c_int) function c_prepared_run(prepared) bind(c, name="riffle_prepared_run")
      import
      type(c_ptr), value :: prepared
    end function c_prepared_run
    integer(c_int) function c_prepared_start(prepared, task) bind(c, name="riffle_prepared_start")
      import
      type(c_ptr), value :: prepared
      type(*), optional :: task
    end function c_prepared_start
    integer(c_int) function c_prepared_can_enqueue(prepared, can) &
        bind(c, name="riffle_prepared_can_enqueue")
      import
      type(c_ptr), value :: prepared
      type(*), optional :: can
    end function c_prepared_can_enqueue
    integer(c_int) function c_prepared_enqueue(prepared, stream) &
        bind(c, name="riffle_prepared_enqueue")
      import
      type(c_ptr), value :: prepared, stream
    end function c_prepared_enqueue
    integer(c_int) function c_sharding_blocks(length, ranks, sharding) &
        bind(c, name="riffle_sharding_blocks")
      import
      integer(c_int64_t), value :: length
      integer(c_int), value :: ranks
      type(*), optional :: sharding
    end function c_sharding_blocks
    integer(c_int) function c_sharding_from_sizes(sizes, sharding) &
        bind(c, name="riffle_sharding_from_sizes")
      import
      type(riffle_array), intent(in), optional :: sizes
      type(*), optional :: sharding
    end function c_sharding_from_sizes
    integer(c_int) function c_sharding_striped(length, ranks, block, sharding) &
        bind(c, name="riffle_sharding_striped")
      import
      integer(c_int64_t), value :: length, block
      integer(c_int), value :: ranks
      type(*), optional :: sharding
    end function c_sharding_striped
    integer(c_int) function c_sharding_zigzag(length, ranks, remainder, sharding) &
        bind(c, name="riffle_sharding_zigzag")
      import
      integer(c_int64_t), value :: length
      integer(c_int), value :: ranks, remainder
      type(*), optional :: sharding
    end function c_sharding_zigzag
    integer(c_int) function c_sharding_zigzag_documents(cu_seqlens, ranks, remainder, sharding) &
        bind(c, name="riffle_sharding_zigzag_documents")
      import
      type(riffle_array), intent(in), optional :: cu_seqlens
      integer(c_int), value :: ranks, remainder
      type(*), optional :: sharding
    end function c_sharding_zigzag_documents
    integer(c_int) function c_sharding_at_markers(length, markers, ranks, sharding) &
        bind(c, name="riffle_sharding_at_markers")
      import
      integer(c_int64_t), value :: length
      type(riffle_array), intent(in), optional :: markers
      integer(c_int), value :: ranks
      type(*), optional :: sharding
    end function c_sharding_at_markers
    integer(c_int) function c_sharding_from_segments(length, ranks, owners, begins, sizes, &
        sharding) &
        bind(c, name="riffle_sharding_from_segments")
      import
      integer(c_int64_t), value :: length
      integer(c_int), value :: ranks
      type(riffle_array), intent(in), optional :: owners, begins, sizes
      type(*), optional :: sharding
    end function c_sharding_from_segments
    integer(c_int) function c_sharding_nested(outer, inner_ranks, sharding) &
        bind(c, name="riffle_sharding_nested")
      import
      type(c_ptr), value :: outer
      integer(c_int), value :: inner_ranks
      type(*), optional :: sharding
    end function c_sharding_nested
    integer(c_int) function c_sharding_length(sharding, length) &
        bind(c, name="riffle_sharding_length")
      import
      type(c_ptr), value :: sharding
      type(*), optional :: length
    end function c_sharding_length
    integer(c_int) function c_sharding_ranks(sharding, ranks) bind(c, name="riffle_sharding_ranks")
      import
      type(c_ptr), value :: sharding
      type(*), optional :: ranks
    end function c_sharding_ranks
    integer(c_int) function c_sharding_local_size(sharding, rank, size) &
        bind(c, name="riffle_sharding_local_size")
      import
      type(c_ptr), value :: sharding
      integer(c_int), value :: rank
      type(*), optional :: size
    end function c_sharding_local_size
    integer(c_int) function c_sharding_padding(sharding, rank, slots) &
        bind(c, name="riffle_sharding_padding")
      import
      type(c_ptr), value :: sharding
      integer(c_int), value :: rank
      type(*), optional :: slots
    end function c_sharding_padding
    integer(c_int) function c_sharding_owner(sharding, position, rank) &
        bind(c, name="riffle_sharding_owner")
      import
      type(c_ptr), value :: sharding
      integer(c_int64_t), value :: position
      type(*), optional :: rank
    end function c_sharding_owner
    integer(c_int) function c_sharding_local_index(sharding, position, slot) &
        bind(c, name="riffle_sharding_local_index")
      import
      type(c_ptr), value :: sharding
      integer(c_int64_t), value :: position
      type(*), optional :: slot
    end function c_sharding_local_index
    integer(c_int) function c_sharding_segments(sharding, rank, values, count) &
        bind(c, name="riffle_sharding_segments")
      import
      type(c_ptr), value :: sharding
      integer(c_int), value :: rank
      type(*), optional :: values(*), count
    end function c_sharding_segments
    integer(c_int) function c_sharding_indices(sharding, rank, values, count) &
        bind(c, name="riffle_sharding_indices")
      import
      type(c_ptr), value :: sharding
      integer(c_int), value :: rank
      type(*), optional :: values(*), count
    end function c_sharding_indices
    integer(c_int) function c_sharding_local_cu_seqlens(sharding, rank, values, count) &
        bind(c, name="riffle_sharding_local_cu_seqlens")
      import
      type(c_ptr), value :: sharding
      integer(c_int), value :: rank
      type(*), optional :: values(*), count
    end function c_sharding_local_cu_seqlens
    integer(c_int) function c_shard(stream, sharding, rank, full, local, dim) &
        bind(c, name="riffle_shard")
      import
      type(c_ptr), value :: stream, sharding
      integer(c_int), value :: rank, dim
      type(riffle_array), intent(in), optional :: full, local
    end function c_shard
    integer(c_int) function c_grid_blocks(extents, ranks_per_axis, grid) &
        bind(c, name="riffle_grid_blocks")
      import
      type(riffle_array), intent(in), optional :: extents, ranks_per_axis
      type(*), optional :: grid
    end function c_grid_blocks
    integer(c_int) function c_grid_compact(extents, ranks, grid) bind(c, name="riffle_grid_compact")
      import
      type(riffle_array), intent(in), optional :: extents
      integer(c_int), value :: ranks
      type(*), optional :: grid
    end function c_grid_compact
    integer(c_int) function c_grid_from_boxes(extents, boxes, owners, grid) &
        bind(c, name="riffle_grid_from_boxes")
      import
      type(riffle_array), intent(in), optional :: extents, boxes, owners
      type(*), optional :: grid
    end function c_grid_from_boxes
    integer(c_int) function c_grid_gathered(group, extents, my_begin, my_end, grid) &
        bind(c, name="riffle_grid_gathered")
      import
      type(c_ptr), value :: group
      type(riffle_array), intent(in), optional :: extents, my_begin, my_end
      type(*), optional :: grid
    end function c_grid_gathered
    integer(c_int) function c_grid_periodic(grid, flags, copy) bind(c, name="riffle_grid_periodic")
      import
      type(c_ptr), value :: grid
      type(riffle_array), intent(in), optional :: flags
      type(*), optional :: copy
    end function c_grid_periodic
    integer(c_int) function c_grid_with_halo(grid, low, high, copy) &
        bind(c, name="riffle_grid_with_halo")
      import
      type(c_ptr), value :: grid
      type(riffle_array), intent(in), optional :: low, high
      type(*), optional :: copy
    end function c_grid_with_halo
    integer(c_int) function c_grid_with_depth(grid, depths, copy) &
        bind(c, name="riffle_grid_with_depth")
      import
      type(c_ptr), value :: grid
      type(riffle_array), intent(in), optional :: depths
      type(*), optional :: copy
    end function c_grid_with_depth
    integer(c_int) function c_grid_staggered(grid, flags, shared, copy) &
        bind(c, name="riffle_grid_staggered")
      import
      type(c_ptr), value :: grid
      type(riffle_array), intent(in), optional :: flags
      integer(c_int), value :: shared
      type(*), optional :: copy
    end function c_grid_staggered
    integer(c_int) function c_grid_with_leading_axes(grid, count, copy) &
        bind(c, name="riffle_grid_with_leading_axes")
      import
      type(c_ptr), value :: grid
      integer(c_int), value :: count
      type(*), optional :: copy
    end function c_grid_with_leading_axes
    integer(c_int) function c_grid_along(grid, axis, copy) bind(c, name="riffle_grid_along")
      import
      type(c_ptr), value :: grid
      integer(c_int), value :: axis
      type(*), optional :: copy
    end function c_grid_along
    integer(c_int) function c_grid_axes(grid, axes) bind(c, name="riffle_grid_axes")
      import
      type(c_ptr), value :: grid
      type(*), optional :: axes
    end function c_grid_axes
    integer(c_int) function c_grid_ranks(grid, ranks) bind(c, name="riffle_grid_ranks")
      import
      type(c_ptr), value :: grid
      type(*), optional :: ranks
    end function c_grid_ranks
    integer(c_int) function c_grid_is_periodic(grid, axis, is_periodic) &
        bind(c, name="riffle_grid_is_periodic")
      import
      type(c_ptr), value :: grid
      integer(c_int), value :: axis
      type(*), optional :: is_periodic
    end function c_grid_is_periodic
    integer(c_int) function c_grid_owner(grid, cell, rank) bind(c, name="riffle_grid_owner")
      import
      type(c_ptr), value :: grid
      type(riffle_array), intent(in), optional :: cell
      type(*), optional :: rank
    end function c_grid_owner
    integer(c_int) function c_grid_extents(grid, values, count) bind(c, name="riffle_grid_extents")
      import
      type(c_ptr), value :: grid
      type(*), optional :: values(*), count
    end function c_grid_extents
    integer(c_int) function c_grid_whole_extents(grid, values, count) &
        bind(c, name="riffle_grid_whole_extents")
      import
      type(c_ptr), value :: grid
      type(*), optional :: values(*), count
    end function c_grid_whole_extents
    integer(c_int) function c_grid_halo(grid, values, count) bind(c, name="riffle_grid_halo")
      import
      type(c_ptr), value :: grid
      type(*), optional :: values(*), count
    end function c_grid_halo
    integer(c_int) function c_grid_local_extents(grid, rank, values, count) &
        bind(c, name="riffle_grid_local_extents")
      import
      type(c_ptr), value :: grid
      integer(c_int), value :: rank
      type(*), optional :: values(*), count
    end function c_grid_local_extents
    integer(c_int) function c_grid_neighbours(grid, rank, values, count) &
        bind(c, name="riffle_grid_neighbours")
      import
      type(c_ptr), value :: grid
      integer(c_int), value :: rank
      type(*), optional :: values(*), count
    end function c_grid_neighbours
    integer(c_int) function c_grid_box(grid, rank, values, count) bind(c, name="riffle_grid_box")
      import
      type(c_ptr), value :: grid
      integer(c_int), value :: rank
      type(*), optional :: values(*), count
    end function c_grid_box
    integer(c_int) function c_grid_boxes(grid, rank, values, count) &
        bind(c, name="riffle_grid_boxes")
      import
      type(c_ptr), value :: grid
      integer(c_int), value :: rank
      type(*), optional :: values(*), count
    end function c_grid_boxes
    integer(c_int) function c_grid_interior(grid, rank, values, count) &
        bind(c, name="riffle_grid_interior")
      import
      type(c_ptr), value :: grid
      integer(c_int), value :: rank
      type(*), optional :: values(*), count
    end function c_grid_interior
    integer(c_int) function c_grid_interiors(grid, rank, values, count) &
        bind(c, name="riffle_grid_interiors")
      import
      type(c_ptr), value :: grid
      integer(c_int), value :: rank
      type(*), optional :: values(*), count
    end function c_grid_interiors
    integer(c_int) function c_domain_create(grid, low, high, domain) &
        bind(c, name="riffle_domain_create")
      import
      type(c_ptr), value :: grid
      type(riffle_array), intent(in), optional :: low, high
      type(*), optional :: domain
    end function c_domain_create
    integer(c_int) function c_domain_from_edges(grid, edges, domain) &
        bind(c, name="riffle_domain_from_edges")
      import
      type(c_ptr), value :: grid
      type(riffle_array), intent(in), optional :: edges
      type(*), optional :: domain
    end function c_domain_from_edges
    integer(c_int) function c_domain_blocks(low, high, ranks_per_axis, domain) &
        bind(c, name="riffle_domain_blocks")
      import
      type(riffle_array), intent(in), optional :: low, high, ranks_per_axis
      type(*), optional :: domain
    end function c_domain_blocks
    integer(c_int) function c_domain_gathered(group, my_low, my_high, domain) &
        bind(c, name="riffle_domain_gathered")
      import
      type(c_ptr), value :: group
      type(riffle_array), intent(in), optional :: my_low, my_high
      type(*), optional :: domain
    end function c_domain_gathered
    integer(c_int) function c_domain_periodic(domain, flags, copy) &
        bind(c, name="riffle_domain_periodic")
      import
      type(c_ptr), value :: domain
      type(riffle_array), intent(in), optional :: flags
      type(*), optional :: copy
    end function c_domain_periodic
    integer(c_int) function c_domain_tilted(domain, tilt, copy) bind(c, name="riffle_domain_tilted")
      import
      type(c_ptr), value :: domain
      type(riffle_array), intent(in), optional :: tilt
      type(*), optional :: copy
    end function c_domain_tilted
    integer(c_int) function c_domain_stretched(domain, low, high, copy) &
        bind(c, name="riffle_domain_stretched")
      import
      type(c_ptr), value :: domain
      type(riffle_array), intent(in), optional :: low, high
      type(*), optional :: copy
    end function c_domain_stretched
    integer(c_int) function c_domain_tilt(domain, values, count) bind(c, name="riffle_domain_tilt")
      import
      type(c_ptr), value :: domain
      type(*), optional :: values(*), count
    end function c_domain_tilt
    integer(c_int) function c_domain_wrap_with_images(stream, domain, positions, images) &
        bind(c, name="riffle_domain_wrap_with_images")
      import
      type(c_ptr), value :: stream, domain
      type(riffle_array), intent(in), optional :: positions, images
    end function c_domain_wrap_with_images
    integer(c_int) function c_domain_grid(domain, grid) bind(c, name="riffle_domain_grid")
      import
      type(c_ptr), value :: domain
      type(*), optional :: grid
    end function c_domain_grid
    integer(c_int) function c_domain_low(domain, rank, values, count) &
        bind(c, name="riffle_domain_low")
      import
      type(c_ptr), value :: domain
      type(*), optional :: rank, values(*), count
    end function c_domain_low
    integer(c_int) function c_domain_high(domain, rank, values, count) &
        bind(c, name="riffle_domain_high")
      import
      type(c_ptr), value :: domain
      type(*), optional :: rank, values(*), count
    end function c_domain_high
    integer(c_int) function c_domain_wrap(stream, domain, positions) &
        bind(c, name="riffle_domain_wrap")
      import
      type(c_ptr), value :: stream, domain
      type(riffle_array), intent(in), optional :: positions
    end function c_domain_wrap
    integer(c_int) function c_any_outside(group, domain, positions, margin, any) &
        bind(c, name="riffle_any_outside")
      import
      type(c_ptr), value :: group, domain
      type(riffle_array), intent(in), optional :: positions
      real(c_double), value :: margin
      type(*), optional :: any
    end function c_any_outside
    integer(c_int) function c_route_by_splits(group, send_counts, recv_counts, route) &
        bind(c, name="riffle_route_by_splits")
      import
      type(c_ptr), value :: group
      type(riffle_array), intent(in), optional :: send_counts, recv_counts
      type(*), optional :: route
    end function c_route_by_splits
    integer(c_int) function c_route_by_destination(group, ranks, neighbours, route) &
        bind(c, name="riffle_route_by_destination")
      import
      type(c_ptr), value :: group
      type(riffle_array), intent(in), optional :: ranks, neighbours
      type(*), optional :: route
    end function c_route_by_destination
    integer(c_int) function c_route_by_pairs(group, rows_in, rows, ranks, neighbours, route) &
        bind(c, name="riffle_route_by_pairs")
      import
      type(c_ptr), value :: group
      integer(c_int64_t), value :: rows_in
      type(riffle_array), intent(in), optional :: rows, ranks, neighbours
      type(*), optional :: route
    end function c_route_by_pairs
    integer(c_int) function c_route_by_request(group, sharding, positions, route) &
        bind(c, name="riffle_route_by_request")
      import
      type(c_ptr), value :: group, sharding
      type(riffle_array), intent(in), optional :: positions
      type(*), optional :: route
    end function c_route_by_request
    integer(c_int) function c_route_by_ids(group, owned_ids, needed_ids, route) &
        bind(c, name="riffle_route_by_ids")
      import
      type(c_ptr), value :: group
      type(riffle_array), intent(in), optional :: owned_ids, needed_ids
      type(*), optional :: route
    end function c_route_by_ids
    integer(c_int) function c_route_balanced(group, weights, route) &
        bind(c, name="riffle_route_balanced")
      import
      type(c_ptr), value :: group
      type(riffle_array), intent(in), optional :: weights
      type(*), optional :: route
    end function c_route_balanced
    integer(c_int) function c_route_to_owners(group, domain, positions, route) &
        bind(c, name="riffle_route_to_owners")
      import
      type(c_ptr), value :: group, domain
      type(riffle_array), intent(in), optional :: positions
      type(*), optional :: route
    end function c_route_to_owners
    integer(c_int) function c_route_to_ghosts(group, domain, positions, cutoff, route) &
        bind(c, name="riffle_route_to_ghosts")
      import
      type(c_ptr), value :: group, domain
      type(riffle_array), intent(in), optional :: positions
      real(c_double), value :: cutoff
      type(*), optional :: route
    end function c_route_to_ghosts
    integer(c_int) function c_route_ragged(group, rows, counts, route) &
        bind(c, name="riffle_route_ragged")
      import
      type(c_ptr), value :: group, rows
      type(riffle_array), intent(in), optional :: counts
      type(*), optional :: route
    end function c_route_ragged
    integer(c_int) function c_route_in_place(route, copy) bind(c, name="riffle_route_in_place")
      import
      type(c_ptr), value :: route
      type(*), optional :: copy
    end function c_route_in_place
    integer(c_int) function c_route_in_domain(route, domain, copy) &
        bind(c, name="riffle_route_in_domain")
      import
      type(c_ptr), value :: route, domain
      type(*), optional :: copy
    end function c_route_in_domain
    integer(c_int) function c_route_rows_in(route, rows) bind(c, name="riffle_route_rows_in")
      import
      type(c_ptr), value :: route
      type(*), optional :: rows
    end function c_route_rows_in
    integer(c_int) function c_route_rows_out(route, rows) bind(c, name="riffle_route_rows_out")
      import
      type(c_ptr), value :: route
      type(*), optional :: rows
    end function c_route_rows_out
    integer(c_int) function c_route_send_counts(route, values, count) &
        bind(c, name="riffle_route_send_counts")
      import
      type(c_ptr), value :: route
      type(*), optional :: values(*), count
    end function c_route_send_counts
    integer(c_int) function c_route_recv_counts(route, values, count) &
        bind(c, name="riffle_route_recv_counts")
      import
      type(c_ptr), value :: route
      type(*), optional :: values(*), count
    end function c_route_recv_counts
    integer(c_int) function c_add_images(stream, route, ghost_positions) &
        bind(c, name="riffle_add_images")
      import
      type(c_ptr), value :: stream, route
      type(riffle_array), intent(in), optional :: ghost_positions
    end function c_add_images
    integer(c_int) function c_barrier(group, task) bind(c, name="riffle_barrier")
      import
      type(c_ptr), value :: group, task
    end function c_barrier
    integer(c_int) function c_broadcast(group, arrays, root, task) bind(c, name="riffle_broadcast")
      import
      type(c_ptr), value :: group, task
      type(riffle_array), intent(in), optional :: arrays
      integer(c_int), value :: root
    end function c_broadcast
    integer(c_int) function c_all_gather(group, in, out, dim, task) &
        bind(c, name="riffle_all_gather")
      import
      type(c_ptr), value :: group, task
      type(riffle_array), intent(in), optional :: in, out
      integer(c_int), value :: dim
    end function c_all_gather
    integer(c_int) function c_gather(group, in, out, root, dim, task) bind(c, name="riffle_gather")
      import
      type(c_ptr), value :: group, task
      type(riffle_array), intent(in), optional :: in, out
      integer(c_int), value :: root, dim
    end function c_gather
    integer(c_int) function c_scatter(group, in, out, root, dim, task) &
        bind(c, name="riffle_scatter")
      import
      type(c_ptr), value :: group, task
      type(riffle_array), intent(in), optional :: in, out
      integer(c_int), value :: root, dim
    end function c_scatter
    integer(c_int) function c_all_to_all(group, in, out, split_dim, concat_dim, task) &
        bind(c, name="riffle_all_to_all")
      import
      type(c_ptr), value :: group, task
      type(riffle_array), intent(in), optional :: in, out
      integer(c_int), value :: split_dim, concat_dim
    end function c_all_to_all
    integer(c_int) function c_unshard(group, sharding, in, out, dim, task) &
        bind(c, name="riffle_unshard")
      import
      type(c_ptr), value :: group, sharding, task
      type(riffle_array), intent(in), optional :: in, out
      integer(c_int), value :: dim
    end function c_unshard
    integer(c_int) function c_reshard(group, from, to, in, out, dim, task) &
        bind(c, name="riffle_reshard")
      import
      type(c_ptr), value :: group, from, to, task
      type(riffle_array), intent(in), optional :: in, out
      integer(c_int), value :: dim
    end function c_reshard
    integer(c_int) function c_gather_sharded(group, sharding, in, out, root, dim, task) &
        bind(c, name="riffle_gather_sharded")
      import
      type(c_ptr), value :: group, sharding, task
      type(riffle_array), intent(in), optional :: in, out
      integer(c_int), value :: root, dim
    end function c_gather_sharded
    integer(c_int) function c_scatter_sharded(group, sharding, in, out, root, dim, task) &
        bind(c, name="riffle_scatter_sharded")
      import
      type(c_ptr), value :: group, sharding, task
      type(riffle_array), intent(in), optional :: in, out
      integer(c_int), value :: root, dim
    end function c_scatter_sharded
    integer(c_int) function c_all_to_all_sharded(group, split, concat, in, out, split_dim, &
        concat_dim, task) &
        bind(c, name="riffle_all_to_all_sharded")
      import
      type(c_ptr), value :: group, split, concat, task
      type(riffle_array), intent(in), optional :: in, out
      integer(c_int), value :: split_dim, concat_dim
    end function c_all_to_all_sharded
    integer(c_int) function c_all_reduce(group, in, out, op, task) bind(c, name="riffle_all_reduce")
      import
      type(c_ptr), value :: group, task
      type(riffle_array), intent(in), optional :: in, out
      integer(c_int), value :: op
    end function c_all_reduce
    integer(c_int) function c_reduce(group, in, out, root, op, task) bind(c, name="riffle_reduce")
      import
      type(c_ptr), value :: group, task
      type(riffle_array), intent(in), optional :: in, out
      integer(c_int), value :: root, op
    end function c_reduce
    integer(c_int) function c_reduce_scatter(group, in, out, dim, op, task) &
        bind(c, name="riffle_reduce_scatter")
      import
      type(c_ptr), value :: group, task
      type(riffle_array), intent(in), optional :: in, out
      integer(c_int), value :: dim, op
    end function c_reduce_scatter
    integer(c_int) function c_reduce_scatter_sharded(group, sharding, in, out, dim, op, task) &
        bind(c, name="riffle_reduce_scatter_sharded")
      import
      type(c_ptr), value :: group, sharding, task
      type(riffle_array), intent(in), optional :: in, out
      integer(c_int), value :: dim, op
    end function c_reduce_scatter_sharded
    integer(c_int) function c_inclusive_scan(group, in, out, op, task) &
        bind(c, name="riffle_inclusive_scan")
      import
      type(c_ptr), value :: group, task
      type(riffle_array), intent(in), optional :: in, out
      integer(c_int), value :: op
    end function c_inclusive_scan
    integer(c_int) function c_exclusive_scan(group, in, out, op, task) &
        bind(c, name="riffle_exclusive_scan")
      import
      type(c_ptr), value :: group, task
      type(riffle_array), intent(in), optional :: in, out
      integer(c_int), value :: op
    end function c_exclusive_scan
    integer(c_int) function c_send(group, in, to, task) bind(c, name="riffle_send")
      import
      type(c_ptr), value :: group, task
      type(riffle_array), intent(in), optional :: in
      integer(c_int), value :: to
    end function c_send
    integer(c_int) function c_recv(group, out, from, task) bind(c, name="riffle_recv")
      import
      type(c_ptr), value :: group, task
      type(riffle_array), intent(in), optional :: out
      integer(c_int), value :: from
    end function c_recv
    integer(c_int) function c_send_recv(group, in, to, out, from, task) &
        bind(c, name="riffle_send_recv")
      import
      type(c_ptr), value :: group, task
      type(riffle_array), intent(in), optional :: in, out
      integer(c_int), value :: to, from
    end function c_send_recv
    integer(c_int) function c_shift(group, in, out, by, task) bind(c, name="riffle_shift")
      import
      type(c_ptr), value :: group, task
      type(riffle_array), intent(in), optional :: in, out
      integer(c_int), value :: by
    end function c_shift
    integer(c_int) function c_exchange(group, route, in, out, dim, task) &
        bind(c, name="riffle_exchange")
      import
      type(c_ptr), value :: group, route, task
      type(riffle_array), intent(in), optional :: in, out
      integer(c_int), value :: dim
    end function c_exchange
    integer(c_int) function c_exchange_back(group, route, in, out, combine, dim, task) &
        bind(c, name="riffle_exchange_back")
      import
      type(c_ptr), value :: group, route, task
      type(riffle_array), intent(in), optional :: in, out
      integer(c_int), value :: combine, dim
    end function c_exchange_back
    integer(c_int) function c_migrate(group, route, fields, dim, task) &
        bind(c, name="riffle_migrate")
      import
      type(c_ptr), value :: group, route, task
      type(riffle_array), intent(in), optional :: fields
      integer(c_int), value :: dim
    end function c_migrate
    integer(c_int) function c_fill_ghosts(group, route, positions, fields, dim, task) &
        bind(c, name="riffle_fill_ghosts")
      import
      type(c_ptr), value :: group, route, task
      type(riffle_array), intent(in), optional :: positions, fields
      integer(c_int), value :: dim
    end function c_fill_ghosts
    integer(c_int) function c_fold_ghosts(group, route, fields, combine, dim, task) &
        bind(c, name="riffle_fold_ghosts")
      import
      type(c_ptr), value :: group, route, task
      type(riffle_array), intent(in), optional :: fields
      integer(c_int), value :: combine, dim
    end function c_fold_ghosts
    integer(c_int) function c_fill_halo(group, count, grids, fields, stencil, task) &
        bind(c, name="riffle_fill_halo")
      import
      type(c_ptr), value :: group, task
      integer(c_int), value :: count, stencil
      type(*), optional :: grids(*)
      type(riffle_array), intent(in), optional :: fields
    end function c_fill_halo
    integer(c_int) function c_fold_halo(group, count, grids, fields, combine, stencil, task) &
        bind(c, name="riffle_fold_halo")
      import
      type(c_ptr), value :: group, task
      integer(c_int), value :: count, combine, stencil
      type(*), optional :: grids(*)
      type(riffle_array), intent(in), optional :: fields
    end function c_fold_halo
    integer(c_int) function c_reshard_grid(group, from_count, from, to_count, to, in, out, task) &
        bind(c, name="riffle_reshard_grid")
      import
      type(c_ptr), value :: group, task
      integer(c_int), value :: from_count, to_count
      type(*), optional :: from(*), to(*)
      type(riffle_array), intent(in), optional :: in, out
    end function c_reshard_grid
    integer(c_int) function c_gather_grid(group, count, grids, local, whole, root, task) &
        bind(c, name="riffle_gather_grid")
      import
      type(c_ptr), value :: group, task
      integer(c_int), value :: count, root
      type(*), optional :: grids(*)
      type(riffle_array), intent(in), optional :: local, whole
    end function c_gather_grid
    integer(c_int) function c_scatter_grid(group, count, grids, whole, local, root, task) &
        bind(c, name="riffle_scatter_grid")
      import
      type(c_ptr), value :: group, task
      integer(c_int), value :: count, root
      type(*), optional :: grids(*)
      type(riffle_array), intent(in), optional :: whole, local
    end function c_scatter_grid
  end interface

end module riffle_c
