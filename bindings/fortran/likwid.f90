! LIKWID's markers as perfset regions. Build with `pkg-config --cflags --libs perfset-compat`.
! The subroutines are in libperfset-compat, which suits any compiler.
module likwid
    implicit none
    private :: plain, takes_text

    abstract interface
        subroutine plain()
        end subroutine

        subroutine takes_text(regionTag)
            character(*), intent(in) :: regionTag
        end subroutine
    end interface

    procedure(plain) :: likwid_markerInit, likwid_markerThreadInit, likwid_markerNextGroup, &
        likwid_markerClose
    procedure(takes_text) :: likwid_markerRegisterRegion, likwid_markerStartRegion, &
        likwid_markerStopRegion, likwid_markerResetRegion

    interface
        subroutine likwid_markerWriteFile(markerfile)
            character(*), intent(in) :: markerfile
        end subroutine

        ! Gives the time and the calls, and no events: those are in perfset's report.
        subroutine likwid_markerGetRegion(regionTag, nr_events, events, time, count)
            character(*), intent(in) :: regionTag
            integer, intent(inout) :: nr_events
            double precision, intent(inout) :: events(*)
            double precision, intent(out) :: time
            integer, intent(out) :: count
        end subroutine
    end interface
end module
