// The topology, and the ranks of a merged run.
import assert from "node:assert/strict";
import { assertNear, columnIn, openTab, pageTest, says, tableNamed, tooltip } from "./harness.js";

pageTest("packages hold caches, and caches hold cores", "topo", async (page) => {
  assert.equal(await page.locator('[data-kind="package"]').count(), 2);
  assert.equal(await page.locator('[data-kind="package"] [data-kind="numa"]').count(), 2);
  assert.equal(
    await page.locator('[data-kind="package"] [data-kind="l3"] [data-kind="core"]').count(),
    12,
  );
  await page.getByText("Core 7").hover();
  await says(tooltip, "CPUs14-15");
});

pageTest(
  "any metric colours the topology, and adds up to its packages",
  "stat#view=topology",
  async (page, { tables }) => {
    await page.getByLabel("Colour by").selectOption({ label: "overview: Page faults" });
    const read = (kind) =>
      page.locator(`[data-kind="${kind}"] > .part-head:has(b)`).evaluateAll((heads) =>
        heads.map((head) => ({
          value: Number(head.querySelector("b").textContent.replaceAll(",", "")),
          heat: Number(head.style.getPropertyValue("--heat")),
        })),
      );
    const faults = tables.metrics
      .filter((row) => row.metric === "page_faults" && row.scope === "cpu")
      .map((row) => row.value);
    const cpus = await read("cpu");
    assert.deepEqual(cpus.map(({ value }) => value).sort(), [...faults].sort());
    for (const { value, heat } of cpus) assertNear(heat, value / Math.max(...faults), 1e-6);
    const sum = (numbers) => numbers.reduce((a, b) => a + b);
    assert.equal(sum((await read("package")).map(({ value }) => value)), sum(faults));
  },
);

pageTest("a scaled value is marked in the topology", "multiplexed#view=topology", (page) =>
  says(page.locator('[data-kind="cpu"] > .part-head b'), /^~\d/),
);

pageTest(
  "a merged run lists its nodes, and has a flame graph of all",
  "merged",
  async (page, { tables }) => {
    assert.deepEqual(
      await columnIn(tableNamed("nodes"), 1),
      tables.nodes.map(({ rank }) => String(rank)),
    );
    await says(page.locator(".nodes .plot-row").first(), /^Rank 1 .*slow/);
    const widths = await page
      .locator(".mark.work")
      .evaluateAll((bars) => bars.map((bar) => bar.getBoundingClientRect().width));
    assertNear(widths[1] / widths[0], tables.nodes[1].work_s / tables.nodes[0].work_s, 0.01);
    await says(tableNamed("metric_balance").locator("tr"), /CPU time.*summed over all threads/);
    await page.getByRole("link", { name: "Evidence: Ranks" }).first().click();
    await says(tableNamed("nodes").locator(".marked td").first(), "1");
    await openTab("CPU");
    await page
      .getByRole("treeitem", { name: /^plain,/ })
      .first()
      .click();
    await page.locator(".flame-status a").click();
    await says(page.getByRole("group", { name: "Source" }), /\d%\d+ +near\.left\+\+/);
    await says(
      page.getByRole("group", { name: "Assembly" }),
      "perfset report FILE --node RANK -o rank.html",
    );
  },
);

pageTest("a rank's work that is not known is not drawn", "mixed", async (page) => {
  const row = page.locator(".nodes .plot-row", { hasText: "Rank 1" });
  assert.equal((await row.locator(".remark").textContent()).trim(), "–");
  assert.equal(await row.locator(".mark.work").count(), 0);
  assert.equal(await page.locator(".mark.mpi").count(), 1);
});
