!> Which rank holds which positions of an axis.
module riffle_shardings
  use, intrinsic :: iso_c_binding, only: c_null_ptr, c_ptr
  use, intrinsic :: iso_fortran_env, only: int64
  use riffle_c
  use riffle_calls, only: enter, leave, value_or, as_index, integer_of, index_of, list_of
  implicit none (type, external)
  private
  public :: riffle_sharding_blocks, riffle_sharding_from_sizes, riffle_sharding_striped, &
      riffle_sharding_zigzag, riffle_sharding_zigzag_documents, riffle_sharding_at_markers, &
      riffle_sharding_from_segments, riffle_sharding_nested, riffle_shard

  !> Positions and slots count from 1.
  type, public :: riffle_sharding
    type(c_ptr) :: handle = c_null_ptr  !< For passing to C.
  contains
    procedure :: length => sharding_length, ranks => sharding_ranks, &
        local_size => sharding_local_size, padding => sharding_padding, owner => sharding_owner, &
        local_index => sharding_local_index, segments => sharding_segments, &
        indices => sharding_indices, local_cu_seqlens => sharding_local_cu_seqlens, &
        free => sharding_free
  end type riffle_sharding

contains

  function riffle_sharding_blocks(length, ranks, stat, errmsg) result(sharding)
    class(*), intent(in) :: length
    integer, intent(in) :: ranks
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(riffle_sharding) :: sharding
    call enter()
    call leave(c_sharding_blocks(as_index(length), ranks, sharding%handle), stat, errmsg)
  end function riffle_sharding_blocks

  function riffle_sharding_from_sizes(sizes, stat, errmsg) result(sharding)
    type(*), intent(in), target :: sizes(..)
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(riffle_sharding) :: sharding
    call enter()
    call leave(c_sharding_from_sizes(riffle_array(sizes), sharding%handle), stat, errmsg)
  end function riffle_sharding_from_sizes

  function riffle_sharding_striped(length, ranks, block, stat, errmsg) result(sharding)
    class(*), intent(in) :: length
    integer, intent(in) :: ranks
    class(*), intent(in), optional :: block
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(riffle_sharding) :: sharding
    integer(int64) :: stripe
    stripe = 1
    if (present(block)) stripe = as_index(block)
    call enter()
    call leave(c_sharding_striped(as_index(length), ranks, stripe, sharding%handle), stat, errmsg)
  end function riffle_sharding_striped

  function riffle_sharding_zigzag(length, ranks, remainder, stat, errmsg) result(sharding)
    class(*), intent(in) :: length
    integer, intent(in) :: ranks
    integer, intent(in), optional :: remainder
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(riffle_sharding) :: sharding
    call enter()
    call leave(c_sharding_zigzag(as_index(length), ranks, value_or(remainder, riffle_spread), &
        sharding%handle), stat, errmsg)
  end function riffle_sharding_zigzag

  function riffle_sharding_zigzag_documents(cu_seqlens, ranks, remainder, stat, &
      errmsg) result(sharding)
    type(*), intent(in), target :: cu_seqlens(..)
    integer, intent(in) :: ranks
    integer, intent(in), optional :: remainder
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(riffle_sharding) :: sharding
    call enter()
    call leave(c_sharding_zigzag_documents(riffle_array(cu_seqlens), ranks, value_or(remainder, &
        riffle_spread), sharding%handle), stat, errmsg)
  end function riffle_sharding_zigzag_documents

  function riffle_sharding_at_markers(length, markers, ranks, stat, errmsg) result(sharding)
    class(*), intent(in) :: length
    type(*), intent(in), target :: markers(..)
    integer, intent(in) :: ranks
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(riffle_sharding) :: sharding
    call enter()
    call leave(c_sharding_at_markers(as_index(length), riffle_array(markers), ranks, &
        sharding%handle), stat, errmsg)
  end function riffle_sharding_at_markers

  function riffle_sharding_from_segments(length, ranks, owners, firsts, sizes, stat, &
      errmsg) result(sharding)
    class(*), intent(in) :: length
    integer, intent(in) :: ranks
    type(*), intent(in), target :: owners(..), firsts(..), sizes(..)
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(riffle_sharding) :: sharding
    call enter()
    call leave(c_sharding_from_segments(as_index(length), ranks, riffle_array(owners), &
        riffle_array(firsts), riffle_array(sizes), sharding%handle), stat, errmsg)
  end function riffle_sharding_from_segments

  function riffle_sharding_nested(outer, inner_ranks, stat, errmsg) result(sharding)
    type(riffle_sharding), intent(in) :: outer
    integer, intent(in) :: inner_ranks
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(riffle_sharding) :: sharding
    call enter()
    call leave(c_sharding_nested(outer%handle, inner_ranks, sharding%handle), stat, errmsg)
  end function riffle_sharding_nested

  function sharding_length(sharding) result(value)
    class(riffle_sharding), intent(in) :: sharding
    integer(int64) :: value
    value = index_of(c_sharding_length, sharding%handle)
  end function sharding_length

  function sharding_ranks(sharding) result(value)
    class(riffle_sharding), intent(in) :: sharding
    integer :: value
    value = integer_of(c_sharding_ranks, sharding%handle)
  end function sharding_ranks

  function sharding_local_size(sharding, rank) result(value)
    class(riffle_sharding), intent(in) :: sharding
    integer, intent(in) :: rank
    integer(int64) :: value
    call enter()
    call leave(c_sharding_local_size(sharding%handle, rank, value))
  end function sharding_local_size

  function sharding_padding(sharding, rank) result(value)
    class(riffle_sharding), intent(in) :: sharding
    integer, intent(in) :: rank
    integer(int64) :: value
    call enter()
    call leave(c_sharding_padding(sharding%handle, rank, value))
  end function sharding_padding

  function sharding_owner(sharding, position) result(value)
    class(riffle_sharding), intent(in) :: sharding
    class(*), intent(in) :: position
    integer :: value
    call enter()
    call leave(c_sharding_owner(sharding%handle, as_index(position), value))
  end function sharding_owner

  function sharding_local_index(sharding, position) result(value)
    class(riffle_sharding), intent(in) :: sharding
    class(*), intent(in) :: position
    integer(int64) :: value
    call enter()
    call leave(c_sharding_local_index(sharding%handle, as_index(position), value))
  end function sharding_local_index

  !> A column for each, with its first position and its size.
  function sharding_segments(sharding, rank) result(values)
    class(riffle_sharding), intent(in) :: sharding
    integer, intent(in) :: rank
    integer(int64), allocatable :: values(:, :)
    associate (pairs => list_of(c_sharding_segments, sharding%handle, rank))
      values = reshape(pairs, [2, size(pairs) / 2])
    end associate
  end function sharding_segments

  function sharding_indices(sharding, rank) result(values)
    class(riffle_sharding), intent(in) :: sharding
    integer, intent(in) :: rank
    integer(int64), allocatable :: values(:)
    values = list_of(c_sharding_indices, sharding%handle, rank)
  end function sharding_indices

  function sharding_local_cu_seqlens(sharding, rank) result(values)
    class(riffle_sharding), intent(in) :: sharding
    integer, intent(in) :: rank
    integer(int64), allocatable :: values(:)
    values = list_of(c_sharding_local_cu_seqlens, sharding%handle, rank)
  end function sharding_local_cu_seqlens

  subroutine sharding_free(sharding)
    class(riffle_sharding), intent(inout) :: sharding
    call enter()
    call leave(c_sharding_free(sharding%handle))
  end subroutine sharding_free

  subroutine riffle_shard(sharding, rank, full, local, dim, stream, stat, errmsg)
    type(riffle_sharding), intent(in) :: sharding
    integer, intent(in) :: rank
    type(*), intent(in), target :: full(..)
    type(*), target :: local(..)
    integer, intent(in), optional :: dim
    type(c_ptr), intent(in), optional :: stream
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    call enter()
    call leave(c_shard(value_or(stream), sharding%handle, rank, riffle_array(full), &
        riffle_array(local), value_or(dim, last_axis)), stat, errmsg)
  end subroutine riffle_shard

end module riffle_shardings
