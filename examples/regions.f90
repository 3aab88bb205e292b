! Marks the phases of a program.
!
!     gfortran regions.f90 -o regions $(pkg-config --cflags --libs perfset-fortran)
!     perfset stat -- ./regions
program phases
    use perfset
    implicit none
    double precision :: field(100) = 1
    integer :: i

    call perfset_region_begin("solve")
    do i = 1, 5
        call perfset_region_begin("step")
        field = (cshift(field, 1) + cshift(field, -1)) / 2
        call perfset_region_items(size(field))
        call perfset_region_end("step")
    end do
    call perfset_region_end("solve")
    print *, sum(field)
end program
