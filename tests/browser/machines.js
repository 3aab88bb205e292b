// The topology, and the ranks of a merged run.
import assert from "node:assert/strict";
import { assertNear, columnIn, openTab, pageTest, says, tableNamed, tooltip } from "./harness.js";

pageTest("packages hold caches and nodes, and those their cores", "topo", async (page) => {
  assert.equal(await page.locator('[data-kind="package"]').count(), 2);
  assert.equal(await page.locator('[data-kind="package"] [data-kind="numa"]').count(), 4);
  assert.deepEqual(
    await page.locator('[data-kind="numa"]').last().locator('[data-kind="core"]').allTextContents(),
    ["Core 9 ", "Core 10 ", "Core 11 "],
  );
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
      .getByRole("treeitem", { name: /^long_spin,/ })
      .first()
      .click();
    await page.locator(".flame-status a").click();
    await says(page.getByRole("group", { name: "Source" }), /\d%\d+ +total \+= i \* i/);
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

pageTest(
  "two sockets are coloured by their hardware counts",
  "sockets#view=topology",
  async (page) => {
    await page.getByLabel("Colour by").selectOption({ label: "overview: Instructions per cycle" });
    const heads = page.locator('[data-kind="package"] > .part-head');
    assert.deepEqual(await heads.locator("b").allTextContents(), ["2", "1"]);
    assert.deepEqual(
      await heads.evaluateAll((all) => all.map((head) => head.style.getPropertyValue("--heat"))),
      ["1", "0.5"],
    );
  },
);

for (const colorScheme of ["light", "dark"])
  pageTest(
    `text on the hottest box can be read in the ${colorScheme}`,
    "sockets#view=topology",
    async (page) => {
      await page.emulateMedia({ colorScheme });
      await page.getByRole("button", { name: "Dark", pressed: colorScheme === "dark" }).waitFor();
      const ratio = await page
        .locator(".part-head")
        .first()
        .evaluate((head) => {
          const small = head.appendChild(document.createElement("small"));
          head.style.setProperty("--heat", 1);
          const pen = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
          const [back, text] = [
            [head, "backgroundColor"],
            [small, "color"],
          ].map(([element, property]) => {
            pen.globalAlpha = getComputedStyle(element).opacity;
            pen.fillStyle = getComputedStyle(element)[property];
            pen.fillRect(0, 0, 1, 1);
            const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map(
              (byte) => ((byte / 255 + 0.055) / 1.055) ** 2.4,
            );
            return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
          });
          return Math.max(back / text, text / back);
        });
      assert.ok(ratio >= 4.5, `${ratio}`);
    },
  );

pageTest("of 40 ranks the slowest 32 are drawn, and all are listed", "ranks", async (page) => {
  await says(tableNamed("nodes").locator(".legend"), "The 32 slowest of 40");
  assert.equal(await page.locator(".mark.work").count(), 32);
  await tableNamed("nodes").getByRole("button", { name: "Show 25 more" }).click();
  assert.deepEqual(
    await columnIn(tableNamed("nodes"), 1),
    Array.from({ length: 40 }, (_, i) => String(39 - i)),
  );
});

pageTest(
  "the ranks' metrics filter by what is shown, and give reasons",
  "ranks#view=counters",
  async () => {
    const table = tableNamed("node_metrics");
    await table.getByRole("searchbox").fill("CPU time");
    await says(table.locator("tbody tr"), /CPU time.*679 ms/);
    await says(table.locator(".note"), /^Unavailable \(.+\)\. \w/);
  },
);
