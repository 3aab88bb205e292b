// A flame graph that grows downwards, with zoom and search.
import { childrenByDepth, detailTable, report, rowsOf, sumOf, tableRows } from "./data.js";
import { button, card, centreIn, el, fill, note } from "./dom.js";
import { countOf, formatSeconds, formatShare } from "./format.js";
import { functionLink, notesOf } from "./route.js";
import { hideTooltip, withTooltip } from "./tooltip.js";

/** @typedef {import("./data.js").Row} Row */

/** Of the zoomed frame; narrower ones would be a pixel or two. */
const NARROWEST_FRAME = 0.002;

/** Without a CPU time in all, the frames' seconds are only weights. */
const hasTimes = () =>
  !report.task?.simulated_cpu && tableRows("summary")[0]?.quality !== "unavailable";

/** @type {Record<string, string>} */
const FRAME_KINDS = {
  user: "program",
  system: "system library",
  kernel: "kernel",
  resource: "waited for",
  gap: "not sampled",
};

/** So that neighbours differ, and a function looks the same everywhere. @param {string} name */
const shadeOf = (name) =>
  [...name.slice(-24)].reduce((hash, letter) => (hash * 31 + letter.charCodeAt(0)) % 9973, 7) % 24;

class Flame {
  /** @param {import("./data.js").Table} table @param {string | null} basis */
  constructor(table, basis) {
    this.rows = rowsOf(table);
    this.basis = basis;
    this.children = childrenByDepth(this.rows);
    const tops = this.children.get(null) ?? [];
    /** @type {Row} */
    this.root = {
      name: "all",
      kind: "root",
      depth: -1,
      self_s: 0,
      total_s: sumOf(tops.map((row) => row.total_s)),
    };
    this.children.delete(null);
    this.children.set(this.root, tops);
    /** @type {Map<Row, Row>} */
    this.parents = new Map();
    for (const [parent, children] of this.children)
      for (const child of parent ? children : [])
        this.parents.set(child, /** @type {Row} */ (parent));
    this.isPruned = table.notes.length > 0;
    this.zoomed = this.root;
    /** @type {Map<Row, HTMLElement>} */
    this.drawn = new Map();
    this.search = el("input", {
      type: "search",
      placeholder: "Search functions",
      "aria-label": `Search ${table.title}`,
      "aria-keyshortcuts": "/",
      oninput: () => this.find(),
    });
    this.matches = el("output", { class: "matches" });
    this.reset = button("Reset zoom", () => this.zoom(this.root));
    this.status = el("p", { class: "flame-status" });
    this.frames = el("div", {
      class: "flame",
      role: "tree",
      "aria-label": `Flame graph of ${table.title}`,
    });
    this.draw();
  }

  /** @param {Row} row */
  amountOf(row) {
    const share = formatShare((100 * row.total_s) / this.root.total_s);
    return hasTimes() ? `${formatSeconds(row.total_s)}, ${share}` : share;
  }

  /** @param {Row} row */
  describe(row) {
    const self = row.self_s > 0 && hasTimes() ? `; itself ${formatSeconds(row.self_s)}` : "";
    return [row.module, FRAME_KINDS[row.kind], this.amountOf(row) + self]
      .filter(Boolean)
      .join(" · ");
  }

  /** @param {Row} row @param {number} left @param {number} width @param {boolean} isAbove the zoomed one */
  place(row, left, width, isAbove) {
    const frame = el(
      "div",
      {
        class: `frame ${row.kind}${isAbove ? " above" : ""}`,
        role: "treeitem",
        tabindex: row === this.zoomed ? 0 : -1,
        "aria-level": row.depth + 2,
        "aria-label": `${row.name}, ${this.amountOf(row)}`,
        style: {
          left: `${100 * left}%`,
          width: `${100 * width}%`,
          "--row": row.depth + 1,
          "--shade": shadeOf(row.name),
        },
        onclick: () => this.zoom(row),
        onfocus: () => this.onFocus(row),
        onkeydown: (/** @type {KeyboardEvent} */ event) => this.onKey(event, row),
      },
      width > 0.015 && row.name,
    );
    this.drawn.set(
      row,
      withTooltip(frame, () => [el("b", {}, row.name), el("div", {}, this.describe(row))]),
    );
  }

  /** @param {Row} row @param {number} left @returns {number} the deepest level drawn */
  placeFrom(row, left) {
    this.place(row, left, row.total_s / this.zoomed.total_s, false);
    let deepest = row.depth;
    for (const child of this.children.get(row) ?? []) {
      const width = child.total_s / this.zoomed.total_s;
      if (width < NARROWEST_FRAME) break;
      deepest = Math.max(deepest, this.placeFrom(child, left));
      left += width;
    }
    return deepest;
  }

  draw() {
    this.drawn.clear();
    const above = [];
    for (let row = this.parents.get(this.zoomed); row; row = this.parents.get(row))
      above.unshift(row);
    for (const row of above) this.place(row, 0, 1, true);
    this.frames.style.setProperty("--rows", String(this.placeFrom(this.zoomed, 0) + 2));
    fill(this.frames, [...this.drawn.values()]);
    this.reset.disabled = this.zoomed === this.root;
    this.tell(this.zoomed);
    this.mark();
  }

  /** @param {Row} row */
  zoom(row) {
    hideTooltip();
    this.zoomed = row;
    this.draw();
    this.drawn.get(row)?.focus({ preventScroll: true });
    this.reveal(row);
  }

  /** Scrolls to it, if it is out of sight. @param {Row} row */
  reveal(row) {
    const [frame, box] = [this.drawn.get(row), this.frames.parentElement];
    if (!frame || !box) return;
    const [inner, outer] = [frame, box].map((element) => element.getBoundingClientRect());
    if (inner.top < outer.top || inner.bottom > outer.bottom - 32) centreIn(box, frame);
    frame.scrollIntoView({ block: "nearest" });
  }

  /** Shows the widest match, and zooms if none is drawn. */
  find() {
    const matches = this.mark().sort((a, b) => b.total_s - a.total_s);
    const drawn = matches.find((row) => this.drawn.has(row));
    if (!matches.length) return;
    if (!drawn) {
      const fits = (/** @type {Row} */ row) => matches[0].total_s > 0.02 * row.total_s;
      this.zoomed = matches[0];
      for (let row = this.parents.get(this.zoomed); row && fits(row); row = this.parents.get(row))
        this.zoomed = row;
      this.draw();
    }
    this.reveal(drawn ?? matches[0]);
  }

  /** Tab stops at one frame only, so Shift+Tab reaches the link to its function. @param {Row} row */
  onFocus(row) {
    this.frames.querySelector('[tabindex="0"]')?.setAttribute("tabindex", "-1");
    this.drawn.get(row)?.setAttribute("tabindex", "0");
    this.tell(row);
  }

  /** @param {Row} row */
  tell(row) {
    const isFunction = ["user", "system", "kernel"].includes(row.kind);
    const name = isFunction
      ? functionLink(row.name, { module: row.module, basis: this.basis })
      : row.name;
    fill(this.status, el("b", {}, name), " ", this.describe(row));
  }

  /** Returns the matches. */
  mark() {
    const wanted = this.search.value.trim().toLowerCase();
    const isMatch = (/** @type {Row} */ row) =>
      wanted !== "" && row !== this.root && row.name.toLowerCase().includes(wanted);
    for (const [row, frame] of this.drawn) frame.classList.toggle("match", isMatch(row));
    this.frames.classList.toggle("searching", wanted !== "");
    let [count, seconds, within] = [0, 0, Infinity];
    for (const row of wanted ? this.rows : []) {
      if (row.depth <= within) within = Infinity;
      if (!isMatch(row)) continue;
      count++;
      // A match below another is part of its time.
      if (within === Infinity) [seconds, within] = [seconds + row.total_s, row.depth];
    }
    const share = `${this.isPruned ? "at least " : ""}${formatShare((100 * seconds) / this.root.total_s)}`;
    this.matches.value = !wanted
      ? ""
      : count
        ? `${countOf(count, "frame")}, ${share} of all`
        : "No match";
    return this.rows.filter(isMatch);
  }

  /** @param {KeyboardEvent} event @param {Row} row */
  onKey(event, row) {
    const level = [...this.drawn.keys()].filter((other) => other.depth === row.depth);
    /** @type {Record<string, Row | null | undefined>} */
    const moves = {
      ArrowUp: this.parents.get(row),
      ArrowDown: this.children.get(row)?.[0],
      ArrowLeft: level[level.indexOf(row) - 1],
      ArrowRight: level[level.indexOf(row) + 1],
    };
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key === "Enter" || event.key === " ") this.zoom(row);
    else if (event.key === "Escape") this.zoom(this.root);
    else if (event.key in moves) this.drawn.get(moves[event.key] ?? row)?.focus();
    else return;
    event.preventDefault();
  }
}

/** @param {string} name @param {string | null} basis @param {string} meaning */
export function flameCard(name, basis, meaning) {
  const table = detailTable(name);
  if (!table) return null;
  const title = `${table.title} by call path`;
  if (!rowsOf(table).length) return card(title, {}, note("There is none to draw."));
  const flame = new Flame(table, basis);
  const kinds = Object.keys(FRAME_KINDS).filter((kind) =>
    flame.rows.some((row) => row.kind === kind),
  );
  return card(
    title,
    { "data-flame": name },
    el(
      "div",
      { class: "toolbar" },
      flame.search,
      flame.reset,
      flame.matches,
      el(
        "ul",
        { class: "legend" },
        kinds.map((kind) => el("li", { class: `frame ${kind}` }, FRAME_KINDS[kind])),
      ),
    ),
    flame.status,
    el("div", { class: "flame-box" }, flame.frames),
    note(
      `${meaning} Click a frame to zoom, and then its name at the top for its code. Keys: arrows, Enter, Esc, and / to search.`,
    ),
    notesOf(table),
  );
}
