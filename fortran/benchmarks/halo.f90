! Times plain calls from Fortran, from C++, and by hand with MPI: the least of one number, and a
! periodic halo of width 2 round a cube on each rank. The ranks lie along the last axis, so MPI
! needs no packing.
!
!     mpiexec -n 2 riffle-fortran-bench 16 128
program halo
  use, intrinsic :: iso_c_binding, only: c_double, c_int, c_ptr
  use, intrinsic :: iso_fortran_env, only: real64
  use mpi_f08
  use riffle
  implicit none (type, external)

  interface
    type(c_ptr) function set_up_in_cxx(field, side, width) bind(c)
      import
      real(c_double), target :: field(*)
      integer(c_int), value :: side, width
    end function set_up_in_cxx
    subroutine halo_in_cxx(calls) bind(c)
      import
      type(c_ptr), value :: calls
    end subroutine halo_in_cxx
    real(c_double) function min_in_cxx(calls, number) bind(c)
      import
      type(c_ptr), value :: calls
      real(c_double), value :: number
    end function min_in_cxx
    subroutine free_in_cxx(calls) bind(c)
      import
      type(c_ptr), value :: calls
    end subroutine free_in_cxx
  end interface

  integer, parameter :: w = 2, rounds = 41, from_fortran = 1, from_cxx = 2, by_hand = 3
  integer, parameter :: minimum = 1, filling = 2
  real(real64), allocatable, target, asynchronous :: u(:, :, :)
  type(riffle_group) :: world
  type(riffle_grid) :: grid
  type(c_ptr) :: in_cxx
  type(MPI_Request) :: requests(4)
  character(len=20) :: word
  integer :: n, argument

  call MPI_Init()
  world = riffle_group(MPI_COMM_WORLD)
  if (world%rank() == 0) print "(a10, 3a14, a10)", "call", "Fortran (us)", "C++ (us)", "MPI (us)", &
      "faster"
  do argument = 1, command_argument_count()
    call get_command_argument(argument, word)
    read (word, *) n
    if (n < w .or. n > 1000) error stop "a side must be from 2 to 1000"
    call set_up()
    if (argument == 1) call report("min", minimum, 2000)
    call report("halo " // word, filling, max(1, 200000 / n**2))
    call tear_down()
  end do
  call world%free()
  call MPI_Finalize()

contains

  subroutine set_up()
    integer :: slab, below, above
    allocate (u(1 - w:n + w, 1 - w:n + w, 1 - w:n + w))
    grid = riffle_grid_blocks([n, n, n * world%size()], [1, 1, world%size()], &
        periodic=[.true., .true., .true.], halo=[w, w, w])
    in_cxx = set_up_in_cxx(u, n, w)

    slab = w * (n + 2 * w)**2
    below = modulo(world%rank() - 1, world%size())
    above = modulo(world%rank() + 1, world%size())
    associate (double => MPI_DOUBLE_PRECISION, all => MPI_COMM_WORLD)
      call MPI_Recv_init(u(1 - w, 1 - w, n + 1), slab, double, above, 0, all, requests(1))
      call MPI_Recv_init(u(1 - w, 1 - w, 1 - w), slab, double, below, 1, all, requests(2))
      call MPI_Send_init(u(1 - w, 1 - w, 1), slab, double, below, 0, all, requests(3))
      call MPI_Send_init(u(1 - w, 1 - w, n - w + 1), slab, double, above, 1, all, requests(4))
    end associate
  end subroutine set_up

  subroutine tear_down()
    integer :: i
    do i = 1, size(requests)
      call MPI_Request_free(requests(i))
    end do
    call free_in_cxx(in_cxx)
    call grid%free()
    deallocate (u)
  end subroutine tear_down

  subroutine run(workload, contender)
    integer, intent(in) :: workload, contender
    if (workload == minimum) call run_min(contender)
    if (workload == filling) call run_halo(contender)
  end subroutine run

  subroutine run_halo(contender)
    integer, intent(in) :: contender
    if (contender == from_cxx) call halo_in_cxx(in_cxx)
    if (contender == from_fortran) call riffle_fill_halo(world, grid, u)
    if (contender /= by_hand) return
    call wrap_planes(u, n)
    call MPI_Startall(size(requests), requests)
    call MPI_Waitall(size(requests), requests, MPI_STATUSES_IGNORE)
  end subroutine run_halo

  subroutine run_min(contender)
    integer, intent(in) :: contender
    if (contender == from_cxx) u(1, 1, 1) = min_in_cxx(in_cxx, u(2, 1, 1))
    if (contender == from_fortran) call riffle_all_reduce(world, u(2, 1, 1), u(1, 1, 1), riffle_min)
    if (contender /= by_hand) return
    call MPI_Allreduce(u(2, 1, 1), u(1, 1, 1), 1, MPI_DOUBLE_PRECISION, MPI_MIN, MPI_COMM_WORLD)
  end subroutine run_min

  subroutine wrap_planes(f, side)
    integer, intent(in) :: side
    real(real64), intent(inout) :: f(1 - w:side + w, 1 - w:side + w, 1 - w:side + w)
    integer :: i, j, k
    do k = 1, side
      do concurrent (j = 1:side, i = 1:w)
        f(i - w, j, k) = f(side - w + i, j, k)
        f(side + i, j, k) = f(i, j, k)
      end do
      do concurrent (j = 1:w, i = 1 - w:side + w)
        f(i, j - w, k) = f(i, side - w + j, k)
        f(i, side + j, k) = f(i, j, k)
      end do
    end do
  end subroutine wrap_planes

  subroutine require_same_results(workload)
    integer, intent(in) :: workload
    real(real64), allocatable :: start(:, :, :), expected(:, :, :)
    integer :: contender
    allocate (start, expected, mold=u)
    call random_number(start)
    do contender = by_hand, from_fortran, -1
      u(:, :, :) = start + world%rank()
      call run(workload, contender)
      if (contender == by_hand) expected(:, :, :) = u
      if (any(u /= expected)) error stop "the contenders differ"
    end do
  end subroutine require_same_results

  !> The contenders take turns, and each gets the median of its slowest rank's times.
  subroutine report(name, workload, calls)
    character(len=*), intent(in) :: name
    integer, intent(in) :: workload, calls
    real(real64) :: seconds(rounds, 3), slowest(rounds, 3), median(3), start
    integer :: round, turn, contender, i
    call require_same_results(workload)
    do round = 1, rounds
      do turn = 1, 3
        contender = 1 + modulo(round + turn, 3)
        call run(workload, contender)
        call MPI_Barrier(MPI_COMM_WORLD)
        start = MPI_Wtime()
        do i = 1, calls
          call run(workload, contender)
        end do
        seconds(round, contender) = (MPI_Wtime() - start) / calls
      end do
    end do
    call riffle_all_reduce(world, seconds, slowest, riffle_max)
    do contender = 1, 3
      associate (times => slowest(:, contender))
        median(contender) = maxval(times, [(2 * count(times < times(round)) < rounds, &
            round = 1, rounds)])
      end associate
    end do
    if (world%rank() == 0) print "(a10, 3f14.2, f9.2, a)", name, 1e6_real64 * median, &
        median(by_hand) / median(from_fortran), "x"
  end subroutine report

end program halo
