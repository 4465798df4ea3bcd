// Drives the pages that tests/command/read/page.rs has written into $PAGES.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";

import { require } from "./packages.mjs";

const executablePath = process.env.PATH.split(":").map((folder) => join(folder, "chromium")).find(existsSync);
assert(executablePath, "there is no chromium on PATH; tests/run.sh installs it");
const browser = await require("playwright-core").chromium.launch({ executablePath });
after(() => browser.close());

/** Each test also fails on an error in the console, a dialog, or a request for anything but the page. */
function onPage(name, title, drive, options = {}) {
  test(title, async () => {
    const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, offline: true, ...options });
    const url = pathToFileURL(join(process.env.PAGES, `${name}.html`)).href;
    const trouble = [];
    page.on("console", (message) => message.type() === "error" && trouble.push(message.text()));
    page.on("pageerror", (error) => trouble.push(error.stack));
    page.on("dialog", (dialog) => trouble.push(`dialog: ${dialog.message()}`) && dialog.dismiss());
    page.on("request", (request) => request.url() !== url && trouble.push(request.url()));
    try {
      await page.goto(url);
      await painted(page);
      await drive(page);
      await painted(page);
    } finally {
      await page.close();
      assert.deepEqual(trouble, []);
    }
  });
}

const painted = (page) => page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
const text = (page, selector) => page.locator(selector).first().textContent();
const rowNames = (page) => page.locator("#table tbody bdi").allTextContents();
const picture = (page) => painted(page).then(() => page.locator("#timeline").evaluate((canvas) => canvas.toDataURL()));

async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

/** Each stage's heading, then its counters as "name value value". */
const counters = (page) =>
  page.locator(".counters tbody tr").evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent).join(" ")));

onPage("game", "the mouse picks a frame, zooms, and selects a call with its counters", async (page) => {
  await page.locator("#graph").click({ position: { x: 70, y: 40 } });
  assert.match(await text(page, "#frame-facts"), /^Frame 100 · 16 ms · GPU busy 10 ms · disturbed by counters/);
  assert.equal(await text(page, "#span"), "16.6 ms across");

  // 6 ms into the frame, in the queue's second lane.
  const box = await page.locator("#timeline").boundingBox();
  const at = [box.x + 116 + ((box.width - 116) * 6.32) / 16.64, box.y + box.height - 4 - 18 * 1.5];
  const whole = await picture(page);
  await page.mouse.move(...at);
  await page.mouse.wheel(0, -400);
  await page.getByText("6.12 ms across").waitFor();
  assert.notEqual(await picture(page), whole);
  assert.equal(await text(page, "#tooltip b"), "scene");

  await page.mouse.click(...at);
  assert.equal(await text(page, "#details h2"), "scene");
  assert.equal(await text(page, "tr[aria-selected=true] bdi"), "scene");
  assert.deepEqual(await counters(page), [
    "Vertex", "VSInvocations 3,000 3,000",
    "Pixel", "PSBusy 80.0% 80.0%", "PSVALUInstCount 41.5 41.5", "PSInvocations 921,600 921,600",
  ]);

  const zoomed = await picture(page);
  await page.mouse.down();
  await page.mouse.move(at[0] - 200, at[1]);
  await page.mouse.up();
  assert.notEqual(await picture(page), zoomed);
  assert.equal(await text(page, "#details h2"), "scene");
});

onPage("game", "the keyboard does all of it too", async (page) => {
  assert.match(await text(page, "#frame-facts"), /^Frame 104 · 94 ms .* hitch$/);
  assert.match(await text(page, "#notices"), /77 ms of it in vkCreateGraphicsPipelines on thread dxvk-cs/);
  await press(page, "]");
  assert.match(await text(page, "#frame-facts"), /^Frame 105/);
  await press(page, "w");
  assert.equal(await text(page, "#span"), "11.1 ms across");

  await press(page, "/", ..."SCENE", "Enter", "f");
  assert.deepEqual(await rowNames(page), ["scene"]);
  assert.equal(await text(page, "#span"), "7.8 ms across");
  // This frame has no counters of its own.
  assert.deepEqual((await counters(page)).slice(0, 2), ["Vertex", "VSInvocations 3,000"]);

  await page.locator("#timeline").focus();
  for (const [key, name] of [["ArrowDown", "sky"], ["ArrowUp", "scene"], ["ArrowLeft", "shadow"], ["ArrowUp", "submit 105"]]) {
    await press(page, key);
    assert.equal(await text(page, "#details h2"), name);
  }
  await press(page, "ArrowUp");
  assert.match(await text(page, "#details"), /on thread main/);
  await press(page, "Escape", "h");
  assert.equal(await text(page, "#details h2"), "Frame 104");
});

onPage("game", "the table sorts, folds and lists a frame's calls", async (page) => {
  const tree = ["shadow", "scene", "sky", "post"];
  const median = page.getByRole("button", { name: "Median ms" });
  for (const order of [["scene", "shadow", "sky", "post"], ["post", "sky", "shadow", "scene"], tree]) {
    await median.click();
    assert.deepEqual(await rowNames(page), order);
  }
  await page.locator("#table bdi", { hasText: "scene" }).click();
  await press(page, "ArrowLeft");
  assert.deepEqual(await rowNames(page), ["shadow", "scene", "post"]);
  await page.getByRole("button", { name: "Calls in frame" }).click();
  assert.deepEqual(await rowNames(page), ["submit 104", ...tree]);
  await page.locator("#table bdi", { hasText: "post" }).dblclick();
  assert.equal(await text(page, "#span"), "1.3 ms across");
});

onPage("game", "the theme follows the system until it is switched", async (page) => {
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const dark = await picture(page);
  assert.equal(await background(), "rgb(16, 18, 23)");
  await press(page, "t");
  assert.equal(await background(), "rgb(243, 244, 246)");
  assert.notEqual(await picture(page), dark);
}, { colorScheme: "dark" });

onPage("markup", "names stay text", async (page) => {
  const name = "</script><!--<img src=x onerror=alert(1)>";
  await page.locator("#table tbody tr").first().click();
  assert.deepEqual([await text(page, "h1"), await text(page, "#details h2"), ...(await rowNames(page))], [name, name, name]);
  assert.equal(await page.locator("img").count(), 0);
});

async function openShader(page, pass) {
  await page.locator("#table bdi", { hasText: pass }).click();
  await page.locator("#details .pipeline").click();
}

onPage("shaders", "a pass opens the shaders that ran inside it, for each architecture", async (page) => {
  await page.locator("#table bdi", { hasText: "post" }).click();
  assert.equal(await page.locator("#details .pipeline").count(), 0);
  await openShader(page, "scene");
  assert.equal(await text(page, "#shaders h2"), "</script><!--<img src=x onerror=alert(1)>");
  assert.match(await text(page, "#shaders output"), /RADV/);
  const newer = await text(page, "#isa-text");
  await page.getByRole("button", { name: "gfx900" }).click();
  const isa = await text(page, "#isa-text");
  assert(isa !== newer && isa.includes("s_endpgm"));
  assert.equal(await page.locator("#flow .edge.back").count(), 1);

  const markedLine = () => page.locator("#isa-mark").evaluate((mark) => mark.offsetTop / 16);
  const peak = await text(page, "#shader-figures div:nth-child(2) dd");
  await page.getByRole("button", { name: `Go to the peak, ${peak} VGPRs` }).click();
  assert.equal((await text(page, "#isa pre")).split("\n")[await markedLine()].slice(0, 4).trim(), peak);
  assert.equal(await page.locator("#isa .vgprs").evaluate((bars) => bars.getBBox().width), Number(peak));
  const block = page.locator("#flow .block").nth(1);
  await block.click();
  assert(isa.split("\n")[await markedLine()].startsWith(`${await block.locator("text").first().textContent()}:`));

  await press(page, "Escape");
  assert.equal(await text(page, "#details h2"), "scene");
  await openShader(page, "shadow");
  assert.match(await text(page, "#shaders .notice"), /gone.spv: can't read it/);
});

onPage("uncompiled", "with no compiler the page says why, and has the driver's statistics", async (page) => {
  await openShader(page, "scene");
  assert.match(await text(page, "#shaders .notice"), /no compiler .*\nNo radv: /);
  assert.match(await text(page, "#shaders details"), /On Some GPU.*Registers7/);
});

onPage("large", "only the rows in view exist, and the last can be reached", async (page) => {
  await page.getByRole("button", { name: "Calls in frame" }).click();
  assert.equal(await text(page, "#row-count"), "20,001 calls");
  assert((await rowNames(page)).length < 40);
  await page.locator("#table-scroller").evaluate((scroller) => scroller.scrollTo(0, scroller.scrollHeight));
  await page.getByText("draw 19999").click();
  assert.equal(await text(page, "#details h2"), "draw 19999");
});

onPage("groups", "a group is one row and one slice, and lists its members", async (page) => {
  assert.deepEqual(await page.locator(".notice").allTextContents(), [
    "Measuring about 5.0% of the GPU time shown is our own measuring",
    "Warning short labels are absent",
  ]);
  assert.deepEqual(await rowNames(page), ["cull + skin", "cull", "skin", "shade"]);

  // 2 ms into the frame, in the queue's last lane.
  const box = await page.locator("#timeline").boundingBox();
  await page.mouse.click(box.x + 116 + ((box.width - 116) * 2.32) / 16.64, box.y + box.height - 4 - 18 * 0.5);
  assert.equal(await text(page, "#details h2"), "cull + skin");
  assert.match(await text(page, "#details"), /3 ms, 75.0% of frame 101.*from frame 100.*50% longer/);
  assert.deepEqual(await counters(page), ["skin 3 ms", "cull 2 ms"]);

  await page.locator("#table").getByText("skin", { exact: true }).click();
  assert.match(await text(page, "#details"), /It counts in cull \+ skin.*Alone3 ms.*CSInvocations200/);
  await page.getByRole("button", { name: "Calls in frame" }).click();
  assert.deepEqual(await rowNames(page), ["submit 101", "cull + skin", "shade"]);
});

for (const name of ["first", "empty"]) {
  onPage(name, `every key is harmless in the ${name} capture`, async (page) => {
    for (const part of ["#graph", "#timeline", "#table-scroller"]) {
      await page.locator(part).focus();
      await press(page, ..."[]hwsadf01", "ArrowDown", "ArrowRight", "ArrowLeft", "ArrowUp", "End", "Enter", "Escape");
    }
    await press(page, "?", "Escape");
    await page.getByRole("button", { name: "Calls in frame" }).click();
    assert.equal(await text(page, "#row-count"), name === "empty" ? "0 calls" : "5 calls");
  });
}
