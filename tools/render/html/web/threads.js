// A stacked chart of the threads' states, above a lane for each thread, its regions and each file.
import { swatch } from "./colours.js";
import { detailRows, detailTable, groupBy, largest, sumOf } from "./data.js";
import { button, card, choice, el, fill, menu, note } from "./dom.js";
import { countOf, formatSeconds, formatShare, formatTime } from "./format.js";
import {
  REGION_HEIGHT,
  fileFacts,
  fileLegend,
  fileTrack,
  lifeTrack,
  regionTrack,
  sharesTable,
  stateTrack,
} from "./lanes.js";
import { Links } from "./links.js";
import { Lives, isLifeCut, secondsIn } from "./lives.js";
import { momentTree } from "./moment.js";
import { paintAxis } from "./paint.js";
import { notesOf } from "./route.js";
import { selectThreads, selectedThreads } from "./selection.js";
import { fourBands, tenBands } from "./states.js";
import { TimeAxis } from "./timeaxis.js";
import { withTooltip } from "./tooltip.js";

/** @typedef {import("./lives.js").Life} Life */
/** @typedef {import("./dom.js").Child} Child */

const LANES_A_PAGE = 250;

/** @param {Life} life */
const runningOf = ({ row }) => row.USR + row.SYS + row.TRP;

/** @type {Record<string, (a: Life, b: Life) => number>} */
const LANE_ORDERS = {
  Busiest: (a, b) => runningOf(b) - runningOf(a),
  "Most blocked": (a, b) => b.row.LCK - a.row.LCK,
  Start: (a, b) => a.start - b.start,
  Process: (a, b) => a.row.pid - b.row.pid || a.row.tid - b.row.tid,
  Name: (a, b) => a.row.name.localeCompare(b.row.name, "en", { numeric: true }),
};

/** @param {string} kind @param {Child} label @param {Child} track @param {Child} summary */
const laneRow = (kind, label, track, summary = null) =>
  el(
    "div",
    { class: `lane ${kind}` },
    el("div", { class: "label" }, label),
    track,
    el("div", { class: "life" }, summary),
  );

class Threads {
  /** @param {import("./data.js").Table} slices */
  constructor(slices) {
    const [run] = detailRows("run");
    this.lives = new Lives(slices);
    this.links = new Links(this.lives.all, (time, life) => this.goTo(time, life));
    /** @type {typeof LANE_ORDERS} */
    this.orders = { ...LANE_ORDERS };
    if (this.links.steps.length)
      this.orders["Most critical"] = (a, b) => this.links.criticalOf(b) - this.links.criticalOf(a);
    this.regions = groupBy(detailRows("region_spans"), (span) => span.thread);
    this.axis = new TimeAxis({ from: run.from_s, to: run.to_s }, () => this.update());
    this.bands = fourBands();
    this.filter = "All";
    this.filters = el("div");
    this.search = el("input", {
      type: "search",
      placeholder: "Name or id",
      "aria-label": "Filter the lanes",
      "aria-keyshortcuts": "/",
      oninput: () => this.refilter(this.filter),
    });
    this.sorted = [...this.lives.all].sort(LANE_ORDERS.Busiest);
    this.room = LANES_A_PAGE;
    /** @type {Life[]} */
    this.shown = [];
    /** @type {Set<Life>} */
    this.selected = new Set();
    /** Where a shift-click's range begins. @type {Life | undefined} */
    this.anchor = undefined;
    /** @type {{time: number, life?: Life} | undefined} */
    this.moment = undefined;
    /** @type {Map<Life, {name: HTMLElement, rows: HTMLElement}>} */
    this.lanes = new Map();
    /** @type {HTMLElement | undefined} */
    this.chartTrack = undefined;
    this.legend = el("ul", { class: "legend" });
    this.count = el("output", { class: "count" });
    this.list = el("div", { class: "threads" });
    this.fileHeading = el("div", { class: "group" });
    this.files = el("div");
    this.notes = el("div");
    this.more = el("div", { class: "more" });
    this.stacks = el("aside", { class: "moment", "aria-live": "polite" });
  }

  /** Live and finished are so at the right edge of the chart. @param {Life} life */
  passes(life) {
    const { name, tid, pid } = life.row;
    const wanted = this.search.value.trim().toLowerCase();
    if (!name.toLowerCase().includes(wanted) && `${tid}` !== wanted && `${pid}` !== wanted)
      return false;
    const edge = this.axis.period.to;
    const finished = life.row.ended && (life.end <= edge || this.axis.whole.to - edge < 1e-6);
    if (this.filter === "Live") return life.start <= edge && !finished;
    if (this.filter === "Finished") return finished;
    return this.filter === "All" || this.selected.has(life);
  }

  /** The focus stays on its lane, or goes to the chart if that lane has left. @param {HTMLElement[]} listed */
  relist(listed) {
    const focused = /** @type {HTMLElement | null} */ (this.list.querySelector(":focus"));
    fill(this.list, listed);
    if (focused) (focused.isConnected ? focused : this.chartTrack)?.focus({ preventScroll: true });
  }

  update() {
    const shown = this.sorted.filter((life) => this.passes(life));
    const listed = shown.slice(0, this.room).map((life) => this.laneOf(life).rows);
    this.shown = shown;
    if (
      listed.length !== this.list.children.length ||
      listed.some((rows, i) => rows !== this.list.children[i])
    )
      this.relist(listed);
    const edge = formatTime(this.axis.period.to, this.axis.length / 200);
    const showMore = () => {
      this.room += LANES_A_PAGE;
      this.update();
    };
    fill(
      this.more,
      shown.length > this.room &&
        button(`Show more of ${shown.length - this.room} lanes`, showMore),
      !shown.length &&
        note(
          this.search.value.trim()
            ? "No thread here has that name or id."
            : this.filter === "Selected"
              ? "No thread is selected. Under All, click names, with Shift or Control for several."
              : `No thread is ${this.filter.toLowerCase()} at ${edge}, where the chart ends.`,
        ),
    );
    this.count.value =
      shown.length === this.sorted.length
        ? countOf(shown.length, "thread")
        : `${shown.length} of ${countOf(this.lives.all.length, "thread")}`;
    for (const [life, { name }] of this.lanes) name.ariaPressed = String(this.selected.has(life));
    this.axis.redraw();
  }

  /** @param {string} filter */
  refilter(filter) {
    this.filter = filter;
    this.update();
    this.showStacks();
  }

  /** After the page was narrowed. If that was not done here, only the selected lanes are listed. */
  followSelection() {
    const threads = selectedThreads();
    const lives = this.lives.all.filter((life) => threads.has(life.row.thread));
    const isOwn =
      lives.length === this.selected.size && lives.every((life) => this.selected.has(life));
    if (!isOwn || !this.filters.firstChild) {
      this.selected = new Set(lives);
      this.filter = lives.length ? "Selected" : "All";
      const options = ["All", "Live", "Finished", "Selected"];
      fill(
        this.filters,
        choice("Threads", options, (option) => this.refilter(option), this.filter),
      );
    }
    fill(this.files, this.fileLanes());
    fill(
      this.notes,
      ["lanes", "region_spans", "file_slices"].map((name) => notesOf(detailTable(name))),
    );
    this.refilter(this.filter);
  }

  /** After a change of the bands or of the theme. */
  recolour() {
    fill(
      this.legend,
      this.bands.map((band) =>
        el(
          "li",
          { class: band.unavailable ? "unavailable" : null, title: band.unavailable },
          swatch(band),
          el("b", {}, band.name),
          el("small", {}, band.unavailable ? "unavailable" : band.meaning),
        ),
      ),
    );
    fill(this.fileHeading, el("b", {}, "Files"), fileLegend());
    this.update();
    this.showStacks();
  }

  showStacks() {
    fill(
      this.stacks,
      this.moment
        ? momentTree(this.lives, this.shown, this.bands, this.moment, this.links)
        : [
            el("h3", {}, "Stacks"),
            note("Click the chart or a lane for the stacks at that moment."),
          ],
    );
  }

  /** @param {number} time @param {Life} [life] */
  choose(time, life) {
    this.moment = { time, life };
    this.axis.marked = time;
    this.axis.place(this.axis.marker, time);
    this.showStacks();
    this.stacks.scrollTop = 0;
    this.stacks.firstElementChild?.scrollIntoView({ block: "nearest" });
  }

  /** The button that led here is gone, so the focus goes to the thread's stack. @param {number} time @param {Life} life */
  goTo(time, life) {
    this.choose(time, life);
    this.lanes.get(life)?.rows.scrollIntoView({ block: "nearest" });
    this.stacks.querySelector("summary")?.focus({ preventScroll: true });
  }

  /** @param {Life} life @param {MouseEvent | KeyboardEvent} event */
  select(life, event) {
    const adds = event.ctrlKey || event.metaKey;
    const wasSelected = this.selected.has(life) && (adds || this.selected.size === 1);
    const ends = [this.anchor ?? life, life]
      .map((end) => this.shown.indexOf(end))
      .sort((a, b) => a - b);
    if (!adds) this.selected.clear();
    if (event.shiftKey && ends[0] >= 0) {
      for (const other of this.shown.slice(ends[0], ends[1] + 1)) this.selected.add(other);
    } else {
      this.anchor = life;
      if (wasSelected) this.selected.delete(life);
      else this.selected.add(life);
    }
    this.update();
    selectThreads([...this.selected].map(({ row }) => row.thread));
  }

  /** @param {Life} life @param {string} title */
  summaryOf(life, title) {
    const seconds = () => secondsIn(life, this.bands);
    const whole = sumOf(seconds());
    const running = formatShare((100 * runningOf(life)) / whole);
    const bar = this.axis.watch(
      el("canvas"),
      lifeTrack(life, () => this.bands),
    );
    const summary = el(
      "div",
      {
        tabindex: 0,
        role: "img",
        "aria-label": `${life.row.name} ran for ${running} of ${isLifeCut() ? "the time shown" : "its life"}`,
      },
      bar,
      running,
    );
    return withTooltip(summary, () => [
      el("b", {}, title),
      ` ${isLifeCut() ? "is shown" : "lived"} for ${formatSeconds(whole)}`,
      sharesTable(this.bands, seconds(), formatSeconds),
    ]);
  }

  /** @param {Life} life */
  laneOf(life) {
    const known = this.lanes.get(life);
    if (known) return known;
    const { name: text, tid, pid, thread } = life.row;
    const title = `${text} ${tid}`;
    const choose = (/** @type {number} */ time) => this.choose(time, life);
    const name = button(
      [el("span", {}, text), el("small", {}, tid)],
      (event) => this.select(life, event),
      { title: `${title}, of process ${pid}` },
    );
    // With Control held, Enter does not click a button.
    name.onkeydown = (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault();
      this.select(life, event);
    };
    const track = this.axis.add(
      title,
      this.links.marked(
        life,
        stateTrack(
          this.lives,
          () => [life],
          () => this.bands,
        ),
      ),
      choose,
    );
    const rows = el("div", {}, laneRow("thread", name, track, this.summaryOf(life, title)));
    const spans = this.regions.get(thread);
    if (spans) {
      const regions = this.axis.add(`Regions of ${title}`, regionTrack(spans), choose);
      regions.style.height = `${(largest(spans.map((span) => span.depth)) + 1) * REGION_HEIGHT}px`;
      rows.append(laneRow("regions", "regions", regions));
    }
    this.lanes.set(life, { name, rows });
    return { name, rows };
  }

  pathLane() {
    const choose = (/** @type {number} */ time) => this.choose(time, this.links.criticalAt(time));
    return (
      this.links.steps.length > 0 &&
      laneRow(
        "path",
        el(
          "b",
          {
            title: "The threads that set the length of the run. Their lanes are underlined there.",
          },
          "Critical path",
        ),
        this.axis.add("Critical path", this.links.pathTrack(), choose),
      )
    );
  }

  fileLanes() {
    const files = [...groupBy(detailRows("file_slices"), (slice) => slice.path)];
    return (
      files.length > 0 && [
        this.fileHeading,
        files.map(([path, slices]) =>
          laneRow(
            "file",
            el("bdi", { title: path }, path),
            this.axis.add(path, fileTrack(slices), (time) => this.choose(time)),
            withTooltip(el("div", { tabindex: 0 }, "totals"), () => [
              el("b", {}, path),
              fileFacts(slices),
            ]),
          ),
        ),
      ]
    );
  }

  chart() {
    const top = el("span");
    const choose = (/** @type {number} */ time) => this.choose(time);
    const stack = stateTrack(
      this.lives,
      () => this.shown,
      () => this.bands,
      (full) => (top.textContent = countOf(full, "thread")),
    );
    const ruler = this.axis.add("Time", { paint: paintAxis }, choose);
    ruler.tabIndex = -1;
    this.chartTrack = this.axis.add("All shown threads", stack, choose);
    return el(
      "div",
      { class: "head" },
      laneRow("chart", [top, el("span", {}, "0")], this.chartTrack),
      laneRow("ruler", this.count, ruler, isLifeCut() ? "Ran, while shown" : "Ran, of its life"),
    );
  }

  toolbar() {
    const { zoomIn, zoomOut, fit, slider, readout } = this.axis;
    return el(
      "div",
      { class: "toolbar" },
      choice("States", ["Four states", "Ten states"], (option) => {
        this.bands = option === "Four states" ? fourBands() : tenBands();
        this.recolour();
      }),
      this.filters,
      this.search,
      menu("Order", Object.keys(this.orders), (index) => {
        this.sorted = [...this.lives.all].sort(Object.values(this.orders)[index]);
        this.refilter(this.filter);
      }),
      el("div", { class: "buttons" }, zoomIn, zoomOut, fit),
      slider,
      readout,
    );
  }
}

/** There is only one, so that selecting in it keeps its zoom and focus. @type {HTMLElement | undefined} */
let timelineCard;

export function threadsCard() {
  const slices = detailTable("slices");
  if (!slices || timelineCard) return timelineCard;
  const threads = new Threads(slices);
  const lanes = el(
    "div",
    { class: "lanes" },
    el(
      "div",
      { class: "lanes-content" },
      threads.chart(),
      threads.pathLane(),
      threads.list,
      threads.more,
      threads.files,
      threads.axis.overlay,
    ),
  );
  threads.followSelection();
  threads.recolour();
  document.addEventListener("narrowed", () => threads.followSelection());
  new ResizeObserver(() => threads.axis.redraw()).observe(lanes);
  document.addEventListener("themechange", () => threads.recolour());
  timelineCard = card(
    "Threads over time",
    { class: "card timeline" },
    threads.toolbar(),
    threads.legend,
    el("div", { class: "split" }, lanes, threads.stacks),
    note(
      "Drag to zoom, or scroll with Control. Click a name to narrow every tab to it, with Shift or Control for several. Keys on a lane: ← → move, + − 0 zoom, Enter shows the stacks.",
    ),
    threads.notes,
  );
  return timelineCard;
}
