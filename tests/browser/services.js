// Stalls and memory over time, and the programs of a cgroup.
import assert from "node:assert/strict";
import { assertNear, openTab, pageTest, says, tableNamed, tooltip } from "./harness.js";

pageTest(
  "in the page of service, a stall is a bar at its time, as high as it was long",
  "service",
  async (page) => {
    await openTab("Over time");
    const bars = page.locator(".stall");
    const [keys, backoff] = [await bars.nth(0).boundingBox(), await bars.nth(1).boundingBox()];
    assert.equal(await bars.count(), 2);
    assertNear(keys.height / backoff.height, 205 / 105, 0.05);
    assertNear((backoff.x - keys.x) / keys.width, 2.2 / 0.205, 0.2);
    await bars.nth(0).hover();
    await says(tooltip, /205.* ms at 0\.995 s.*main > loop > keys/);
  },
);

pageTest("in the page of service, memory is a line for each process", "service", async (page) => {
  await page.locator(".findings li", { hasText: "keeps growing" }).getByText("Evidence").click();
  const memory = tableNamed("memory_use");
  await says(memory.locator(".graph-key"), /web \(100\).*db \(101\)/);
  await memory.locator(".graph").hover();
  await says(tooltip, /db \(101\)20 MiB/);
  await says(tableNamed("memory_paths"), "remember");
});

pageTest("the summary of service has the programs and their cgroups", "service", async () => {
  await says(tableNamed("programs"), /web.*\/shop\/web.*db.*\/shop\/db/);
});
