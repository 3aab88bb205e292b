! Regions and meters, for Fortran 2008. Build with `pkg-config --cflags --libs perfset-fortran`.
! A name's trailing blanks are dropped.
module perfset
    use, intrinsic :: iso_c_binding
    use, intrinsic :: iso_fortran_env, only: error_unit, int32, int64, output_unit
    implicit none
    private

    public :: perfset_region_begin, perfset_region_end, perfset_region_end_only
    public :: perfset_region_items, perfset_region_reset, perfset_region_read, perfset_quality_name

    ! As in <perfset/meter.h>.
    integer, parameter, public :: PERFSET_OK = 0, PERFSET_INVALID = 1, PERFSET_REFUSED = 2, &
        PERFSET_FAILED = 3, PERFSET_WRONG_STATE = 4, PERFSET_FORKED = 5
    integer, parameter, public :: PERFSET_EXACT = 0, PERFSET_SCALED = 1, PERFSET_ESTIMATED = 2, &
        PERFSET_SIMULATED = 3, PERFSET_UNAVAILABLE = 4
    integer, parameter, public :: PERFSET_THIS_THREAD = 0, PERFSET_THIS_PROCESS = 1, &
        PERFSET_OTHER_PROCESS = 2, PERFSET_CPUS = 3
    integer, parameter, public :: PERFSET_BY_THREAD = 1, PERFSET_BY_CPU = 2

    ! A text that does not apply is empty.
    type, public :: perfset_metric
        character(:), allocatable :: set, name, title, unit, scope, thread_name
        character(:), allocatable :: reason, remedy, advice
        real(c_double) :: value
        integer :: quality, id
        logical :: user_only
    end type

    ! As with ALLOCATE, a failure ends the program unless `stat` is there to take it.
    type, public :: perfset_meter
        type(c_ptr), private :: handle = c_null_ptr
    contains
        procedure :: open => meter_open
        procedure :: close => meter_close
        procedure :: start => meter_start
        procedure :: stop => meter_stop
        procedure :: reset => meter_reset
        procedure :: value => meter_value
        procedure :: size => meter_size
        procedure :: index => meter_index
        procedure :: read => meter_read
        procedure :: metrics => meter_metrics
        procedure :: report => meter_report
        procedure :: print => meter_print
    end type

    interface perfset_region_items
        module procedure items_32, items_64
    end interface

    ! The library cuts a region's name here.
    integer, parameter :: LONGEST_NAME = 1024

    type, bind(c) :: c_options
        integer(c_size_t) :: size
        type(c_ptr) :: cpus
        integer(c_int) :: target, pid, by, strict
    end type

    type, bind(c) :: c_error
        integer(c_int) :: status
        character(kind=c_char) :: message(1020)
    end type

    type, bind(c) :: c_metric
        type(c_ptr) :: set, name, title, unit, scope, thread_name, reason, remedy, advice
        real(c_double) :: value
        integer(c_int) :: quality, id, user_only
    end type

    abstract interface
        subroutine takes_name(name) bind(c)
            import
            character(kind=c_char), intent(in) :: name(*)
        end subroutine
    end interface

    procedure(takes_name), bind(c, name="perfset_region_begin") :: c_begin
    procedure(takes_name), bind(c, name="perfset_region_end") :: c_end
    procedure(takes_name), bind(c, name="perfset_region_end_only") :: c_end_only
    procedure(takes_name), bind(c, name="perfset_region_reset") :: c_region_reset

    ! One by one, since gfortran 12 loses the VALUE of an abstract interface.
    interface
        subroutine c_close(handle) bind(c, name="perfset_meter_close")
            import
            type(c_ptr), value :: handle
        end subroutine

        subroutine c_results_free(handle) bind(c, name="perfset_results_free")
            import
            type(c_ptr), value :: handle
        end subroutine

        integer(c_int) function c_start(meter) bind(c, name="perfset_meter_start")
            import
            type(c_ptr), value :: meter
        end function

        integer(c_int) function c_stop(meter) bind(c, name="perfset_meter_stop")
            import
            type(c_ptr), value :: meter
        end function

        integer(c_int) function c_reset(meter) bind(c, name="perfset_meter_reset")
            import
            type(c_ptr), value :: meter
        end function

        type(c_ptr) function c_results(handle) bind(c, name="perfset_meter_results")
            import
            type(c_ptr), value :: handle
        end function

        type(c_ptr) function c_results_text(handle) bind(c, name="perfset_results_text")
            import
            type(c_ptr), value :: handle
        end function

        type(c_ptr) function c_quality_name(number) bind(c, name="perfset_quality_name")
            import
            integer(c_int), value :: number
        end function

        type(c_ptr) function c_status_text(number) bind(c, name="perfset_status_text")
            import
            integer(c_int), value :: number
        end function

        subroutine c_items(count) bind(c, name="perfset_region_items")
            import
            integer(c_int64_t), value :: count
        end subroutine

        integer(c_int64_t) function c_region_read(name, seconds) bind(c, name="perfset_region_read")
            import
            character(kind=c_char), intent(in) :: name(*)
            real(c_double), intent(out) :: seconds
        end function

        type(c_ptr) function c_open(names, options, error) bind(c, name="perfset_meter_open")
            import
            character(kind=c_char), intent(in) :: names(*)
            type(c_options), intent(in) :: options
            type(c_error), intent(out) :: error
        end function

        integer(c_int) function c_value(meter, name, value) bind(c, name="perfset_meter_value")
            import
            type(c_ptr), value :: meter
            character(kind=c_char), intent(in) :: name(*)
            real(c_double), intent(out) :: value
        end function

        integer(c_size_t) function c_size(meter) bind(c, name="perfset_meter_size")
            import
            type(c_ptr), value :: meter
        end function

        integer(c_int) function c_index(meter, name) bind(c, name="perfset_meter_index")
            import
            type(c_ptr), value :: meter
            character(kind=c_char), intent(in) :: name(*)
        end function

        integer(c_int) function c_read(meter, values, qualities, count) bind(c, name="perfset_meter_read")
            import
            type(c_ptr), value :: meter
            real(c_double), intent(out) :: values(*)
            integer(c_int), intent(out) :: qualities(*)
            integer(c_size_t), value :: count
        end function

        type(c_ptr) function c_results_at(results, place) bind(c, name="perfset_results_at")
            import
            type(c_ptr), value :: results
            integer(c_size_t), value :: place
        end function

        integer(c_size_t) function c_strlen(text) bind(c, name="strlen")
            import
            type(c_ptr), value :: text
        end function
    end interface

contains

    ! Into a buffer on the stack, since a concatenation would call malloc within what is measured.
    recursive subroutine terminate(name, buffer)
        character(*), intent(in) :: name
        character(LONGEST_NAME + 1, c_char), intent(out) :: buffer
        integer :: length
        length = min(len_trim(name), LONGEST_NAME)
        buffer(:length) = name(:length)
        buffer(length + 1:length + 1) = c_null_char
    end subroutine

    recursive subroutine with_name(action, name)
        procedure(takes_name) :: action
        character(*), intent(in) :: name
        character(LONGEST_NAME + 1, c_char) :: buffer
        call terminate(name, buffer)
        call action(buffer)
    end subroutine

    ! Not a function: gfortran keeps the length of such a result in a variable that threads share.
    recursive subroutine take_text(pointer, text)
        type(c_ptr), intent(in) :: pointer
        character(:), allocatable, intent(out) :: text
        character(kind=c_char), pointer :: letters(:)
        integer :: i
        text = ""
        if (.not. c_associated(pointer)) return
        call c_f_pointer(pointer, letters, [c_strlen(pointer)])
        text = repeat(" ", size(letters))
        do i = 1, size(letters)
            text(i:i) = letters(i)
        end do
    end subroutine

    recursive subroutine perfset_region_begin(name)
        character(*), intent(in) :: name
        call with_name(c_begin, name)
    end subroutine

    recursive subroutine perfset_region_end(name)
        character(*), intent(in) :: name
        call with_name(c_end, name)
    end subroutine

    recursive subroutine perfset_region_end_only(name)
        character(*), intent(in) :: name
        call with_name(c_end_only, name)
    end subroutine

    recursive subroutine perfset_region_reset(name)
        character(*), intent(in) :: name
        call with_name(c_region_reset, name)
    end subroutine

    recursive subroutine items_64(count)
        integer(int64), intent(in) :: count
        if (count > 0) call c_items(count)
    end subroutine

    recursive subroutine items_32(count)
        integer(int32), intent(in) :: count
        call items_64(int(count, int64))
    end subroutine

    recursive function perfset_region_read(name, seconds) result(calls)
        character(*), intent(in) :: name
        real(c_double), intent(out), optional :: seconds
        integer(int64) :: calls
        character(LONGEST_NAME + 1, c_char) :: buffer
        real(c_double) :: real_time
        call terminate(name, buffer)
        calls = c_region_read(buffer, real_time)
        if (present(seconds)) seconds = real_time
    end function

    recursive function perfset_quality_name(quality) result(name)
        integer, intent(in) :: quality
        character(len("unavailable")) :: name
        character(:), allocatable :: text
        call take_text(c_quality_name(int(quality, c_int)), text)
        name = text
    end function

    ! `message` is NULL where the status says all.
    recursive subroutine conclude(status, message, stat, errmsg)
        integer(c_int), intent(in) :: status
        type(c_ptr), intent(in) :: message
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        character(:), allocatable :: text
        if (present(stat)) stat = status
        if (status == PERFSET_OK) return
        call take_text(merge(message, c_status_text(status), c_associated(message)), text)
        if (present(errmsg)) errmsg = text
        if (present(stat)) return
        write (error_unit, "(2a)") "perfset: ", text
        error stop 1
    end subroutine

    ! A `pid` or `cpus` implies its target. A meter that was open is closed first.
    recursive subroutine meter_open(meter, names, target, pid, cpus, by, strict, stat, errmsg)
        class(perfset_meter), intent(inout) :: meter
        character(*), intent(in) :: names
        integer, intent(in), optional :: target, pid, by
        character(*), intent(in), optional :: cpus
        logical, intent(in), optional :: strict
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_options) :: options
        type(c_error), target :: error
        type(c_ptr) :: message
        character(:, c_char), allocatable, target :: list

        options = c_options(0, c_null_ptr, PERFSET_THIS_THREAD, 0, 0, 0)
        options%size = c_sizeof(options)
        if (present(pid)) then
            options%target = PERFSET_OTHER_PROCESS
            options%pid = int(pid, c_int)
        end if
        if (present(cpus)) then
            list = trim(cpus) // c_null_char
            options%target = PERFSET_CPUS
            options%cpus = c_loc(list)
        end if
        if (present(target)) options%target = int(target, c_int)
        if (present(by)) options%by = int(by, c_int)
        if (present(strict)) options%strict = merge(1_c_int, 0_c_int, strict)
        call meter_close(meter)
        meter%handle = c_open(trim(names) // c_null_char, options, error)
        ! Given c_loc of a text as an argument, gfortran mixes up the lengths of the others.
        message = c_loc(error%message)
        call conclude(error%status, message, stat, errmsg)
    end subroutine

    recursive subroutine meter_close(meter)
        class(perfset_meter), intent(inout) :: meter
        call c_close(meter%handle)
        meter%handle = c_null_ptr
    end subroutine

    recursive subroutine meter_start(meter, stat)
        class(perfset_meter), intent(in) :: meter
        integer, intent(out), optional :: stat
        call conclude(c_start(meter%handle), c_null_ptr, stat)
    end subroutine

    recursive subroutine meter_stop(meter, stat)
        class(perfset_meter), intent(in) :: meter
        integer, intent(out), optional :: stat
        call conclude(c_stop(meter%handle), c_null_ptr, stat)
    end subroutine

    recursive subroutine meter_reset(meter, stat)
        class(perfset_meter), intent(in) :: meter
        integer, intent(out), optional :: stat
        call conclude(c_reset(meter%handle), c_null_ptr, stat)
    end subroutine

    ! NaN if it is unavailable.
    recursive function meter_value(meter, name, quality) result(value)
        class(perfset_meter), intent(in) :: meter
        character(*), intent(in) :: name
        integer, intent(out), optional :: quality
        real(c_double) :: value
        character(LONGEST_NAME + 1, c_char) :: buffer
        integer(c_int) :: found
        call terminate(name, buffer)
        found = c_value(meter%handle, buffer, value)
        if (present(quality)) quality = found
    end function

    recursive integer function meter_size(meter)
        class(perfset_meter), intent(in) :: meter
        meter_size = int(c_size(meter%handle))
    end function

    ! From 1; 0 if there is no such metric.
    recursive integer function meter_index(meter, name)
        class(perfset_meter), intent(in) :: meter
        character(*), intent(in) :: name
        meter_index = c_index(meter%handle, trim(name) // c_null_char) + 1
    end function

    ! As many metrics as `values` holds, all from one reading.
    recursive subroutine meter_read(meter, values, qualities, stat)
        class(perfset_meter), intent(in) :: meter
        real(c_double), intent(out) :: values(:)
        integer, intent(out), optional :: qualities(size(values))
        integer, intent(out), optional :: stat
        integer(c_int) :: found(size(values)), status
        status = c_read(meter%handle, values, found, size(values, kind=c_size_t))
        if (present(qualities)) qualities = found
        call conclude(status, c_null_ptr, stat)
    end subroutine

    recursive subroutine take_metric(pointer, metric)
        type(c_ptr), intent(in) :: pointer
        type(perfset_metric), intent(out) :: metric
        type(c_metric), pointer :: given
        call c_f_pointer(pointer, given)
        call take_text(given%set, metric%set)
        call take_text(given%name, metric%name)
        call take_text(given%title, metric%title)
        call take_text(given%unit, metric%unit)
        call take_text(given%scope, metric%scope)
        call take_text(given%thread_name, metric%thread_name)
        call take_text(given%reason, metric%reason)
        call take_text(given%remedy, metric%remedy)
        call take_text(given%advice, metric%advice)
        metric%value = given%value
        metric%quality = given%quality
        metric%id = given%id
        metric%user_only = given%user_only /= 0
    end subroutine

    ! Every metric so far, for the total and then for each thread and CPU.
    recursive subroutine meter_metrics(meter, metrics)
        class(perfset_meter), intent(in) :: meter
        type(perfset_metric), allocatable, intent(out) :: metrics(:)
        type(c_ptr) :: results
        integer(c_size_t) :: count, i
        results = c_results(meter%handle)
        count = 0
        do while (c_associated(c_results_at(results, count)))
            count = count + 1
        end do
        allocate (metrics(count))
        do i = 1, count
            call take_metric(c_results_at(results, i - 1), metrics(i))
        end do
        call c_results_free(results)
    end subroutine

    ! The report for people, with its warnings. Each line ends with new_line("").
    recursive subroutine meter_report(meter, text)
        class(perfset_meter), intent(in) :: meter
        character(:), allocatable, intent(out) :: text
        type(c_ptr) :: results
        results = c_results(meter%handle)
        call take_text(c_results_text(results), text)
        call c_results_free(results)
    end subroutine

    recursive subroutine meter_print(meter, unit)
        class(perfset_meter), intent(in) :: meter
        integer, intent(in), optional :: unit
        character(:), allocatable :: text
        integer :: destination, first, length
        destination = output_unit
        if (present(unit)) destination = unit
        call meter_report(meter, text)
        first = 1
        do while (first <= len(text))
            length = index(text(first:), new_line("")) - 1
            write (destination, "(a)") text(first:first + length - 1)
            first = first + length + 1
        end do
    end subroutine
end module
