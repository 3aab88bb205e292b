// The process or threads that every tab is narrowed to. The address names them by their indices.
import { detailRows, narrowTo, wholeReport } from "./data.js";
import { el, fill, menu } from "./dom.js";
import { countOf } from "./format.js";
import { currentRoute, hrefOf } from "./route.js";

/** @typedef {import("./data.js").Row} Row */

/** @param {string | undefined} list such as "0-3,8" */
function indicesIn(list) {
  const last = detailRows("selections").length;
  return (list ?? "").split(",").flatMap((range) => {
    const [, from, to = from] = range.match(/^(\d+)(?:-(\d+))?$/) ?? [];
    const length = Math.min(Number(to) - Number(from) + 1, last);
    return length > 0 ? Array.from({ length }, (_, i) => Number(from) + i) : [];
  });
}

/** @param {number[]} indices */
function listOf(indices) {
  const all = new Set(indices);
  return [...all]
    .sort((a, b) => a - b)
    .map((index) => (!all.has(index - 1) ? `,${index}` : all.has(index + 1) ? "" : `-${index}`))
    .join("")
    .slice(1);
}

export const selectedThreads = () => new Set(indicesIn(currentRoute().only));

/** @param {string | null} only */
const hrefSelecting = (only) => hrefOf({ ...currentRoute(), table: null, finding: null, only });

/** @param {number[]} indices */
export function selectThreads(indices) {
  location.hash = hrefSelecting(listOf(indices) || null);
}

/** A pid or tid that selects what it names, unless it was used twice. @param {"pid" | "tid"} kind @param {number} id */
export function selectionLink(kind, id) {
  const named = detailRows("selections").filter(
    (row) => wholeReport.selections[row.threads] && (row.tid ?? row.pid) === id,
  );
  const [ofProcess, ofThread] = [true, false].map((whole) =>
    named.filter((row) => (row.tid == null) === whole),
  );
  const rows = kind === "tid" && ofThread.length ? ofThread : ofProcess;
  if (rows.length !== 1) return String(id);
  const title = `Narrow every tab to ${rows[0].name}`;
  return el("a", { href: hrefOf({ view: "cpu", only: rows[0].threads }), title }, id);
}

/** @param {Row} row */
const selectionName = (row) =>
  row.tid == null ? `${row.name}, process ${row.pid}` : `${row.name}, thread ${row.tid}`;

/** @param {Row} row */
function originOf({ command, ppid, pid, tid }) {
  const parent = detailRows("selections").find((row) => row.tid == null && row.pid === ppid);
  return [
    command && el("code", { title: command }, command),
    tid != null && el("span", {}, `in process ${pid}`),
    ppid != null &&
      el("span", {}, "child of ", parent && `${parent.name} `, selectionLink("pid", ppid)),
  ];
}

/** @param {Set<number>} threads */
function lacksReport(threads) {
  const lanes = detailRows("lanes");
  if (lanes.every(({ thread }) => threads.has(thread))) return null;
  const ids = lanes.filter(({ thread }) => threads.has(thread)).map(({ tid }) => tid);
  const command = `perfset report FILE --thread ${ids.join(",")} -o part.html`;
  return [
    el("span", {}, "The other tabs still show all threads. For a page on these alone:"),
    el("code", { title: command }, command),
  ];
}

export const selectionBar = el("div", { class: "selection" });

/** Narrows the report to what the address selects, and says what that is. */
export function applySelection() {
  const threads = selectedThreads();
  const list = listOf([...threads]);
  const isNarrowed = narrowTo(list);
  const chosen = detailRows("selections").find((row) => row.threads === list);
  const offered = detailRows("selections").filter(
    (row) => wholeReport.selections[row.threads] || row === chosen,
  );
  const options = [
    { threads: null, name: "Everything" },
    ...offered.map((row) => ({ threads: row.threads, name: selectionName(row) })),
    ...(list && !chosen ? [{ threads: list, name: countOf(threads.size, "thread") }] : []),
  ];
  const hadFocus = selectionBar.querySelector("select:focus");
  fill(
    selectionBar,
    options.length > 1 &&
      menu(
        "Showing",
        options.map(({ name }) => name),
        (index) => (location.hash = hrefSelecting(options[index].threads)),
        options.findIndex((option) => option.threads === (list || null)),
      ),
    isNarrowed && chosen ? originOf(chosen) : list && lacksReport(threads),
  );
  if (hadFocus) selectionBar.querySelector("select")?.focus();
  document.dispatchEvent(new Event("narrowed"));
}
