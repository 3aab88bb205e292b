// One function: source, assembly and flow graph side by side, tied together by line and block.
import { findTable, largest, report, rowsOf } from "./data.js";
import { button, card, centreIn, choice, el, fill, note } from "./dom.js";
import { flowGraph } from "./flowgraph.js";
import { formatShare } from "./format.js";
import { tableGrid } from "./table.js";

/** @typedef {import("./data.js").Row} Row */
/** @typedef {import("./data.js").Annotation} Annotation */

/** @type {Record<string, string>} */
const BASIS_LABELS = {
  self: "CPU, itself",
  total: "CPU, with calls",
  wait: "Waiting",
  sharing: "Contended accesses",
};

/** @param {Row} row @param {(string | number | null)[]} labels @param {() => void} choose */
function codeRow(row, labels, choose) {
  const onkeydown = (/** @type {KeyboardEvent} */ event) => event.key === "Enter" && choose();
  return el(
    "tr",
    {
      tabindex: row.count ? 0 : null,
      style: { "--heat": Math.sqrt(row.share_pct / 100) },
      onclick: choose,
      onkeydown,
    },
    el("td", { class: "heat" }, row.share_pct > 0 && formatShare(row.share_pct)),
    labels.map((label) => el("td", { class: "place" }, label)),
    el("td", { class: "text" }, row.text),
  );
}

/** @param {string} title @param {import("./dom.js").Child} content @param {string[]} notes */
function codePane(title, content, notes) {
  const box = el(
    "div",
    { class: "code", tabindex: 0, role: "group", "aria-label": title },
    content || notes.map((text) => note(text)),
  );
  return {
    box,
    pane: el(
      "div",
      { class: "pane" },
      el("h3", {}, title),
      box,
      el("div", {}, content && notes.map((text) => note(text))),
    ),
  };
}

class Listing {
  /** @param {Annotation} annotation */
  constructor({ tables }) {
    const [source, assembly, blocks] = ["source", "assembly", "blocks"].map((name) =>
      findTable(name, tables),
    );
    this.lines = rowsOf(source);
    this.instructions = rowsOf(assembly);
    this.hot = rowsOf(blocks)
      .filter((block) => block.share_pct > 0)
      .sort((a, b) => b.share_pct - a.share_pct);
    this.rank = -1;
    this.lineRows = this.lines.map((row) =>
      codeRow(row, [row.line], () => this.chooseLine(row.line)),
    );
    this.instructionRows = this.instructions.map((row, i) => {
      const element = codeRow(row, [row.address, row.line], () =>
        this.chooseBlock(row.block, false),
      );
      element.classList.toggle("leader", i > 0 && row.block !== this.instructions[i - 1].block);
      return element;
    });
    const hasCode = this.instructions.length > 0;
    this.source = codePane(
      "Source",
      this.lines.length > 0 && el("table", {}, this.lineRows),
      source?.notes ?? [],
    );
    this.assembly = codePane(
      "Assembly",
      hasCode && el("table", {}, this.instructionRows),
      hasCode || assembly?.notes.length
        ? (assembly?.notes ?? [])
        : ["Its code could not be decoded."],
    );
    this.flow = codePane(
      "Flow graph",
      hasCode && flowGraph(rowsOf(blocks), (block) => this.chooseBlock(block)),
      [
        hasCode
          ? "Loops pass on the left, and jumps ahead on the right."
          : "It is drawn from the assembly.",
      ],
    );
    this.position = el("output");
    this.stepper = el(
      "div",
      { class: "buttons" },
      button("◀ Hotter", () => this.step(-1), {
        disabled: !this.hot.length,
        "aria-label": "Previous hot block",
        title: "Key: p",
      }),
      button("Next hottest ▶", () => this.step(1), {
        disabled: !this.hot.length,
        "aria-label": "Next hot block",
        title: "Key: n",
      }),
    );
  }

  /** @param {number} direction */
  step(direction) {
    const rank = this.rank < 0 ? 0 : (this.rank + direction + this.hot.length) % this.hot.length;
    if (this.hot.length) this.chooseBlock(this.hot[rank].block);
  }

  /** @param {Set<number>} lines @param {(instruction: Row) => boolean} isChosen */
  highlight(lines, isChosen) {
    const blocks = new Set(this.instructions.filter(isChosen).map((row) => String(row.block)));
    this.lineRows.forEach((element, i) =>
      element.classList.toggle("chosen", lines.has(this.lines[i].line)),
    );
    this.instructionRows.forEach((element, i) =>
      element.classList.toggle("chosen", isChosen(this.instructions[i])),
    );
    for (const part of this.flow.box.querySelectorAll(".block, .edge"))
      part.classList.toggle(
        "chosen",
        ["block", "from", "to"].some((key) => blocks.has(part.getAttribute(`data-${key}`) ?? "")),
      );
  }

  /** Brings the hottest chosen instruction into view, and its block. @param {boolean} scrollsAssembly */
  reveal(scrollsAssembly) {
    const chosen = this.instructions.filter((_, i) =>
      this.instructionRows[i].classList.contains("chosen"),
    );
    const most = largest(chosen.map((row) => row.share_pct));
    const hottest = chosen.find((row) => row.share_pct === most);
    this.rank = this.hot.findIndex(({ block }) => block === hottest?.block);
    this.position.value =
      this.rank < 0
        ? ""
        : `Block ${hottest?.block}: ${formatShare(this.hot[this.rank].share_pct)}, hot block ${this.rank + 1} of ${this.hot.length}`;
    if (!hottest) return;
    if (scrollsAssembly)
      centreIn(this.assembly.box, this.instructionRows[this.instructions.indexOf(hottest)]);
    centreIn(this.flow.box, this.flow.box.querySelector(`[data-block="${hottest.block}"]`));
  }

  /** @param {number} block */
  chooseBlock(block, scrollsAssembly = true) {
    const lines = new Set(
      this.instructions.filter((row) => row.block === block).map((row) => row.line),
    );
    this.highlight(lines, (row) => row.block === block);
    this.reveal(scrollsAssembly);
    centreIn(this.source.box, this.source.box.querySelector(".chosen"));
  }

  /** @param {number} line */
  chooseLine(line) {
    this.highlight(new Set([line]), (row) => row.line === line);
    this.reveal(true);
  }

  /** At that line if it has it, else where it is hottest. @param {number} line */
  start(line) {
    const most = largest(this.lines.map((row) => row.share_pct));
    const wanted = this.lines.find((row) => row.line === line);
    if (!wanted && this.hot.length) return this.step(0);
    this.chooseLine((wanted ?? this.lines.find((row) => row.share_pct === most))?.line);
    centreIn(this.source.box, this.source.box.querySelector(".chosen"));
  }
}

/** @param {Annotation[]} annotations one for each basis @param {Record<string, string>} route */
function listingCard(annotations, route) {
  const first = annotations.find(({ basis }) => basis === route.basis) ?? annotations[0];
  const labels = annotations.map(({ basis }) => BASIS_LABELS[basis]);
  const [controls, panes] = [el("div", { class: "toolbar" }), el("div", { class: "panes" })];
  /** @type {Listing} */
  let listing;
  /** @param {Annotation} annotation @param {number} line */
  function show(annotation, line) {
    const shown = (listing = new Listing(annotation));
    fill(controls, shown.stepper, shown.position);
    fill(panes, shown.source.pane, shown.assembly.pane, shown.flow.pane);
    // It can scroll only once it is in the page.
    queueMicrotask(() => shown.start(line));
  }
  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    if (!event.ctrlKey && !event.metaKey && (event.key === "n" || event.key === "p"))
      listing.step(event.key === "n" ? 1 : -1);
  }
  show(first, Number(route.line));
  const bases = choice(
    "Count",
    labels,
    (label) => show(annotations[labels.indexOf(label)], NaN),
    BASIS_LABELS[first.basis],
  );
  return card(
    [el("code", {}, first.function), " ", el("small", {}, first.module)],
    { class: "card listing", onkeydown },
    el("div", { class: "toolbar" }, first.basis !== "" && bases, controls),
    panes,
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
function absenceCard(name) {
  const inKernel = rowsOf(findTable("procedures")).some(
    (row) => row.function === name && row.module === "[kernel]",
  );
  if (inKernel)
    return card(el("code", {}, name), {}, note("A recording does not hold the kernel's code."));
  if (!findTable("flame_cpu", report.detail))
    return card(
      el("code", {}, name),
      {},
      note("This page holds no code. That of perfset report on a recording does, without --view."),
    );
  return card(
    el("code", {}, name),
    {},
    note(
      "This page holds the code of the busiest functions only. For another, run perfset annotate with the recording and its name.",
    ),
  );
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
    annotations.length ? listingCard(annotations, route) : absenceCard(route.function),
    mentions,
  ];
}
