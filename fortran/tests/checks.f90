!> Counts failures, and holds arrays in the memory under test.
module checks
  use, intrinsic :: iso_c_binding, only: c_f_pointer, c_int, c_loc, c_ptr, c_size_t
  use, intrinsic :: iso_fortran_env, only: real64
  implicit none (type, external)
  private
  public :: expect, expect_message, test_start_mpi, test_end_mpi, test_use_device, stored, values_of

  integer, public, protected :: failures = 0

  interface
    !> MPI's own module serves only the compiler that built it.
    integer(c_int) function test_start_mpi() bind(c)
      import
    end function test_start_mpi
    subroutine test_end_mpi() bind(c)
    end subroutine test_end_mpi
    subroutine test_use_device(device) bind(c)
      import
      integer(c_int), value :: device
    end subroutine test_use_device
    type(c_ptr) function test_copy_of(host, bytes) bind(c)
      import
      type(c_ptr), value :: host
      integer(c_size_t), value :: bytes
    end function test_copy_of
    subroutine test_read(host, copy, bytes) bind(c)
      import
      type(c_ptr), value :: host, copy
      integer(c_size_t), value :: bytes
    end subroutine test_read
  end interface

contains

  subroutine expect(holds, what)
    logical, intent(in) :: holds
    character(len=*), intent(in) :: what
    if (holds) return
    print "(2a)", "wrong: ", what
    failures = failures + 1
  end subroutine expect

  subroutine expect_message(message, part)
    character(len=*), intent(inout) :: message
    character(len=*), intent(in) :: part
    call expect(index(message, part) > 0, trim(message) // " does not say " // part)
    message = ""
  end subroutine expect_message

  !> On a device, only Riffle can reach its elements, so a copy of a section would end the test.
  function stored(values) result(copy)
    real(real64), intent(in) :: values(:, :)
    real(real64), pointer, contiguous :: copy(:, :)
    real(real64), target :: dense(size(values, 1), size(values, 2))
    dense = values
    call c_f_pointer(test_copy_of(c_loc(dense), 8 * size(dense, kind=c_size_t)), copy, shape(dense))
  end function stored

  function values_of(copy) result(values)
    real(real64), pointer, intent(in) :: copy(:, :)
    real(real64), target :: values(size(copy, 1), size(copy, 2))
    values = 0
    call test_read(c_loc(values), c_loc(copy), 8 * size(values, kind=c_size_t))
  end function values_of

end module checks
