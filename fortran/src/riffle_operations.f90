!> The calls that move data. An output has no intent, since a list of arrays is an expression.
module riffle_operations
  use, intrinsic :: iso_c_binding, only: c_ptr
  use riffle_c
  use riffle_calls, only: enter, leave, value_or
  use riffle_groups, only: riffle_group, riffle_task, place_of
  use riffle_shardings, only: riffle_sharding
  use riffle_grids, only: riffle_grid, handles_of
  use riffle_routes, only: riffle_route
  implicit none (type, external)
  private
  public :: riffle_barrier, riffle_broadcast, riffle_all_gather, riffle_all_to_all, &
      riffle_unshard, riffle_reshard, riffle_all_reduce, riffle_reduce, riffle_reduce_scatter, &
      riffle_inclusive_scan, riffle_exclusive_scan, riffle_send, riffle_recv, riffle_send_recv, &
      riffle_shift, riffle_exchange, riffle_exchange_back, riffle_migrate, riffle_fill_ghosts, &
      riffle_fold_ghosts, riffle_fill_halo, riffle_fold_halo

  interface riffle_reshard
    module procedure reshard_sharded, reshard_grid
  end interface riffle_reshard

contains

  subroutine riffle_barrier(group, task, stat, errmsg)
    type(riffle_group), intent(in) :: group
    type(riffle_task), intent(inout), optional, target :: task
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    call enter()
    call leave(c_barrier(group%handle, place_of(task)), stat, errmsg)
  end subroutine riffle_barrier

  subroutine riffle_broadcast(group, arrays, root, task, stat, errmsg)
    type(riffle_group), intent(in) :: group
    type(*), target :: arrays(..)
    integer, intent(in) :: root
    type(riffle_task), intent(inout), optional, target :: task
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    call enter()
    call leave(c_broadcast(group%handle, riffle_array(arrays), root, place_of(task)), stat, errmsg)
  end subroutine riffle_broadcast

  subroutine riffle_all_gather(group, in, out, dim, task, stat, errmsg)
    type(riffle_group), intent(in) :: group
    type(*), intent(in), target :: in(..)
    type(*), target :: out(..)
    integer, intent(in), optional :: dim
    type(riffle_task), intent(inout), optional, target :: task
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    call enter()
    call leave(c_all_gather(group%handle, riffle_array(in), riffle_array(out), value_or(dim, &
        last_axis), place_of(task)), stat, errmsg)
  end subroutine riffle_all_gather

  subroutine riffle_all_to_all(group, in, out, split_dim, concat_dim, split, concat, task, stat, &
      errmsg)
    type(riffle_group), intent(in) :: group
    type(*), intent(in), target :: in(..)
    type(*), target :: out(..)
    integer, intent(in), optional :: split_dim, concat_dim
    type(riffle_sharding), intent(in), optional :: split, concat
    type(riffle_task), intent(inout), optional, target :: task
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(riffle_sharding) :: shardings(2)
    if (present(split)) shardings(1) = split
    if (present(concat)) shardings(2) = concat
    call enter()
    if (present(split) .or. present(concat)) then
      call leave(c_all_to_all_sharded(group%handle, shardings(1)%handle, shardings(2)%handle, &
          riffle_array(in), riffle_array(out), value_or(split_dim, last_axis), &
          value_or(concat_dim, last_axis), place_of(task)), stat, errmsg)
    else
      call leave(c_all_to_all(group%handle, riffle_array(in), riffle_array(out), &
          value_or(split_dim, last_axis), value_or(concat_dim, last_axis), place_of(task)), &
          stat, errmsg)
    end if
  end subroutine riffle_all_to_all

  subroutine riffle_unshard(group, sharding, local, full, dim, task, stat, errmsg)
    type(riffle_group), intent(in) :: group
    type(riffle_sharding), intent(in) :: sharding
    type(*), intent(in), target :: local(..)
    type(*), target :: full(..)
    integer, intent(in), optional :: dim
    type(riffle_task), intent(inout), optional, target :: task
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    call enter()
    call leave(c_unshard(group%handle, sharding%handle, riffle_array(local), riffle_array(full), &
        value_or(dim, last_axis), place_of(task)), stat, errmsg)
  end subroutine riffle_unshard

  subroutine reshard_sharded(group, from, to, in, out, dim, task, stat, errmsg)
    type(riffle_group), intent(in) :: group
    type(riffle_sharding), intent(in) :: from, to
    type(*), intent(in), target :: in(..)
    type(*), target :: out(..)
    integer, intent(in), optional :: dim
    type(riffle_task), intent(inout), optional, target :: task
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    call enter()
    call leave(c_reshard(group%handle, from%handle, to%handle, riffle_array(in), &
        riffle_array(out), value_or(dim, last_axis), place_of(task)), stat, errmsg)
  end subroutine reshard_sharded

  subroutine riffle_all_reduce(group, in, out, op, task, stat, errmsg)
    type(riffle_group), intent(in) :: group
    type(*), intent(in), target :: in(..)
    type(*), target :: out(..)
    integer, intent(in), optional :: op
    type(riffle_task), intent(inout), optional, target :: task
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    call enter()
    call leave(c_all_reduce(group%handle, riffle_array(in), riffle_array(out), value_or(op, &
        riffle_sum), place_of(task)), stat, errmsg)
  end subroutine riffle_all_reduce

  subroutine riffle_reduce(group, in, out, root, op, task, stat, errmsg)
    type(riffle_group), intent(in) :: group
    type(*), intent(in), target :: in(..)
    type(*), target, optional :: out(..)
    integer, intent(in) :: root
    integer, intent(in), optional :: op
    type(riffle_task), intent(inout), optional, target :: task
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    call enter()
    call leave(c_reduce(group%handle, riffle_array(in), riffle_array(out), root, value_or(op, &
        riffle_sum), place_of(task)), stat, errmsg)
  end subroutine riffle_reduce

  subroutine riffle_reduce_scatter(group, in, out, op, dim, sharding, task, stat, errmsg)
    type(riffle_group), intent(in) :: group
    type(*), intent(in), target :: in(..)
    type(*), target :: out(..)
    integer, intent(in), optional :: op, dim
    type(riffle_sharding), intent(in), optional :: sharding
    type(riffle_task), intent(inout), optional, target :: task
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    call enter()
    if (present(sharding)) then
      call leave(c_reduce_scatter_sharded(group%handle, sharding%handle, riffle_array(in), &
          riffle_array(out), value_or(dim, last_axis), value_or(op, riffle_sum), &
          place_of(task)), stat, errmsg)
    else
      call leave(c_reduce_scatter(group%handle, riffle_array(in), riffle_array(out), &
          value_or(dim, last_axis), value_or(op, riffle_sum), place_of(task)), stat, errmsg)
    end if
  end subroutine riffle_reduce_scatter

  subroutine riffle_inclusive_scan(group, in, out, op, task, stat, errmsg)
    type(riffle_group), intent(in) :: group
    type(*), intent(in), target :: in(..)
    type(*), target :: out(..)
    integer, intent(in), optional :: op
    type(riffle_task), intent(inout), optional, target :: task
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    call enter()
    call leave(c_inclusive_scan(group%handle, riffle_array(in), riffle_array(out), value_or(op, &
        riffle_sum), place_of(task)), stat, errmsg)
  end subroutine riffle_inclusive_scan

  subroutine riffle_exclusive_scan(group, in, out, op, task, stat, errmsg)
    type(riffle_group), intent(in) :: group
    type(*), intent(in), target :: in(..)
    type(*), target :: out(..)
    integer, intent(in), optional :: op
    type(riffle_task), intent(inout), optional, target :: task
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    call enter()
    call leave(c_exclusive_scan(group%handle, riffle_array(in), riffle_array(out), value_or(op, &
        riffle_sum), place_of(task)), stat, errmsg)
  end subroutine riffle_exclusive_scan

  subroutine riffle_send(group, in, to, task, stat, errmsg)
    type(riffle_group), intent(in) :: group
    type(*), intent(in), target :: in(..)
    integer, intent(in) :: to
    type(riffle_task), intent(inout), optional, target :: task
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    call enter()
    call leave(c_send(group%handle, riffle_array(in), to, place_of(task)), stat, errmsg)
  end subroutine riffle_send

  subroutine riffle_recv(group, out, from, task, stat, errmsg)
    type(riffle_group), intent(in) :: group
    type(*), target :: out(..)
    integer, intent(in) :: from
    type(riffle_task), intent(inout), optional, target :: task
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    call enter()
    call leave(c_recv(group%handle, riffle_array(out), from, place_of(task)), stat, errmsg)
  end subroutine riffle_recv

  subroutine riffle_send_recv(group, in, to, out, from, task, stat, errmsg)
    type(riffle_group), intent(in) :: group
    type(*), intent(in), target :: in(..)
    integer, intent(in) :: to
    type(*), target :: out(..)
    integer, intent(in) :: from
    type(riffle_task), intent(inout), optional, target :: task
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    call enter()
    call leave(c_send_recv(group%handle, riffle_array(in), to, riffle_array(out), from, &
        place_of(task)), stat, errmsg)
  end subroutine riffle_send_recv

  subroutine riffle_shift(group, in, out, by, task, stat, errmsg)
    type(riffle_group), intent(in) :: group
    type(*), intent(in), target :: in(..)
    type(*), target :: out(..)
    integer, intent(in), optional :: by
    type(riffle_task), intent(inout), optional, target :: task
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    call enter()
    call leave(c_shift(group%handle, riffle_array(in), riffle_array(out), value_or(by, 1), &
        place_of(task)), stat, errmsg)
  end subroutine riffle_shift

  subroutine riffle_exchange(group, route, in, out, dim, task, stat, errmsg)
    type(riffle_group), intent(in) :: group
    type(riffle_route), intent(in) :: route
    type(*), intent(in), target :: in(..)
    type(*), target :: out(..)
    integer, intent(in), optional :: dim
    type(riffle_task), intent(inout), optional, target :: task
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    call enter()
    call leave(c_exchange(group%handle, route%handle, riffle_array(in), riffle_array(out), &
        value_or(dim, last_axis), place_of(task)), stat, errmsg)
  end subroutine riffle_exchange

  subroutine riffle_exchange_back(group, route, in, out, combine, dim, task, stat, errmsg)
    type(riffle_group), intent(in) :: group
    type(riffle_route), intent(in) :: route
    type(*), intent(in), target :: in(..)
    type(*), target :: out(..)
    integer, intent(in), optional :: combine, dim
    type(riffle_task), intent(inout), optional, target :: task
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    call enter()
    call leave(c_exchange_back(group%handle, route%handle, riffle_array(in), riffle_array(out), &
        value_or(combine, riffle_add), value_or(dim, last_axis), place_of(task)), stat, errmsg)
  end subroutine riffle_exchange_back

  subroutine riffle_migrate(group, route, fields, dim, task, stat, errmsg)
    type(riffle_group), intent(in) :: group
    type(riffle_route), intent(in) :: route
    type(*), target :: fields(..)
    integer, intent(in), optional :: dim
    type(riffle_task), intent(inout), optional, target :: task
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    call enter()
    call leave(c_migrate(group%handle, route%handle, riffle_array(fields), value_or(dim, &
        last_axis), place_of(task)), stat, errmsg)
  end subroutine riffle_migrate

  subroutine riffle_fill_ghosts(group, route, positions, fields, dim, task, stat, errmsg)
    type(riffle_group), intent(in) :: group
    type(riffle_route), intent(in) :: route
    type(*), target, optional :: positions(..), fields(..)
    integer, intent(in), optional :: dim
    type(riffle_task), intent(inout), optional, target :: task
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    call enter()
    call leave(c_fill_ghosts(group%handle, route%handle, riffle_array(positions), &
        riffle_array(fields), value_or(dim, last_axis), place_of(task)), stat, errmsg)
  end subroutine riffle_fill_ghosts

  subroutine riffle_fold_ghosts(group, route, fields, combine, dim, task, stat, errmsg)
    type(riffle_group), intent(in) :: group
    type(riffle_route), intent(in) :: route
    type(*), target :: fields(..)
    integer, intent(in), optional :: combine, dim
    type(riffle_task), intent(inout), optional, target :: task
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    call enter()
    call leave(c_fold_ghosts(group%handle, route%handle, riffle_array(fields), value_or(combine, &
        riffle_add), value_or(dim, last_axis), place_of(task)), stat, errmsg)
  end subroutine riffle_fold_ghosts

  subroutine riffle_fill_halo(group, grid, fields, stencil, task, stat, errmsg)
    type(riffle_group), intent(in) :: group
    type(riffle_grid), intent(in) :: grid(..)
    type(*), target :: fields(..)
    integer, intent(in), optional :: stencil
    type(riffle_task), intent(inout), optional, target :: task
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(c_ptr), allocatable :: list(:)
    allocate (list, source=handles_of(grid))
    call enter()
    call leave(c_fill_halo(group%handle, size(list), list, riffle_array(fields), &
        value_or(stencil, riffle_stencil_box), place_of(task)), stat, errmsg)
  end subroutine riffle_fill_halo

  subroutine riffle_fold_halo(group, grid, fields, combine, stencil, task, stat, errmsg)
    type(riffle_group), intent(in) :: group
    type(riffle_grid), intent(in) :: grid(..)
    type(*), target :: fields(..)
    integer, intent(in), optional :: combine, stencil
    type(riffle_task), intent(inout), optional, target :: task
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(c_ptr), allocatable :: list(:)
    allocate (list, source=handles_of(grid))
    call enter()
    call leave(c_fold_halo(group%handle, size(list), list, riffle_array(fields), &
        value_or(combine, riffle_add), value_or(stencil, riffle_stencil_box), place_of(task)), &
        stat, errmsg)
  end subroutine riffle_fold_halo

  subroutine reshard_grid(group, from, to, in, out, task, stat, errmsg)
    type(riffle_group), intent(in) :: group
    type(riffle_grid), intent(in) :: from(..), to(..)
    type(*), intent(in), target :: in(..)
    type(*), target :: out(..)
    type(riffle_task), intent(inout), optional, target :: task
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(c_ptr), allocatable :: before(:), after(:)
    allocate (before, source=handles_of(from))
    allocate (after, source=handles_of(to))
    call enter()
    call leave(c_reshard_grid(group%handle, size(before), before, size(after), after, &
        riffle_array(in), riffle_array(out), place_of(task)), stat, errmsg)
  end subroutine reshard_grid

end module riffle_operations
