// Selecting a process or thread, and finding it among many.
import assert from "node:assert/strict";
import { columnIn, openTab, pageTest, says, tableNamed } from "./harness.js";
import { perfset } from "./recordings.js";

const frames = (page) => page.locator(".view:visible .flame .frame").allTextContents();
const names = (page) => page.locator(".lane.thread .label span").allTextContents();
const files = (page) => page.locator(".lane.file .label").allTextContents();
const laneName = (page, tid) => page.locator(".lane.thread button", { hasText: String(tid) });

pageTest("a process narrows every tab, as --process does", "build#view=threads", async (page) => {
  const own = JSON.parse(perfset(["report", "build.pset", "--process", "101", "--format", "json"]));
  assert.equal((await files(page)).length, 3);
  await page.getByLabel("Showing").selectOption({ index: 1 });
  await says(page.locator(".selection"), /cc1 -O2 slow\.c.*child of make.*100/);
  assert.deepEqual(await names(page), ["cc1 slow.c", "helper"]);
  assert.deepEqual(await files(page), ["/src/slow.c"]);
  await openTab("CPU");
  assert.deepEqual(await frames(page), ["all", "main", "optimise", "worker"]);
  assert.deepEqual(
    await tableNamed("procedures").locator("a.function").allTextContents(),
    own.tables.procedures.map((row) => row.function),
  );
  await openTab("Waits");
  assert.deepEqual((await frames(page)).slice(-1), ["/src/slow.c"]);
  await openTab("Summary");
  await says(tableNamed("summary"), "CPU time1.10 s");
  assert.equal(await page.locator(".findings li").count(), own.findings.length);
  await says(tableNamed("metrics"), "This is of all threads");
  await page.getByLabel("Showing").selectOption({ label: "Everything" });
  await says(tableNamed("summary"), "CPU time1.90 s");
});

pageTest(
  "a lane, or an id in a table, selects; Back undoes it",
  "build#view=threads",
  async (page) => {
    await laneName(page, 103).click();
    await says(page.locator(".selection code"), "middle.c");
    assert.equal((await names(page)).length, 5);
    await page.evaluate(() => (location.hash += "&function=parse"));
    await says(page.locator(".view:visible"), /Shares are of its 500 samples/);
    await openTab("Threads");
    await tableNamed("threads").getByRole("link", { name: "103" }).first().waitFor();
    await page.getByLabel("Showing").selectOption({ label: "Everything" });
    await tableNamed("threads").getByRole("link", { name: "102" }).click();
    await says(page.locator(".selection"), "in process 101");
    assert.deepEqual(await frames(page), ["all", "worker"]);
    await page.goBack();
    await says(page.locator(".count"), /^5 threads/);
  },
);

pageTest(
  "threads that have no report together say how to get one",
  "build#view=threads",
  async (page) => {
    await laneName(page, 103).click();
    await laneName(page, 104).click({ modifiers: ["Control"] });
    await says(page.locator(".selection"), /still show all threads.*--thread 103,104/);
  },
);

pageTest(
  "among 303 lanes the busy come first, and all can be found",
  "crowd#view=threads",
  async (page) => {
    assert.deepEqual((await names(page)).slice(0, 2), ["busy", "locked"]);
    assert.equal((await names(page)).length, 250);
    await page.getByRole("button", { name: "Show more of 53 lanes" }).click();
    assert.equal((await names(page)).length, 303);
    await page.getByLabel("Order").selectOption({ label: "Most blocked" });
    assert.equal((await names(page))[0], "locked");
    await page.getByLabel("Order").selectOption({ label: "Name" });
    await page.locator("h1").click();
    await page.keyboard.press("/");
    await page.keyboard.type("IDLE-29");
    assert.deepEqual((await names(page)).slice(0, 3), ["idle-29", "idle-290", "idle-291"]);
    await says(page.locator(".count"), "11 of 303 threads");
  },
);

pageTest("a lane that a filter hides keeps its stack", "crowd#view=threads", async (page) => {
  await page.locator(".lane.thread .track").nth(1).click();
  await page.getByLabel("Live").check();
  await says(page.locator(".moment"), /A filter hides the lane of locked.*Waiting for table/);
});

pageTest("a table keeps its order while it is filtered", "crowd#view=threads", async () => {
  const table = tableNamed("threads");
  const column = (await table.locator("th").allTextContents()).indexOf("TID") + 1;
  await table.getByRole("button", { name: "TID" }).click();
  await table.getByRole("searchbox").fill("idle-1");
  assert.deepEqual((await columnIn(table, column)).slice(0, 2), ["300", "299"]);
});
