! Code that is marked for LIKWID. Its regions overlap, as they may there.
!
!     gfortran markers.f90 -o markers $(pkg-config --cflags --libs perfset-compat)
!     perfset stat -- ./markers
program markers
    use likwid
    implicit none
    double precision :: events(1), seconds
    integer :: i, event_count = size(events), calls

    call likwid_markerInit()
    do i = 1, 5
        call likwid_markerStartRegion("exchange")
        call likwid_markerStartRegion("compute")
        call likwid_markerStopRegion("exchange")
        call likwid_markerStopRegion("compute")
    end do
    call likwid_markerGetRegion("compute", event_count, events, seconds, calls)
    print "(a, i0)", "calls of compute: ", calls
    call likwid_markerClose()
end program
