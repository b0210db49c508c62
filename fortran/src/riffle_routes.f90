!> Which rows go to which ranks.
module riffle_routes
  use, intrinsic :: iso_c_binding, only: c_null_ptr, c_ptr
  use, intrinsic :: iso_fortran_env, only: int64, real64
  use riffle_c
  use riffle_calls, only: enter, leave, value_or, as_index, index_of, list_of
  use riffle_groups, only: riffle_group
  use riffle_shardings, only: riffle_sharding
  use riffle_domains, only: riffle_domain
  implicit none (type, external)
  private
  public :: riffle_route_by_splits, riffle_route_by_destination, riffle_route_by_pairs, &
      riffle_route_by_request, riffle_route_by_ids, riffle_route_balanced, &
      riffle_route_to_owners, riffle_route_to_ghosts, riffle_add_images

  !> Rows count from 1, and ranks from 0.
  type, public :: riffle_route
    type(c_ptr) :: handle = c_null_ptr  !< For passing to C.
  contains
    procedure :: rows_in => route_rows_in, rows_out => route_rows_out, &
        send_counts => route_send_counts, recv_counts => route_recv_counts, &
        ragged => route_ragged, in_place => route_in_place, in_domain => route_in_domain, &
        free => route_free
  end type riffle_route

contains

  function riffle_route_by_splits(group, send_counts, recv_counts, stat, errmsg) result(route)
    type(riffle_group), intent(in) :: group
    type(*), intent(in), target :: send_counts(..)
    type(*), intent(in), target, optional :: recv_counts(..)
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(riffle_route) :: route
    type(riffle_array), allocatable :: list
    if (present(recv_counts)) list = riffle_array(recv_counts)
    call enter()
    call leave(c_route_by_splits(group%handle, riffle_array(send_counts), list, route%handle), &
        stat, errmsg)
  end function riffle_route_by_splits

  function riffle_route_by_destination(group, ranks, neighbours, stat, errmsg) result(route)
    type(riffle_group), intent(in) :: group
    type(*), intent(in), target :: ranks(..)
    type(*), intent(in), target, optional :: neighbours(..)
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(riffle_route) :: route
    type(riffle_array), allocatable :: list
    if (present(neighbours)) list = riffle_array(neighbours)
    call enter()
    call leave(c_route_by_destination(group%handle, riffle_array(ranks), list, route%handle), &
        stat, errmsg)
  end function riffle_route_by_destination

  function riffle_route_by_pairs(group, rows_in, rows, ranks, neighbours, stat, &
      errmsg) result(route)
    type(riffle_group), intent(in) :: group
    class(*), intent(in) :: rows_in
    type(*), intent(in), target :: rows(..), ranks(..)
    type(*), intent(in), target, optional :: neighbours(..)
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(riffle_route) :: route
    type(riffle_array), allocatable :: list
    if (present(neighbours)) list = riffle_array(neighbours)
    call enter()
    call leave(c_route_by_pairs(group%handle, as_index(rows_in), riffle_array(rows), &
        riffle_array(ranks), list, route%handle), stat, errmsg)
  end function riffle_route_by_pairs

  function riffle_route_by_request(group, sharding, positions, stat, errmsg) result(route)
    type(riffle_group), intent(in) :: group
    type(riffle_sharding), intent(in) :: sharding
    type(*), intent(in), target :: positions(..)
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(riffle_route) :: route
    call enter()
    call leave(c_route_by_request(group%handle, sharding%handle, riffle_array(positions), &
        route%handle), stat, errmsg)
  end function riffle_route_by_request

  function riffle_route_by_ids(group, owned_ids, needed_ids, stat, errmsg) result(route)
    type(riffle_group), intent(in) :: group
    type(*), intent(in), target :: owned_ids(..), needed_ids(..)
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(riffle_route) :: route
    call enter()
    call leave(c_route_by_ids(group%handle, riffle_array(owned_ids), riffle_array(needed_ids), &
        route%handle), stat, errmsg)
  end function riffle_route_by_ids

  function riffle_route_balanced(group, weights, stat, errmsg) result(route)
    type(riffle_group), intent(in) :: group
    type(*), intent(in), target :: weights(..)
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(riffle_route) :: route
    call enter()
    call leave(c_route_balanced(group%handle, riffle_array(weights), route%handle), stat, errmsg)
  end function riffle_route_balanced

  function riffle_route_to_owners(group, domain, positions, stat, errmsg) result(route)
    type(riffle_group), intent(in) :: group
    type(riffle_domain), intent(in) :: domain
    type(*), intent(in), target :: positions(..)
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(riffle_route) :: route
    call enter()
    call leave(c_route_to_owners(group%handle, domain%handle, riffle_array(positions), &
        route%handle), stat, errmsg)
  end function riffle_route_to_owners

  function riffle_route_to_ghosts(group, domain, positions, cutoff, stat, errmsg) result(route)
    type(riffle_group), intent(in) :: group
    type(riffle_domain), intent(in) :: domain
    type(*), intent(in), target :: positions(..)
    real(real64), intent(in) :: cutoff
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(riffle_route) :: route
    call enter()
    call leave(c_route_to_ghosts(group%handle, domain%handle, riffle_array(positions), cutoff, &
        route%handle), stat, errmsg)
  end function riffle_route_to_ghosts

  function route_ragged(route, group, counts, stat, errmsg) result(values)
    class(riffle_route), intent(in) :: route
    type(riffle_group), intent(in) :: group
    type(*), intent(in), target :: counts(..)
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(riffle_route) :: values
    call enter()
    call leave(c_route_ragged(group%handle, route%handle, riffle_array(counts), values%handle), &
        stat, errmsg)
  end function route_ragged

  function route_in_place(route, stat, errmsg) result(copy)
    class(riffle_route), intent(in) :: route
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(riffle_route) :: copy
    call enter()
    call leave(c_route_in_place(route%handle, copy%handle), stat, errmsg)
  end function route_in_place

  function route_in_domain(route, domain, stat, errmsg) result(copy)
    class(riffle_route), intent(in) :: route
    type(riffle_domain), intent(in) :: domain
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(riffle_route) :: copy
    call enter()
    call leave(c_route_in_domain(route%handle, domain%handle, copy%handle), stat, errmsg)
  end function route_in_domain

  function route_rows_in(route) result(value)
    class(riffle_route), intent(in) :: route
    integer(int64) :: value
    value = index_of(c_route_rows_in, route%handle)
  end function route_rows_in

  function route_rows_out(route) result(value)
    class(riffle_route), intent(in) :: route
    integer(int64) :: value
    value = index_of(c_route_rows_out, route%handle)
  end function route_rows_out

  function route_send_counts(route) result(values)
    class(riffle_route), intent(in) :: route
    integer(int64), allocatable :: values(:)
    values = list_of(c_route_send_counts, route%handle)
  end function route_send_counts

  function route_recv_counts(route) result(values)
    class(riffle_route), intent(in) :: route
    integer(int64), allocatable :: values(:)
    values = list_of(c_route_recv_counts, route%handle)
  end function route_recv_counts

  subroutine route_free(route)
    class(riffle_route), intent(inout) :: route
    call enter()
    call leave(c_route_free(route%handle))
  end subroutine route_free

  subroutine riffle_add_images(route, ghost_positions, stream, stat, errmsg)
    type(riffle_route), intent(in) :: route
    type(*), target :: ghost_positions(..)
    type(c_ptr), intent(in), optional :: stream
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    call enter()
    call leave(c_add_images(value_or(stream), route%handle, riffle_array(ghost_positions)), &
        stat, errmsg)
  end subroutine riffle_add_images

end module riffle_routes
