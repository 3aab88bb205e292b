// What joins the lanes: the critical path, and whom each wait was for.
import { colourOf } from "./colours.js";
import { detailRows, groupBy, sumOf } from "./data.js";
import { button, el } from "./dom.js";
import { during, pixelsOf } from "./lanes.js";

/** @typedef {import("./lives.js").Life} Life */
/** @typedef {import("./lanes.js").Track} Track */

const MARK_HEIGHT = 4;

/** @param {Life} life */
const titleOf = ({ row }) => `${row.name} ${row.tid}`;

/** @param {import("./data.js").Row[] | undefined} rows @param {number} time */
const rowAt = (rows, time) =>
  rows?.find((row) => row.start_s <= time && time < row.start_s + row.length_s);

export class Links {
  /** @param {Life[]} lives @param {(time: number, life: Life) => void} goTo */
  constructor(lives, goTo) {
    this.goTo = goTo;
    this.lives = new Map(lives.map((life) => [life.row.thread, life]));
    this.steps = detailRows("path_steps");
    this.stepsOf = groupBy(this.steps, (step) => step.thread);
    this.waitsOf = groupBy(detailRows("wait_links"), (wait) => wait.thread);
    this.criticalSeconds = new Map(
      [...this.stepsOf].map(([thread, steps]) => [thread, sumOf(steps.map((it) => it.length_s))]),
    );
  }

  /** @param {Life} life */
  criticalOf(life) {
    return this.criticalSeconds.get(life.row.thread) ?? 0;
  }

  /** The thread that has the path then, if it has a lane. @param {number} time */
  criticalAt(time) {
    return this.lives.get(rowAt(this.steps, time)?.thread);
  }

  /** @param {Life} life @param {number} time @param {(blocker: Life) => import("./dom.js").Child} show */
  blockerLine(life, time, show) {
    const wait = rowAt(this.waitsOf.get(life.row.thread), time);
    const blocker = wait && this.lives.get(wait.blocker);
    return (
      blocker &&
      el(
        "p",
        { class: "blocker" },
        wait.estimated ? "Probably held up by " : "Held up by ",
        show(blocker),
      )
    );
  }

  /** For the stacks at a moment: it leads to the blocker's stack, at the same moment. @param {Life} life @param {number} time */
  blockerLink(life, time) {
    return this.blockerLine(life, time, (blocker) =>
      button(titleOf(blocker), () => this.goTo(time, blocker)),
    );
  }

  /** A thread's track, underlined where it is on the path. @param {Life} life @param {Track} track @returns {Track} */
  marked(life, track) {
    const steps = this.stepsOf.get(life.row.thread) ?? [];
    return {
      paint(surface, period) {
        track.paint(surface, period);
        const { pen, width, height } = surface;
        for (const step of during(steps, period)) {
          const [left, length] = pixelsOf(step, period, width);
          pen.fillStyle = colourOf("--card");
          pen.fillRect(left, height - MARK_HEIGHT - 1, length, 1);
          pen.fillStyle = colourOf("--text");
          pen.fillRect(left, height - MARK_HEIGHT, length, MARK_HEIGHT);
        }
      },
      describe: (pixel) => {
        const time = (pixel.from + pixel.to) / 2;
        return [
          track.describe?.(pixel),
          this.blockerLine(life, time, titleOf),
          rowAt(steps, time) && el("p", {}, "On the critical path."),
        ];
      },
    };
  }

  /** The whole path in one lane, with the threads' names. @returns {Track} */
  pathTrack() {
    return {
      paint: ({ pen, width, height }, period) => {
        for (const step of during(this.steps, period)) {
          const [left, length] = pixelsOf(step, period, width);
          const life = this.lives.get(step.thread);
          pen.fillStyle = colourOf("--text");
          pen.fillRect(left, 1, length > 3 ? length - 1 : length, height - 2);
          if (!life || length < 16 || pen.measureText(titleOf(life)).width + 8 > length) continue;
          pen.fillStyle = colourOf("--card");
          pen.fillText(titleOf(life), left + 4, height / 2);
        }
      },
      describe: (pixel) => {
        const life = this.criticalAt((pixel.from + pixel.to) / 2);
        return el(
          "div",
          {},
          life ? `The run waits for ${titleOf(life)}.` : "In none of these threads.",
        );
      },
    };
  }
}
