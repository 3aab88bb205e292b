-- Format version 4, which every later perfset must read. Never change it once that is released.
-- Its report has rows in: call_paths callees callers counts lines metrics objects plan procedures
PRAGMA page_size = 1024;
PRAGMA application_id = 1886610804;
PRAGMA user_version = 4;
BEGIN TRANSACTION;
CREATE TABLE accesses (id INTEGER PRIMARY KEY, time_ns INTEGER, thread INTEGER REFERENCES threads, stack INTEGER REFERENCES stacks, cpu INTEGER, address INTEGER, space INTEGER, position INTEGER, width INTEGER, reads INTEGER, writes INTEGER, hit_modified INTEGER, object TEXT, field TEXT);
CREATE TABLE applied (id INTEGER PRIMARY KEY, run INTEGER REFERENCES runs, spread INTEGER, cpus TEXT, policy INTEGER, nodes TEXT);
CREATE TABLE bindings (id INTEGER PRIMARY KEY, run INTEGER REFERENCES runs, pid INTEGER, tid INTEGER, name TEXT, cpus TEXT, seat INTEGER);
CREATE TABLE bursts (id INTEGER PRIMARY KEY, space INTEGER, position INTEGER, hits INTEGER, alternations INTEGER);
CREATE TABLE candidates (id INTEGER PRIMARY KEY, name TEXT, command TEXT, source TEXT, against INTEGER, placement TEXT, verified INTEGER, cpus TEXT, memory TEXT, spread TEXT, numactl TEXT, threads INTEGER);
CREATE TABLE ceilings (id INTEGER PRIMARY KEY, kind INTEGER, tier INTEGER, kernel TEXT, threads INTEGER, cpu_node INTEGER, memory_node INTEGER, cpu INTEGER, other_cpu INTEGER, bytes INTEGER, value REAL, quality INTEGER, cause TEXT, remedy TEXT, traffic REAL, spread_pct REAL, code TEXT, cpus TEXT, probed_at INTEGER, verified INTEGER, emulated INTEGER);
CREATE TABLE costs (id INTEGER PRIMARY KEY, thread INTEGER REFERENCES threads, stack INTEGER REFERENCES stacks, object INTEGER REFERENCES objects, counter INTEGER REFERENCES counters, count INTEGER);
INSERT INTO "costs" VALUES(0,0,1,0,1,1);
INSERT INTO "costs" VALUES(1,0,2,0,1,1);
INSERT INTO "costs" VALUES(2,0,2,1,5,1);
INSERT INTO "costs" VALUES(3,0,3,0,1,1);
INSERT INTO "costs" VALUES(4,0,4,0,1,1);
INSERT INTO "costs" VALUES(5,0,5,0,1,32);
INSERT INTO "costs" VALUES(6,0,6,0,1,32);
INSERT INTO "costs" VALUES(7,0,7,0,1,8192);
INSERT INTO "costs" VALUES(8,0,8,0,1,8192);
INSERT INTO "costs" VALUES(9,0,9,0,1,8192);
INSERT INTO "costs" VALUES(10,0,10,0,1,8192);
INSERT INTO "costs" VALUES(11,0,11,0,1,8192);
INSERT INTO "costs" VALUES(12,0,12,0,1,8192);
INSERT INTO "costs" VALUES(13,0,13,0,1,8192);
INSERT INTO "costs" VALUES(14,0,14,0,1,8192);
INSERT INTO "costs" VALUES(15,0,14,0,4,8192);
INSERT INTO "costs" VALUES(16,0,14,2,0,8192);
INSERT INTO "costs" VALUES(17,0,14,2,2,8192);
INSERT INTO "costs" VALUES(18,0,14,2,3,8192);
INSERT INTO "costs" VALUES(19,0,14,2,5,8192);
INSERT INTO "costs" VALUES(20,0,15,0,1,8192);
INSERT INTO "costs" VALUES(21,0,16,0,1,8192);
INSERT INTO "costs" VALUES(22,0,17,0,1,8192);
INSERT INTO "costs" VALUES(23,0,18,0,1,32);
INSERT INTO "costs" VALUES(24,0,19,0,1,32);
INSERT INTO "costs" VALUES(25,0,20,0,1,32);
INSERT INTO "costs" VALUES(26,0,21,0,1,1);
INSERT INTO "costs" VALUES(27,0,21,0,4,1);
INSERT INTO "costs" VALUES(28,0,21,1,0,1);
INSERT INTO "costs" VALUES(29,0,21,1,5,1);
INSERT INTO "costs" VALUES(30,0,22,0,1,1);
INSERT INTO "costs" VALUES(31,0,23,0,1,1);
INSERT INTO "costs" VALUES(32,0,24,0,1,1);
INSERT INTO "costs" VALUES(33,0,25,0,1,1);
INSERT INTO "costs" VALUES(34,0,26,0,1,1);
INSERT INTO "costs" VALUES(35,0,27,0,1,1);
INSERT INTO "costs" VALUES(36,0,28,0,1,1);
INSERT INTO "costs" VALUES(37,0,29,0,1,1);
CREATE TABLE counters (id INTEGER PRIMARY KEY, group_id INTEGER, pass INTEGER, seat TEXT, kind INTEGER, name TEXT, quantity TEXT, pmu TEXT, type INTEGER, config INTEGER, config1 INTEGER, config2 INTEGER, exclude_user INTEGER, exclude_kernel INTEGER, user_only INTEGER, scale REAL, unit TEXT, cpus TEXT, unproven INTEGER);
INSERT INTO "counters" VALUES(0,0,-1,NULL,5,'l1d_load_misses',NULL,'simulator',0,22,0,0,0,0,0,1.0,'',NULL,0);
INSERT INTO "counters" VALUES(1,1,-1,NULL,5,'instructions',NULL,'simulator',0,0,0,0,0,0,0,1.0,'',NULL,0);
INSERT INTO "counters" VALUES(2,2,-1,NULL,5,'l2_load_misses',NULL,'simulator',0,23,0,0,0,0,0,1.0,'',NULL,0);
INSERT INTO "counters" VALUES(3,3,-1,NULL,5,'l3_load_misses',NULL,'simulator',0,24,0,0,0,0,0,1.0,'',NULL,0);
INSERT INTO "counters" VALUES(4,4,-1,NULL,5,'loads',NULL,'simulator',0,1,0,0,0,0,0,1.0,'',NULL,0);
INSERT INTO "counters" VALUES(5,5,-1,NULL,5,'l1d_fills',NULL,'simulator',0,31,0,0,0,0,0,1.0,'',NULL,0);
CREATE TABLE counts (id INTEGER PRIMARY KEY, set_name TEXT, set_title TEXT, name TEXT, title TEXT, description TEXT, unit TEXT, better TEXT, formula TEXT, warn TEXT, advice TEXT, can_be_negative INTEGER, parent TEXT, threshold TEXT);
INSERT INTO "counts" VALUES(0,'events','Events','l1d_load_misses','l1d_load_misses','','',NULL,'$0',NULL,'',0,NULL,NULL);
INSERT INTO "counts" VALUES(1,'events','Events','instructions','instructions','','',NULL,'$1',NULL,'',0,NULL,NULL);
INSERT INTO "counts" VALUES(2,'events','Events','l2_load_misses','l2_load_misses','','',NULL,'$2',NULL,'',0,NULL,NULL);
INSERT INTO "counts" VALUES(3,'events','Events','l3_load_misses','l3_load_misses','','',NULL,'$3',NULL,'',0,NULL,NULL);
INSERT INTO "counts" VALUES(4,'events','Events','loads','loads','','',NULL,'$4',NULL,'',0,NULL,NULL);
INSERT INTO "counts" VALUES(5,'events','Events','l2_loads','l2_loads','','',NULL,'$0',NULL,'',0,NULL,NULL);
INSERT INTO "counts" VALUES(6,'events','Events','l3_loads','l3_loads','','',NULL,'$2',NULL,'',0,NULL,NULL);
INSERT INTO "counts" VALUES(7,'events','Events','l1d_fills','l1d_fills','','',NULL,'$5',NULL,'',0,NULL,NULL);
CREATE TABLE devices (id INTEGER PRIMARY KEY, name TEXT, reads INTEGER, writes INTEGER, read_bytes INTEGER, write_bytes INTEGER, busy_ns INTEGER);
CREATE TABLE event_portions (id INTEGER PRIMARY KEY, trial INTEGER REFERENCES trials, event TEXT, name TEXT, module TEXT, is_system INTEGER, samples REAL, count REAL);
CREATE TABLE events (id INTEGER PRIMARY KEY, name TEXT, frequency INTEGER, period INTEGER, is_clock INTEGER, sees_user INTEGER, sees_kernel INTEGER, has_stacks INTEGER, lost INTEGER, throttles INTEGER);
CREATE TABLE experiment (id INTEGER PRIMARY KEY, kind INTEGER, stop INTEGER, threshold_pct REAL, nodes INTEGER, ranked_by INTEGER);
CREATE TABLE fingerprints (id INTEGER PRIMARY KEY, path TEXT, checksum TEXT);
CREATE TABLE functions (id INTEGER PRIMARY KEY, module INTEGER REFERENCES modules, name TEXT, file TEXT, line INTEGER, parameters TEXT);
INSERT INTO "functions" VALUES(0,0,'[incomplete stack]',NULL,0,NULL);
INSERT INTO "functions" VALUES(1,1,'start','/src/tests/compat/bare.c',18,NULL);
INSERT INTO "functions" VALUES(2,1,'by_column','/src/tests/compat/bare.c',10,NULL);
INSERT INTO "functions" VALUES(3,1,'_Exit',NULL,0,NULL);
CREATE TABLE gates (id INTEGER PRIMARY KEY, rule TEXT, gauge INTEGER REFERENCES gauges, above INTEGER, limit_pct REAL);
CREATE TABLE gauges (id INTEGER PRIMARY KEY, name TEXT, title TEXT, unit TEXT, better TEXT, kind INTEGER);
CREATE TABLE intervals (id INTEGER PRIMARY KEY, start_ns INTEGER, end_ns INTEGER);
CREATE TABLE kept_pages (id INTEGER PRIMARY KEY, time_ns INTEGER, thread INTEGER REFERENCES threads, stack INTEGER REFERENCES stacks, bytes INTEGER);
CREATE TABLE locations (id INTEGER PRIMARY KEY, function INTEGER REFERENCES functions, address INTEGER, file TEXT, line INTEGER, inlined INTEGER);
INSERT INTO "locations" VALUES(0,0,0,NULL,0,0);
INSERT INTO "locations" VALUES(1,1,4198472,'/src/tests/compat/bare.c',19,0);
INSERT INTO "locations" VALUES(2,1,4198476,'/src/tests/compat/bare.c',20,0);
INSERT INTO "locations" VALUES(3,2,4198400,'/src/tests/compat/bare.c',13,0);
INSERT INTO "locations" VALUES(4,2,4198406,'/src/tests/compat/bare.c',14,0);
INSERT INTO "locations" VALUES(5,2,4198413,'/src/tests/compat/bare.c',13,0);
INSERT INTO "locations" VALUES(6,2,4198418,'/src/tests/compat/bare.c',14,0);
INSERT INTO "locations" VALUES(7,2,4198421,'/src/tests/compat/bare.c',14,0);
INSERT INTO "locations" VALUES(8,2,4198424,'/src/tests/compat/bare.c',14,0);
INSERT INTO "locations" VALUES(9,2,4198427,'/src/tests/compat/bare.c',14,0);
INSERT INTO "locations" VALUES(10,2,4198431,'/src/tests/compat/bare.c',14,0);
INSERT INTO "locations" VALUES(11,2,4198434,'/src/tests/compat/bare.c',14,0);
INSERT INTO "locations" VALUES(12,2,4198438,'/src/tests/compat/bare.c',14,0);
INSERT INTO "locations" VALUES(13,2,4198441,'/src/tests/compat/bare.c',14,0);
INSERT INTO "locations" VALUES(14,2,4198444,'/src/tests/compat/bare.c',14,0);
INSERT INTO "locations" VALUES(15,2,4198447,'/src/tests/compat/bare.c',13,0);
INSERT INTO "locations" VALUES(16,2,4198450,'/src/tests/compat/bare.c',13,0);
INSERT INTO "locations" VALUES(17,2,4198456,'/src/tests/compat/bare.c',13,0);
INSERT INTO "locations" VALUES(18,2,4198458,'/src/tests/compat/bare.c',12,0);
INSERT INTO "locations" VALUES(19,2,4198462,'/src/tests/compat/bare.c',12,0);
INSERT INTO "locations" VALUES(20,2,4198469,'/src/tests/compat/bare.c',12,0);
INSERT INTO "locations" VALUES(21,2,4198471,'/src/tests/compat/bare.c',15,0);
INSERT INTO "locations" VALUES(22,1,4198481,'/src/tests/compat/bare.c',21,0);
INSERT INTO "locations" VALUES(23,1,4198486,'/src/tests/compat/bare.c',21,0);
INSERT INTO "locations" VALUES(24,3,4198496,NULL,0,0);
INSERT INTO "locations" VALUES(25,3,4198503,NULL,0,0);
INSERT INTO "locations" VALUES(26,3,4198508,NULL,0,0);
INSERT INTO "locations" VALUES(27,3,4198513,NULL,0,0);
INSERT INTO "locations" VALUES(28,3,4198533,NULL,0,0);
INSERT INTO "locations" VALUES(29,3,4198535,NULL,0,0);
CREATE TABLE memory_looks (id INTEGER PRIMARY KEY, time_ns INTEGER, thread INTEGER REFERENCES threads, anonymous_bytes INTEGER, shared_bytes INTEGER, reserved_bytes INTEGER);
CREATE TABLE memory_nodes (id INTEGER PRIMARY KEY, node INTEGER, bytes INTEGER);
CREATE TABLE memory_samples (id INTEGER PRIMARY KEY, sample INTEGER REFERENCES samples, data_source INTEGER, latency INTEGER);
CREATE TABLE metrics (id INTEGER PRIMARY KEY, set_name TEXT, set_title TEXT, name TEXT, title TEXT, description TEXT, unit TEXT, better TEXT, formula TEXT, warn TEXT, advice TEXT, can_be_negative INTEGER, parent TEXT, threshold TEXT);
INSERT INTO "metrics" VALUES(0,'cache','Data caches','l1d_misses_pki','L1D load misses','A large value means little reuse of nearby data. The core hides most of those that hit in L2.','/1k instr','lower','1000 * $0 / $1','1000 * $0 / $1 > 50 and $1 > 100000000','Walk arrays in the order they are stored, and keep the fields that a loop uses next to each other.',0,NULL,NULL);
INSERT INTO "metrics" VALUES(1,'cache','Data caches','l2_misses_pki','L2 load misses','A large value means a working set beyond the L2 cache, in an order that the prefetchers cannot follow.','/1k instr','lower','1000 * $2 / $1','1000 * $2 / $1 > 15 and $1 > 100000000','Work in blocks that fit the L2 cache, or make the data smaller.',0,NULL,NULL);
INSERT INTO "metrics" VALUES(2,'cache','Data caches','l3_misses_pki','L3 load misses','Each costs hundreds of cycles. A large value means that memory latency sets the pace.','/1k instr','lower','1000 * $3 / $1','1000 * $3 / $1 > 5 and $1 > 100000000','Replace pointer chasing with arrays, batch independent look-ups, or prefetch. The memory and numa sets show where the data comes from.',0,NULL,NULL);
INSERT INTO "metrics" VALUES(3,'cache','Data caches','l1d_miss_pct','L1D miss ratio','The share of loads that miss. A large value means that each line is used only a few times.','%','lower','100 * $0 / $4',NULL,'',0,NULL,NULL);
INSERT INTO "metrics" VALUES(4,'cache','Data caches','l2_miss_pct','L2 miss ratio','Of the loads that reach L2, the share that miss. A large value matters only if many reach it.','%','lower','100 * $2 / $0',NULL,'',0,NULL,NULL);
INSERT INTO "metrics" VALUES(5,'cache','Data caches','l3_miss_pct','L3 miss ratio','Of the loads that reach L3, the share that miss. A large value matters only if many reach it.','%','lower','100 * $3 / $2',NULL,'',0,NULL,NULL);
INSERT INTO "metrics" VALUES(6,'cache','Data caches','l1d_fill_bandwidth','Traffic into L1D','A large value means that data streams through the L1 cache instead of staying there.','GB/s',NULL,'unavailable(0)',NULL,'',0,NULL,NULL);
INSERT INTO "metrics" VALUES(7,'cache','Data caches','l2_fill_bandwidth','Traffic into L2','A large value means that data streams in from the L3 cache or from memory.','GB/s',NULL,'unavailable(0)',NULL,'',0,NULL,NULL);
INSERT INTO "metrics" VALUES(8,'cache','Data caches','l1d_fill_bytes_pi','Brought into L1D','With prefetches. A large value means that little of each line is used before it leaves.','B/instr','lower','$5 * 64 / $1','$5 * 64 / $1 > 8 and 1000 * $0 / $1 <= 50 and $1 > 100000000','Each line is fetched for a few of its bytes. Keep the fields that a loop uses in arrays of their own, and walk arrays in the order they are stored.',0,NULL,NULL);
CREATE TABLE modules (id INTEGER PRIMARY KEY, name TEXT, path TEXT, build_id TEXT, kind INTEGER, runtime TEXT, named_by TEXT, lack TEXT, remedy TEXT);
INSERT INTO "modules" VALUES(0,'[unknown]',NULL,NULL,4,NULL,NULL,NULL,NULL);
INSERT INTO "modules" VALUES(1,'app','/src/app','6dcb99c197f0fe3a69076d3330ced5777bc1bb24',0,NULL,NULL,NULL,NULL);
CREATE TABLE objects (id INTEGER PRIMARY KEY, kind INTEGER, name TEXT, module TEXT, stack INTEGER REFERENCES stacks, bytes INTEGER);
INSERT INTO "objects" VALUES(0,0,NULL,NULL,0,0);
INSERT INTO "objects" VALUES(1,3,NULL,NULL,0,0);
INSERT INTO "objects" VALUES(2,1,'grid','/src/app',0,1064960);
CREATE TABLE outcomes (id INTEGER PRIMARY KEY, trial INTEGER REFERENCES trials, gauge INTEGER REFERENCES gauges, value REAL, quality INTEGER, user_only INTEGER, cause TEXT, remedy TEXT, divisor REAL);
CREATE TABLE pages (id INTEGER PRIMARY KEY, run INTEGER REFERENCES runs, pid INTEGER, process TEXT, kind INTEGER, name TEXT, start_address INTEGER, end_address INTEGER, policy INTEGER, node INTEGER, bytes INTEGER, seen_ns INTEGER, at_exit INTEGER);
CREATE TABLE places (id INTEGER PRIMARY KEY, cpu INTEGER, core INTEGER, l3 INTEGER, numa INTEGER, package INTEGER);
CREATE TABLE portions (id INTEGER PRIMARY KEY, trial INTEGER REFERENCES trials, kind INTEGER, name TEXT, module TEXT, seconds REAL, file TEXT, parameters TEXT, count TEXT, amount REAL);
CREATE TABLE processes (id INTEGER PRIMARY KEY, thread INTEGER REFERENCES threads, pid INTEGER, ppid INTEGER, parent_thread INTEGER, command TEXT, peak_bytes INTEGER, peak_seen_ns INTEGER);
CREATE TABLE readings (id INTEGER PRIMARY KEY, run INTEGER REFERENCES runs, interval INTEGER, counter INTEGER REFERENCES counters, cpu INTEGER, pid INTEGER, tid INTEGER, count INTEGER, enabled_ns INTEGER, running_ns INTEGER, quality INTEGER, cause TEXT, remedy TEXT);
INSERT INTO "readings" VALUES(0,0,0,0,-1,0,0,8193,0,0,4,'a model of the CPU counted it, in user mode only',NULL);
INSERT INTO "readings" VALUES(1,0,0,1,-1,0,0,90285,0,0,4,'a model of the CPU counted it, in user mode only',NULL);
INSERT INTO "readings" VALUES(2,0,0,2,-1,0,0,8192,0,0,4,'a model of the CPU counted it, in user mode only',NULL);
INSERT INTO "readings" VALUES(3,0,0,3,-1,0,0,8192,0,0,4,'a model of the CPU counted it, in user mode only',NULL);
INSERT INTO "readings" VALUES(4,0,0,4,-1,0,0,8193,0,0,4,'a model of the CPU counted it, in user mode only',NULL);
INSERT INTO "readings" VALUES(5,0,0,5,-1,0,0,8194,0,0,4,'a model of the CPU counted it, in user mode only',NULL);
CREATE TABLE reasons (id INTEGER PRIMARY KEY, cause TEXT, remedy TEXT);
INSERT INTO "reasons" VALUES(0,'the times and the kernel''s figures of a simulated run are the simulator''s','Measure this without --simulate.');
CREATE TABLE region_readings (id INTEGER PRIMARY KEY, total INTEGER REFERENCES region_totals, counter INTEGER REFERENCES counters, count INTEGER, enabled_ns INTEGER, running_ns INTEGER, quality INTEGER, cause TEXT, remedy TEXT, has_process_count INTEGER, process_count INTEGER);
CREATE TABLE region_spans (id INTEGER PRIMARY KEY, region INTEGER REFERENCES regions, thread INTEGER REFERENCES threads, start_ns INTEGER, length_ns INTEGER, unfinished INTEGER);
CREATE TABLE region_totals (id INTEGER PRIMARY KEY, run INTEGER REFERENCES runs, region INTEGER REFERENCES regions, level INTEGER, task INTEGER, first_ns INTEGER, calls INTEGER, recursive_calls INTEGER, unfinished INTEGER, items INTEGER, real_ns INTEGER, self_ns INTEGER, cpu_ns INTEGER, min_ns INTEGER, p99_ns INTEGER, max_ns INTEGER, timer_ns INTEGER, glanced_ns INTEGER, process_ns INTEGER, user_ns INTEGER, ticked_ns INTEGER, among_threads INTEGER, has_threads INTEGER, in_script INTEGER, has_walls INTEGER, wall_least_ns INTEGER, wall_most_ns INTEGER, worker_ns INTEGER, others_ns INTEGER, is_sampled INTEGER, has_split INTEGER);
CREATE TABLE regions (id INTEGER PRIMARY KEY, parent INTEGER, name TEXT);
CREATE TABLE resources (id INTEGER PRIMARY KEY, kind INTEGER, name TEXT, file_system TEXT, device TEXT, mode TEXT, size INTEGER, address INTEGER);
INSERT INTO "resources" VALUES(0,0,'unknown',NULL,NULL,NULL,0,0);
CREATE TABLE runs (id INTEGER PRIMARY KEY, repeat INTEGER, pass INTEGER, elapsed_ns INTEGER, cpu_ns REAL, cpu_quality INTEGER, cpu_cause TEXT, cpu_remedy TEXT, escaped INTEGER);
INSERT INTO "runs" VALUES(0,0,0,20119347,NULL,3,'the times and the kernel''s figures of a simulated run are the simulator''s','Measure this without --simulate.',0);
CREATE TABLE samples (id INTEGER PRIMARY KEY, time_ns INTEGER, thread INTEGER REFERENCES threads, stack INTEGER REFERENCES stacks, stream INTEGER, in_kernel INTEGER, period INTEGER);
CREATE TABLE sampling (id INTEGER PRIMARY KEY, event TEXT, frequency INTEGER, sees_kernel INTEGER, sees_faults INTEGER, traces_io INTEGER, attributes_counters INTEGER, overflowed INTEGER, lost INTEGER, throttles INTEGER, escaped INTEGER, quota_throttled_ns INTEGER, sharing TEXT, sharing_samples INTEGER, counts_faults INTEGER, thinned INTEGER, cost_elapsed_ns INTEGER, cost_own_ns INTEGER, cost_samples INTEGER, cost_switches INTEGER, cost_untraced_switches INTEGER, cost_faults INTEGER, cost_sample_ns INTEGER, cost_switch_ns INTEGER, cost_untraced_switch_ns INTEGER, cost_fault_ns INTEGER);
INSERT INTO "sampling" VALUES(0,'simulated',1,0,0,0,0,0,0,0,0,0,NULL,0,0,0,0,0,0,0,0,0,0,0,0,0);
CREATE TABLE sets (id INTEGER PRIMARY KEY, name TEXT, text TEXT);
INSERT INTO "sets" VALUES(0,'cache','[set]
title       = Data caches
description = How far loads travel down the caches, and how much data moves between the levels.
              Misses are what the program asked for and had to wait on; traffic includes prefetches.

[metric l1d_misses_pki]
title       = L1D load misses
formula     = 1000 * l1d_load_misses / instructions
unit        = /1k instr
description = A large value means little reuse of nearby data. The core hides most of those that hit
              in L2.
better      = lower
warn        = l1d_misses_pki > 50 and instructions > 1e8
advice      = Walk arrays in the order they are stored, and keep the fields that a loop uses next to
              each other.

[metric l2_misses_pki]
title       = L2 load misses
formula     = 1000 * l2_load_misses / instructions
unit        = /1k instr
description = A large value means a working set beyond the L2 cache, in an order that the
              prefetchers cannot follow.
better      = lower
warn        = l2_misses_pki > 15 and instructions > 1e8
advice      = Work in blocks that fit the L2 cache, or make the data smaller.

[metric l3_misses_pki]
title       = L3 load misses
formula     = 1000 * l3_load_misses / instructions
unit        = /1k instr
description = Each costs hundreds of cycles. A large value means that memory latency sets the pace.
better      = lower
warn        = l3_misses_pki > 5 and instructions > 1e8
advice      = Replace pointer chasing with arrays, batch independent look-ups, or prefetch. The
              memory and numa sets show where the data comes from.

[metric l1d_miss_pct]
title       = L1D miss ratio
formula     = 100 * l1d_load_misses / loads
unit        = %
description = The share of loads that miss. A large value means that each line is used only a few
              times.
better      = lower

[metric l2_miss_pct]
title       = L2 miss ratio
formula     = 100 * l2_load_misses / l2_loads
unit        = %
description = Of the loads that reach L2, the share that miss. A large value matters only if many
              reach it.
better      = lower

[metric l3_miss_pct]
title       = L3 miss ratio
formula     = 100 * l3_load_misses / l3_loads
unit        = %
description = Of the loads that reach L3, the share that miss. A large value matters only if many
              reach it.
better      = lower

[metric l1d_fill_bandwidth]
title       = Traffic into L1D
formula     = l1d_fills * cache_line / elapsed / 1e9
unit        = GB/s
description = A large value means that data streams through the L1 cache instead of staying there.

[metric l2_fill_bandwidth]
title       = Traffic into L2
formula     = l2_fills * cache_line / elapsed / 1e9
unit        = GB/s
description = A large value means that data streams in from the L3 cache or from memory.

[metric l1d_fill_bytes_pi]
title       = Brought into L1D
formula     = l1d_fills * cache_line / instructions
unit        = B/instr
description = With prefetches. A large value means that little of each line is used before it leaves.
better      = lower
warn        = l1d_fill_bytes_pi > 8 and l1d_misses_pki <= 50 and instructions > 1e8
advice      = Each line is fetched for a few of its bytes. Keep the fields that a loop uses in arrays of
              their own, and walk arrays in the order they are stored.
');
CREATE TABLE settings (id INTEGER PRIMARY KEY, candidate INTEGER REFERENCES candidates, argument INTEGER, parameter TEXT, value TEXT);
CREATE TABLE spans (id INTEGER PRIMARY KEY, thread INTEGER REFERENCES threads, start_ns INTEGER, length_ns INTEGER, state INTEGER, wait INTEGER REFERENCES waits, trap_ns INTEGER, merged INTEGER, switch_ns INTEGER, active_ns INTEGER, waker_basis INTEGER, waker INTEGER REFERENCES threads, waker_stack INTEGER REFERENCES stacks, continues INTEGER, parts INTEGER);
CREATE TABLE stacks (id INTEGER PRIMARY KEY, caller INTEGER REFERENCES stacks, location INTEGER REFERENCES locations);
INSERT INTO "stacks" VALUES(0,0,0);
INSERT INTO "stacks" VALUES(1,0,1);
INSERT INTO "stacks" VALUES(2,0,2);
INSERT INTO "stacks" VALUES(3,2,3);
INSERT INTO "stacks" VALUES(4,2,4);
INSERT INTO "stacks" VALUES(5,2,5);
INSERT INTO "stacks" VALUES(6,2,6);
INSERT INTO "stacks" VALUES(7,2,7);
INSERT INTO "stacks" VALUES(8,2,8);
INSERT INTO "stacks" VALUES(9,2,9);
INSERT INTO "stacks" VALUES(10,2,10);
INSERT INTO "stacks" VALUES(11,2,11);
INSERT INTO "stacks" VALUES(12,2,12);
INSERT INTO "stacks" VALUES(13,2,13);
INSERT INTO "stacks" VALUES(14,2,14);
INSERT INTO "stacks" VALUES(15,2,15);
INSERT INTO "stacks" VALUES(16,2,16);
INSERT INTO "stacks" VALUES(17,2,17);
INSERT INTO "stacks" VALUES(18,2,18);
INSERT INTO "stacks" VALUES(19,2,19);
INSERT INTO "stacks" VALUES(20,2,20);
INSERT INTO "stacks" VALUES(21,2,21);
INSERT INTO "stacks" VALUES(22,0,22);
INSERT INTO "stacks" VALUES(23,0,23);
INSERT INTO "stacks" VALUES(24,23,24);
INSERT INTO "stacks" VALUES(25,23,25);
INSERT INTO "stacks" VALUES(26,23,26);
INSERT INTO "stacks" VALUES(27,23,27);
INSERT INTO "stacks" VALUES(28,23,28);
INSERT INTO "stacks" VALUES(29,23,29);
CREATE TABLE stays (id INTEGER PRIMARY KEY, thread INTEGER REFERENCES threads, node INTEGER, running_ns INTEGER, queued_ns INTEGER, arrivals INTEGER, has_gaps INTEGER);
CREATE TABLE storms (id INTEGER PRIMARY KEY, start_ns INTEGER, length_ns INTEGER, traced_ns INTEGER, windows INTEGER, look_ns INTEGER);
CREATE TABLE task (id INTEGER PRIMARY KEY, target TEXT, target_kind INTEGER, cpus TEXT, levels INTEGER, passes INTEGER, started_at INTEGER, exit_status INTEGER, end_cause INTEGER, failure TEXT, host TEXT, kernel TEXT, cpu_name TEXT, cpu_model TEXT, online TEXT, allowed TEXT, cache_line INTEGER, threads_per_core INTEGER, rank INTEGER, job_size INTEGER, simulated TEXT);
INSERT INTO "task" VALUES(0,'the command',0,'0-1',0,1,1798708695,0,0,NULL,'example','6.1.0','Example CPU','skx','0-1','0-1',64,1,-1,0,'L1I 32 KiB 8-way, L1D 32 KiB 8-way, L2 1 MiB 16-way, L3 39424 KiB 11-way, ITLB 128 entries 8-way, DTLB 64 entries 4-way, DTLB2 1536 entries 12-way, 64-byte lines, 4 KiB pages, a stride prefetcher, loads of 4/14/70/280 cycles; x86-64 with AVX2; glibc 2.36, locale C');
CREATE TABLE threads (id INTEGER PRIMARY KEY, run INTEGER REFERENCES runs, pid INTEGER, tid INTEGER, name TEXT, start_ns INTEGER, end_ns INTEGER, ended INTEGER, blind_ns INTEGER, creator INTEGER, program INTEGER, cgroup TEXT);
INSERT INTO "threads" VALUES(0,0,26117,26117,'app',0,0,1,0,0,0,NULL);
CREATE TABLE touches (id INTEGER PRIMARY KEY, time_ns INTEGER, thread INTEGER REFERENCES threads, stack INTEGER REFERENCES stacks, cpu INTEGER, start_address INTEGER, end_address INTEGER, bytes INTEGER);
CREATE TABLE transfers (id INTEGER PRIMARY KEY, time_ns INTEGER, thread INTEGER REFERENCES threads, resource INTEGER REFERENCES resources, reads INTEGER, writes INTEGER, read_bytes INTEGER, write_bytes INTEGER, device_read_bytes INTEGER, device_write_bytes INTEGER, sequential INTEGER, random INTEGER, read_doubt INTEGER, write_doubt INTEGER);
CREATE TABLE trials (id INTEGER PRIMARY KEY, candidate INTEGER REFERENCES candidates, round INTEGER, start_ns INTEGER, exit_status INTEGER, profiled INTEGER);
CREATE TABLE waits (id INTEGER PRIMARY KEY, resource INTEGER REFERENCES resources, stack INTEGER REFERENCES stacks, call TEXT);
INSERT INTO "waits" VALUES(0,0,0,NULL);
CREATE TABLE words (id INTEGER PRIMARY KEY, kind INTEGER, text TEXT);
INSERT INTO "words" VALUES(0,0,'./app');
INSERT INTO "words" VALUES(1,1,'record');
INSERT INTO "words" VALUES(2,1,'--simulate');
INSERT INTO "words" VALUES(3,1,'--cpu-model');
INSERT INTO "words" VALUES(4,1,'skx');
INSERT INTO "words" VALUES(5,1,'-s');
INSERT INTO "words" VALUES(6,1,'cache');
INSERT INTO "words" VALUES(7,1,'-o');
INSERT INTO "words" VALUES(8,1,'out.pset');
INSERT INTO "words" VALUES(9,1,'--');
INSERT INTO "words" VALUES(10,1,'./app');
CREATE TABLE work (id INTEGER PRIMARY KEY, scope INTEGER, name TEXT, module TEXT, file TEXT, parameters TEXT, line INTEGER, calls INTEGER, quality INTEGER, cause TEXT, remedy TEXT, instructions REAL, flops REAL, double_flops REAL, scalar_flops REAL, l2_read_bytes REAL, l3_read_bytes REAL, memory_read_bytes REAL, l2_write_bytes REAL, l3_write_bytes REAL, memory_write_bytes REAL, l2_loads REAL, l3_loads REAL, memory_loads REAL);
COMMIT;
