// Scripted runs of the real binary tests/bin/scenes, for the tests that need source and assembly.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";

/** The number of the line of scenes.c that has this comment. */
export const lineOf = (comment) =>
  readFileSync(new URL("../workloads/scenes.c", import.meta.url), "utf8")
    .split("\n")
    .findIndex((line) => line.includes(`/* ${comment} `)) + 1;

/** Finds the addresses of a binary's instructions. */
export function codeOf(binary) {
  const all = [];
  let [within, line] = ["", 0];
  const listing = execFileSync("objdump", ["-dl", "--no-show-raw-insn", binary], {
    encoding: "utf8",
  });
  for (const text of listing.split("\n")) {
    within = text.match(/^\w+ <([^.>]+).*>:$/)?.[1] ?? within;
    line = Number(text.match(/\.c:(\d+)/)?.[1] ?? line);
    const address = text.match(/^ +(\w+):\t/)?.[1];
    if (address) all.push({ address: `0x${address}`, within, line, text });
  }
  return {
    // Its first may lie before the loop, with what the compiler moved there.
    endOf: (number) => all.findLast((it) => it.line === number).address,
    call: (caller, callee) =>
      all.find((it) => it.within === caller && it.text.includes(`<${callee}`)).address,
  };
}

const shellWord = (text) => `'${text.replaceAll("'", "'\\''")}'`;

function stacksOf(binary) {
  const { endOf, call } = codeOf(binary);
  const [hottest, warm, short] = ["hottest", "warm", "short"].map((it) => endOf(lineOf(it)));
  const inLibc = (caller, callee) => `${call(caller, callee)} ${callee}@libc`;
  return {
    hottest: `${call("last", "long_spin")} ${hottest}`,
    warm: `${call("last", "long_spin")} ${warm}`,
    first: `${call("first", "short_spin")} ${short}`,
    markedUp: `${call("last", "marked_up")} ${call("marked_up", "short_spin")} ${short}`,
    lock: inLibc("held", "pthread_mutex_lock"),
    join: inLibc("main", "pthread_join"),
    write: inLibc("main", "write"),
    sleep: inLibc("main", "usleep"),
  };
}

/** One thread computes, the next waits for main, which writes and sleeps, and a third computes. */
export function scenesScript(binary, argument, threadName) {
  const at = stacksOf(binary);
  return `
module app binary=${shellWord(binary)}
command scenes ${shellWord(argument)}
process scenes
    run 1ms ${at.join}
    wait 150ms join owner=101 ${at.join}
    repeat 20
        run 1ms ${at.write} vfs_write@kernel
        transfer /srv/<b>data.txt mode=w writes=100 write_bytes=1100
        sleep 19ms ${at.sleep}
    end
    wait 452ms join owner=103 ${at.join}
thread first at=1ms
    run 149ms ${at.first}
thread held at=151ms
    wait 400ms lock name=gate owner=100 ${at.lock}
    run 1ms ${at.lock}
thread ${shellWord(threadName)} at=552ms
    enter outer
    run 225ms ${at.hottest}
    run 75ms ${at.warm}
    enter <b>inner
    run 150ms ${at.markedUp}
    leave
    leave`;
}

export function sharingScript(binary) {
  const at = stacksOf(binary);
  return `
sampling sharing=clock
module app binary=${shellWord(binary)}
process scenes
    run 600ms ${at.hottest} write=near+40 field=near.count
thread reader
    run 600ms ${at.warm} read=near+32 field=near.limit`;
}

export const spinScript = (binary, ms) => `
module app binary=${shellWord(binary)}
process scenes
    run ${ms}ms ${stacksOf(binary).hottest}`;
