!> What every procedure does around its call of C.
module riffle_calls
  use, intrinsic :: iso_c_binding, only: c_char, c_f_pointer, c_int, c_loc, c_null_char, &
      c_null_ptr, c_ptr, c_size_t
  use, intrinsic :: iso_fortran_env, only: int32, int64
  use riffle_c, only: c_abort, c_count_from, c_last_error, list_query, number_query, rank_query, &
      riffle_success
  implicit none (type, external)
  private
  public :: enter, leave, value_or, as_index, integer_of, index_of, list_of, text_of

  interface value_or
    module procedure integer_or, pointer_or_null
  end interface value_or

  interface list_of
    module procedure list_of_handle, list_of_rank
  end interface list_of

  interface
    integer(c_size_t) function strlen(text) bind(c)
      import
      type(c_ptr), value :: text
    end function strlen
  end interface

contains

  !> Until `leave`, this thread's axes, indices and messages count from 1.
  subroutine enter()
    if (c_count_from(1) /= riffle_success) call c_abort(c_last_error())
  end subroutine enter

  !> An error ends the job, unless there is a `stat` to take it.
  subroutine leave(status, stat, errmsg)
    integer(c_int), intent(in) :: status
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    if (c_count_from(0) /= riffle_success) call c_abort(c_last_error())
    if (present(stat)) stat = status
    if (status == riffle_success) return
    if (.not. present(stat)) call c_abort(c_last_error())
    if (present(errmsg)) errmsg = text_of(c_last_error())
  end subroutine leave

  function text_of(address) result(text)
    type(c_ptr), intent(in) :: address
    character(len=:), allocatable :: text
    character(kind=c_char), pointer :: letters(:)
    call c_f_pointer(address, letters, [strlen(address)])
    text = transfer(letters, repeat(" ", size(letters)))
  end function text_of

  integer function integer_or(given, otherwise)
    integer, intent(in), optional :: given
    integer, intent(in) :: otherwise
    integer_or = otherwise
    if (present(given)) integer_or = given
  end function integer_or

  type(c_ptr) function pointer_or_null(given)
    type(c_ptr), intent(in), optional :: given
    pointer_or_null = c_null_ptr
    if (present(given)) pointer_or_null = given
  end function pointer_or_null

  !> Anything but an integer is a mistake in the program, and so ends the job.
  integer(int64) function as_index(number)
    class(*), intent(in) :: number
    character(len=80), target :: message
    as_index = 0
    select type (number)
    type is (integer(int32))
      as_index = number
    type is (integer(int64))
      as_index = number
    class default
      message = "a length or a position must be an integer of 32 or 64 bits" // c_null_char
      call c_abort(c_loc(message(1:1)))
    end select
  end function as_index

  integer function integer_of(query, handle)
    procedure(number_query) :: query
    type(c_ptr), intent(in) :: handle
    integer(c_int) :: value
    call enter()
    call leave(query(handle, value))
    integer_of = value
  end function integer_of

  function index_of(query, handle) result(value)
    procedure(number_query) :: query
    type(c_ptr), intent(in) :: handle
    integer(int64) :: value
    call enter()
    call leave(query(handle, value))
  end function index_of

  function list_of_handle(query, handle) result(values)
    procedure(list_query) :: query
    type(c_ptr), intent(in) :: handle
    integer(int64), allocatable :: values(:)
    integer(int64) :: count
    count = 0
    call enter()
    call leave(query(handle, count=count))
    allocate (values(count))
    call enter()
    call leave(query(handle, values, count))
  end function list_of_handle

  function list_of_rank(query, handle, rank) result(values)
    procedure(rank_query) :: query
    type(c_ptr), intent(in) :: handle
    integer, intent(in) :: rank
    integer(int64), allocatable :: values(:)
    integer(int64) :: count
    count = 0
    call enter()
    call leave(query(handle, rank, count=count))
    allocate (values(count))
    call enter()
    call leave(query(handle, rank, values, count))
  end function list_of_rank

end module riffle_calls
