// The frame of a graph whose scales are both logarithmic.
import { svg } from "./dom.js";

/** @typedef {{low: number, high: number, base: number, title: string, format: (value: number) => string}} LogScale */

/** From the power of its base below it to the one above. @param {LogScale} scale */
function powersOf({ low, high, base }) {
  const first = Math.floor(Math.log(low) / Math.log(base) + 1e-9);
  const last = Math.max(Math.ceil(Math.log(high) / Math.log(base) - 1e-9), first + 1);
  return Array.from({ length: last - first + 1 }, (_, index) => base ** (first + index));
}

/** @param {number[]} powers @param {number} value */
const shareAlong = (powers, value) =>
  Math.log(value / powers[0]) / Math.log(powers[powers.length - 1] / powers[0]);

export class LogGraph {
  /** @param {LogScale} across @param {LogScale} up @param {number} height */
  constructor(across, up, height) {
    this.across = { ...across, powers: powersOf(across) };
    this.up = { ...up, powers: powersOf(up) };
    this.size = { width: 800, height };
    this.box = { left: 76, right: 770, top: 22, bottom: height - 42 };
  }

  /** @param {number} value */
  x(value) {
    const { left, right } = this.box;
    return left + shareAlong(this.across.powers, value) * (right - left);
  }

  /** @param {number} value */
  y(value) {
    const { top, bottom } = this.box;
    return bottom - shareAlong(this.up.powers, value) * (bottom - top);
  }

  /** @param {string} title @param {import("./dom.js").Child[]} marks */
  draw(title, ...marks) {
    const { left, right, top, bottom } = this.box;
    const { across, up, size } = this;
    /** @param {number[]} powers */
    const thinned = (powers) => powers.filter((_, i) => i % Math.ceil(powers.length / 12) === 0);
    return svg(
      "svg",
      {
        class: "graph logarithmic",
        viewBox: `0 0 ${size.width} ${size.height}`,
        role: "group",
        "aria-label": title,
      },
      thinned(up.powers).map((tick) => [
        svg("line", { class: "rule", x1: left, x2: right, y1: this.y(tick), y2: this.y(tick) }),
        svg("text", { x: left - 8, y: this.y(tick) + 4, "text-anchor": "end" }, up.format(tick)),
      ]),
      thinned(across.powers).map((tick) => {
        const x = this.x(tick);
        return [
          svg("line", { class: "rule", x1: x, x2: x, y1: top, y2: bottom }),
          svg("text", { x, y: bottom + 18, "text-anchor": "middle" }, across.format(tick)),
        ];
      }),
      svg("text", { x: (left + right) / 2, y: bottom + 37, "text-anchor": "middle" }, across.title),
      svg("text", { x: 4, y: 11 }, up.title),
      marks,
    );
  }
}
