!> Which rank holds which box of cells.
module riffle_grids
  use, intrinsic :: iso_c_binding, only: c_null_ptr, c_ptr, c_int
  use, intrinsic :: iso_fortran_env, only: int64
  use riffle_c
  use riffle_calls, only: enter, leave, value_or, integer_of, list_of
  use riffle_groups, only: riffle_group
  implicit none (type, external)
  private
  public :: riffle_grid_blocks, riffle_grid_compact, riffle_grid_from_boxes, &
      riffle_grid_gathered, handles_of

  !> The cells from `first` up to and including `last` on each axis.
  type, public :: riffle_box
    integer(int64), allocatable :: first(:), last(:)
  end type riffle_box

  !> Cells and axes count from 1. If it has owners, the last axis of a field counts boxes.
  type, public :: riffle_grid
    type(c_ptr) :: handle = c_null_ptr  !< For passing to C.
  contains
    procedure :: periodic => grid_periodic, with_halo => grid_with_halo, &
        with_depth => grid_with_depth, staggered => grid_staggered, &
        with_leading_axes => grid_with_leading_axes, along => grid_along, axes => grid_axes, &
        ranks => grid_ranks, is_periodic => grid_is_periodic, owner => grid_owner, &
        extents => grid_extents, whole_extents => grid_whole_extents, halo => grid_halo, &
        local_extents => grid_local_extents, neighbours => grid_neighbours, box => grid_box, &
        boxes => grid_boxes, interior => grid_interior, interiors => grid_interiors, &
        free => grid_free
  end type riffle_grid

  interface riffle_grid
    module procedure riffle_grid_gathered
  end interface riffle_grid

contains

  function riffle_grid_blocks(extents, ranks_per_axis, periodic, halo, stat, errmsg) result(grid)
    type(*), intent(in), target :: extents(..), ranks_per_axis(..)
    logical, intent(in), optional :: periodic(:)
    type(*), intent(in), target, optional :: halo(..)
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(riffle_grid) :: grid
    integer(c_int) :: status
    call enter()
    status = c_grid_blocks(riffle_array(extents), riffle_array(ranks_per_axis), grid%handle)
    call add_options(grid, status, periodic, halo)
    call leave(status, stat, errmsg)
  end function riffle_grid_blocks

  function riffle_grid_compact(extents, ranks, periodic, halo, stat, errmsg) result(grid)
    type(*), intent(in), target :: extents(..)
    integer, intent(in) :: ranks
    logical, intent(in), optional :: periodic(:)
    type(*), intent(in), target, optional :: halo(..)
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(riffle_grid) :: grid
    integer(c_int) :: status
    call enter()
    status = c_grid_compact(riffle_array(extents), ranks, grid%handle)
    call add_options(grid, status, periodic, halo)
    call leave(status, stat, errmsg)
  end function riffle_grid_compact

  function riffle_grid_from_boxes(extents, boxes, owners, periodic, halo, stat, errmsg) result(grid)
    type(*), intent(in), target :: extents(..)
    type(riffle_box), intent(in) :: boxes(:)
    type(*), intent(in), target, optional :: owners(..)
    logical, intent(in), optional :: periodic(:)
    type(*), intent(in), target, optional :: halo(..)
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(riffle_grid) :: grid
    integer(int64), allocatable, target :: corners(:)
    type(riffle_array), allocatable :: ranks
    integer :: i
    integer(c_int) :: status
    corners = [(corners_of(boxes(i), size(extents)), i = 1, size(boxes))]
    if (present(owners)) ranks = riffle_array(owners)
    call enter()
    status = c_grid_from_boxes(riffle_array(extents), riffle_array(corners), ranks, grid%handle)
    call add_options(grid, status, periodic, halo)
    call leave(status, stat, errmsg)
  end function riffle_grid_from_boxes

  function riffle_grid_gathered(group, extents, first, last, periodic, halo, stat, &
      errmsg) result(grid)
    type(riffle_group), intent(in) :: group
    type(*), intent(in), target :: extents(..), first(..), last(..)
    logical, intent(in), optional :: periodic(:)
    type(*), intent(in), target, optional :: halo(..)
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(riffle_grid) :: grid
    integer(c_int) :: status
    call enter()
    status = c_grid_gathered(group%handle, riffle_array(extents), riffle_array(first), &
        riffle_array(last), grid%handle)
    call add_options(grid, status, periodic, halo)
    call leave(status, stat, errmsg)
  end function riffle_grid_gathered

  !> Replaces a new grid by a copy for each option, until one fails.
  subroutine add_options(grid, status, periodic, halo)
    type(riffle_grid), intent(inout) :: grid
    integer(c_int), intent(inout) :: status
    logical, intent(in), optional :: periodic(:)
    type(*), intent(in), target, optional :: halo(..)
    integer, allocatable, target :: numbers(:)
    type(c_ptr) :: old
    if (status == riffle_success .and. present(periodic)) then
      old = grid%handle
      allocate (numbers, source=merge(1, 0, periodic))
      status = c_grid_periodic(old, riffle_array(numbers), grid%handle)
      status = max(status, c_grid_free(old))
    end if
    if (status == riffle_success .and. present(halo)) then
      old = grid%handle
      status = c_grid_with_halo(old, riffle_array(halo), riffle_array(halo), grid%handle)
      status = max(status, c_grid_free(old))
    end if
  end subroutine add_options

  function grid_periodic(grid, flags, stat, errmsg) result(copy)
    class(riffle_grid), intent(in) :: grid
    logical, intent(in) :: flags(:)
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(riffle_grid) :: copy
    integer, target :: numbers(size(flags))
    numbers = merge(1, 0, flags)
    call enter()
    call leave(c_grid_periodic(grid%handle, riffle_array(numbers), copy%handle), stat, errmsg)
  end function grid_periodic

  function grid_with_halo(grid, low, high, stat, errmsg) result(copy)
    class(riffle_grid), intent(in) :: grid
    type(*), intent(in), target :: low(..)
    type(*), intent(in), target, optional :: high(..)
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(riffle_grid) :: copy
    type(riffle_array) :: above
    above = riffle_array(low)
    if (present(high)) above = riffle_array(high)
    call enter()
    call leave(c_grid_with_halo(grid%handle, riffle_array(low), above, copy%handle), stat, errmsg)
  end function grid_with_halo

  function grid_with_depth(grid, depths, stat, errmsg) result(copy)
    class(riffle_grid), intent(in) :: grid
    type(*), intent(in), target :: depths(..)
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(riffle_grid) :: copy
    call enter()
    call leave(c_grid_with_depth(grid%handle, riffle_array(depths), copy%handle), stat, errmsg)
  end function grid_with_depth

  function grid_staggered(grid, flags, shared, stat, errmsg) result(copy)
    class(riffle_grid), intent(in) :: grid
    logical, intent(in) :: flags(:)
    integer, intent(in), optional :: shared
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(riffle_grid) :: copy
    integer, target :: numbers(size(flags))
    numbers = merge(1, 0, flags)
    call enter()
    call leave(c_grid_staggered(grid%handle, riffle_array(numbers), value_or(shared, &
        riffle_owned), copy%handle), stat, errmsg)
  end function grid_staggered

  function grid_with_leading_axes(grid, count, stat, errmsg) result(copy)
    class(riffle_grid), intent(in) :: grid
    integer, intent(in) :: count
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(riffle_grid) :: copy
    call enter()
    call leave(c_grid_with_leading_axes(grid%handle, count, copy%handle), stat, errmsg)
  end function grid_with_leading_axes

  function grid_along(grid, axis, stat, errmsg) result(copy)
    class(riffle_grid), intent(in) :: grid
    integer, intent(in) :: axis
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(riffle_grid) :: copy
    call enter()
    call leave(c_grid_along(grid%handle, axis, copy%handle), stat, errmsg)
  end function grid_along

  function grid_axes(grid) result(value)
    class(riffle_grid), intent(in) :: grid
    integer :: value
    value = integer_of(c_grid_axes, grid%handle)
  end function grid_axes

  function grid_ranks(grid) result(value)
    class(riffle_grid), intent(in) :: grid
    integer :: value
    value = integer_of(c_grid_ranks, grid%handle)
  end function grid_ranks

  function grid_is_periodic(grid, axis) result(is_periodic)
    class(riffle_grid), intent(in) :: grid
    integer, intent(in) :: axis
    logical :: is_periodic
    integer(c_int) :: flag
    call enter()
    call leave(c_grid_is_periodic(grid%handle, axis, flag))
    is_periodic = flag /= 0
  end function grid_is_periodic

  function grid_owner(grid, cell) result(value)
    class(riffle_grid), intent(in) :: grid
    type(*), intent(in), target :: cell(..)
    integer :: value
    call enter()
    call leave(c_grid_owner(grid%handle, riffle_array(cell), value))
  end function grid_owner

  function grid_extents(grid) result(values)
    class(riffle_grid), intent(in) :: grid
    integer(int64), allocatable :: values(:)
    values = list_of(c_grid_extents, grid%handle)
  end function grid_extents

  function grid_whole_extents(grid) result(values)
    class(riffle_grid), intent(in) :: grid
    integer(int64), allocatable :: values(:)
    values = list_of(c_grid_whole_extents, grid%handle)
  end function grid_whole_extents

  function grid_halo(grid) result(values)
    class(riffle_grid), intent(in) :: grid
    integer(int64), allocatable :: values(:)
    values = list_of(c_grid_halo, grid%handle)
  end function grid_halo

  function grid_local_extents(grid, rank) result(values)
    class(riffle_grid), intent(in) :: grid
    integer, intent(in) :: rank
    integer(int64), allocatable :: values(:)
    values = list_of(c_grid_local_extents, grid%handle, rank)
  end function grid_local_extents

  function grid_neighbours(grid, rank) result(values)
    class(riffle_grid), intent(in) :: grid
    integer, intent(in) :: rank
    integer(int64), allocatable :: values(:)
    values = list_of(c_grid_neighbours, grid%handle, rank)
  end function grid_neighbours

  function grid_box(grid, rank) result(box)
    class(riffle_grid), intent(in) :: grid
    integer, intent(in) :: rank
    type(riffle_box) :: box
    box = box_of(list_of(c_grid_box, grid%handle, rank))
  end function grid_box

  function grid_interior(grid, rank) result(box)
    class(riffle_grid), intent(in) :: grid
    integer, intent(in) :: rank
    type(riffle_box) :: box
    box = box_of(list_of(c_grid_interior, grid%handle, rank))
  end function grid_interior

  function grid_boxes(grid, rank) result(boxes)
    class(riffle_grid), intent(in) :: grid
    integer, intent(in) :: rank
    type(riffle_box), allocatable :: boxes(:)
    boxes = boxes_of(list_of(c_grid_boxes, grid%handle, rank), 2 * grid%axes())
  end function grid_boxes

  function grid_interiors(grid, rank) result(boxes)
    class(riffle_grid), intent(in) :: grid
    integer, intent(in) :: rank
    type(riffle_box), allocatable :: boxes(:)
    boxes = boxes_of(list_of(c_grid_interiors, grid%handle, rank), 2 * grid%axes())
  end function grid_interiors

  subroutine grid_free(grid)
    class(riffle_grid), intent(inout) :: grid
    call enter()
    call leave(c_grid_free(grid%handle))
  end subroutine grid_free

  !> A box that was never set is empty. One with other axes gets corners that every grid refuses.
  function corners_of(box, axes) result(corners)
    type(riffle_box), intent(in) :: box
    integer, intent(in) :: axes
    integer(int64) :: corners(2 * axes)
    corners(:axes) = 1
    corners(axes + 1:) = 0
    if (.not. (allocated(box%first) .or. allocated(box%last))) return
    corners = -1
    if (.not. (allocated(box%first) .and. allocated(box%last))) return
    if (size(box%first) == axes .and. size(box%last) == axes) corners = [box%first, box%last]
  end function corners_of

  function box_of(corners) result(box)
    integer(int64), intent(in) :: corners(:)
    type(riffle_box) :: box
    allocate (box%first, source=corners(:size(corners) / 2))
    allocate (box%last(size(box%first)), source=corners(size(box%first) + 1:))
  end function box_of

  function boxes_of(corners, each) result(boxes)
    integer(int64), intent(in) :: corners(:)
    integer, intent(in) :: each
    type(riffle_box), allocatable :: boxes(:)
    integer :: i
    allocate (boxes(size(corners) / each))
    do i = 1, size(boxes)
      boxes(i) = box_of(corners((i - 1) * each + 1:i * each))
    end do
  end function boxes_of

  !> Of one grid, or of a list. Anything else has none, which C refuses.
  function handles_of(grids) result(handles)
    type(riffle_grid), intent(in) :: grids(..)
    type(c_ptr), allocatable :: handles(:)
    select rank (grids)
    rank (0)
      handles = [grids%handle]
    rank (1)
      handles = grids%handle
    rank default
      allocate (handles(0))
    end select
  end function handles_of

end module riffle_grids
