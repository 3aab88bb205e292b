#include "tools/store/schema-private.h"

#include "events/model/ceiling.h"
#include "events/model/work.h"

/* clang-format off */
#define ROW TaskRow
static const Field task[] = {
    PLAIN(target, TEXT), ENUM(target_kind, TARGET_CGROUP + 1), PLAIN(cpus, IDLIST),
    ENUM(levels, 1 << LEVEL_COUNT), PLAIN(passes, UNSIGNED), PLAIN(started_at, U64),
    PLAIN(exit_status, INT), ENUM(end_cause, END_UNKNOWN + 1), PLAIN(failure, OPTIONAL_TEXT),
    PLAIN(host, TEXT), PLAIN(kernel, TEXT), PLAIN(cpu_name, TEXT), PLAIN(cpu_model, OPTIONAL_TEXT),
    PLAIN(online, IDLIST), PLAIN(allowed, IDLIST), PLAIN(cache_line, UNSIGNED),
    PLAIN(threads_per_core, UNSIGNED), ADDED(2, rank, INT, "-1"), ADDED(2, job_size, UNSIGNED, "0"),
    ADDED(3, simulated, OPTIONAL_TEXT, "NULL"),
    {0}};
#undef ROW
#define ROW WordRow
static const Field words[] = {ENUM(kind, WORD_KIND_COUNT), PLAIN(text, TEXT), {0}};
#undef ROW
#define ROW CpuPlace
static const Field places[] = {
    NAMED("cpu", id[LEVEL_CPU], INT), NAMED("core", id[LEVEL_CORE], INT),
    NAMED("l3", id[LEVEL_L3], INT), NAMED("numa", id[LEVEL_NUMA], INT),
    NAMED("package", id[LEVEL_PACKAGE], INT), {0}};
#undef ROW
#define ROW SetSource
static const Field sets[] = {PLAIN(name, TEXT), PLAIN(text, TEXT), {0}};
#undef ROW
#define ROW Reason
static const Field reasons[] = {PLAIN(cause, TEXT), PLAIN(remedy, OPTIONAL_TEXT), {0}};
#undef ROW
#define ROW Counter
static const Field counters[] = {
    NAMED("group_id", group, UNSIGNED), PLAIN(pass, INT), PLAIN(seat, OPTIONAL_TEXT),
    {"kind", FIELD_ENUM, offsetof(ROW, event.kind), EVENT_KIND_COUNT, 0, NULL},
    NAMED("name", event.name, TEXT), NAMED("quantity", event.quantity, OPTIONAL_TEXT),
    NAMED("pmu", event.pmu, TEXT), NAMED("type", event.type, UNSIGNED),
    NAMED("config", event.config, U64), NAMED("config1", event.config1, U64),
    NAMED("config2", event.config2, U64), NAMED("exclude_user", event.exclude_user, BOOL),
    NAMED("exclude_kernel", event.exclude_kernel, BOOL), NAMED("user_only", event.user_only, BOOL),
    NAMED("scale", event.scale, DOUBLE), NAMED("unit", event.unit, TEXT),
    NAMED("cpus", event.cpus, IDLIST),
    {"unproven", FIELD_BOOL, offsetof(ROW, event.unproven), 0, 3, "0"}, {0}};
#undef ROW
#define ROW PlannedMetric
static const Field metrics[] = {
    NAMED("set_name", set, TEXT), PLAIN(set_title, TEXT), PLAIN(name, TEXT), PLAIN(title, TEXT),
    PLAIN(description, TEXT), PLAIN(unit, TEXT), PLAIN(better, OPTIONAL_TEXT), PLAIN(formula, TEXT),
    PLAIN(warn, OPTIONAL_TEXT), PLAIN(advice, TEXT), PLAIN(can_be_negative, BOOL),
    {"parent", FIELD_OPTIONAL_TEXT, offsetof(ROW, parent), 0, 3, "NULL"},
    {"threshold", FIELD_OPTIONAL_TEXT, offsetof(ROW, threshold), 0, 3, "NULL"}, {0}};
#undef ROW
#define ROW Run
static const Field runs[] = {
    PLAIN(repeat, UNSIGNED), PLAIN(pass, UNSIGNED), PLAIN(elapsed_ns, U64),
    {"cpu_ns", FIELD_DOUBLE, offsetof(ROW, cpu_ns.number), 0, 3, "0"},
    {"cpu_quality", FIELD_QUALITY, offsetof(ROW, cpu_ns.quality), QUALITY_UNAVAILABLE + 1, 3, "3"},
    {"cpu_cause", FIELD_CAUSE, offsetof(ROW, cpu_ns.reason), 0, 3, "'the recording is too old to have it'"},
    {"cpu_remedy", FIELD_REMEDY, offsetof(ROW, cpu_ns.reason), 0, 3, "NULL"},
    ADDED(3, escaped, BOOL, "0"), {0}};
#undef ROW
#define ROW Interval
static const Field intervals[] = {PLAIN(start_ns, U64), PLAIN(end_ns, U64), {0}};
#undef ROW
#define ROW Thread
static const Field threads[] = {
    ROW_OF(run, RUNS), PLAIN(pid, INT), PLAIN(tid, INT), PLAIN(name, NAME), PLAIN(start_ns, U64),
    PLAIN(end_ns, U64), PLAIN(ended, BOOL), ADDED(3, blind_ns, U64, "0"),
    ADDED(4, creator, INT, "0"),
    ADDED(4, program, INT, "0"), ADDED(4, cgroup, OPTIONAL_TEXT, "NULL"), {0}};
#undef ROW
#define ROW ProcessInfo
static const Field processes[] = {
    ROW_OF(thread, THREADS), PLAIN(pid, INT), PLAIN(ppid, INT), PLAIN(parent_thread, INT),
    PLAIN(command, OPTIONAL_TEXT), PLAIN(peak_bytes, U64), PLAIN(peak_seen_ns, U64), {0}};
#undef ROW
#define ROW Reading
static const Field readings[] = {
    ROW_OF(run, RUNS), PLAIN(interval, UNSIGNED), ROW_OF(counter, COUNTERS), PLAIN(cpu, INT),
    PLAIN(pid, INT), PLAIN(tid, INT), PLAIN(count, U64), PLAIN(enabled_ns, U64),
    PLAIN(running_ns, U64), QUALITY(quality), NAMED("cause", reason, CAUSE),
    NAMED("remedy", reason, REMEDY), {0}};
#undef ROW
#define ROW MemoryNode
static const Field memory_nodes[] = {PLAIN(node, INT), PLAIN(bytes, U64), {0}};
#undef ROW
#define ROW Applied
static const Field applied[] = {
    ROW_OF(run, RUNS), ENUM(spread, SPREAD_COUNT), PLAIN(cpus, TEXT), ENUM(policy, POLICY_COUNT),
    PLAIN(nodes, TEXT), {0}};
#undef ROW
#define ROW Affinity
static const Field bindings[] = {
    ROW_OF(run, RUNS), PLAIN(pid, INT), PLAIN(tid, INT), PLAIN(name, TEXT), PLAIN(cpus, TEXT),
    PLAIN(seat, INT), {0}};
#undef ROW
#define ROW Pages
static const Field pages[] = {
    ROW_OF(run, RUNS), PLAIN(pid, INT), PLAIN(process, TEXT), ENUM(kind, AREA_KIND_COUNT),
    PLAIN(name, TEXT), NAMED("start_address", start, U64), NAMED("end_address", end, U64),
    ENUM(policy, POLICY_COUNT), PLAIN(node, INT), PLAIN(bytes, U64), PLAIN(seen_ns, U64),
    PLAIN(at_exit, BOOL), {0}};
#undef ROW
#define ROW Stay
static const Field stays[] = {
    ROW_OF(thread, THREADS), PLAIN(node, INT), PLAIN(running_ns, U64), PLAIN(queued_ns, U64),
    PLAIN(arrivals, UNSIGNED), PLAIN(has_gaps, BOOL), {0}};
#undef ROW
#define ROW ExperimentTerms
static const Field experiment[] = {
    ENUM(kind, EXPERIMENT_KIND_COUNT), ENUM(stop, STOP_CAUSE_COUNT), PLAIN(threshold_pct, DOUBLE),
    ENUM(nodes, NODES_KIND_COUNT), ADDED(4, ranked_by, INT, "-1"), {0}};
#undef ROW
#define ROW Candidate
static const Field candidates[] = {
    PLAIN(name, TEXT), PLAIN(command, TEXT), PLAIN(source, OPTIONAL_TEXT), PLAIN(against, UNSIGNED),
    PLAIN(placement, OPTIONAL_TEXT), PLAIN(verified, BOOL), PLAIN(cpus, OPTIONAL_TEXT),
    PLAIN(memory, OPTIONAL_TEXT), PLAIN(spread, OPTIONAL_TEXT), PLAIN(numactl, OPTIONAL_TEXT),
    PLAIN(threads, UNSIGNED), {0}};
#undef ROW
#define ROW Gauge
static const Field gauges[] = {
    PLAIN(name, TEXT), PLAIN(title, TEXT), PLAIN(unit, TEXT), PLAIN(better, OPTIONAL_TEXT),
    {"kind", FIELD_ENUM, offsetof(ROW, kind), GAUGE_KIND_COUNT, 4, "0"}, {0}};
#undef ROW
#define ROW ParameterValue
static const Field settings[] = {
    ROW_OF(candidate, CANDIDATES), PLAIN(argument, UNSIGNED), PLAIN(parameter, TEXT),
    PLAIN(value, TEXT), {0}};
#undef ROW
#define ROW Trial
static const Field trials[] = {
    ROW_OF(candidate, CANDIDATES), PLAIN(round, UNSIGNED), PLAIN(start_ns, U64),
    PLAIN(exit_status, INT), PLAIN(profiled, BOOL), {0}};
#undef ROW
#define ROW Outcome
static const Field outcomes[] = {
    ROW_OF(trial, TRIALS), ROW_OF(gauge, GAUGES), NAMED("value", value.number, DOUBLE),
    {"quality", FIELD_QUALITY, offsetof(ROW, value.quality), QUALITY_UNAVAILABLE + 1, 0, NULL},
    NAMED("user_only", value.user_only, BOOL), NAMED("cause", value.reason, CAUSE),
    NAMED("remedy", value.reason, REMEDY), ADDED(4, divisor, DOUBLE, "0.0"), {0}};
#undef ROW
#define ROW Portion
static const Field portions[] = {
    ROW_OF(trial, TRIALS), ENUM(kind, PORTION_KIND_COUNT), PLAIN(name, TEXT),
    PLAIN(module, OPTIONAL_TEXT), PLAIN(seconds, DOUBLE), ADDED(3, file, OPTIONAL_TEXT, "NULL"),
    ADDED(3, parameters, OPTIONAL_TEXT, "NULL"), ADDED(3, count, OPTIONAL_TEXT, "NULL"),
    ADDED(3, amount, DOUBLE, "0.0"), {0}};
#undef ROW
#define ROW Gate
static const Field gates[] = {
    PLAIN(rule, TEXT), ROW_OF(gauge, GAUGES), PLAIN(above, BOOL), PLAIN(limit_pct, DOUBLE), {0}};
#undef ROW
#define ROW Region
static const Field regions[] = {PLAIN(parent, INT), PLAIN(name, TEXT), {0}};
#undef ROW
#define ROW RegionTotal
static const Field region_totals[] = {
    ROW_OF(run, RUNS), ROW_OF(region, REGIONS), ENUM(level, LEVEL_THREAD + 1), PLAIN(task, INT),
    PLAIN(first_ns, U64), PLAIN(calls, U64), PLAIN(recursive_calls, U64), PLAIN(unfinished, U64),
    PLAIN(items, U64), PLAIN(real_ns, U64), PLAIN(self_ns, U64), PLAIN(cpu_ns, U64),
    PLAIN(min_ns, U64), PLAIN(p99_ns, U64), PLAIN(max_ns, U64), PLAIN(timer_ns, U64),
    PLAIN(glanced_ns, U64), PLAIN(process_ns, U64), PLAIN(user_ns, U64), PLAIN(ticked_ns, U64),
    PLAIN(among_threads, BOOL), PLAIN(has_threads, BOOL), PLAIN(in_script, BOOL),
    ADDED(3, has_walls, BOOL, "0"), ADDED(3, wall_least_ns, U64, "0"), ADDED(3, wall_most_ns, U64, "0"),
    ADDED(3, worker_ns, U64, "0"), ADDED(3, others_ns, U64, "0"), ADDED(3, is_sampled, BOOL, "0"),
    ADDED(3, has_split, BOOL, "min(ticked_ns, cpu_ns) >= 100000000"), {0}};
#undef ROW
#define ROW RegionReading
static const Field region_readings[] = {
    ROW_OF(total, REGION_TOTALS), ROW_OF(counter, COUNTERS), PLAIN(count, U64),
    PLAIN(enabled_ns, U64), PLAIN(running_ns, U64), QUALITY(quality),
    NAMED("cause", reason, CAUSE), NAMED("remedy", reason, REMEDY),
    ADDED(3, has_process_count, BOOL, "0"), ADDED(3, process_count, U64, "0"), {0}};
#undef ROW
#define ROW RegionSpan
static const Field region_spans[] = {
    ROW_OF(region, REGIONS), ROW_OF(thread, THREADS), PLAIN(start_ns, U64), PLAIN(length_ns, U64),
    PLAIN(unfinished, BOOL), {0}};
#undef ROW
#define ROW Ceiling
static const Field ceilings[] = {
    ENUM(kind, CEILING_KIND_COUNT), ENUM(tier, TIER_COUNT), PLAIN(kernel, OPTIONAL_TEXT),
    PLAIN(threads, UNSIGNED), PLAIN(cpu_node, INT), PLAIN(memory_node, INT), PLAIN(cpu, INT),
    PLAIN(other_cpu, INT), PLAIN(bytes, U64), NAMED("value", value.number, DOUBLE),
    {"quality", FIELD_QUALITY, offsetof(ROW, value.quality), QUALITY_UNAVAILABLE + 1, 0, NULL},
    NAMED("cause", value.reason, CAUSE), NAMED("remedy", value.reason, REMEDY),
    PLAIN(traffic, DOUBLE), PLAIN(spread_pct, DOUBLE), PLAIN(code, OPTIONAL_TEXT),
    PLAIN(cpus, TEXT), PLAIN(probed_at, U64), PLAIN(verified, BOOL), PLAIN(emulated, BOOL), {0}};
#undef ROW
#define ROW Work
#define AMOUNT(column, index) NAMED(column, amounts[index], DOUBLE)
#define BY_LEVEL(suffix, first) \
    AMOUNT("l2_" suffix, first), AMOUNT("l3_" suffix, (first) + 1), AMOUNT("memory_" suffix, (first) + 2)
static const Field work[] = {
    ENUM(scope, WORK_SCOPES), PLAIN(name, TEXT), PLAIN(module, OPTIONAL_TEXT),
    PLAIN(file, OPTIONAL_TEXT), PLAIN(parameters, OPTIONAL_TEXT), PLAIN(line, UNSIGNED),
    PLAIN(calls, U64),
    {"quality", FIELD_QUALITY, offsetof(ROW, trust.quality), QUALITY_UNAVAILABLE + 1, 0, NULL},
    NAMED("cause", trust.reason, CAUSE), NAMED("remedy", trust.reason, REMEDY),
    AMOUNT("instructions", WORK_INSTRUCTIONS), AMOUNT("flops", WORK_FLOPS),
    AMOUNT("double_flops", WORK_DOUBLE_FLOPS), AMOUNT("scalar_flops", WORK_SCALAR_FLOPS),
    BY_LEVEL("read_bytes", WORK_READ_BYTES), BY_LEVEL("write_bytes", WORK_WRITE_BYTES),
    BY_LEVEL("loads", WORK_LOAD_MISSES), {0}};
#undef ROW
#define ROW Sampling
#define OVERHEAD(member) {"cost_" #member, FIELD_U64, offsetof(ROW, overhead.member), 0, 4, "0"}
static const Field sampling[] = {
    PLAIN(event, TEXT), PLAIN(frequency, UNSIGNED), PLAIN(sees_kernel, BOOL),
    PLAIN(sees_faults, BOOL), PLAIN(traces_io, BOOL), PLAIN(attributes_counters, BOOL),
    PLAIN(overflowed, BOOL), PLAIN(lost, U64), PLAIN(throttles, U64), ADDED(2, escaped, BOOL, "0"),
    PLAIN(quota_throttled_ns, U64), PLAIN(sharing, OPTIONAL_TEXT), PLAIN(sharing_samples, U64),
    ADDED(4, counts_faults, BOOL, "0"), ADDED(4, thinned, BOOL, "0"),
    OVERHEAD(elapsed_ns), OVERHEAD(own_ns), OVERHEAD(samples), OVERHEAD(switches),
    OVERHEAD(untraced_switches), OVERHEAD(faults), OVERHEAD(sample_ns), OVERHEAD(switch_ns),
    OVERHEAD(untraced_switch_ns), OVERHEAD(fault_ns), {0}};
#undef ROW
#define ROW CodeModule
static const Field modules[] = {
    PLAIN(name, TEXT), PLAIN(path, OPTIONAL_TEXT), PLAIN(build_id, OPTIONAL_TEXT),
    ENUM(kind, CODE_KIND_COUNT), ADDED(4, runtime, OPTIONAL_TEXT, "NULL"),
    ADDED(4, named_by, OPTIONAL_TEXT, "NULL"), ADDED(4, lack, OPTIONAL_TEXT, "NULL"),
    ADDED(4, remedy, OPTIONAL_TEXT, "NULL"), {0}};
#undef ROW
#define ROW Function
static const Field functions[] = {
    ROW_OF(module, MODULES), NAMED("name", symbol, TEXT), ADDED(3, file, OPTIONAL_TEXT, "NULL"),
    ADDED(3, line, UNSIGNED, "0"), ADDED(3, parameters, OPTIONAL_TEXT, "NULL"), {0}};
#undef ROW
#define ROW Location
static const Field locations[] = {
    ROW_OF(function, FUNCTIONS), PLAIN(address, U64), PLAIN(file, OPTIONAL_TEXT),
    PLAIN(line, UNSIGNED), PLAIN(inlined, BOOL), {0}};
#undef ROW
#define ROW Stack
static const Field stacks[] = {ROW_OF(caller, STACKS), ROW_OF(location, LOCATIONS), {0}};
#undef ROW
#define ROW Sample
static const Field samples[] = {
    PLAIN(time_ns, U64), ROW_OF(thread, THREADS), ROW_OF(stack, STACKS), PLAIN(stream, UNSIGNED),
    PLAIN(in_kernel, BOOL), PLAIN(period, U64), {0}};
#undef ROW
#define ROW Resource
static const Field resources[] = {
    ENUM(kind, RESOURCE_KIND_COUNT), PLAIN(name, TEXT), PLAIN(file_system, OPTIONAL_TEXT),
    PLAIN(device, OPTIONAL_TEXT), PLAIN(mode, OPTIONAL_TEXT), PLAIN(size, U64), PLAIN(address, U64),
    {0}};
#undef ROW
#define ROW Wait
static const Field waits[] = {
    ROW_OF(resource, RESOURCES), ROW_OF(stack, STACKS), PLAIN(call, OPTIONAL_TEXT), {0}};
#undef ROW
#define ROW Span
static const Field spans[] = {
    ROW_OF(thread, THREADS), PLAIN(start_ns, U64), PLAIN(length_ns, U64), ENUM(state, STATE_COUNT),
    ROW_OF(wait, WAITS), PLAIN(trap_ns, U64), PLAIN(merged, BOOL),
    ADDED(3, switch_ns, U64, "0"), ADDED(3, active_ns, U64, "0"),
    {"waker_basis", FIELD_ENUM, offsetof(Span, waker.basis), WAKER_BASIS_COUNT, 4, "0"},
    {"waker", FIELD_REFERENCE, offsetof(Span, waker.thread), TABLE_THREADS, 4, "0"},
    {"waker_stack", FIELD_REFERENCE, offsetof(Span, waker.stack), TABLE_STACKS, 4, "0"},
    ADDED(4, continues, BOOL, "0"), ADDED(4, parts, UNSIGNED, "0"), {0}};
#undef ROW
#define ROW Storm
static const Field storms[] = {
    PLAIN(start_ns, U64), PLAIN(length_ns, U64), PLAIN(traced_ns, U64), PLAIN(windows, UNSIGNED),
    PLAIN(look_ns, U64), {0}};
#undef ROW
#define ROW Transfer
/* Until version 3, a descriptor that leapt made its scan's shares a guess. */
#define GUESSED(bytes) "CASE WHEN NOT (SELECT traces_io FROM sampling) AND EXISTS (" \
    "SELECT 1 FROM transfers AS other NOT INDEXED" \
    " WHERE other.id IN (transfers.id - 1, transfers.id + 1) AND other.time_ns = transfers.time_ns" \
    " AND other." bytes " > 0 AND other.random + transfers.random > 0) THEN " bytes " ELSE 0 END"
static const Field transfers[] = {
    PLAIN(time_ns, U64), ROW_OF(thread, THREADS), ROW_OF(resource, RESOURCES), PLAIN(reads, U64),
    PLAIN(writes, U64), PLAIN(read_bytes, U64), PLAIN(write_bytes, U64),
    PLAIN(device_read_bytes, U64), PLAIN(device_write_bytes, U64), PLAIN(sequential, U64),
    PLAIN(random, U64), ADDED(3, read_doubt, U64, GUESSED("read_bytes")),
    ADDED(3, write_doubt, U64, GUESSED("write_bytes")), {0}};
#undef ROW
#define ROW DeviceUse
static const Field devices[] = {
    PLAIN(name, TEXT), PLAIN(reads, U64), PLAIN(writes, U64), PLAIN(read_bytes, U64),
    PLAIN(write_bytes, U64), PLAIN(busy_ns, U64), {0}};
#undef ROW
#define ROW Access
static const Field accesses[] = {
    PLAIN(time_ns, U64), ROW_OF(thread, THREADS), ROW_OF(stack, STACKS), PLAIN(cpu, INT),
    PLAIN(address, U64), PLAIN(space, U64), PLAIN(position, U64), PLAIN(width, UNSIGNED),
    PLAIN(reads, BOOL), PLAIN(writes, BOOL), PLAIN(hit_modified, BOOL), PLAIN(object, TEXT),
    PLAIN(field, OPTIONAL_TEXT), {0}};
#undef ROW
#define ROW Burst
static const Field bursts[] = {
    PLAIN(space, U64), PLAIN(position, U64), PLAIN(hits, UNSIGNED), PLAIN(alternations, UNSIGNED),
    {0}};
#undef ROW
#define ROW FirstTouch
static const Field touches[] = {
    PLAIN(time_ns, U64), ROW_OF(thread, THREADS), ROW_OF(stack, STACKS), PLAIN(cpu, INT),
    NAMED("start_address", start, U64), NAMED("end_address", end, U64), PLAIN(bytes, U64), {0}};
#undef ROW
#define ROW Fingerprint
static const Field fingerprints[] = {PLAIN(path, TEXT), PLAIN(checksum, TEXT), {0}};
#undef ROW
#define ROW SampledEvent
static const Field events[] = {
    PLAIN(name, TEXT), PLAIN(frequency, UNSIGNED), PLAIN(period, U64), PLAIN(is_clock, BOOL),
    PLAIN(sees_user, BOOL), PLAIN(sees_kernel, BOOL), PLAIN(has_stacks, BOOL), PLAIN(lost, U64),
    PLAIN(throttles, U64), {0}};
#undef ROW
#define ROW MemorySample
static const Field memory_samples[] = {
    ROW_OF(sample, SAMPLES), PLAIN(data_source, U64), PLAIN(latency, U64), {0}};
#undef ROW
#define ROW EventPortion
static const Field event_portions[] = {
    ROW_OF(trial, TRIALS), PLAIN(event, TEXT), PLAIN(name, TEXT), PLAIN(module, TEXT),
    PLAIN(is_system, BOOL), PLAIN(samples, DOUBLE), PLAIN(count, DOUBLE), {0}};
#undef ROW
#define ROW DataObject
static const Field objects[] = {
    ENUM(kind, DATA_KIND_COUNT), PLAIN(name, OPTIONAL_TEXT), PLAIN(module, OPTIONAL_TEXT),
    ROW_OF(stack, STACKS), PLAIN(bytes, U64), {0}};
#undef ROW
#define ROW Cost
static const Field costs[] = {
    ROW_OF(thread, THREADS), ROW_OF(stack, STACKS), ROW_OF(object, OBJECTS),
    ROW_OF(counter, COUNTERS), PLAIN(count, U64), {0}};
#undef ROW
#define ROW MemoryLook
static const Field memory_looks[] = {
    PLAIN(time_ns, U64), ROW_OF(thread, THREADS), PLAIN(anonymous_bytes, U64),
    PLAIN(shared_bytes, U64), PLAIN(reserved_bytes, U64), {0}};
#undef ROW
#define ROW KeptPage
static const Field kept_pages[] = {
    PLAIN(time_ns, U64), ROW_OF(thread, THREADS), ROW_OF(stack, STACKS), PLAIN(bytes, U64), {0}};
#undef ROW

const Schema schemas[TABLE_COUNT] = {
    [TABLE_TASK] = {"task", sizeof(TaskRow), task, PUT_TOGETHER, ROWS_CHANGING, 1},
    [TABLE_WORDS] = {"words", sizeof(WordRow), words, PUT_TOGETHER, ROWS_CHANGING, 1},
    [TABLE_PLACES] = {"places", sizeof(CpuPlace), places, IN_MACHINE(places), ROWS_CHANGING, 1},
    [TABLE_SETS] = {"sets", sizeof(SetSource), sets, IN_RECORDING(sets), ROWS_CHANGING, 1},
    [TABLE_REASONS] = {"reasons", sizeof(Reason), reasons, PUT_TOGETHER, ROWS_CHANGING, 1},
    [TABLE_COUNTERS] = {"counters", sizeof(Counter), counters, IN_PLAN(counters), ROWS_CHANGING, 1},
    [TABLE_METRICS] = {"metrics", sizeof(PlannedMetric), metrics, IN_PLAN(metrics), ROWS_CHANGING, 1},
    [TABLE_COUNTS] = {"counts", sizeof(PlannedMetric), metrics, IN_PLAN(counts), ROWS_CHANGING, 1},
    [TABLE_RUNS] = {"runs", sizeof(Run), runs, IN_RECORDING(runs), ROWS_CHANGING, 1},
    [TABLE_INTERVALS] = {"intervals", sizeof(Interval), intervals, IN_RECORDING(intervals), ROWS_GROWING, 1},
    [TABLE_THREADS] = {"threads", sizeof(Thread), threads, IN_RECORDING(threads), ROWS_CHANGING, 1},
    [TABLE_PROCESSES] = {"processes", sizeof(ProcessInfo), processes, IN_RECORDING(processes), ROWS_CHANGING, 4},
    [TABLE_READINGS] = {"readings", sizeof(Reading), readings, IN_RECORDING(readings), ROWS_GROWING, 1},
    [TABLE_MEMORY_NODES] = {"memory_nodes", sizeof(MemoryNode), memory_nodes, IN_RECORDING(locality.nodes), ROWS_CHANGING, 2},
    [TABLE_APPLIED] = {"applied", sizeof(Applied), applied, IN_RECORDING(locality.applied), ROWS_CHANGING, 2},
    [TABLE_BINDINGS] = {"bindings", sizeof(Affinity), bindings, IN_RECORDING(locality.bindings), ROWS_CHANGING, 2},
    [TABLE_PAGES] = {"pages", sizeof(Pages), pages, IN_RECORDING(locality.pages), ROWS_CHANGING, 2},
    [TABLE_STAYS] = {"stays", sizeof(Stay), stays, IN_RECORDING(locality.stays), ROWS_CHANGING, 2},
    [TABLE_EXPERIMENT] = {"experiment", sizeof(ExperimentTerms), experiment, IN_RECORDING(experiment.terms), ROWS_GROWING, 2},
    [TABLE_CANDIDATES] = {"candidates", sizeof(Candidate), candidates, IN_RECORDING(experiment.candidates), ROWS_GROWING, 2},
    [TABLE_GAUGES] = {"gauges", sizeof(Gauge), gauges, IN_RECORDING(experiment.gauges), ROWS_GROWING, 2},
    [TABLE_TRIALS] = {"trials", sizeof(Trial), trials, IN_RECORDING(experiment.trials), ROWS_GROWING, 2},
    [TABLE_OUTCOMES] = {"outcomes", sizeof(Outcome), outcomes, IN_RECORDING(experiment.outcomes), ROWS_GROWING, 2},
    [TABLE_PORTIONS] = {"portions", sizeof(Portion), portions, IN_RECORDING(experiment.portions), ROWS_GROWING, 2},
    [TABLE_GATES] = {"gates", sizeof(Gate), gates, IN_RECORDING(experiment.gates), ROWS_GROWING, 2},
    [TABLE_SETTINGS] = {"settings", sizeof(ParameterValue), settings, IN_RECORDING(experiment.settings), ROWS_GROWING, 4},
    [TABLE_EVENT_PORTIONS] = {"event_portions", sizeof(EventPortion), event_portions, IN_RECORDING(experiment.event_portions), ROWS_GROWING, 3},
    [TABLE_REGIONS] = {"regions", sizeof(Region), regions, IN_RECORDING(regions), ROWS_GROWING, 2},
    [TABLE_REGION_TOTALS] = {"region_totals", sizeof(RegionTotal), region_totals, IN_RECORDING(region_totals), ROWS_CHANGING, 2},
    [TABLE_REGION_READINGS] = {"region_readings", sizeof(RegionReading), region_readings, IN_RECORDING(region_readings), ROWS_CHANGING, 2},
    [TABLE_CEILINGS] = {"ceilings", sizeof(Ceiling), ceilings, IN_RECORDING(ceilings), ROWS_GROWING, 4},
    [TABLE_WORK] = {"work", sizeof(Work), work, IN_RECORDING(work), ROWS_GROWING, 4},
    [TABLE_SAMPLING] = {"sampling", sizeof(Sampling), sampling, PUT_TOGETHER, ROWS_CHANGING, 1},
    [TABLE_MODULES] = {"modules", sizeof(CodeModule), modules, IN_PROFILE(modules), ROWS_CHANGING, 1},
    [TABLE_FUNCTIONS] = {"functions", sizeof(Function), functions, IN_PROFILE(functions), ROWS_GROWING, 1},
    [TABLE_LOCATIONS] = {"locations", sizeof(Location), locations, IN_PROFILE(locations), ROWS_CHANGING, 1},
    [TABLE_STACKS] = {"stacks", sizeof(Stack), stacks, IN_PROFILE(stacks), ROWS_GROWING, 1},
    [TABLE_SAMPLES] = {"samples", sizeof(Sample), samples, IN_PROFILE(samples), ROWS_STREAMED, 1},
    [TABLE_RESOURCES] = {"resources", sizeof(Resource), resources, IN_PROFILE(resources), ROWS_CHANGING, 1},
    [TABLE_WAITS] = {"waits", sizeof(Wait), waits, IN_PROFILE(waits), ROWS_GROWING, 1},
    [TABLE_SPANS] = {"spans", sizeof(Span), spans, IN_PROFILE(spans), ROWS_STREAMED, 1},
    [TABLE_REGION_SPANS] = {"region_spans", sizeof(RegionSpan), region_spans, IN_PROFILE(region_spans), ROWS_STREAMED, 2},
    [TABLE_TRANSFERS] = {"transfers", sizeof(Transfer), transfers, IN_PROFILE(transfers), ROWS_STREAMED, 1},
    [TABLE_DEVICES] = {"devices", sizeof(DeviceUse), devices, IN_PROFILE(devices), ROWS_CHANGING, 1},
    [TABLE_ACCESSES] = {"accesses", sizeof(Access), accesses, IN_PROFILE(accesses), ROWS_STREAMED, 1},
    [TABLE_BURSTS] = {"bursts", sizeof(Burst), bursts, IN_PROFILE(bursts), ROWS_GROWING, 1},
    [TABLE_FINGERPRINTS] = {"fingerprints", sizeof(Fingerprint), fingerprints, IN_PROFILE(fingerprints), ROWS_GROWING, 1},
    [TABLE_TOUCHES] = {"touches", sizeof(FirstTouch), touches, IN_PROFILE(touches), ROWS_STREAMED, 2},
    [TABLE_EVENTS] = {"events", sizeof(SampledEvent), events, IN_PROFILE(events), ROWS_GROWING, 3},
    [TABLE_MEMORY_SAMPLES] = {"memory_samples", sizeof(MemorySample), memory_samples, IN_PROFILE(memory_samples), ROWS_GROWING, 3},
    [TABLE_OBJECTS] = {"objects", sizeof(DataObject), objects, IN_PROFILE(objects), ROWS_GROWING, 3},
    [TABLE_COSTS] = {"costs", sizeof(Cost), costs, IN_PROFILE(costs), ROWS_STREAMED, 3},
    [TABLE_MEMORY_LOOKS] = {"memory_looks", sizeof(MemoryLook), memory_looks, IN_PROFILE(memory_looks), ROWS_STREAMED, 4},
    [TABLE_KEPT_PAGES] = {"kept_pages", sizeof(KeptPage), kept_pages, IN_PROFILE(kept_pages), ROWS_STREAMED, 4},
    [TABLE_STORMS] = {"storms", sizeof(Storm), storms, IN_PROFILE(storms), ROWS_STREAMED, 4},
};
/* clang-format on */

GArray *schema_profile_array(const Profile *profile, TableId table)
{
    const Schema *schema = &schemas[table];
    return schema->home == HOME_PROFILE ? G_STRUCT_MEMBER(GArray *, profile, schema->array) : NULL;
}

GArray *schema_array(const Recording *recording, TableId table)
{
    const void *homes[] = {[HOME_RECORDING] = recording,
                           [HOME_MACHINE] = recording->machine,
                           [HOME_PLAN] = recording->plan,
                           [HOME_PROFILE] = recording->profile};
    const void *home = homes[schemas[table].home];
    return home ? G_STRUCT_MEMBER(GArray *, home, schemas[table].array) : NULL;
}
