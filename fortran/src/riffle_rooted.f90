!> Gathering on one rank and scattering from it: in equal parts, by a sharding, or by a grid.
module riffle_rooted
  use, intrinsic :: iso_c_binding, only: c_ptr
  use, intrinsic :: iso_fortran_env, only: int8, int16, int32, int64, real32, real64
  use riffle_c
  use riffle_calls, only: enter, leave, value_or
  use riffle_groups, only: riffle_group, riffle_task, place_of
  use riffle_shardings, only: riffle_sharding
  use riffle_grids, only: riffle_grid, handles_of
  implicit none (type, external)
  private
  public :: riffle_gather, riffle_scatter

  ! An argument of any type could also be a grid, so the form with neither lists its input's types.
  interface riffle_gather
    module procedure gather_sharded, gather_grid, gather_int8, gather_int16, gather_int32, &
        gather_int64, gather_real32, gather_real64, gather_complex32, gather_complex64, &
        gather_logical, gather_character, gather_list
  end interface riffle_gather

  interface riffle_scatter
    module procedure scatter_sharded, scatter_grid, scatter_int8, scatter_int16, scatter_int32, &
        scatter_int64, scatter_real32, scatter_real64, scatter_complex32, scatter_complex64, &
        scatter_logical, scatter_character, scatter_list
  end interface riffle_scatter

contains

  subroutine gather_sharded(group, sharding, in, out, root, dim, task, stat, errmsg)
    type(riffle_group), intent(in) :: group
    type(riffle_sharding), intent(in) :: sharding
    type(*), intent(in), target :: in(..)
    type(*), target, optional :: out(..)
    integer, intent(in) :: root
    integer, intent(in), optional :: dim
    type(riffle_task), intent(inout), optional, target :: task
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    call enter()
    call leave(c_gather_sharded(group%handle, sharding%handle, riffle_array(in), &
        riffle_array(out), root, value_or(dim, last_axis), place_of(task)), stat, errmsg)
  end subroutine gather_sharded

  subroutine scatter_sharded(group, sharding, in, out, root, dim, task, stat, errmsg)
    type(riffle_group), intent(in) :: group
    type(riffle_sharding), intent(in) :: sharding
    type(*), intent(in), target, optional :: in(..)
    type(*), target :: out(..)
    integer, intent(in) :: root
    integer, intent(in), optional :: dim
    type(riffle_task), intent(inout), optional, target :: task
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    call enter()
    call leave(c_scatter_sharded(group%handle, sharding%handle, riffle_array(in), &
        riffle_array(out), root, value_or(dim, last_axis), place_of(task)), stat, errmsg)
  end subroutine scatter_sharded

  subroutine gather_grid(group, grid, local, whole, root, task, stat, errmsg)
    type(riffle_group), intent(in) :: group
    type(riffle_grid), intent(in) :: grid(..)
    type(*), intent(in), target :: local(..)
    type(*), target, optional :: whole(..)
    integer, intent(in) :: root
    type(riffle_task), intent(inout), optional, target :: task
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(c_ptr), allocatable :: list(:)
    allocate (list, source=handles_of(grid))
    call enter()
    call leave(c_gather_grid(group%handle, size(list), list, riffle_array(local), &
        riffle_array(whole), root, place_of(task)), stat, errmsg)
  end subroutine gather_grid

  subroutine scatter_grid(group, grid, whole, local, root, task, stat, errmsg)
    type(riffle_group), intent(in) :: group
    type(riffle_grid), intent(in) :: grid(..)
    type(*), intent(in), target, optional :: whole(..)
    type(*), target :: local(..)
    integer, intent(in) :: root
    type(riffle_task), intent(inout), optional, target :: task
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(c_ptr), allocatable :: list(:)
    allocate (list, source=handles_of(grid))
    call enter()
    call leave(c_scatter_grid(group%handle, size(list), list, riffle_array(whole), &
        riffle_array(local), root, place_of(task)), stat, errmsg)
  end subroutine scatter_grid

  subroutine rooted(operation, group, in, out, root, dim, task, stat, errmsg)
    procedure(rooted_operation) :: operation
    type(riffle_group), intent(in) :: group
    type(*), intent(in), target :: in(..)
    type(*), target :: out(..)
    integer, intent(in) :: root
    integer, intent(in), optional :: dim
    type(riffle_task), intent(inout), optional, target :: task
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    call enter()
    call leave(operation(group%handle, riffle_array(in), riffle_array(out), root, value_or(dim, &
        last_axis), place_of(task)), stat, errmsg)
  end subroutine rooted

  subroutine gather_int8(group, in, out, root, dim, task, stat, errmsg)
    integer(int8), intent(in), target :: in(..)
    include "rooted.inc"
    call rooted(c_gather, group, in, out, root, dim, task, stat, errmsg)
  end subroutine gather_int8

  subroutine gather_int16(group, in, out, root, dim, task, stat, errmsg)
    integer(int16), intent(in), target :: in(..)
    include "rooted.inc"
    call rooted(c_gather, group, in, out, root, dim, task, stat, errmsg)
  end subroutine gather_int16

  subroutine gather_int32(group, in, out, root, dim, task, stat, errmsg)
    integer(int32), intent(in), target :: in(..)
    include "rooted.inc"
    call rooted(c_gather, group, in, out, root, dim, task, stat, errmsg)
  end subroutine gather_int32

  subroutine gather_int64(group, in, out, root, dim, task, stat, errmsg)
    integer(int64), intent(in), target :: in(..)
    include "rooted.inc"
    call rooted(c_gather, group, in, out, root, dim, task, stat, errmsg)
  end subroutine gather_int64

  subroutine gather_real32(group, in, out, root, dim, task, stat, errmsg)
    real(real32), intent(in), target :: in(..)
    include "rooted.inc"
    call rooted(c_gather, group, in, out, root, dim, task, stat, errmsg)
  end subroutine gather_real32

  subroutine gather_real64(group, in, out, root, dim, task, stat, errmsg)
    real(real64), intent(in), target :: in(..)
    include "rooted.inc"
    call rooted(c_gather, group, in, out, root, dim, task, stat, errmsg)
  end subroutine gather_real64

  subroutine gather_complex32(group, in, out, root, dim, task, stat, errmsg)
    complex(real32), intent(in), target :: in(..)
    include "rooted.inc"
    call rooted(c_gather, group, in, out, root, dim, task, stat, errmsg)
  end subroutine gather_complex32

  subroutine gather_complex64(group, in, out, root, dim, task, stat, errmsg)
    complex(real64), intent(in), target :: in(..)
    include "rooted.inc"
    call rooted(c_gather, group, in, out, root, dim, task, stat, errmsg)
  end subroutine gather_complex64

  subroutine gather_logical(group, in, out, root, dim, task, stat, errmsg)
    logical, intent(in), target :: in(..)
    include "rooted.inc"
    call rooted(c_gather, group, in, out, root, dim, task, stat, errmsg)
  end subroutine gather_logical

  subroutine gather_character(group, in, out, root, dim, task, stat, errmsg)
    character(len=*), intent(in), target :: in(..)
    include "rooted.inc"
    call rooted(c_gather, group, in, out, root, dim, task, stat, errmsg)
  end subroutine gather_character

  subroutine gather_list(group, in, out, root, dim, task, stat, errmsg)
    type(riffle_array), intent(in), target :: in(..)
    include "rooted.inc"
    call rooted(c_gather, group, in, out, root, dim, task, stat, errmsg)
  end subroutine gather_list

  subroutine scatter_int8(group, in, out, root, dim, task, stat, errmsg)
    integer(int8), intent(in), target :: in(..)
    include "rooted.inc"
    call rooted(c_scatter, group, in, out, root, dim, task, stat, errmsg)
  end subroutine scatter_int8

  subroutine scatter_int16(group, in, out, root, dim, task, stat, errmsg)
    integer(int16), intent(in), target :: in(..)
    include "rooted.inc"
    call rooted(c_scatter, group, in, out, root, dim, task, stat, errmsg)
  end subroutine scatter_int16

  subroutine scatter_int32(group, in, out, root, dim, task, stat, errmsg)
    integer(int32), intent(in), target :: in(..)
    include "rooted.inc"
    call rooted(c_scatter, group, in, out, root, dim, task, stat, errmsg)
  end subroutine scatter_int32

  subroutine scatter_int64(group, in, out, root, dim, task, stat, errmsg)
    integer(int64), intent(in), target :: in(..)
    include "rooted.inc"
    call rooted(c_scatter, group, in, out, root, dim, task, stat, errmsg)
  end subroutine scatter_int64

  subroutine scatter_real32(group, in, out, root, dim, task, stat, errmsg)
    real(real32), intent(in), target :: in(..)
    include "rooted.inc"
    call rooted(c_scatter, group, in, out, root, dim, task, stat, errmsg)
  end subroutine scatter_real32

  subroutine scatter_real64(group, in, out, root, dim, task, stat, errmsg)
    real(real64), intent(in), target :: in(..)
    include "rooted.inc"
    call rooted(c_scatter, group, in, out, root, dim, task, stat, errmsg)
  end subroutine scatter_real64

  subroutine scatter_complex32(group, in, out, root, dim, task, stat, errmsg)
    complex(real32), intent(in), target :: in(..)
    include "rooted.inc"
    call rooted(c_scatter, group, in, out, root, dim, task, stat, errmsg)
  end subroutine scatter_complex32

  subroutine scatter_complex64(group, in, out, root, dim, task, stat, errmsg)
    complex(real64), intent(in), target :: in(..)
    include "rooted.inc"
    call rooted(c_scatter, group, in, out, root, dim, task, stat, errmsg)
  end subroutine scatter_complex64

  subroutine scatter_logical(group, in, out, root, dim, task, stat, errmsg)
    logical, intent(in), target :: in(..)
    include "rooted.inc"
    call rooted(c_scatter, group, in, out, root, dim, task, stat, errmsg)
  end subroutine scatter_logical

  subroutine scatter_character(group, in, out, root, dim, task, stat, errmsg)
    character(len=*), intent(in), target :: in(..)
    include "rooted.inc"
    call rooted(c_scatter, group, in, out, root, dim, task, stat, errmsg)
  end subroutine scatter_character

  subroutine scatter_list(group, in, out, root, dim, task, stat, errmsg)
    type(riffle_array), intent(in), target :: in(..)
    include "rooted.inc"
    call rooted(c_scatter, group, in, out, root, dim, task, stat, errmsg)
  end subroutine scatter_list

end module riffle_rooted
