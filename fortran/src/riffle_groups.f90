!> Groups, and their tasks and prepared calls.
module riffle_groups
  use, intrinsic :: iso_c_binding, only: c_loc, c_null_ptr, c_ptr, c_associated, c_int, c_double
  use, intrinsic :: iso_fortran_env, only: int64, real64
  use riffle_c
  use riffle_calls, only: enter, leave, value_or, integer_of, index_of, text_of
  implicit none (type, external)
  private
  public :: riffle_choose_device, place_of

  !> The standard makes this the same type as mpi_f08's, so that Riffle needs no MPI module.
  type, bind(c) :: MPI_Comm
    integer(c_int) :: MPI_VAL
  end type MPI_Comm

  type, bind(c) :: options
    integer(c_int) :: transport, checked, host_only
    real(c_double) :: timeout
  end type options

  !> Ranks that make calls together.
  type, public :: riffle_group
    type(c_ptr) :: handle = c_null_ptr  !< For passing to C.
  contains
    procedure :: rank => group_rank, size => group_size, local_rank => group_local_rank, &
        device => group_device, comm => group_comm, backend => group_backend, &
        recent_calls => group_recent_calls, buffer_bytes => group_buffer_bytes, &
        release_buffers => group_release_buffers, split => group_split, on => group_on, &
        with_timeout => group_with_timeout, checked => group_checked, record => group_record, &
        prepare => group_prepare, is_empty => group_is_empty, free => group_free
  end type riffle_group

  !> A call that is under way. Waiting for it frees it.
  type, public :: riffle_task
    type(c_ptr) :: handle = c_null_ptr  !< For passing to C.
  contains
    procedure :: test => task_test, wait => task_wait
  end type riffle_task

  !> Calls that have been checked and planned once, to be run many times.
  type, public :: riffle_prepared
    type(c_ptr) :: handle = c_null_ptr  !< For passing to C.
  contains
    procedure :: run => prepared_run, start => prepared_start, &
        can_enqueue => prepared_can_enqueue, enqueue => prepared_enqueue, free => prepared_free
  end type riffle_prepared

  interface riffle_group
    module procedure group_of_integer, group_of_comm
  end interface riffle_group

  interface riffle_choose_device
    module procedure device_for_integer, device_for_comm
  end interface riffle_choose_device

contains

  function group_of_integer(comm, transport, timeout, checked, host_only, stat, &
      errmsg) result(group)
    integer, intent(in) :: comm
    integer, intent(in), optional :: transport
    real(real64), intent(in), optional :: timeout
    logical, intent(in), optional :: checked, host_only
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(riffle_group) :: group
    type(options) :: chosen
    chosen = options(value_or(transport, 0), 0, 0, 0)
    if (present(timeout)) chosen%timeout = timeout
    if (present(checked)) chosen%checked = merge(1, 0, checked)
    if (present(host_only)) chosen%host_only = merge(1, 0, host_only)
    call enter()
    call leave(c_group_create_f(comm, chosen, group%handle), stat, errmsg)
  end function group_of_integer

  function group_of_comm(comm, transport, timeout, checked, host_only, stat, errmsg) result(group)
    type(MPI_Comm), intent(in) :: comm
    integer, intent(in), optional :: transport
    real(real64), intent(in), optional :: timeout
    logical, intent(in), optional :: checked, host_only
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(riffle_group) :: group
    group = group_of_integer(comm%MPI_VAL, transport, timeout, checked, host_only, stat, &
        errmsg)
  end function group_of_comm

  function device_for_integer(comm, stat, errmsg) result(device)
    integer, intent(in) :: comm
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    integer :: device
    call enter()
    call leave(c_choose_device_f(comm, device), stat, errmsg)
  end function device_for_integer

  function device_for_comm(comm, stat, errmsg) result(device)
    type(MPI_Comm), intent(in) :: comm
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    integer :: device
    device = device_for_integer(comm%MPI_VAL, stat, errmsg)
  end function device_for_comm

  function group_rank(group) result(value)
    class(riffle_group), intent(in) :: group
    integer :: value
    value = integer_of(c_group_rank, group%handle)
  end function group_rank

  function group_size(group) result(value)
    class(riffle_group), intent(in) :: group
    integer :: value
    value = integer_of(c_group_size, group%handle)
  end function group_size

  function group_local_rank(group) result(value)
    class(riffle_group), intent(in) :: group
    integer :: value
    value = integer_of(c_group_local_rank, group%handle)
  end function group_local_rank

  function group_device(group) result(value)
    class(riffle_group), intent(in) :: group
    integer :: value
    value = integer_of(c_group_device, group%handle)
  end function group_device

  !> As an integer. For mpi_f08, write MPI_Comm(group%comm()).
  function group_comm(group) result(value)
    class(riffle_group), intent(in) :: group
    integer :: value
    value = integer_of(c_group_comm_f, group%handle)
  end function group_comm

  function group_backend(group, memory) result(text)
    class(riffle_group), intent(in) :: group
    integer, intent(in) :: memory
    character(len=:), allocatable :: text
    type(c_ptr) :: address
    call enter()
    call leave(c_group_backend(group%handle, memory, address))
    text = text_of(address)
  end function group_backend

  function group_recent_calls(group) result(text)
    class(riffle_group), intent(in) :: group
    character(len=:), allocatable :: text
    type(c_ptr) :: address
    call enter()
    call leave(c_group_recent_calls(group%handle, address))
    text = text_of(address)
  end function group_recent_calls

  function group_buffer_bytes(group) result(value)
    class(riffle_group), intent(in) :: group
    integer(int64) :: value
    value = index_of(c_group_buffer_bytes, group%handle)
  end function group_buffer_bytes

  subroutine group_release_buffers(group, stat, errmsg)
    class(riffle_group), intent(in) :: group
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    call enter()
    call leave(c_group_release_buffers(group%handle), stat, errmsg)
  end subroutine group_release_buffers

  function group_split(group, color, key, stat, errmsg) result(part)
    class(riffle_group), intent(in) :: group
    integer, intent(in) :: color
    integer, intent(in), optional :: key
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(riffle_group) :: part
    call enter()
    call leave(c_group_split(group%handle, color, value_or(key, 0), part%handle), stat, errmsg)
  end function group_split

  function group_on(group, stream, stat, errmsg) result(copy)
    class(riffle_group), intent(in) :: group
    type(c_ptr), intent(in) :: stream
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(riffle_group) :: copy
    call enter()
    call leave(c_group_on(group%handle, stream, copy%handle), stat, errmsg)
  end function group_on

  function group_with_timeout(group, seconds, stat, errmsg) result(copy)
    class(riffle_group), intent(in) :: group
    real(real64), intent(in) :: seconds
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(riffle_group) :: copy
    call enter()
    call leave(c_group_with_timeout(group%handle, seconds, copy%handle), stat, errmsg)
  end function group_with_timeout

  function group_checked(group, stat, errmsg) result(copy)
    class(riffle_group), intent(in) :: group
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(riffle_group) :: copy
    call enter()
    call leave(c_group_checked(group%handle, copy%handle), stat, errmsg)
  end function group_checked

  !> From now until `prepare`, operations on the group are recorded, and move nothing.
  subroutine group_record(group, stat, errmsg)
    class(riffle_group), intent(in) :: group
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    call enter()
    call leave(c_record(group%handle), stat, errmsg)
  end subroutine group_record

  function group_prepare(group, stat, errmsg) result(prepared)
    class(riffle_group), intent(in) :: group
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(riffle_prepared) :: prepared
    call enter()
    call leave(c_prepare(group%handle, prepared%handle), stat, errmsg)
  end function group_prepare

  function group_is_empty(group) result(is_empty)
    class(riffle_group), intent(in) :: group
    logical :: is_empty
    is_empty = .not. c_associated(group%handle)
  end function group_is_empty

  subroutine group_free(group)
    class(riffle_group), intent(inout) :: group
    call enter()
    call leave(c_group_free(group%handle))
  end subroutine group_free

  !> Where C is to put the task of a call, or null for a call that blocks. An earlier task in the
  !> same variable is waited for.
  function place_of(task) result(place)
    type(riffle_task), intent(inout), optional, target :: task
    type(c_ptr) :: place
    place = c_null_ptr
    if (.not. present(task)) return
    if (c_task_wait(task%handle) /= riffle_success) call c_abort(c_last_error())
    place = c_loc(task%handle)
  end function place_of

  function task_test(task, stat, errmsg) result(is_done)
    class(riffle_task), intent(inout) :: task
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    logical :: is_done
    integer(c_int) :: flag
    flag = 1
    call enter()
    call leave(c_task_test(task%handle, flag), stat, errmsg)
    is_done = flag /= 0
  end function task_test

  subroutine task_wait(task, stream, stat, errmsg)
    class(riffle_task), intent(inout) :: task
    type(c_ptr), intent(in), optional :: stream
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    call enter()
    if (present(stream)) then
      call leave(c_task_wait_on(task%handle, stream), stat, errmsg)
    else
      call leave(c_task_wait(task%handle), stat, errmsg)
    end if
  end subroutine task_wait

  subroutine prepared_run(prepared, stat, errmsg)
    class(riffle_prepared), intent(in) :: prepared
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    call enter()
    call leave(c_prepared_run(prepared%handle), stat, errmsg)
  end subroutine prepared_run

  function prepared_start(prepared, stat, errmsg) result(task)
    class(riffle_prepared), intent(in) :: prepared
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(riffle_task) :: task
    call enter()
    call leave(c_prepared_start(prepared%handle, task%handle), stat, errmsg)
  end function prepared_start

  function prepared_can_enqueue(prepared) result(can)
    class(riffle_prepared), intent(in) :: prepared
    logical :: can
    can = integer_of(c_prepared_can_enqueue, prepared%handle) /= 0
  end function prepared_can_enqueue

  subroutine prepared_enqueue(prepared, stream, stat, errmsg)
    class(riffle_prepared), intent(in) :: prepared
    type(c_ptr), intent(in) :: stream
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    call enter()
    call leave(c_prepared_enqueue(prepared%handle, stream), stat, errmsg)
  end subroutine prepared_enqueue

  subroutine prepared_free(prepared)
    class(riffle_prepared), intent(inout) :: prepared
    call enter()
    call leave(c_prepared_free(prepared%handle))
  end subroutine prepared_free

end module riffle_groups
