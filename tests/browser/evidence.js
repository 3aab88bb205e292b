// Following a finding to the rows that it rests on.
import assert from "node:assert/strict";
import { openTab, pageTest, says, tableNamed } from "./harness.js";
import { REPORTS } from "./recordings.js";

const follow = (page, text) =>
  page.locator(".findings li", { hasText: text }).getByRole("link", { name: "Evidence" }).click();
const marked = (page) => page.locator(".view:visible .marked");

for (const name of REPORTS)
  pageTest(`each finding of ${name} marks rows`, name, async (page, { findings }) => {
    for (const [index, { text, table }] of findings.entries()) {
      if (["summary", "sharing"].includes(table) || /is idle for/.test(text)) continue;
      await openTab("Summary");
      await page.locator(".findings li").nth(index).getByRole("link", { name: "Evidence" }).click();
      await says(page.locator(".view:visible .evidence"), text.replaceAll("\x1b", "\\x1b"));
      assert.ok(await page.locator(".view:visible section:focus .marked").count(), text);
    }
  });

pageTest("marked rows add up to the finding", "spread", async (page) => {
  await follow(page, "99% of CPU time");
  await says(page.locator(".view:visible .evidence"), "the 3 marked rows add up to 99.0%");
  assert.equal(await marked(page).count(), 3);
  await openTab("Summary");
  await follow(page, "About 0.30 s");
  await says(page.locator(".view:visible .evidence"), "the 2 marked rows add up to 0.300 s");
  await says(tableNamed("wait_sites").locator("th"), "At stake");
});

pageTest("the time in MPI is that of a marked rank", "ranks", async (page) => {
  await follow(page, "at least 0.54 s");
  await says(page.locator(".view:visible .evidence"), /with 0\.19 s.*marked row has 0\.540 s/);
  await says(marked(page).locator("td").first(), "39");
});

pageTest("the second finding on sharing opens its own line", "lines", async (page) => {
  await follow(page, "server.queue");
  await says(marked(page), "server.queue");
  assert.deepEqual(await page.locator(".bytes").allTextContents(), ["W …head", "W …tail"]);
  await says(page.locator(".terms"), /Rate.*share of all sampled.*Overlap.*two or more threads/);
  await says(page.locator(".terms dt"), "suspected");
});
