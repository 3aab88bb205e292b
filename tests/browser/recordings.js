// The reports that the tests open. Each is made once, as NAME.html and NAME.json.
// What the tests expect of them is scripted or overwritten, so that load cannot change it.
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { codeOf, scenesScript, sharingScript, spinScript } from "./scenes.js";
import { INTERVALS_SCRIPT, SCRIPTS, rankScript } from "./scripted.js";

export const MARKUP = `</script><img src=x onerror="throw 1">&amp;'`;
export const THREAD_MARKUP = `<img src=x>&'"`;
const build = resolve(process.env.BUILD_DIR ?? "build");
const sources = new URL("..", import.meta.url).pathname;
export const folder = mkdtempSync(join(tmpdir(), "perfset-"));
process.on("exit", () => rmSync(folder, { recursive: true }));

const run = (program, words, options = {}) =>
  execFileSync(program, words, { cwd: folder, encoding: "utf8", stdio: "pipe", ...options });
export const perfset = (words, env = {}) =>
  run(join(build, "perfset"), words, { env: { ...process.env, ...env } });
const sql = (file, text) => run("sqlite3", [file], { input: text });
const quoted = (text) => `'${text.replaceAll("'", "''")}'`;
const outputs = (name) => ["-o", `${name}.html`, "-o", `${name}.json`];
const workload = (name) => join(build, "tests/bin", name);

function withLoss(name, change, out) {
  reportOn("scenes");
  run("cp", ["scenes.pset", `${name}.pset`]);
  sql(`${name}.pset`, `UPDATE sampling SET overflowed = 1, lost = 3; ${change}`);
  perfset(["report", `${name}.pset`, ...out]);
}

function play(file, script) {
  writeFileSync(join(folder, "script"), script);
  return run("sh", ["-c", '"$0" "$1" <script', workload("perfset-replay"), file]);
}

/** A run of a C program, whose time is all in that line. */
function compiled(name, source, line, out) {
  writeFileSync(join(folder, `${name}.c`), source);
  run("cc", ["-g", "-O0", "-o", name, `${name}.c`]);
  const address = codeOf(join(folder, name)).endOf(line);
  play(`${name}.pset`, `module app binary=${name}\nprocess ${name}\nrun 500ms ${address}`);
  perfset(["report", `${name}.pset`, ...out]);
}

/** Runs the commands, and then gives them these seconds, with a jitter of a few percent. */
function experiment(name, [command, ...words], seconds, out, change = "") {
  perfset([command, "-w", "0", "-o", `${name}.pset`, ...words]);
  sql(
    `${name}.pset`,
    `DELETE FROM words WHERE kind = 2;
    UPDATE outcomes SET value = NULL, quality = 3, cause = 'it is not scripted'
      WHERE gauge IN (SELECT id FROM gauges WHERE kind = 0);
    UPDATE outcomes SET quality = 0, cause = NULL, remedy = NULL, value = CASE gauges.name
        WHEN 'peak_memory' THEN 4096 * (400 + round % 3) WHEN 'page_faults' THEN 60 + candidate
        WHEN 'switches' THEN round % 2 ELSE (${seconds}) * (1 + (round + candidate) % 4 / 100.0) END
      FROM trials, gauges WHERE trials.id = trial AND gauges.id = gauge
        AND gauges.name IN ('elapsed', 'cpu_time', 'peak_memory', 'page_faults', 'switches');
    ${change}`,
  );
  perfset(["report", `${name}.pset`, ...out]);
}

const scripted = Object.entries(SCRIPTS).map(([name, script]) => [
  name,
  (out) => play(`${name}.pset`, script) + perfset(["report", `${name}.pset`, ...out]),
]);

const RECIPES = {
  roofline(out) {
    play("roofline.pset", readFileSync(join(sources, "compat/roofline.script")));
    sql(
      "roofline.pset",
      `UPDATE regions SET name = ${quoted(MARKUP)}; UPDATE work SET name = ${quoted(MARKUP.replace("/", "\\/"))} WHERE scope = 1`,
    );
    perfset(["report", "roofline.pset", ...out]);
  },
  probe: (out) =>
    perfset(["probe", "--only", "core-to-core", ...out], {
      XDG_DATA_HOME: join(folder, "probed"),
    }),
  ...Object.fromEntries(scripted),
  // Every name ends in markup and an escape.
  marked(out) {
    play(
      "marked.pset",
      `${SCRIPTS.service}\n${SCRIPTS.relay.replace(/owner=10(\d)/g, (_, id) => `owner=${102 + Number(id)}`)}`,
    );
    const marked = (column) => `${column} = ${column} || '<img>' || char(27)`;
    sql(
      "marked.pset",
      `UPDATE threads SET ${marked("name")}, ${marked("cgroup")}; UPDATE processes SET ${marked("command")};
      UPDATE functions SET ${marked("name")} WHERE module IN (SELECT id FROM modules WHERE name = 'app');
      UPDATE resources SET ${marked("name")} WHERE name = 'table'; UPDATE locations SET ${marked("file")}`,
    );
    perfset(["report", "marked.pset", ...out]);
  },
  ranks(out) {
    const files = Array.from({ length: 40 }, (_, rank) => `ranks.${rank}.pset`);
    files.forEach((file, rank) => play(file, rankScript(rank)));
    perfset(["merge", "-o", "ranks.pset", ...out, ...files]);
  },
  scenes(out) {
    play("scenes.pset", scenesScript(workload("scenes"), MARKUP, THREAD_MARKUP));
    sql("scenes.pset", `UPDATE functions SET name = ${quoted(MARKUP)} WHERE name = 'marked_up'`);
    perfset(["report", "scenes.pset", ...out]);
  },
  narrowed: (out) =>
    reportOn("scenes") &&
    perfset(["report", "scenes.pset", "--from", "0.05", "--thread", "first,held", ...out]),
  annotated: (out) =>
    reportOn("scenes") && perfset(["annotate", "scenes.pset", "long_spin", ...out]),
  elsewhere(out) {
    reportOn("scenes");
    run("cp", ["scenes.pset", "elsewhere.pset"]);
    sql(
      "elsewhere.pset",
      "UPDATE sampling SET sees_faults = 0; UPDATE modules SET path = '/nonexistent' || path; UPDATE locations SET file = '/nonexistent' || file",
    );
    perfset(["report", "elsewhere.pset", ...out], { PATH: "/nonexistent" });
  },
  // With no CPU time counted, nothing contradicts the profile.
  slightLoss: (out) =>
    withLoss(
      "slightLoss",
      "UPDATE counters SET name = 'other' || id; UPDATE metrics SET name = 'other' || id",
      out,
    ),
  graveLoss: (out) => withLoss("graveLoss", "DELETE FROM spans WHERE id > 0", out),
  sharing(out) {
    play("sharing.pset", sharingScript(workload("scenes")));
    perfset(["report", "sharing.pset", ...out]);
  },
  // Two pairs of threads, each with a line of its own at one address, as after a fork.
  twins(out) {
    reportOn("scenes");
    run("cp", ["scenes.pset", "twins.pset"]);
    sql(
      "twins.pset",
      `UPDATE sampling SET sharing = 'clock', sharing_samples = 100;
      WITH RECURSIVE n(i, thread) AS (SELECT 0, 0 UNION ALL SELECT i + 1, (i + 1) % 2 + (i >= 59) * 2 FROM n WHERE i < 99)
      INSERT INTO accesses SELECT i, 1000 * i, thread, 1, i % 2, 4096 + 8 * thread, thread / 2, 4096 + 8 * thread, 8, 0, 1, 0, 'slots', NULL FROM n`,
    );
    perfset(["report", "twins.pset", ...out]);
  },
  stat(out) {
    writeFileSync(
      join(folder, "own.set"),
      `[set]\ntitle = ${MARKUP.replace(";", "")}\n[events]\nall = page-faults\n[metric faults]\ntitle = <b>Faults\ndescription = <i>All of them.\nformula = all\nwarn = faults > 1\nadvice = <u>Fewer.\n`,
    );
    play("stat.pset", INTERVALS_SCRIPT);
    sql(
      "stat.pset",
      `UPDATE readings SET interval = 3 WHERE cpu = -1 AND tid = 0;
      DELETE FROM words WHERE kind = 1; INSERT INTO words SELECT count(*), 1, 'stat' FROM words;
      INSERT INTO words SELECT count(*), 1, '--by=cpu,thread' FROM words`,
    );
    perfset(["report", "stat.pset", ...out]);
  },
  multiplexed(out) {
    perfset(["stat", "-e", "page-faults", "--by", "cpu", "-o", "multiplexed.pset", "--", "true"]);
    sql("multiplexed.pset", "UPDATE readings SET running_ns = running_ns / 2");
    perfset(["report", "multiplexed.pset", ...out]);
  },
  long(out) {
    const cold = Array.from(
      { length: 80 },
      (_, i) => `if (total == ${-i - 1}) total *= ${i + 2};`,
    ).join("\n");
    const source = `volatile long total;\nint main(void) {\n${cold}\nwhile (total < 100000000) total++;\n}\n`;
    compiled("long", source, 83, out);
  },
  // One block of 90 lines, whose time is at the far end.
  loop(out) {
    const source = `volatile long total; volatile double slow = 3;\nint main(void) {\nfor (int i = 0; i < 1000000; i++) {\n${"total = 1;\n".repeat(88)}slow = ${"3 / (".repeat(30)}slow${")".repeat(30)};\n}\n}\n`;
    compiled("loop", source, 92, out);
  },
  topo: (out) => perfset(["topo", ...out], { HWLOC_SYNTHETIC: "pack:2 numa:2 l3:1 core:3 pu:2" }),
  compare: (out) =>
    experiment(
      "compare",
      ["compare", "-r", "10", "-n", "fast", "-n", MARKUP, "true fast", "true slow"],
      "iif(candidate, 0.15, 0.005)",
      out,
    ),
  sweep: (out) =>
    experiment(
      "sweep",
      ["compare", "-r", "5", "--figure", "rate:higher=(\\d+)", "-L", "n", "1,2,4"].concat([
        "-L",
        "kind",
        `a,${MARKUP}`,
        "-N",
        "echo {n}000",
      ]),
      "0.001 * (1 + candidate)",
      out,
    ),
  prefixed: (out) =>
    experiment(
      "prefixed",
      ["compare", "-r", "3", "-N"].concat(
        ["small", "large"].map((size) => `true --input /srv/benchmarks/nightly/data/${size}`),
      ),
      "0.001",
      out,
    ),
  profiled(out) {
    for (const ms of [10, 200])
      play(`${ms}.pset`, `process app\nrun 100ms main solve\nsleep ${ms}ms main nap usleep@libc`);
    perfset(["compare", ...out, "10.pset", "200.pset"]);
  },
  numa: (out) =>
    experiment("numa", ["numa", "-r", "3", "--threads", "1", "--", "true"], "0.001", out),
  // Relabelled as the runs of two nodes whose remote memory is slow.
  matrix: (out) =>
    experiment(
      "matrix",
      ["compare", "-r", "8", ...[0, 1, 2, 3, 4].map((index) => `true ${index}`)],
      "iif(candidate IN (2, 3), 0.15, 0.01)",
      out,
      `UPDATE experiment SET kind = 1;
      UPDATE candidates SET verified = 1, cpus = iif(id, 'numa:' || ((id - 1) / 2), 'all'), memory = iif(id, 'numa:' || ((id - 1) % 2), 'default');
      UPDATE candidates SET name = cpus || ' ' || memory, numactl = 'numactl ' || id`,
    ),
  merged(out) {
    for (const [rank, ms] of [30, 700, 30].entries())
      play(
        `rank.${rank}.pset`,
        `${spinScript(workload("scenes"), ms)}\nset task rank=${rank} job_size=3`,
      );
    perfset(["merge", "-o", "all.pset", ...out, "rank.0.pset", "rank.1.pset", "rank.2.pset"]);
  },
  // Rank 0 seems to be in MPI, and rank 1 has only counts, which cannot tell.
  mixed(out) {
    reportOn("merged");
    run("cp", ["rank.0.pset", "mixed.0.pset"]);
    sql("mixed.0.pset", "UPDATE functions SET name = 'MPI_Wait' WHERE name = 'long_spin'");
    perfset(["stat", "-o", "mixed.%r.pset", "--", "true"], { PMI_RANK: "1", PMI_SIZE: "3" });
    sql("mixed.1.pset", "UPDATE runs SET elapsed_ns = 1000000");
    perfset(["merge", "-o", "mixed.pset", ...out, "mixed.0.pset", "mixed.1.pset"]);
  },
};

export const REPORTS = Object.keys(RECIPES);
const made = new Map();

/** What JSON says of it, which the page must agree with. */
export function reportOn(name) {
  if (!made.has(name)) {
    RECIPES[name](outputs(name));
    made.set(name, JSON.parse(readFileSync(join(folder, `${name}.json`), "utf8")));
  }
  return made.get(name);
}
