// The page's figures, against the CSV export and the program's JSON.
import assert from "node:assert/strict";
import { assertShows, caption, chart, description, finish, legendOf, pick, placeOf, rowsOf, run } from "./pages.mjs";
import { summaryOf, testPage, tileOf, visit, writeSamples } from "./pages.mjs";

/** @typedef {import("playwright-core").Page} Page */

writeSamples("groups", "long", "ranks", "queues", "workers", "endings", "sweep");
run(
  "stepwatch",
  "report",
  ...[1, 2].map((seed) => `sweep/gpt2-small_fineweb_lr0.1_seed${seed}_bs32`),
  "-o",
  "lost.html",
);
run("stepwatch", "report", "long/w1s1", "-o", "spike.html");

/** The training loss, by step. @param {string} path */
function exportedLoss(path) {
  const rows = run("stepwatch", "export", path, "--to", "csv")
    .split("\n")
    .map((line) => line.split(","));
  const losses = rows.filter(([, , group, , , name]) => group === "training" && name.endsWith("loss"));
  return new Map(losses.map(([, , , step, , , value]) => [Number(step), Number(value)]));
}

/** @param {number[]} values */
const meanOf = (values) => values.reduce((sum, value) => sum + value) / values.length;

/** The steps that a heading or a value names. @param {string} text */
function stepsIn(text) {
  const [, first, last = first] = text.replaceAll(",", "").match(/steps? (\d+)(?:–(\d+))?/) ?? [];
  assert.ok(first, text);
  return Array.from({ length: Number(last) - Number(first) + 1 }, (_, at) => Number(first) + at);
}

/** @param {Page} page */
async function groupBySetting(page) {
  await pick(page, "Group by", "lr");
  await pick(page, "and by", "batch");
}

await testPage("each group has a row, a dot and an entry, with the program's figures", "groups.html", async (page) => {
  await groupBySetting(page);
  const { groups } = JSON.parse(
    run("stepwatch", "runs", "groups", "--group-by", "lr", "--group-by", "batch", "--json"),
  );
  const rows = await rowsOf(page);
  const nameOf = (/** @type {any} */ { keys }) => `lr=${keys.lr} batch=${keys.batch}`;
  const bestOf = (/** @type {any} */ group) => group.metrics["validation/loss"].best;
  const sound = groups.filter((/** @type {any} */ group) => group.diverged === 0);
  const [best] = sound.sort((/** @type {any} */ a, /** @type {any} */ b) => bestOf(a).mean - bestOf(b).mean);
  assert.equal(rows[0].Group, nameOf(best));
  await description(page, "loss");
  const legend = await legendOf(page, "loss");
  assert.deepEqual([rows.length, Object.keys(legend).length, await page.locator(".dot").count()], [20, 20, 20]);
  for (const group of sound) {
    const row = rows.find((one) => one.Group === nameOf(group)) ?? {};
    const [mean, deviation] = row["Best validation loss"].split("±");
    assertShows(mean, bestOf(group).mean);
    assertShows(deviation, bestOf(group).stddev);
    assert.equal(row.Status, "6 completed");
  }
  assert.equal(rows.find((row) => row.Group === "lr=0.5 batch=64")?.Status, "5 diverged, 1 completed");
  assert.match(legend["lr=0.5 batch=64"], /5 of 6 diverged/);
});

await testPage("the reader chooses the groups, whatever ids the runs have", "groups.html", async (page) => {
  await pick(page, "Group by", "all but seeds and names");
  assert.equal((await rowsOf(page)).length, 20);
  await visit(page, "group=run_id");
  assert.match(await page.locator("#runs header").innerText(), /each is a group of its own/);
});

await testPage("runs that end in NaN are counted in the scatter", "groups.html", async (page) => {
  await pick(page, "against", "lr");
  assert.deepEqual(await page.locator(".failures").allTextContents(), ["5 of 24"]);
  await groupBySetting(page);
  assert.match((await page.locator(".dot.diverged").getAttribute("aria-label")) ?? "", /5 of 6 diverged/);
});

await testPage("bands of unlike batch sizes are all read at the cursor's samples", "groups.html", async (page) => {
  await groupBySetting(page);
  await pick(page, "X axis", "samples");
  await visit(page, new URL(page.url()).hash + "&zoom=700~840");
  await page.mouse.move(...(await placeOf(page, "loss", 768)));
  assert.match(await caption(page, "loss"), /samples 768/);
  const legend = await legendOf(page, "loss");
  for (const [at, batch] of [16, 24, 32, 64].entries()) {
    const seeds = [1, 2, 3, 4, 5, 6].map((seed) => exportedLoss(`groups/run${6 * at + seed}`).get(768 / batch) ?? NaN);
    assertShows(legend[`lr=0.001 batch=${batch}`], meanOf(seeds));
  }
});

await testPage("a value is that of the steps that it names, up to the right edge", "long.html", async (page) => {
  const losses = Object.fromEntries(["w1s2", "w2s1", "w2s2"].map((name) => [name, exportedLoss(`long/${name}`)]));
  for (const [choices, entry, members] of /** @type {const} */ ([
    ["smooth=6", "w1s2", ["w1s2"]],
    ["group=width", "width=2", ["w2s1", "w2s2"]],
  ])) {
    await visit(page, choices);
    for (const step of [500, 90_000, 199_700]) {
      await page.mouse.move(...(await placeOf(page, "loss", step)));
      const [steps, text] = [stepsIn(await caption(page, "loss")), (await legendOf(page, "loss"))[entry]];
      assert.ok(steps.length > 1 && Math.abs(steps[0] - step) < 1000, `${steps[0]} for ${step}`);
      const values = members.map((name) => steps.map((one) => losses[name].get(one) ?? NaN));
      assertShows(text, meanOf(values.flat()));
      // A run's range is of its steps, and a group's of its runs.
      const spread = members.length === 1 ? values[0] : values.map(meanOf);
      const [, low = "", high = ""] = text.match(/\((\S+) to (\S+)\)/) ?? [];
      assertShows(low, Math.min(...spread));
      assertShows(high, Math.max(...spread));
    }
  }
});

await testPage("a run that is NaN does not move the cursor", "lost.html", async (page) => {
  await page.mouse.move(...(await placeOf(page, "loss", 500)));
  assert.match(await caption(page, "loss"), /step (499|50[01])/);
});

await testPage("the axis of samples counts all ranks, for one that ended early too", "endings.html", async (page) => {
  await visit(page, "x=samples&rank=1");
  assert.match(await description(page, "Step time"), /samples 0–/);
  await page.mouse.move(...(await placeOf(page, "Samples per second", 40 * 4 * 64)));
  assert.match(await caption(page, "Samples per second"), /samples 10,240 · step 40/);
});

await testPage("runs that name their losses differently share a column", "long.html", async (page) => {
  for (const row of await rowsOf(page))
    assertShows(row["Last training loss"], exportedLoss(`long/${row.Run}`).get(200_000) ?? NaN);
  assert.deepEqual(await page.locator("#metrics h3").allTextContents(), ["loss, train/loss"]);
});

await testPage("a spike among merged steps reads as itself", "spike.html", async (page) => {
  await page.mouse.move(...(await placeOf(page, "loss", 123_300)));
  assert.match(await caption(page, "loss"), /step 123,457\s+9$/);
  const before = await chart(page, "loss").boundingBox();
  await chart(page, "loss")
    .locator("..")
    .locator(".readout .where")
    .evaluate((own) => own.append(" more".repeat(99)));
  assert.deepEqual(await chart(page, "loss").boundingBox(), before);
});

await testPage("the tiles are the chosen rank's", "ranks.html", async (page) => {
  for (const rank of [0, 1]) {
    await visit(page, `rank=${rank}`);
    const [value, detail] = await tileOf(page, "Last training loss");
    assertShows(value, rank + 1 / 400);
    assert.match(detail, new RegExp(`rank ${rank}`));
    const [goodput] = await tileOf(page, "Goodput");
    assert.ok((await page.locator("#goodput .legend").innerText()).includes(goodput), goodput);
  }
});

await testPage("the top has the bottleneck, and the device's queue its shares", "queues.html", async (page) => {
  const { bottleneck, not_checked: unchecked } = JSON.parse(run("stepwatch", "explain", "queues", "--json"));
  const said = [bottleneck.evidence, ...unchecked].map((text) => text.replaceAll("`", ""));
  assert.deepEqual(await page.locator("#findings .limits p").allTextContents(), said);
  assertShows((await tileOf(page, "Exposed"))[0], 30);
  assertShows((await tileOf(page, "Device idle"))[0], 20);
  await description(page, "Step time");
  const names = await chart(page, "Step time").locator("..").locator(".legend li > :nth-child(2)").allTextContents();
  assert.deepEqual(names, [...new Set(names)]);
});

await testPage("throughput follows the work, where the step time is flat", "queues.html", async (page) => {
  for (const [step, rate] of [
    [100, 640],
    [250, 320],
  ]) {
    await page.mouse.move(...(await placeOf(page, "Samples per second", step)));
    assert.match(await caption(page, "Samples per second"), new RegExp(`\\s${rate}$`));
  }
});

await testPage("a timer's run has throughput and its workers, but no speed in steps", "workers.html", async (page) => {
  // The last step lasts until the workers end, and a very short one can have any rate.
  assert.match(await description(page, "Tokens per second"), /from \d\S* to \d\S*( some above that)?$/);
  assert.match(await page.locator(".card", { hasText: "Worker threads" }).innerText(), /Blocked[^]*read/);
  assert.equal(await chart(page, "Step time").count(), 0);
  assert.ok(summaryOf("workers").work.tokens > 0);
  const texts = ["summary", "runs"].map((command) => run("stepwatch", command, "workers"));
  for (const text of [await page.locator("main").innerText(), ...texts])
    assert.doesNotMatch(text, /steps\/s|step time/i);
});

await finish();
