// Flame graphs.
import assert from "node:assert/strict";
import { assertNear, pageTest, says, tooltip } from "./harness.js";

const frame = (page, name) => page.getByRole("treeitem", { name: new RegExp(`^${name},`) }).first();
const widthOf = async (page, name) =>
  (100 * (await frame(page, name).boundingBox()).width) /
  (await frame(page, "all").boundingBox()).width;
const totalOf = (tables, name) => tables.procedures.find((row) => row.function === name).total_pct;

pageTest(
  "a frame is as wide as its share, and zooms",
  "scenes#view=cpu",
  async (page, { tables }) => {
    const [spin, last] = [totalOf(tables, "long_spin"), totalOf(tables, "last")];
    assertNear(await widthOf(page, "long_spin"), spin, 0.2);
    await frame(page, "long_spin").hover();
    await says(tooltip, `${spin.toFixed(1)}%`);
    await frame(page, "last").click();
    assertNear(await widthOf(page, "long_spin"), (100 * spin) / last, 0.2);
    assert.equal(await frame(page, "first").count(), 0);
    await page.getByRole("button", { name: "Reset zoom" }).click();
    assertNear(await widthOf(page, "last"), last, 0.2);
  },
);

pageTest(
  "a search marks frames, and counts nested ones once",
  "scenes#view=cpu",
  async (page, { tables }) => {
    const search = page.getByRole("searchbox", { name: "Search CPU time" });
    await search.fill("SHORT_spin ");
    assert.deepEqual(await page.locator(".frame.match").allTextContents(), [
      "short_spin",
      "short_spin",
    ]);
    await says(
      page.locator(".matches"),
      `2 frames, ${totalOf(tables, "short_spin").toFixed(1)}% of all`,
    );
    await search.fill("s");
    assertNear(
      Number((await page.locator(".matches").textContent()).match(/([\d.]+)%/)[1]),
      90,
      10,
    );
    await search.fill("(no such");
    await says(page.locator(".matches"), "No match");
  },
);

pageTest("the keyboard walks and zooms a flame graph", "scenes#view=cpu", async (page) => {
  await frame(page, "last").focus();
  for (const [key, name] of [
    ["ArrowDown", "long_spin"],
    ["ArrowUp", "last"],
    ["ArrowRight", "first"],
    ["Enter", "first"],
  ]) {
    await page.keyboard.press(key);
    assert.equal(await page.locator(":focus").textContent(), name);
  }
  assertNear(await widthOf(page, "first"), 100, 0.1);
  await page.keyboard.press("Escape");
  await frame(page, "last").focus();
  await page.keyboard.press("Shift+Tab");
  await page.keyboard.press("Enter");
  await says(page.locator(".listing h2"), "last");
});

pageTest(
  "the flame graph of waits ends in what was waited for",
  "scenes#view=waits",
  async (page, { tables }) => {
    const sum = (rows) => rows.reduce((all, row) => all + row.wait_s, 0);
    const locked = sum(tables.wait_sites.filter((row) => row.function === "held"));
    assertNear(await widthOf(page, "held"), (100 * locked) / sum(tables.wait_sites), 0.2);
    await frame(page, "held").click();
    await says(page.locator(".flame .resource"), "gate");
    await page.getByRole("searchbox", { name: "Search Wait time" }).fill("gate");
    await says(page.locator(".frame.match"), "gate");
  },
);

pageTest(
  "a slash starts a search from anywhere, and then is text",
  "scenes#view=cpu",
  async (page) => {
    await page.keyboard.type("/a/b");
    assert.equal(
      await page.getByRole("searchbox", { name: "Search CPU time" }).inputValue(),
      "a/b",
    );
  },
);

pageTest("a flame graph fades out while there is more below", "scenes#view=cpu", async (page) => {
  const fades = (wanted) =>
    page.waitForFunction(
      (masked) =>
        (getComputedStyle(document.querySelector(".flame-box")).maskImage !== "none") === masked,
      wanted,
    );
  await page.setViewportSize({ width: 1280, height: 100 });
  await fades(true);
  await page.locator(".flame-box").evaluate((box) => (box.scrollTop = box.scrollHeight));
  await fades(false);
});

pageTest(
  "after a grave loss, a frame has a share but no time",
  "graveLoss#view=cpu",
  async (page) => {
    assert.match(await frame(page, "long_spin").getAttribute("aria-label"), /^long_spin, [\d.]+%$/);
  },
);

const isInSight = (element) =>
  element.evaluate((it) => {
    const { x, y, height } = it.getBoundingClientRect();
    return document.elementFromPoint(x + 1, y + height / 2) === it;
  });

pageTest("a match, and the root after a reset, come into sight", "deep#view=cpu", async (page) => {
  const search = page.getByPlaceholder("Search functions");
  assert.equal(await isInSight(frame(page, "wide79")), false);
  await search.fill("wide79");
  assert.ok(await isInSight(frame(page, "wide79")));
  await frame(page, "wide79").click();
  await page.getByRole("button", { name: "Reset zoom" }).click();
  assert.ok(await isInSight(frame(page, "all")));
  await search.fill("narrow59");
  assert.ok(await isInSight(frame(page, "narrow59")));
});
