// Comparisons, and the NUMA matrix.
import assert from "node:assert/strict";
import { assertNear, pageTest, says, tableNamed, tooltip } from "./harness.js";
import { MARKUP } from "./recordings.js";

const leftsOf = (marks) =>
  marks.evaluateAll((all) => all.map((mark) => parseFloat(mark.style.left)));

pageTest("each run is a dot on one scale", "compare", async (page, { tables }) => {
  const runs = ["fast", MARKUP].flatMap((name) =>
    tables.runs.filter(({ candidate }) => candidate === name),
  );
  const lefts = await leftsOf(page.locator(".runs .dot"));
  assert.equal(lefts.length, 20);
  const slope = (lefts[19] - lefts[0]) / (runs[19].elapsed - runs[0].elapsed);
  runs.forEach(({ elapsed }, i) =>
    assertNear(lefts[i], lefts[0] + slope * (elapsed - runs[0].elapsed), 0.1),
  );
  await says(page.locator(".runs .label").nth(1), `${MARKUP} true slow`);
  await page.locator(".runs .dot").last().hover();
  await says(tooltip, "in round");
  await page.getByLabel("Metric").selectOption({ label: "Page faults" });
  const { value } = tables.comparison.find(({ metric }) => metric === "page_faults");
  assertNear(parseFloat(await page.locator(".runs .remark b").nth(1).textContent()), value, 0.06);
});

pageTest(
  "a change lies within its interval, with its verdict in words",
  "compare",
  async (page, { tables }) => {
    const row = tables.comparison.find(({ metric }) => metric === "elapsed");
    const [zero, low, change] = await leftsOf(page.locator(".intervals .mark:not(.rule, .tick)"));
    assertNear((low - zero) / (change - zero), row.ci_low_pct / row.change_pct, 0.01);
    assert.equal(await page.locator(".intervals .badge").textContent(), row.verdict);
    await says(page.locator(".intervals .label"), "against fast");
  },
);

pageTest(
  "the matrix has CPUs against memory, and remote memory stands out",
  "matrix",
  async (page) => {
    const cell = (row, column) =>
      page
        .locator(".matrix tr")
        .nth(row + 1)
        .locator("td")
        .nth(column);
    const heat = (row, column) =>
      cell(row, column).evaluate((element) => Number(element.style.getPropertyValue("--heat")));
    assert.deepEqual(await page.locator('.matrix [scope="col"]').allTextContents(), [
      "Memorynuma:0",
      "Memorynuma:1",
      "Memorydefault",
    ]);
    assert.deepEqual(await page.locator('.matrix [scope="row"]').allTextContents(), [
      "CPUsnuma:0",
      "CPUsnuma:1",
      "CPUsall",
    ]);
    assert.ok(
      Math.min(await heat(0, 1), await heat(1, 0)) > 0.5 &&
        Math.max(await heat(0, 0), await heat(1, 1)) < 0.5,
    );
    await says(cell(0, 1), /ms\+.*worse/);
    await says(cell(2, 2), "baseline");
    await cell(1, 0).hover();
    await says(tooltip, "numactl 3");
    await page.getByLabel("Show").selectOption({ label: "Peak memory" });
    await says(cell(0, 1), /^[\d.,]+ [KM]iB$/);
  },
);

pageTest("numa's own page has the runs of each placement", "numa", async (page, { tables }) => {
  assert.deepEqual(
    await page.locator(".runs .label b").allTextContents(),
    tables.candidates.map(({ candidate }) => candidate),
  );
  assert.equal(await page.locator(".matrix").count(), Number(tables.placements.length > 1));
});

pageTest("a difference in time has its sign", "profiled#view=differences", () =>
  says(tableNamed("differences").locator("td"), /^\+0\.\d+ s$/),
);

pageTest("a sweep plots the metric against the parameter", "sweep", async (page) => {
  const centres = await page
    .locator(".sweep .line-0 circle")
    .evaluateAll((all) => all.map((dot) => [dot.cx.baseVal.value, dot.cy.baseVal.value]));
  const [[x1, y1], [x2, y2], [x4, y4]] = centres;
  assertNear((x4 - x1) / (x2 - x1), 3, 0.01);
  assertNear((y4 - y1) / (y2 - y1), 3, 0.01);
  assert.ok(y4 < y1);
  assert.equal(
    await page.locator('.sweep .point:is([data-standing="best"], [data-standing="tied"])').count(),
    2,
  );
  await says(page.locator(".graph-key"), `kind=${MARKUP}`);
  await page.getByRole("combobox", { name: "Against" }).selectOption({ label: "kind" });
  assert.deepEqual(await page.locator(".sweep text.value").allTextContents(), ["a", MARKUP]);
  assert.equal(await page.locator(".sweep polyline").count(), 0);
});

pageTest("commands with one prefix are labelled by what differs", "prefixed", async (page) => {
  const labels = await page.locator(".runs .label").allTextContents();
  assert.deepEqual(
    labels.map((label) => label.match(/…\w+$/)?.[0]),
    ["…small", "…large"],
  );
});

for (const name of ["compare", "numa"])
  pageTest(
    `each metric of ${name} has a median, and an axis that can be true`,
    name,
    async (page) => {
      const menu = page.getByLabel("Metric");
      for (const label of await menu.locator("option").allTextContents()) {
        await menu.selectOption({ label });
        const ticks = await page.locator(".runs .tick").allTextContents();
        assert.equal(new Set(ticks).size, ticks.length, `${label}: ${ticks}`);
        assert.ok(
          ticks.length && ticks.every((tick) => parseFloat(tick) >= 0),
          `${label}: ${ticks}`,
        );
        assert.equal(
          await page.locator(".runs .median").count(),
          await page.locator(".runs .label").count(),
          label,
        );
        for (const tick of await page.locator(".intervals .tick").allTextContents())
          assert.ok(parseFloat(tick) >= -100, `${label}: ${tick}`);
      }
    },
  );
