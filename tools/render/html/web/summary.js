// What a reader should know first: whether to trust the run, and what was found.
import { findTable, report, tableRows } from "./data.js";
import { badge, card, el, note } from "./dom.js";
import { evidenceLinks } from "./evidence.js";
import { baseName, formatSeconds, formatShare, formatValue } from "./format.js";
import { basisFor, functionLink, hrefOf, notesOf } from "./route.js";

/** @typedef {import("./data.js").Row} Row */

/** @param {string} label @param {string} value @param {string} [remark] */
const figure = (label, value, remark) =>
  el("div", {}, el("dt", {}, label), el("dd", {}, value, remark && el("small", {}, remark)));

export function validityCard() {
  const table = findTable("summary");
  const [row] = tableRows("summary");
  if (!table || !row) return null;
  /** @param {number | null} value @param {string} quality */
  const seconds = (value, quality) => (quality === "estimated" ? "~" : "") + formatSeconds(value);
  return card(
    ["Sampling ", row.valid ? badge("valid") : badge("rough", "too rough to be valid")],
    { "data-table": "summary" },
    el(
      "dl",
      { class: "figures" },
      figure("Run time", formatSeconds(row.run_s), `shares ±${formatShare(row.run_margin_pct)}`),
      figure(
        "CPU time",
        seconds(row.cpu_s, row.cpu_quality),
        `shares ±${formatShare(row.cpu_margin_pct)}`,
      ),
      figure("Nothing ran", seconds(row.wait_s, row.quality), "no thread was on a CPU"),
      figure(
        "Samples",
        formatValue(row.samples),
        row.lost == null ? "some records lost" : `${formatValue(row.lost)} records lost`,
      ),
      figure("Complete stacks", formatShare(row.complete_stacks_pct), "of the samples"),
    ),
    note(
      `Sampled on ${row.event}`,
      row.frequency != null && ` at ${formatValue(row.frequency)} Hz`,
      row.kernel_sampled ? "." : ", in user mode only.",
    ),
    notesOf(table),
  );
}

/** @param {Row} finding */
const placeOf = ({ line, table }) => ({ line, basis: basisFor(table) });

/** @param {Row} finding */
function findingText(finding) {
  const at = finding.function ? finding.text.indexOf(` in ${finding.function}`) : -1;
  if (at < 0) return finding.text;
  const link = functionLink(finding.function, placeOf(finding));
  return [
    finding.text.slice(0, at + 4),
    link,
    finding.text.slice(at + 4 + finding.function.length),
  ];
}

/** @param {Row} finding @param {number} index */
function findingItem(finding, index) {
  const source =
    finding.function &&
    finding.file &&
    hrefOf({ view: "function", function: finding.function, ...placeOf(finding) });
  return el(
    "li",
    {},
    badge(finding.severity),
    el(
      "div",
      {},
      el("p", {}, findingText(finding)),
      finding.advice && el("p", { class: "advice" }, finding.advice),
      el(
        "p",
        { class: "links" },
        evidenceLinks(finding, index),
        source &&
          el("a", { href: source }, `Source: ${baseName(finding.file)}:${finding.line ?? "?"}`),
      ),
    ),
  );
}

export function findingsCard() {
  if (!report.findings.length) return report.task && card("Findings", {}, note("None."));
  return card("Findings", {}, el("ol", { class: "findings" }, report.findings.map(findingItem)));
}
