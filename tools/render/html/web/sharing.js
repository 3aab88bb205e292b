// Contended cache lines, each opening to a map of its bytes and to its accesses.
import { headingOf, helpOf } from "./cells.js";
import { detailRows, findTable, groupBy, rowsOf, sumOf, tableRows } from "./data.js";
import { card, el, facts, note } from "./dom.js";
import { countOf, differingParts } from "./format.js";
import { notesOf } from "./route.js";
import { tableGrid } from "./table.js";
import { withTooltip } from "./tooltip.js";

/** @typedef {import("./data.js").Row} Row */

/** One of unknown width is shown at its first byte. @param {Row} access @param {number} byte */
const touches = (access, byte) =>
  byte >= access.offset && byte < access.offset + (access.width ?? 1);

/** @param {Row[]} accesses of one thread @param {number} bytes */
function byteRuns(accesses, bytes) {
  /** @type {{first: number, count: number, here: Row[]}[]} */
  const runs = [];
  for (let byte = 0; byte < bytes; byte++) {
    const here = accesses.filter((access) => touches(access, byte));
    const last = runs.at(-1);
    if (
      last &&
      last.here.length === here.length &&
      here.every((access, i) => access === last.here[i])
    )
      last.count++;
    else runs.push({ first: byte, count: 1, here });
  }
  return runs.filter(({ here }) => here.length);
}

/** @param {ReturnType<typeof byteRuns>[0]} run @param {Map<string, string>} shortNames of the fields */
function byteCell({ first, count, here }, shortNames) {
  const kinds = ["read", "write"].filter((kind) => here.some(({ access }) => access === kind));
  const letters = kinds.map((kind) => kind[0].toUpperCase()).join("");
  const field = here.find((access) => access.field)?.field;
  const place = count > 1 ? `Bytes ${first} to ${first + count - 1}` : `Byte ${first}`;
  const cell = el(
    "div",
    {
      class: `bytes ${kinds.at(-1)}`,
      tabindex: 0,
      role: "img",
      "aria-label": `${place}: ${kinds.join(" and ")}`,
      style: { "grid-column": `${first + 1} / span ${count}` },
    },
    el("b", {}, letters),
    " ",
    shortNames.get(field),
  );
  return withTooltip(cell, () => [
    el("b", {}, place),
    " ",
    field,
    [...groupBy(here, (access) => `${access.access} in ${access.function}`)].map(([what, same]) =>
      el("div", {}, `${what}: ${countOf(sumOf(same.map((access) => access.records)), "record")}`),
    ),
  ]);
}

/** @param {Row[]} accesses to one line */
function byteMap(accesses) {
  const bytes = detailRows("run")[0].line_bytes;
  const offsets = Array.from({ length: bytes / 8 }, (_, word) =>
    el("div", { style: { "grid-column": "span 8" } }, 8 * word),
  );
  const fields = [...new Set(accesses.flatMap(({ field }) => field ?? []))];
  const shortNames = new Map(differingParts(fields, 10).map((name, i) => [fields[i], name]));
  const threads = [...groupBy(accesses, (access) => access.tid)].sort(([a], [b]) => a - b);
  return el(
    "div",
    { class: "bytemap", style: { "--bytes": bytes } },
    el("small", {}, "Offset"),
    el("div", { class: "offsets" }, offsets),
    threads.map(([tid, own]) => [
      el(
        "div",
        {},
        tableRows("threads").find((thread) => thread.tid === tid)?.name,
        " ",
        el("small", {}, tid),
      ),
      el(
        "div",
        { class: "line" },
        byteRuns(own, bytes).map((run) => byteCell(run, shortNames)),
      ),
    ]),
  );
}

/**
 * Lines of two processes can have one address, so they are told apart by their order and their records.
 * @param {Row[]} lines @param {Row[]} accesses
 */
function accessesByLine(lines, accesses) {
  let [index, records] = [0, 0];
  return groupBy(accesses, (access) => {
    if (records >= lines[index]?.records) [index, records] = [index + 1, 0];
    records += access.records;
    return lines[index];
  });
}

/** @type {Record<string, string>} */
const SHARING_EVIDENCE = {
  "too few": "Too few accesses were contended to judge the line.",
  suspected: "Only the timing of the samples suggests that threads contend for it.",
  interleaved: "Watchpoints saw two threads use it alternately.",
  "takes turns": "Watchpoints saw one thread use it at a time, which costs little.",
  measured: "The PMU saw it fetched, modified, from another core.",
};

/** The words of the two tables, of which a reader cannot guess the meaning. @param {Row[]} lines */
function sharingTerms(lines) {
  /** @type {[string, string][]} */
  const columns = ["cachelines", "sharing"]
    .flatMap((name) => findTable(name) ?? [])
    .flatMap((table) =>
      table.columns
        .filter(({ name }) => ["records", "rate_pct", "contended", "overlap_pct"].includes(name))
        .map(
          (column) => /** @type {[string, string]} */ ([headingOf(table, column), helpOf(column)]),
        ),
    );
  const words = Object.entries(SHARING_EVIDENCE).filter(([word]) =>
    lines.some(({ evidence }) => evidence === word),
  );
  return el("div", { class: "note terms" }, facts([...columns, ...words]));
}

/** @param {import("./data.js").Table} table `cachelines` @param {import("./grid.js").GridOptions} options */
export function cachelinesCard(table, { isMarked }) {
  const lines = rowsOf(table);
  const accesses = findTable("accesses");
  const byLine = accessesByLine(lines, rowsOf(accesses));
  /** @param {Row} line */
  function expansion(line) {
    const own = byLine.get(line);
    if (!accesses || !own) return note("Its accesses are not in this page.");
    return [byteMap(own), tableGrid(accesses, own, { without: ["address"] })];
  }
  return card(
    table.title,
    { "data-table": table.name },
    lines.length > 0 && [
      tableGrid(table, lines, {
        expansion,
        isMarked,
        open: isMarked ? lines.filter(isMarked) : lines.slice(0, 1),
      }),
      sharingTerms(lines),
      note(
        "W marks bytes that a thread wrote, and R those that it read. A function's name opens the code behind these accesses.",
      ),
    ],
    notesOf(table),
  );
}
