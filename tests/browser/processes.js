// The tree of processes.
import assert from "node:assert/strict";
import { assertNear, pageTest } from "./harness.js";

const rows = (page) => page.locator('[data-table="processes"] tbody tr');

pageTest("processes are a tree that folds", "build#view=processes", async (page) => {
  assert.deepEqual(await rows(page).locator("td.tree").allTextContents(), [
    "make",
    "cc1 slow.c",
    "cc1 middle.c",
    "cc1 quick.c",
  ]);
  await rows(page).getByRole("button", { name: "Expand" }).click();
  assert.equal(await rows(page).count(), 1);
});

pageTest("each process has a bar as long as its life", "build#view=processes", async (page) => {
  const widths = await rows(page)
    .locator(".lifetime i")
    .evaluateAll((bars) => bars.map((bar) => bar.getBoundingClientRect().width));
  [1, 1, 0.6, 0.4].forEach((life, i) => assertNear(widths[i] / widths[0], life, 0.01));
});
