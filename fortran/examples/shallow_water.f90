! A mound of water spreads in a periodic basin, on an Arakawa C grid, and a current carries tracer
! particles across it. Lengths are in cells.
!
!     mpiexec -n 4 shallow_water
!
! It fails if water is lost, or if the result differs in any bit from that of one rank.
program shallow_water
  use, intrinsic :: iso_fortran_env, only: real64
  use mpi_f08, only: MPI_COMM_SELF, MPI_COMM_WORLD, MPI_Comm, MPI_Finalize, MPI_Init
  use riffle
  implicit none (type, external)

  integer, parameter :: nx = 48, ny = 36, tracers = 500, steps = 300
  real(real64), parameter :: depth = 1, gravity = 1, dt = 0.25_real64, current = 0.2_real64

  ! The height of the water, and the tracers in order of their numbers, on rank 0.
  real(real64) :: height(nx, ny), places(2, tracers), alone(nx, ny), places_alone(2, tracers)
  real(real64) :: volume(2)
  logical :: is_root

  call MPI_Init()
  call simulate(MPI_COMM_WORLD, height, places, volume, is_root)
  if (is_root) then
    print "(a, f12.6, a, f12.6)", "The volume goes from", volume(1), " to", volume(2)
    if (abs(volume(2) - volume(1)) > 1e-9_real64) error stop "water has been lost"
    call simulate(MPI_COMM_SELF, alone, places_alone, volume, is_root)
    if (any(height /= alone) .or. any(places /= places_alone)) error stop "one rank differs"
    print "(a)", "The water and the tracers are exactly where they are on one rank"
  end if
  call MPI_Finalize()

contains

  subroutine simulate(comm, whole, by_number, volume, is_root)
    type(MPI_Comm), intent(in) :: comm
    real(real64), intent(out) :: whole(:, :), by_number(:, :), volume(2)
    logical, intent(out) :: is_root
    ! A riffle_array describes only a target.
    real(real64), allocatable, target :: h(:, :), u(:, :), v(:, :)
    real(real64), target :: x(2, tracers)
    integer, target :: number(tracers)
    integer :: held, is, ie, js, je, i, j, step
    type(riffle_group) :: world
    type(riffle_grid) :: cells, x_faces, y_faces
    type(riffle_box) :: box
    type(riffle_domain) :: basin
    type(riffle_route) :: route

    world = riffle_group(comm)
    is_root = world%rank() == 0
    cells = riffle_grid_compact([nx, ny], world%size(), periodic=[.true., .true.], halo=[1, 1])
    x_faces = cells%staggered([.true., .false.])
    y_faces = cells%staggered([.false., .true.])
    basin = riffle_domain(cells, [0.0, 0.0], real([nx, ny]))

    ! u(i, j) lies on the west face of cell (i, j), and v(i, j) on its south face.
    box = cells%box(world%rank())
    is = int(box%first(1))
    ie = int(box%last(1))
    js = int(box%first(2))
    je = int(box%last(2))
    allocate (h(is - 1:ie + 1, js - 1:je + 1), source=0.0_real64)
    allocate (u(is - 1:ie + 2, js - 1:je + 1), source=current)
    allocate (v(is - 1:ie + 1, js - 1:je + 2), source=current / 2)
    do concurrent (i = is:ie, j = js:je)
      h(i, j) = 0.5_real64 / (1 + ((i - nx / 3)**2 + (j - ny / 2)**2) / 20.0_real64)**2
    end do
    call riffle_all_reduce(world, sum(h(is:ie, js:je)), volume(1))

    ! Rank 0 releases all the tracers, and the first step hands them out.
    held = merge(tracers, 0, is_root)
    number = [(i, i = 1, tracers)]
    x(1, :) = modulo(number * 0.618_real64, real(nx, real64))
    x(2, :) = number * (ny / (tracers + 1.0_real64))

    do step = 1, steps
      call basin%wrap(x(:, :held))
      route = riffle_route_to_owners(world, basin, x(:, :held))
      call riffle_migrate(world, route, [riffle_array(x), riffle_array(number)])
      held = int(route%rows_out())
      call route%free()

      call riffle_fill_halo(world, cells, h)
      u(is:ie, js:je) = u(is:ie, js:je) - dt * gravity * (h(is:ie, js:je) - h(is - 1:ie - 1, js:je))
      v(is:ie, js:je) = v(is:ie, js:je) - dt * gravity * (h(is:ie, js:je) - h(is:ie, js - 1:je - 1))
      call riffle_fill_halo(world, [x_faces, y_faces], [riffle_array(u), riffle_array(v)])
      h(is:ie, js:je) = h(is:ie, js:je) - dt * depth * (u(is + 1:ie + 1, js:je) - u(is:ie, js:je) &
          + v(is:ie, js + 1:je + 1) - v(is:ie, js:je))
      call drift(x(:, :held), u, v)
    end do

    call riffle_all_reduce(world, sum(h(is:ie, js:je)), volume(2))
    call riffle_gather(world, cells, h, whole, root=0)
    route = riffle_route_by_ids(world, number(:held), [(i, i = 1, merge(tracers, 0, is_root))])
    call riffle_exchange(world, route, x(:, :held), by_number(:, :route%rows_out()))

    call route%free()
    call basin%free()
    call x_faces%free()
    call y_faces%free()
    call cells%free()
    call world%free()
  end subroutine simulate

  !> Moves each tracer with the velocities on the faces of its cell.
  subroutine drift(x, u, v)
    real(real64), intent(inout) :: x(:, :)
    real(real64), allocatable, intent(in) :: u(:, :), v(:, :)
    real(real64) :: within(2)
    integer :: n, i, j
    do n = 1, size(x, 2)
      i = floor(x(1, n)) + 1
      j = floor(x(2, n)) + 1
      within = x(:, n) - [i - 1, j - 1]
      x(:, n) = x(:, n) + dt * ((1 - within) * [u(i, j), v(i, j)] &
          + within * [u(i + 1, j), v(i, j + 1)])
    end do
  end subroutine drift

end program shallow_water
