// The functions of interpreted programs.
import assert from "node:assert/strict";
import { pageTest, says } from "./harness.js";

pageTest(
  "a script's function opens to its source alone, with the time in what it calls",
  "python#view=function&function=packs",
  async (page) => {
    const source = page.getByRole("group", { name: "Source" });
    await says(source.locator(".chosen"), /100.*zlib\.crc32\(data\)/);
    assert.equal(await page.getByRole("group", { name: /Assembly|Flow graph/ }).count(), 0);
    const [pane, card] = await Promise.all(
      [source, page.locator(".panes")].map((part) => part.boundingBox()),
    );
    assert.ok(pane.width > 0.95 * card.width);
  },
);
