// The threads over time.
import assert from "node:assert/strict";
import { assertNear, openTab, painted, pageTest as anyPageTest, says, tooltip } from "./harness.js";
import { THREAD_MARKUP, perfset } from "./recordings.js";
import { lineOf } from "./scenes.js";

const THREADS = "scenes#view=threads";
const ALL = ["scenes", "first", "held", THREAD_MARKUP];
const names = (page) => page.locator(".lane.thread .label span").allTextContents();
const lane = (page, name) =>
  page.locator(".lane.thread").filter({ has: page.getByText(name, { exact: true }) });
const chart = (page) => page.locator(".chart .track");
const threadOf = ({ tables }, name) => tables.threads.find((thread) => thread.name === name);
const middleOf = (json, name) => (threadOf(json, name).start_s + threadOf(json, name).end_s) / 2;
const periodOf = async (page) =>
  (await page.locator(".period").textContent()).match(/[\d.]+/g).map(Number);
const press = (page, name) => page.getByRole("button", { name, exact: true }).click();

/** These tests name the lanes in the order of their start. */
const pageTest = (title, address, body) =>
  anyPageTest(title, address, async (page, json) => {
    await page.getByLabel("Order").selectOption({ label: "Start" });
    await body(page, json);
  });

/** Where that time is, while the whole run is shown. */
async function spot(track, { task }, time) {
  const { width, height } = await track.boundingBox();
  return { position: { x: Math.round((width * time) / task.elapsed_s), y: height / 2 } };
}

async function drag(page, json, from, to) {
  await chart(page).hover(await spot(chart(page), json, from));
  await page.mouse.down();
  await chart(page).hover(await spot(chart(page), json, to));
  await page.mouse.up();
}

/** They are copied, since Chromium warns of many reads. */
async function pixelsOf(canvas) {
  await painted(canvas);
  const copy = await canvas.evaluate((element) => {
    const { width, height } = element;
    const pen = new OffscreenCanvas(width, height).getContext("2d");
    pen.drawImage(element, 0, 0);
    return {
      width,
      pixels: new Uint32Array(pen.getImageData(0, 0, width, height).data.buffer).join(),
    };
  });
  return { width: copy.width, pixels: copy.pixels.split(",").map(Number) };
}

/** The colours in a few pixel columns, at a share of the way along. */
async function coloursAt(canvas, share) {
  const { width, pixels } = await pixelsOf(canvas);
  return [...new Set(pixels.filter((_, i) => Math.abs((i % width) - width * share) < 6))];
}

pageTest("lanes and the chart are painted as the legend says", THREADS, async (page, json) => {
  assert.deepEqual(await names(page), ALL);
  const [running, , blocked, sleeping] = await Promise.all(
    [0, 1, 2, 3].map((i) => coloursAt(page.locator(".timeline > .legend canvas").nth(i), 0.5)),
  );
  const along = (name) => middleOf(json, name) / json.task.elapsed_s;
  const held = lane(page, "held").locator(".track");
  assert.deepEqual((await coloursAt(held, along("held"))).sort(), blocked.sort());
  assert.deepEqual(await coloursAt(held, along("first")), [0]);
  assert.ok(blocked.length > 1 && running.length === 1, "states differ by texture too");
  const stacked = await coloursAt(chart(page), along("held"));
  assert.ok([...blocked, ...sleeping].every((colour) => stacked.includes(colour)));
});

pageTest(
  "hovering gives the time and the shares, in four states or ten",
  THREADS,
  async (page, json) => {
    const time = middleOf(json, "held");
    await chart(page).hover(await spot(chart(page), json, time));
    await says(tooltip, "Blocked1.0 threads50.0%");
    assertNear(parseFloat(await tooltip.textContent()), time, json.task.elapsed_s / 300);
    assert.equal(await tooltip.locator("tr").count(), 4);
    await page.getByLabel("Ten states").check();
    const held = lane(page, "held").locator(".track");
    await held.hover(await spot(held, json, time));
    await says(tooltip, /LCK100\.0%.*Waiting for: gate/);
    assert.equal(await tooltip.locator("tr").count(), 10);
    assert.equal(await page.locator(".timeline > .legend li").count(), 10);
    await page.getByLabel("Four states").check();
    await held.hover(await spot(held, json, middleOf(json, "first")));
    await says(tooltip, "Not alive.");
  },
);

pageTest("hovering over a summary gives the thread's whole life", THREADS, async (page, json) => {
  for (const [name, state] of [
    ["held", "Blocked"],
    ["first", "Running"],
  ]) {
    const thread = threadOf(json, name);
    await lane(page, name).locator(".life > div").hover();
    await says(tooltip, `${name} ${thread.tid} lived for`);
    const share = parseFloat(
      await tooltip.locator("tr", { hasText: state }).locator("td").last().textContent(),
    );
    assertNear(share, (100 * thread[`${state.toLowerCase()}_s`]) / thread.life_s, 1);
  }
});

pageTest(
  "the buttons, a drag, the slider and the wheel zoom and pan",
  THREADS,
  async (page, json) => {
    const whole = json.task.elapsed_s;
    async function shows(from, to) {
      const period = await periodOf(page);
      assertNear(period[0], from * whole, whole / 100);
      assertNear(period[1], to * whole, whole / 100);
    }
    const before = await coloursAt(lane(page, "held").locator(".track"), 0.98);
    await press(page, "Zoom in");
    await press(page, "Zoom in");
    await shows(0.375, 0.625);
    await press(page, "Zoom out");
    await shows(0.25, 0.75);
    await page.getByRole("slider").press("End");
    await shows(0.5, 1);
    await press(page, "Zoom to fit");
    await shows(0, 1);
    await chart(page).hover({ position: { x: 0, y: 20 } });
    await page.keyboard.down("Control");
    await page.mouse.wheel(0, -200);
    await page.keyboard.up("Control");
    await page.locator("button:enabled", { hasText: "Fit" }).waitFor();
    await shows(0, 0.5);
    await press(page, "Zoom to fit");
    await drag(page, json, middleOf(json, "held"), 0.02 * whole);
    await shows(0.02, middleOf(json, "held") / whole);
    assert.notDeepEqual(await coloursAt(lane(page, "held").locator(".track"), 0.98), before);
  },
);

pageTest("live and finished threads are those at the chart's end", THREADS, async (page, json) => {
  await page.getByLabel("Live").check();
  await says(page.locator(".lanes"), "No thread is live");
  await drag(page, json, 0.01, middleOf(json, "held"));
  assert.deepEqual(await names(page), ["scenes", "held"]);
  await page.getByLabel("Finished").check();
  assert.deepEqual(await names(page), ["first"]);
  await press(page, "Zoom to fit");
  assert.deepEqual(await names(page), ALL);
});

pageTest(
  "threads are selected by click, with Shift and with Control",
  THREADS,
  async (page, json) => {
    const click = (name, ...modifiers) => lane(page, name).getByRole("button").click({ modifiers });
    const selected = () => page.locator('.lane [aria-pressed="true"] span').allTextContents();
    await page.getByLabel("Selected").check();
    await says(page.locator(".lanes"), "No thread is selected");
    await page.getByLabel("All", { exact: true }).check();
    await click("scenes");
    await click(THREAD_MARKUP);
    assert.deepEqual(await selected(), [THREAD_MARKUP]);
    await click("first", "Shift");
    assert.deepEqual(await selected(), ALL.slice(1));
    await click(THREAD_MARKUP, "Control");
    await page.getByLabel("Selected").check();
    assert.deepEqual(await names(page), ["first", "held"]);
    await chart(page).hover(await spot(chart(page), json, middleOf(json, "held")));
    await says(tooltip, "Blocked1.0 threads100.0%");
  },
);

pageTest("a click gives the stacks of report --at, as a tree", THREADS, async (page, json) => {
  const held = lane(page, "held").locator(".track");
  const time = middleOf(json, "held");
  await held.click(await spot(held, json, time));
  const { moment } = JSON.parse(
    perfset([
      "report",
      "scenes.pset",
      "--at",
      String(time),
      "--thread",
      "held",
      "--format",
      "json",
    ]),
  ).tables;
  const [first, second] = await page.locator(".moment details").all();
  await says(first, /^held.*Blocked.*Waiting for gate/);
  assert.deepEqual(
    await first.locator("li a").allTextContents(),
    moment.map((frame) => frame.function),
  );
  assert.equal(await second.locator("p").count(), 0);
  await second.locator("summary").click();
  await second.locator("p").first().waitFor();
  await first.locator("summary").press("Enter");
  assert.equal(await first.locator("ol").isVisible(), false);
  await first.locator("summary").click();
  await first.getByRole("link", { name: "held" }).click();
  await says(page.getByRole("group", { name: "Source" }).locator(".chosen"), `${lineOf("waits")}`);
  await says(page.locator(".listing"), /Shares are of its [\d.]+ m?s of waiting/);
  await openTab("Threads");
  await says(first, "Waiting for gate");
});

pageTest(
  "the keyboard moves along a lane, zooms, and shows the stacks",
  THREADS,
  async (page, json) => {
    const whole = json.task.elapsed_s;
    const steps = Math.round((100 * middleOf(json, "held")) / whole) - 50;
    await lane(page, "held").locator(".track").focus();
    for (const key of [
      "Shift+ArrowLeft",
      "Shift+ArrowRight",
      ...Array(Math.abs(steps)).fill(steps < 0 ? "ArrowLeft" : "ArrowRight"),
    ])
      await page.keyboard.press(key);
    await says(tooltip, "Blocked100.0%");
    await page.keyboard.press("Enter");
    await says(page.locator(".moment"), "Waiting for gate");
    await page.keyboard.press("+");
    const [from, to] = await periodOf(page);
    assertNear(to - from, whole / 2, whole / 100);
    await page.keyboard.press("0");
    assert.equal((await periodOf(page))[0], 0);
  },
);

pageTest("a file's use lies on the threads' time axis", THREADS, async (page, json) => {
  const file = page.locator(".lane.file", { hasText: "data.txt" });
  const track = file.locator(".track");
  const [own, threads] = [await track.boundingBox(), await chart(page).boundingBox()];
  assert.deepEqual([own.x, own.width], [threads.x, threads.width]);
  await track.hover(await spot(track, json, middleOf(json, "first")));
  await says(tooltip, "No use was seen.");
  await says(page.locator(".timeline .note"), "requests and bytes are estimated");
  await file.getByText("totals").hover();
  await says(
    tooltip,
    `Requests${json.tables.files.find(({ path }) => path.endsWith("data.txt")).requests.toLocaleString("en")}`,
  );
  const { width, pixels } = await pixelsOf(track);
  const time = (pixels.slice(-width).findIndex(Boolean) / width) * json.task.elapsed_s;
  assert.ok(
    time > middleOf(json, "first") && time < threadOf(json, "held").end_s + 0.1,
    `first used at ${time}`,
  );
  await track.hover(await spot(track, json, time));
  await says(tooltip, "Written");
});

pageTest("regions lie under their thread, on the same axis", THREADS, async (page, json) => {
  const { tid, start_s, end_s } = threadOf(json, THREAD_MARKUP);
  const inner = json.tables.regions.find(({ name }) => name === "<b>inner");
  const track = page.getByLabel(`Regions of ${THREAD_MARKUP} ${tid}`);
  const [own, threads] = [await track.boundingBox(), await chart(page).boundingBox()];
  assert.deepEqual([own.x, own.width], [threads.x, threads.width]);
  await track.hover(await spot(track, json, end_s - inner.real_s / 2));
  await says(tooltip, "outer/<b>inner");
  await track.hover(await spot(track, json, (start_s + end_s - inner.real_s) / 2));
  assert.deepEqual(await tooltip.locator("dt").allTextContents(), ["outer"]);
  await track.hover(await spot(track, json, middleOf(json, "held")));
  await says(tooltip, "In no region.");
  const { width, pixels } = await pixelsOf(track);
  const lower = pixels.slice(-3 * width, -2 * width);
  assertNear(
    (lower.filter(Boolean).length / width) * json.task.elapsed_s,
    inner.real_s,
    json.task.elapsed_s / 100,
  );
  await openTab("Regions");
  await says(page.locator(".view:visible td.tree"), "<b>inner");
});

pageTest(
  "a state that was not measured is unavailable, not 0",
  "elsewhere#view=threads",
  async (page) => {
    await page.getByLabel("Ten states").check();
    assert.deepEqual(await page.locator(".legend .unavailable b").allTextContents(), [
      "TRP",
      "TFL",
      "DFL",
      "KFL",
    ]);
    await lane(page, "first").locator(".life > div").hover();
    await says(tooltip.locator("tr"), "DFLunavailable");
  },
);

pageTest("the keyboard selects threads, and never loses its focus", THREADS, async (page) => {
  const name = (text) => lane(page, text).getByRole("button");
  const focused = () => page.locator(":focus").evaluate((it) => it.ariaLabel ?? it.textContent);
  await name("scenes").press("Enter");
  await name("first").press("Shift+Enter");
  await name(THREAD_MARKUP).press("Control+Enter");
  await page.getByLabel("Selected").check();
  assert.deepEqual(await names(page), ["scenes", "first", THREAD_MARKUP]);
  await name("scenes").press("Control+Enter");
  assert.equal(await focused(), "All shown threads");
  await name("first").press("Enter");
  assert.deepEqual(await names(page), ["first"]);
  assert.match(await focused(), /^first/);
  await press(page, "Zoom in");
  await page.getByRole("button", { name: "Zoom to fit" }).press("Enter");
  assert.equal(await focused(), "Zoom in");
});

pageTest("a focused lane is not hidden under the chart", THREADS, async (page) => {
  await page.locator(".lanes").evaluate((box) => {
    box.style.maxHeight = "240px";
    box.scrollTop = 45;
  });
  const name = lane(page, "scenes").getByRole("button");
  await name.focus();
  const head = await page.locator(".lanes .head").boundingBox();
  assert.ok((await name.boundingBox()).y >= head.y + head.height - 1);
});
