// Source, assembly and flow graph side by side, tied together by line and block.
import { clamp, findTable, groupBy, largest, rowsOf, sumOf } from "./data.js";
import { button, centreIn, el, note } from "./dom.js";
import { flowGraph, heatAmong } from "./flowgraph.js";
import { formatShare } from "./format.js";

/** @typedef {import("./data.js").Row} Row */
/** @typedef {import("./data.js").Annotation} Annotation */
/** @typedef {{line?: number, block?: number}} Place */

/** A function with more shows only its hot blocks and their neighbours, unless asked. */
const MOST_BLOCKS = 100;

/** @param {Row[]} blocks */
const aroundHot = (blocks) =>
  blocks.filter((_, i) => [i - 1, i, i + 1].some((near) => blocks[near]?.share_pct > 0));

/** @param {Row[]} rows */
function hottestOf(rows) {
  const most = largest(rows.map((row) => row.share_pct));
  return rows.find((row) => row.share_pct === most) ?? rows.at(0);
}

/** @param {Row} row @param {number} heat @param {(string | number | null)[]} labels @param {() => void} choose */
function codeRow(row, heat, labels, choose) {
  const onkeydown = (/** @type {KeyboardEvent} */ event) => event.key === "Enter" && choose();
  return el(
    "tr",
    {
      tabindex: row.count ? 0 : null,
      style: { "--heat": heat },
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

export class Listing {
  /** @param {Annotation} annotation @param {boolean} whole */
  constructor({ tables }, whole) {
    const [source, assembly, blocks] = ["source", "assembly", "blocks"].map((name) =>
      findTable(name, tables),
    );
    this.lines = rowsOf(source);
    this.isScript = !assembly;
    this.isLong = rowsOf(blocks).length > MOST_BLOCKS;
    const shown = this.isLong && !whole ? aroundHot(rowsOf(blocks)) : rowsOf(blocks);
    const numbers = new Set(shown.map(({ block }) => block));
    this.instructions = rowsOf(assembly).filter(({ block }) => numbers.has(block));
    const [lineHeat, instructionHeat] = [this.lines, this.instructions].map(heatAmong);
    this.hot = rowsOf(blocks)
      .filter((block) => block.share_pct > 0)
      .sort((a, b) => b.share_pct - a.share_pct);
    this.rank = -1;
    /** @type {Place} */
    this.place = {};
    this.lineRows = this.lines.map((row) =>
      codeRow(row, lineHeat(row), [row.line], () => this.chooseLine(row.line)),
    );
    this.instructionRows = this.instructions.map((row, i) => {
      const element = codeRow(row, instructionHeat(row), [row.address, row.line], () =>
        this.chooseBlock(row.block, row.line, false),
      );
      const step = i > 0 ? row.block - this.instructions[i - 1].block : 0;
      if (step) element.classList.add(step > 1 ? "after-gap" : "leader");
      return element;
    });
    // The note on a file that is gone repeats its path.
    const sourceNotes = (source?.notes ?? []).filter(
      (text, i, all) => !all[i + 1]?.startsWith(text),
    );
    const hasCode = this.instructions.length > 0;
    this.source = codePane(
      "Source",
      this.lines.length > 0 && el("table", {}, this.lineRows),
      sourceNotes,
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
      hasCode && flowGraph(shown, (block) => this.chooseBlock(block)),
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
        "aria-keyshortcuts": "p",
      }),
      button("Next hottest ▶", () => this.step(1), {
        disabled: !this.hot.length,
        "aria-label": "Next hot block",
        title: "Key: n",
        "aria-keyshortcuts": "n",
      }),
    );
  }

  /** @param {number} direction */
  step(direction) {
    const rank = this.rank < 0 ? 0 : clamp(this.rank + direction, 0, this.hot.length - 1);
    if (this.hot.length && rank !== this.rank) this.chooseBlock(this.hot[rank].block);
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

  /** Brings the place's hottest instruction into view, and its block. @param {boolean} scrollsAssembly */
  reveal(scrollsAssembly) {
    const { line, block } = this.place;
    const hottest = hottestOf(
      this.instructions.filter((row) => row.line === line && row.block === (block ?? row.block)),
    );
    this.rank = this.hot.findIndex((row) => row.block === hottest?.block);
    this.position.value =
      this.rank < 0
        ? ""
        : `Block ${hottest?.block}: ${formatShare(this.hot[this.rank].share_pct)}, hot block ${this.rank + 1} of ${this.hot.length}`;
    // Disabling a button would drop the focus.
    [this.rank === 0, this.rank === this.hot.length - 1].forEach(
      (isAtEnd, i) => (this.stepper.children[i].ariaDisabled = String(isAtEnd)),
    );
    if (!hottest) return;
    if (scrollsAssembly)
      centreIn(this.assembly.box, this.instructionRows[this.instructions.indexOf(hottest)]);
    centreIn(this.flow.box, this.flow.box.querySelector(`[data-block="${hottest.block}"]`));
  }

  revealLine() {
    centreIn(
      this.source.box,
      this.lineRows[this.lines.findIndex((row) => row.line === this.place.line)],
    );
  }

  /** @param {number} block @param {number} [line] of the block; else its hottest */
  chooseBlock(block, line, scrollsAssembly = true) {
    const byLine = groupBy(
      this.instructions.filter((row) => row.block === block),
      (row) => row.line,
    );
    const shares = [...byLine].map(([number, own]) => ({
      line: number,
      share_pct: sumOf(own.map((row) => row.share_pct)),
    }));
    this.place = { block, line: byLine.has(line) ? line : hottestOf(shares)?.line };
    this.highlight(new Set(byLine.keys()), (row) => row.block === block);
    this.reveal(scrollsAssembly);
    this.revealLine();
  }

  /** @param {number} line */
  chooseLine(line) {
    this.place = { line };
    this.highlight(new Set([line]), (row) => row.line === line);
    this.reveal(true);
  }

  /** At that place if it has it, else at the hottest line. @param {Place} place */
  start({ line, block }) {
    if (block != null && this.instructions.some((row) => row.block === block))
      return this.chooseBlock(block, line);
    const wanted = this.lines.find((row) => row.line === line);
    const row = wanted ?? hottestOf(this.lines);
    const instruction = hottestOf(this.instructions.filter((it) => !row || it.line === row.line));
    if (!wanted && instruction) return this.chooseBlock(instruction.block, instruction.line);
    if (row) this.chooseLine(row.line);
    this.revealLine();
  }
}
