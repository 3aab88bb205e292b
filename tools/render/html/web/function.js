// The view that a function's name opens.
import { detailTable, findTable, report, rowsOf, tableRows } from "./data.js";
import { button, card, choice, el, fill, note } from "./dom.js";
import { Listing } from "./listing.js";
import { tableGrid } from "./table.js";

/** @typedef {import("./data.js").Annotation} Annotation */

/** @type {Record<string, string>} */
const BASIS_LABELS = {
  self: "CPU, itself",
  total: "CPU, with calls",
  wait: "Waiting",
  sharing: "Contended accesses",
};

/** @param {string} basis */
const labelOf = (basis) =>
  BASIS_LABELS[basis]?.replace("CPU", report.task?.simulated_cpu ? "Simulated" : "CPU");

/** @param {Annotation[]} annotations one for each basis @param {Record<string, string>} route */
function listingCard(annotations, route) {
  const first = annotations.find(({ basis }) => basis === route.basis) ?? annotations[0];
  const labels = annotations.map(({ basis }) => labelOf(basis));
  const [controls, panes] = [el("div", { class: "toolbar" }), el("div", { class: "panes" })];
  /** @type {Listing} */
  let listing;
  let whole = false;
  /** @param {Annotation} annotation @param {import("./listing.js").Place} place */
  function show(annotation, place) {
    const shown = (listing = new Listing(annotation, whole));
    const unfold = () => {
      whole = !whole;
      show(annotation, shown.place);
      controls.querySelector("button")?.focus();
    };
    fill(
      controls,
      shown.isLong && button("Cold blocks", unfold, { "aria-pressed": whole }),
      !shown.isScript && [shown.stepper, shown.position],
    );
    panes.classList.toggle("script", shown.isScript);
    fill(panes, shown.source.pane, !shown.isScript && [shown.assembly.pane, shown.flow.pane]);
    // It can scroll only once it is in the page.
    queueMicrotask(() => shown.start(place));
  }
  show(first, { line: Number(route.line) });
  const bases = choice(
    "Count",
    labels,
    (label) => show(annotations[labels.indexOf(label)], listing.place),
    labelOf(first.basis),
  );
  return card(
    [el("code", {}, first.function), " ", el("small", {}, first.module)],
    { class: "card listing" },
    el("div", { class: "toolbar" }, first.basis !== "" && bases, controls),
    panes,
    first.isWhole &&
      note(
        el("b", {}, "This is of all threads:"),
        " the page has only the busiest functions of a selection.",
      ),
  );
}

/** The report of `perfset annotate` is itself one annotation. */
export function annotatedCard() {
  const title = findTable("source")?.title ?? "";
  return listingCard(
    [{ function: title.replace("Source of ", ""), module: "", basis: "", tables: report.tables }],
    {},
  );
}

/** @param {string} name */
function whyNoCode(name) {
  if (tableRows("procedures").some((row) => row.function === name && row.module === "[kernel]"))
    return "A recording does not hold the kernel's code.";
  return detailTable("flame_cpu")
    ? "This page holds the code of the busiest functions only. For another, run perfset annotate with the recording and its name."
    : "This page holds no code. One that perfset record writes does, unless --view is given.";
}

/** @param {Record<string, string>} route */
export function functionCards(route) {
  const named = report.annotations.filter((annotation) => annotation.function === route.function);
  const module = named.some((annotation) => annotation.module === route.module)
    ? route.module
    : named[0]?.module;
  const annotations = named.filter(
    (annotation, i) =>
      annotation.module === module &&
      !named
        .slice(0, i)
        .some((other) => other.module === module && other.basis === annotation.basis),
  );
  const mentions = report.tables
    .filter((table) =>
      table.columns.some(({ name, flags }) => name === "function" && !flags.includes("tree")),
    )
    .map((table) => {
      const rows = rowsOf(table).filter((row) => row.function === route.function);
      return rows.length > 0 && card(table.title, {}, tableGrid(table, rows, { page: 8 }));
    });
  return [
    annotations.length
      ? listingCard(annotations, route)
      : card(el("code", {}, route.function), {}, note(whyNoCode(route.function))),
    mentions,
  ];
}
