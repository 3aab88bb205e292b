! Counts the page faults of 1,000 fresh pages, and the switches of 200 sleeps.
!
!     gfortran meter.f90 -o meter $(pkg-config --cflags --libs perfset-fortran) && ./meter
program measure
    use, intrinsic :: iso_c_binding, only: c_int, c_long
    use perfset
    implicit none

    interface
        subroutine usleep(microseconds) bind(c)
            import
            integer(c_int), value :: microseconds
        end subroutine

        subroutine prctl(option, a, b, c, d) bind(c)
            import
            integer(c_long), value :: option, a, b, c, d
        end subroutine
    end interface

    integer(c_long), parameter :: NO_HUGE_PAGES = 41, ON = 1, UNUSED = 0
    character, allocatable, volatile :: pages(:, :)
    character(*), parameter :: names(3) = [character(12) :: "page_faults", "switches", "instructions"]
    type(perfset_meter) :: meter
    double precision :: value
    integer :: i, quality

    call prctl(NO_HUGE_PAGES, ON, UNUSED, UNUSED, UNUSED)
    allocate (pages(65536, 1000))
    call usleep(1)
    call meter%open("overview")

    call meter%start()
    pages(65536, :) = "x"
    do i = 1, 200
        call usleep(100)
    end do
    call meter%stop()

    do i = 1, size(names)
        value = meter%value(names(i), quality)
        print "(2a, f0.0, 3a)", trim(names(i)), ": ", value, " (", trim(perfset_quality_name(quality)), ")"
    end do
    call meter%print()
    call meter%close()
end program
