// The threads' slices, unpacked, and added up over the pixels of a chart.
import { cellValue, cellsOf, detailRows, detailTable, rowCount, sumOf } from "./data.js";
import { STATE_NAMES } from "./states.js";

/** @typedef {import("./data.js").Row} Row */
/** @typedef {import("./states.js").Band} Band */
/** @typedef {{from: number, to: number}} Period In seconds. */
/** @typedef {{row: Row, first: number, limit: number, start: number, end: number}} Life A thread, and its slices. */

/** A process's first thread goes by the longer name, such as "cc1 parser.c", that tells it from its like. @param {Row[]} lanes */
function namedInFull(lanes) {
  const processes = detailRows("selections").filter(({ tid }) => tid == null);
  const names = new Map(processes.map(({ threads, name }) => [parseInt(threads), name]));
  return lanes.map((row) =>
    names.get(row.thread)?.startsWith(`${row.name} `)
      ? { ...row, name: names.get(row.thread) }
      : row,
  );
}

export class Lives {
  /** @param {import("./data.js").Table} slices */
  constructor(slices) {
    this.cells = cellsOf(slices);
    this.starts = new Float64Array(rowCount(slices));
    this.ends = new Float64Array(rowCount(slices));
    const states = STATE_NAMES.map((name) => this.cells[name]);
    let next = 0;
    /** @type {Life[]} */
    this.all = namedInFull(detailRows("lanes")).map((row) => {
      const first = next;
      for (let time = 0; next < first + row.slices; next++) {
        time += this.cells.gap_us[next];
        this.starts[next] = time / 1e6;
        for (const lengths of states) time += lengths[next];
        time -= this.cells.added_us[next];
        this.ends[next] = time / 1e6;
      }
      return { row, first, limit: next, start: this.starts[first], end: this.ends[next - 1] };
    });
  }

  /** The first of its slices to end after that time. @param {Life} life @param {number} time */
  firstAfter(life, time) {
    let [low, high] = [life.first, life.limit];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.ends[middle] <= time) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /**
   * For each band, the mean number of threads in it during each equal part of the period.
   * @param {Life[]} lives @param {Band[]} bands @param {Period} period @param {number} parts
   */
  levels(lives, bands, { from, to }, parts) {
    const scale = parts / (to - from);
    const levels = bands.map(() => new Float32Array(parts));
    const lengths = bands.map((band) => band.states.map((name) => this.cells[name]));
    for (const life of lives) {
      for (let i = this.firstAfter(life, from); i < life.limit && this.starts[i] < to; i++) {
        const left = Math.max((this.starts[i] - from) * scale, 0);
        const right = Math.min((this.ends[i] - from) * scale, parts);
        for (let band = 0; band < bands.length && right > left; band++) {
          let share = 0;
          for (const column of lengths[band]) share += column[i];
          share /= (this.ends[i] - this.starts[i]) * 1e6 + this.cells.added_us[i];
          for (let part = Math.floor(left); share > 0 && part < right; part++)
            levels[band][part] += share * (Math.min(right, part + 1) - Math.max(left, part));
        }
      }
    }
    return levels;
  }

  /** What a thread was doing then, or null if it was not alive. @param {Life} life @param {number} time */
  momentOf(life, time) {
    const i = this.firstAfter(life, time);
    if (i === life.limit || this.starts[i] > time) return null;
    const { state, stack, resource, sampled_us, mixed } = this.cells;
    return {
      /** @type {string} */ state: cellValue(state[i]),
      /** @type {string | null} */ resource: cellValue(resource[i]),
      /** @type {number} */ stack: stack[i],
      /** @type {boolean} */ mixed: mixed[i],
      sampledAt: sampled_us[i] == null ? null : this.starts[i] + sampled_us[i] / 1e6,
      from: this.starts[i],
      to: this.ends[i],
    };
  }
}

/** What a thread must be to have something to show. */
export const presence = () =>
  detailRows("run")[0].narrowing?.includes("--region") ? "in the region" : "alive";

/** Whether the report leaves out a part of the threads' lives. */
export const isLifeCut = () => /--(from|to|region) /.test(detailRows("run")[0].narrowing ?? "");

/** The seconds of its whole life in each band. @param {Life} life @param {Band[]} bands */
export const secondsIn = (life, bands) =>
  bands.map((band) => sumOf(band.states.map((name) => life.row[name])));

/** The innermost first. @param {number} stack */
export function framesOf(stack) {
  const { rows_to_caller, frame } = cellsOf(
    /** @type {import("./data.js").Table} */ (detailTable("stacks")),
  );
  const frames = [];
  for (; stack > 0; stack -= rows_to_caller[stack]) frames.push(detailRows("frames")[frame[stack]]);
  return frames;
}
