! Calls all that `use perfset` offers. At the end it makes a mistake without a `stat`.
program meters
    use, intrinsic :: ieee_arithmetic, only: ieee_is_nan
    use, intrinsic :: iso_fortran_env, only: int64, output_unit
    use perfset
    implicit none
    type(perfset_meter) :: meter
    type(perfset_metric), allocatable :: metrics(:)
    character(:), allocatable :: text
    character(200) :: message
    double precision :: values(2), seconds
    integer :: qualities(2), stat

    call perfset_region_begin(repeat("x", 3000))
    call perfset_region_items(5000000000_int64)
    call perfset_region_begin("second  ")
    call perfset_region_end_only(repeat("x", 3000))
    call perfset_region_end("second")
    call perfset_region_reset("second")
    call perfset_region_begin("second")
    call perfset_region_end("second")
    call must(perfset_region_read("second", seconds) == 1, "read of a region")
    call must(seconds > 0, "its time")

    call meter%open("tbl", stat=stat, errmsg=message)
    call must(stat == PERFSET_INVALID .and. index(message, "'tlb'") > 0, message)
    call meter%open("tlb", cpus="60000", stat=stat, errmsg=message)
    call must(index(message, "'60000'") > 0, message)
    call meter%open("tlb", pid=2**30, stat=stat, errmsg=message)
    call must(index(message, "no process 1073741824") > 0, message)
    call meter%open("switch/blocked_io/", strict=.true., stat=stat)
    call must(stat == PERFSET_REFUSED, "strict")
    call must(ieee_is_nan(meter%value("elapsed")), "no meter")

    call meter%open("task-clock,switch/blocked_io/", target=PERFSET_THIS_PROCESS, by=PERFSET_BY_THREAD)
    call must(meter%size() == 2, "size")
    call must(meter%index("task-clock  ") == 1, "index")
    call meter%stop(stat)
    call must(stat == PERFSET_WRONG_STATE, "stop")
    call meter%start()
    call meter%reset()
    call meter%read(values, qualities)
    call must(values(1) >= 0 .and. ieee_is_nan(values(2)) .and. qualities(2) == PERFSET_UNAVAILABLE, "read")
    call meter%metrics(metrics)
    call must(size(metrics) == 4 .and. metrics(1)%id == -1 .and. metrics(3)%thread_name == "app", "rows")
    call must(metrics(2)%remedy == "Use 'perfset stat'." .and. metrics(1)%unit /= "", "texts")
    call meter%report(text)
    call must(index(text, metrics(2)%reason) > 0, "report")
    print *, "all is well"
    flush (output_unit)
    call meter%start()

contains

    subroutine must(holds, what)
        logical, intent(in) :: holds
        character(*), intent(in) :: what
        if (holds) return
        print *, "failed: ", what
        error stop 2
    end subroutine
end program
