// Scripts for perfset-replay, whose figures are known by construction. tests/replay/README.md has the language.
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

const workPy = fileURLToPath(new URL("../workloads/languages/work.py", import.meta.url));
const packsAt = readFileSync(workPy, "utf8").split("\n").indexOf("def packs(data):") + 1;

const compiler = (file, ms, work) => `
process cc1 parent=100 command='cc1 -O2 ${file}'
    wait 100ms file name=/src/${file} mode=read call=read main load read@libc
    run ${ms}ms main ${work}:5`;

const frames = (name, count) => Array.from({ length: count }, (_, i) => name + i).join(" ");

const cpuCounts = (event, countOf) =>
  [0, 1, 2, 3].map((cpu) => `count ${event} ${countOf(cpu)} cpu=${cpu}`).join("\n");

const turns = (count) => `
repeat ${count}
    wait 15ms poll name=clients main loop:5 epoll_wait@libc
    run 5ms main loop:6 get:20
    first_touch 256K main loop:6 remember:30 malloc@libc
    resident +256K
end`;

export const SCRIPTS = {
  service: `
cgroup /shop/web
process web
${turns(50)}
    run 200ms main loop:6 keys:31
${turns(100)}
    sleep 100ms main loop:6 backoff:40 usleep@libc
${turns(35)}
cgroup /shop/db
process db
    resident 20M
    sleep 4s main usleep@libc`,

  build: `
process make command='make -j3'
    wait 1s child main wait4@libc
${compiler("slow.c", 900, "optimise")}
    thread helper
        run 200ms worker:3
${compiler("middle.c", 500, "parse")}
${compiler("quick.c", 300, "parse")}`,

  // main joins reader, which waits for a lock that writer holds.
  relay: `
process app
    run 100ms main prepare
    wait 800ms join owner=101 main pthread_join@libc
    run 100ms main finish
thread reader at=100ms
    run 250ms reader:5
    wait 300ms lock name=table owner=102 reader:7 pthread_mutex_lock@libc
    run 249ms reader:9
thread writer at=100ms
    run 250ms writer:20
    run 300ms writer:21 rebuild:40
    run 100ms writer:22`,

  python: `
module py name=work.py kind=script
module libz.so.1 no-lines
function packs@py file='${workPy}' line=${packsAt}
process python3
    run 500ms packs@py:${packsAt + 1} crc32@libz.so.1`,

  crowd: `
process server
    wait 1s join main pthread_join@libc
repeat 300
thread idle-{i}
    run 1ms idle
    wait 900ms condition name=work idle pthread_cond_wait@libc
end
thread busy at=10ms
    run 900ms serve:4
thread locked at=10ms
    run 100ms serve:5
    wait 800ms lock name=table serve:6 pthread_mutex_lock@libc`,

  // One function whose time is spread over lines, and a sleep in two places.
  spread: `
process app
    run 520ms main solve:10
    run 300ms main solve:11
    run 170ms main solve:12
    run 10ms main other
    sleep 200ms main nap:20 usleep@libc
    sleep 100ms main doze:30 usleep@libc`,

  deep: `
process app
    run 999ms main ${frames("wide", 80)}
    run 1ms main side ${frames("narrow", 60)}`,

  lines: `
sampling sharing=clock
variable server size=128
process app
    wait 2s join main pthread_join@libc
thread a
    run 1200ms count write=server field=server.statistics.hits
    run 800ms count write=server+64 field=server.queue.head
thread b
    run 1200ms count write=server+8 field=server.statistics.misses
    run 800ms count write=server+72 field=server.queue.tail`,

  // The second package runs half the instructions in the same cycles.
  sockets: `
machine cpus=4 nodes=2
sets overview model=generic
process app
    run 1s main
${cpuCounts("cycles", () => 1000000)}
${cpuCounts("instructions", (cpu) => (cpu < 2 ? 2000000 : 1000000))}
set task levels=63`,
};

/** Each of two threads has a CPU, and takes more faults in each of three intervals. */
const intervalCounts = (interval) =>
  [0, 1]
    .flatMap((index) =>
      [`cpu=${index}`, `pid=100 tid=${100 + index}`].map(
        (place) => `
count page-faults ${1000 * (interval + 1) + index} interval=${interval} ${place}
count busy-clock ${100 - 50 * index}ms interval=${interval} ${place}`,
      ),
    )
    .join("");

/** As stat -s overview,./own.set --by cpu,thread -I 100. */
export const INTERVALS_SCRIPT = `
machine cpus=2 nodes=1
sets overview,./own.set
process app
    run 300ms main
thread helper
    run 300ms main
${[0, 1, 2].map((i) => `row intervals start_ns=${100 * i}ms end_ns=${100 * i + 100}ms`).join("\n")}
${[0, 1, 2].map(intervalCounts).join("")}
set task levels=133`;

/** Rank r of 40 works for 100 + r ms, and has two calls of MPI. */
export const rankScript = (rank) => `
module libmpi name=libmpi.so.40 no-lines
process app
    run ${100 + rank}ms main solve
    run 190ms main MPI_Allreduce@libmpi
    run 180ms main MPI_Bcast@libmpi
    run ${170 + 39 - rank}ms main MPI_Wait@libmpi
set task rank=${rank} job_size=40`;
