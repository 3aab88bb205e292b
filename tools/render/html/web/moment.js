// The threads' stacks at one moment, as a tree.
import { swatch } from "./colours.js";
import { el, fill, note } from "./dom.js";
import { baseName, formatTime } from "./format.js";
import { framesOf, presence } from "./lives.js";
import { functionLink } from "./route.js";

/** @typedef {import("./lives.js").Life} Life */
/** @typedef {NonNullable<ReturnType<import("./lives.js").Lives["momentOf"]>>} Moment */

/** @param {Moment} moment @param {import("./dom.js").Child} blocker */
function stackList({ stack, resource, sampledAt, mixed, from, to }, blocker) {
  const frames = framesOf(stack).map((frame, depth) =>
    el(
      "li",
      {},
      functionLink(frame.function, {
        module: frame.module,
        line: frame.line,
        basis: resource != null ? "wait" : depth ? "total" : "self",
      }),
      el(
        "small",
        { title: frame.file },
        frame.file ? `${baseName(frame.file)}:${frame.line ?? "?"}` : frame.module,
      ),
    ),
  );
  return [
    resource != null && el("p", {}, "Waiting for ", el("b", {}, resource)),
    resource != null && blocker,
    frames.length ? el("ol", { class: "stack" }, frames) : note("No stack was taken here."),
    sampledAt != null && note(`From the sample at ${formatTime(sampledAt, 1e-4)}.`),
    mixed &&
      note(`One of its stacks between ${formatTime(from, 1e-4)} and ${formatTime(to, 1e-4)}.`),
  ];
}

/** @param {Life} life @param {Moment} moment @param {import("./states.js").Band[]} bands @param {boolean} open @param {() => import("./dom.js").Child} blocker */
function threadNode(life, moment, bands, open, blocker) {
  const band = bands.find(({ states }) => states.includes(moment.state)) ?? bands[0];
  const body = el("div", {}, open && stackList(moment, blocker()));
  const ontoggle = () => body.hasChildNodes() || fill(body, stackList(moment, blocker()));
  return el(
    "details",
    { open, ontoggle },
    el(
      "summary",
      {},
      el("b", {}, life.row.name),
      " ",
      el("small", {}, life.row.tid),
      el("span", { class: "state" }, swatch(band), band.name),
    ),
    body,
  );
}

/**
 * @param {import("./lives.js").Lives} lives @param {Life[]} shown @param {import("./states.js").Band[]} bands
 * @param {{time: number, life?: Life}} chosen That thread comes first, and open.
 * @param {import("./links.js").Links} links
 */
export function momentTree(lives, shown, bands, { time, life: first }, links) {
  const alive = [...new Set(first ? [first, ...shown] : shown)].flatMap((life) => {
    const moment = lives.momentOf(life, time);
    return moment ? [{ life, moment }] : [];
  });
  return [
    el("h3", {}, `Stacks at ${formatTime(time, 1e-4)}`),
    first &&
      alive[0]?.life !== first &&
      note(`${first.row.name} ${first.row.tid} was not ${presence()} then.`),
    first &&
      !shown.includes(first) &&
      note(`A filter hides the lane of ${first.row.name} ${first.row.tid}.`),
    !first && !alive.length && note(`None of these threads was ${presence()} then.`),
    alive.map(({ life, moment }) =>
      threadNode(life, moment, bands, first ? life === first : alive.length <= 4, () =>
        links.blockerLink(life, time),
      ),
    ),
  ];
}
