// The frame of a line graph: a scale of values on the left, and labels below.
import { el, svg } from "./dom.js";
import { formatAlike, roundTicks } from "./format.js";

/** @typedef {import("./dom.js").Child} Child */

export const LINE_COLOURS = 6;

export class Graph {
  /** @param {{width: number, height: number, low: number, high: number, unit: string, isCount?: boolean}} shape */
  constructor({ width, height, low, high, unit, isCount = false }) {
    this.width = width;
    this.height = height;
    this.box = { left: 84, right: width - 20, top: 10, bottom: height - 24 };
    this.low = Math.min(low, 0);
    this.isFlat = !(high > this.low);
    this.high = this.isFlat ? this.low + 1 : high + (high - this.low) * 0.05;
    this.unit = unit;
    this.isCount = isCount;
  }

  /** @param {number} share of the way along */
  x(share) {
    return this.box.left + share * (this.box.right - this.box.left);
  }

  /** @param {number} value */
  y(value) {
    const { top, bottom } = this.box;
    return top + ((this.high - value) / (this.high - this.low)) * (bottom - top);
  }

  /** @param {string} title @param {{x: number, text: string}[]} labels @param {Child[]} marks */
  draw(title, labels, ...marks) {
    const { left, right, bottom } = this.box;
    // Bytes are round in the unit that they are shown in.
    const scale = this.unit?.startsWith("B")
      ? 1024 ** Math.floor(Math.log2(this.high + 1) / 10)
      : 1;
    const { ticks: steps } = roundTicks(this.low / scale, this.high / scale, this.height / 35);
    const ticks = this.isFlat
      ? [this.low]
      : steps.map((tick) => tick * scale).filter((tick) => !this.isCount || Number.isInteger(tick));
    const format = formatAlike(ticks, this.unit);
    return svg(
      "svg",
      {
        class: "graph",
        viewBox: `0 0 ${this.width} ${this.height}`,
        style: { "max-width": `${this.width * 1.15}px` },
        role: "img",
        "aria-label": title,
      },
      ticks.map((tick) => [
        svg("line", { class: "rule", x1: left, x2: right, y1: this.y(tick), y2: this.y(tick) }),
        svg("text", { x: left - 8, y: this.y(tick) + 4, "text-anchor": "end" }, format(tick)),
      ]),
      labels.map(({ x, text }) =>
        svg("text", { class: "value", x, y: bottom + 18, "text-anchor": "middle" }, text),
      ),
      marks,
    );
  }
}

/** @param {string[]} names of the lines */
export const graphKey = (names) =>
  names.length > 1 &&
  el(
    "p",
    { class: "graph-key" },
    names.map((name, index) => el("span", { class: `line-${index % LINE_COLOURS}` }, name)),
  );
