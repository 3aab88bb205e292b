// A wait's link to its blocker, and the critical path on the lanes.
import assert from "node:assert/strict";
import { openTab, pageTest, painted, says, tableNamed, tooltip } from "./harness.js";

const RELAY = "relay#view=threads";
const trackOf = (page, name) => page.getByRole("application", { name });

/** The run takes a second. */
async function at(track, time) {
  const { width, height } = await track.boundingBox();
  return { position: { x: width * time, y: height / 2 } };
}

/** Whether the lane's lowest pixel has the text's colour, at each of those times. */
async function marksOf(track, times) {
  await painted(track);
  return track.evaluate((canvas, shares) => {
    const pen = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
    pen.drawImage(canvas, 0, 0);
    const row = pen.getImageData(0, canvas.height - 1, canvas.width, 1).data;
    const colourAt = (x) => `rgb(${row.slice(4 * x, 4 * x + 3).join(", ")})`;
    const text = getComputedStyle(document.body).color;
    return shares.map((share) => colourAt(Math.floor(share * canvas.width)) === text);
  }, times);
}

pageTest("the critical path is drawn under the lanes that have it", RELAY, async (page) => {
  const times = [0.05, 0.2, 0.5, 0.8, 0.95];
  assert.deepEqual(await marksOf(trackOf(page, "app 100"), times), [
    true,
    false,
    false,
    false,
    true,
  ]);
  assert.deepEqual(await marksOf(trackOf(page, "reader 101"), times), [
    false,
    true,
    false,
    true,
    false,
  ]);
  assert.deepEqual(await marksOf(trackOf(page, "writer 102"), times), [
    false,
    false,
    true,
    false,
    false,
  ]);
  const path = trackOf(page, "Critical path");
  await path.click(await at(path, 0.5));
  await says(page.locator(".moment details[open]").first(), /writer 102.*rebuild/s);
  await page.getByLabel("Order").selectOption({ label: "Most critical" });
  const names = await page.locator(".lane.thread .label span").allTextContents();
  assert.deepEqual(names, ["reader", "writer", "app"]);
});

pageTest("a wait leads to its blocker, and that one's wait to the next", RELAY, async (page) => {
  const main = trackOf(page, "app 100");
  await main.hover(await at(main, 0.5));
  await says(tooltip, "Held up by reader 101");
  await main.click(await at(main, 0.5));
  const first = page.locator(".moment details").first();
  await first.getByRole("button", { name: "reader 101" }).click();
  await says(first, /Waiting for table/);
  await first.getByRole("button", { name: "writer 102" }).click();
  await says(first, /writer 102.*rebuild/s);
  assert.equal(await first.locator(".blocker").count(), 0);
});

pageTest("a blocker's row opens the holder's line", "relay", async (page) => {
  await openTab("Waits");
  await tableNamed("blockers").getByRole("link", { name: "rebuild" }).first().click();
  assert.equal(await page.locator(".listing h2 code").textContent(), "rebuild");
});
