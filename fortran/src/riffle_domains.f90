!> Which rank owns which part of space. Positions are (axes, rows).
module riffle_domains
  use, intrinsic :: iso_c_binding, only: c_null_ptr, c_ptr, c_int
  use, intrinsic :: iso_fortran_env, only: int32, int64, real64
  use riffle_c
  use riffle_calls, only: enter, leave, value_or
  use riffle_groups, only: riffle_group
  use riffle_grids, only: riffle_grid
  implicit none (type, external)
  private
  public :: riffle_domain_blocks, riffle_domain_gathered, riffle_domain_from_edges, &
      riffle_any_outside

  !> Corners may be of single or double precision.
  type, public :: riffle_domain
    type(c_ptr) :: handle = c_null_ptr  !< For passing to C.
  contains
    procedure :: periodic => domain_periodic, grid => domain_grid, low => domain_low, &
        high => domain_high, tilted => domain_tilted, stretched => domain_stretched, &
        tilt => domain_tilt, free => domain_free
    procedure, private :: domain_wrap, wrap_with_images, wrap_with_int32, wrap_with_int64
    generic :: wrap => domain_wrap, wrap_with_images, wrap_with_int32, wrap_with_int64
  end type riffle_domain

  interface riffle_domain
    module procedure domain_of_grid
  end interface riffle_domain

contains

  function domain_of_grid(grid, low, high, stat, errmsg) result(domain)
    type(riffle_grid), intent(in) :: grid
    type(*), intent(in), target :: low(..), high(..)
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(riffle_domain) :: domain
    call enter()
    call leave(c_domain_create(grid%handle, riffle_array(low), riffle_array(high), &
        domain%handle), stat, errmsg)
  end function domain_of_grid

  !> `edges` is a list, with an array for each axis.
  function riffle_domain_from_edges(grid, edges, stat, errmsg) result(domain)
    type(riffle_grid), intent(in) :: grid
    type(*), intent(in), target :: edges(..)
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(riffle_domain) :: domain
    call enter()
    call leave(c_domain_from_edges(grid%handle, riffle_array(edges), domain%handle), stat, errmsg)
  end function riffle_domain_from_edges

  function riffle_domain_blocks(low, high, ranks_per_axis, stat, errmsg) result(domain)
    type(*), intent(in), target :: low(..), high(..), ranks_per_axis(..)
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(riffle_domain) :: domain
    call enter()
    call leave(c_domain_blocks(riffle_array(low), riffle_array(high), &
        riffle_array(ranks_per_axis), domain%handle), stat, errmsg)
  end function riffle_domain_blocks

  function riffle_domain_gathered(group, my_low, my_high, stat, errmsg) result(domain)
    type(riffle_group), intent(in) :: group
    type(*), intent(in), target :: my_low(..), my_high(..)
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(riffle_domain) :: domain
    call enter()
    call leave(c_domain_gathered(group%handle, riffle_array(my_low), riffle_array(my_high), &
        domain%handle), stat, errmsg)
  end function riffle_domain_gathered

  function domain_periodic(domain, flags, stat, errmsg) result(copy)
    class(riffle_domain), intent(in) :: domain
    logical, intent(in) :: flags(:)
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(riffle_domain) :: copy
    integer, target :: numbers(size(flags))
    numbers = merge(1, 0, flags)
    call enter()
    call leave(c_domain_periodic(domain%handle, riffle_array(numbers), copy%handle), stat, errmsg)
  end function domain_periodic

  function domain_tilted(domain, tilt, stat, errmsg) result(copy)
    class(riffle_domain), intent(in) :: domain
    type(*), intent(in), target :: tilt(..)
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(riffle_domain) :: copy
    call enter()
    call leave(c_domain_tilted(domain%handle, riffle_array(tilt), copy%handle), stat, errmsg)
  end function domain_tilted

  function domain_stretched(domain, low, high, stat, errmsg) result(copy)
    class(riffle_domain), intent(in) :: domain
    type(*), intent(in), target :: low(..), high(..)
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(riffle_domain) :: copy
    call enter()
    call leave(c_domain_stretched(domain%handle, riffle_array(low), riffle_array(high), &
        copy%handle), stat, errmsg)
  end function domain_stretched

  function domain_tilt(domain) result(values)
    class(riffle_domain), intent(in) :: domain
    real(real64), allocatable :: values(:)
    real(real64) :: all(3)
    integer(int64) :: count
    count = size(all)
    call enter()
    call leave(c_domain_tilt(domain%handle, all, count))
    values = all(:count)
  end function domain_tilt

  function domain_grid(domain) result(grid)
    class(riffle_domain), intent(in) :: domain
    type(riffle_grid) :: grid
    call enter()
    call leave(c_domain_grid(domain%handle, grid%handle))
  end function domain_grid

  function domain_low(domain, rank) result(values)
    class(riffle_domain), intent(in) :: domain
    integer, intent(in), optional :: rank
    real(real64), allocatable :: values(:)
    real(real64) :: all(riffle_max_rank)
    integer(int64) :: count
    count = size(all)
    call enter()
    call leave(c_domain_low(domain%handle, rank, all, count))
    values = all(:count)
  end function domain_low

  function domain_high(domain, rank) result(values)
    class(riffle_domain), intent(in) :: domain
    integer, intent(in), optional :: rank
    real(real64), allocatable :: values(:)
    real(real64) :: all(riffle_max_rank)
    integer(int64) :: count
    count = size(all)
    call enter()
    call leave(c_domain_high(domain%handle, rank, all, count))
    values = all(:count)
  end function domain_high

  subroutine domain_wrap(domain, positions, stream, stat, errmsg)
    class(riffle_domain), intent(in) :: domain
    type(*), target :: positions(..)
    type(c_ptr), intent(in), optional :: stream
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    call enter()
    call leave(c_domain_wrap(value_or(stream), domain%handle, riffle_array(positions)), stat, &
        errmsg)
  end subroutine domain_wrap

  subroutine wrap_with_images(domain, positions, images, stream, stat, errmsg)
    class(riffle_domain), intent(in) :: domain
    type(*), target :: positions(..)
    type(riffle_array), intent(in), target :: images
    type(c_ptr), intent(in), optional :: stream
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    call enter()
    call leave(c_domain_wrap_with_images(value_or(stream), domain%handle, &
        riffle_array(positions), riffle_array(images)), stat, errmsg)
  end subroutine wrap_with_images

  subroutine wrap_with_int32(domain, positions, images, stream, stat, errmsg)
    class(riffle_domain), intent(in) :: domain
    type(*), target :: positions(..)
    integer(int32), intent(inout), target :: images(..)
    type(c_ptr), intent(in), optional :: stream
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    call enter()
    call leave(c_domain_wrap_with_images(value_or(stream), domain%handle, &
        riffle_array(positions), riffle_array(images)), stat, errmsg)
  end subroutine wrap_with_int32

  subroutine wrap_with_int64(domain, positions, images, stream, stat, errmsg)
    class(riffle_domain), intent(in) :: domain
    type(*), target :: positions(..)
    integer(int64), intent(inout), target :: images(..)
    type(c_ptr), intent(in), optional :: stream
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    call enter()
    call leave(c_domain_wrap_with_images(value_or(stream), domain%handle, &
        riffle_array(positions), riffle_array(images)), stat, errmsg)
  end subroutine wrap_with_int64

  subroutine domain_free(domain)
    class(riffle_domain), intent(inout) :: domain
    call enter()
    call leave(c_domain_free(domain%handle))
  end subroutine domain_free

  function riffle_any_outside(group, domain, positions, margin, stat, errmsg) result(is_any)
    type(riffle_group), intent(in) :: group
    type(riffle_domain), intent(in) :: domain
    type(*), intent(in), target :: positions(..)
    real(real64), intent(in), optional :: margin
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    logical :: is_any
    real(real64) :: width
    integer(c_int) :: flag
    width = 0
    if (present(margin)) width = margin
    flag = 0
    call enter()
    call leave(c_any_outside(group%handle, domain%handle, riffle_array(positions), width, flag), &
        stat, errmsg)
    is_any = flag /= 0
  end function riffle_any_outside

end module riffle_domains
