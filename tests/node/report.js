// Looks at a report for tests/review/report.rs. Its colours are read from screenshots.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { chromium, LAUNCH, PATIENCE_MS, play } from "./person.js";

const browser = await chromium.launch(LAUNCH);
const context = await browser.newContext({ viewport: { width: 700, height: 600 }, hasTouch: true });
context.setDefaultTimeout(PATIENCE_MS);
const [darkroom, page] = [await context.newPage(), await context.newPage()];
const canvas = page.locator("canvas");

/** @type {string[]} */
const faults = [];
page.on("pageerror", (error) => faults.push(error.message));
page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
page.on("request", (request) => request.isNavigationRequest() || faults.push(request.url()));

let file = "";

await page.addInitScript(() => {
  const { prototype } = WebGL2RenderingContext;
  const [draw, meter] = [prototype.drawArraysInstanced, { calls: 0, parts: 0 }];
  Object.assign(window, { meter });
  prototype.drawArraysInstanced = function (...given) {
    meter.calls += 1;
    meter.parts += given[3];
    // With no GPU, a frame of thousands of parts takes seconds. Those are only counted.
    if (given[3] < 1000) draw.apply(this, given);
  };
});

const settle = () => page.evaluate(() => new Promise((done) => requestAnimationFrame(done)));

/** @returns {Promise<{ calls: number, parts: number }>} */
const meter = () => settle().then(() => page.evaluate("meter"));

/** How many pixels of the canvas have each role's hue, and their middle. An outline's pale inside is `former`. */
async function look() {
  await settle();
  const png = await canvas.screenshot();
  return darkroom.evaluate(async (bytes) => {
    const image = await createImageBitmap(new Blob([Uint8Array.from(atob(bytes), (it) => it.charCodeAt(0))]));
    const pen = new OffscreenCanvas(image.width, image.height).getContext("2d");
    if (!pen) throw new Error("no canvas");
    pen.drawImage(image, 0, 0);
    const { data } = pen.getImageData(0, 0, image.width, image.height);
    const spot = () => ({ pixels: 0, x: 0, y: 0 });
    const seen = { added: spot(), removed: spot(), moved: spot(), former: spot(), changed: spot() };
    for (let at = 0; at < data.length / 4; at++) {
      const [r, g, b] = data.subarray(at * 4, at * 4 + 3);
      const own =
        (g > r + 80 && g > b + 20 && seen.added) ||
        (r > g + 40 && g > b + 20 && seen.removed) ||
        (b > r + 100 && b > g + 40 && seen.moved) ||
        (b > r + 20 && b < r + 40 && b > g + 10 && seen.former) ||
        (r > b + 90 && g > b + 80 && seen.changed);
      if (!own) continue;
      own.pixels += 1;
      own.x += ((at % image.width) - own.x) / own.pixels;
      own.y += (Math.floor(at / image.width) - own.y) / own.pixels;
    }
    return seen;
  }, png.toString("base64"));
}

/** @type {(right: number, down: number) => Promise<void>} */
async function drag(right, down) {
  await canvas.hover({ position: { x: 40, y: 150 } });
  const box = await canvas.boundingBox();
  assert(box);
  await page.mouse.down();
  await page.mouse.move(box.x + 40 + right, box.y + 150 + down, { steps: 2 });
  await page.mouse.up();
}

/** @param {number} count */
function manyParts(count) {
  const [roles, shapes] = [
    ["added", "removed", "changed", "neighbour"],
    ["block", "block", "wedge", "ball", "cylinder"],
  ];
  const layers = roles.flatMap((role, one) =>
    shapes.map((shape, other) => {
      const own = Array.from({ length: count / 20 }, (_, at) => at * 20 + one * 5 + other);
      const frames = own.flatMap((n) => [
        (n % 141) * 3,
        0,
        Math.floor(n / 141) * 3,
        1,
        0,
        0,
        0,
        1,
        0,
        0,
        0,
        1,
      ]);
      return {
        role,
        shape,
        owners: role === "neighbour" ? [] : own,
        frames,
        sizes: own.flatMap(() => [2, 2, 2]),
      };
    }),
  );
  return { paths: Array.from({ length: count }, (_, at) => `Workspace.Part#${at + 1}`), layers, notes: [] };
}

/** @type {import("./person.js").Steps} */
const steps = {
  async open(path) {
    file = path;
    await page.goto(pathToFileURL(file).href);
  },

  async readText(hostile) {
    const heading = await page.locator("h1").innerText();
    assert(heading.includes(`${hostile}\\u{202e}`), heading);
    await page.getByText(`print("${hostile}\\u{2028}\\u{202e}"`).first().waitFor();
    assert.doesNotMatch(await page.locator("body").innerText(), /[\u2028\u202e]/);
    assert.deepEqual([await page.locator("img").count(), await page.locator("script").count()], [0, 2]);
    assert.match(await page.locator(".legend").innerText(), /2 added\s+1 removed\s+1 moved.*1 changed/s);
  },

  async seeColours() {
    const seen = await look();
    const { added, removed, moved, former, changed } = seen;
    // The floor is 2,048 studs wide. Were it framed, they would be specks.
    for (const [role, { pixels }] of Object.entries(seen)) assert(pixels > 500, `${role}: ${pixels}`);
    assert(added.x < removed.x && removed.x < former.x && former.x < changed.x, JSON.stringify(seen));
    assert(moved.y < former.y - 40 && Math.abs(moved.x - former.x) < 25, JSON.stringify(seen));
    await page.getByRole("button", { name: "1 removed" }).click();
    assert.equal((await look()).removed.pixels, 0);
    await page.getByRole("button", { name: "1 removed" }).click();
  },

  async pick() {
    const { changed } = await look();
    await canvas.click({ position: changed });
    assert.equal(await page.locator(".picture .chosen").innerText(), "Workspace.Wall");
    await page.locator(".branch.current").filter({ hasText: "Wall" }).first().waitFor();
    const picked = await look();
    assert(picked.changed.pixels > 500 && picked.added.pixels === 0, JSON.stringify(picked));
    await page.getByText("Shop", { exact: true }).click();
    const shop = await look();
    assert(shop.added.pixels > 500 && shop.changed.pixels === 0, JSON.stringify(shop));
    await canvas.click({ position: { x: 5, y: 5 } });
    assert((await look()).changed.pixels > 500);
  },

  async steer() {
    await drag(Math.PI * 150, 0);
    const turned = await look();
    assert(turned.changed.x < turned.removed.x && turned.removed.x < turned.added.x, JSON.stringify(turned));
    await page.keyboard.press("Shift+ArrowRight");
    const panned = await look();
    assert(Math.abs(panned.removed.x - turned.removed.x - 24) < 8, JSON.stringify(panned));
    await page.mouse.wheel(0, 200);
    const far = await look();
    assert(far.removed.pixels < panned.removed.pixels * 0.7);

    const [fingers, box] = [await context.newCDPSession(page), await canvas.boundingBox()];
    assert(box);
    for (const [type, apart] of /** @type {const} */ ([
      ["touchStart", 40],
      ["touchMove", 70],
      ["touchEnd", 0],
    ])) {
      const touchPoints = apart ? [-apart, apart].map((x) => ({ x: box.x + 300 + x, y: box.y + 150 })) : [];
      await fingers.send("Input.dispatchTouchEvent", { type, touchPoints });
    }
    assert((await look()).removed.pixels > far.removed.pixels * 2);
    await page.getByRole("button", { name: "Focus on the change" }).click();
    assert(Math.abs((await look()).removed.x - turned.removed.x) < 2);
  },

  async loseTheContext() {
    await page.evaluate(
      'document.querySelector("canvas").getContext("webgl2").getExtension("WEBGL_lose_context").loseContext()',
    );
    await page.getByText("The browser has stopped drawing the picture").waitFor();
  },

  async doWithoutWebGl() {
    await darkroom.addInitScript("HTMLCanvasElement.prototype.getContext = () => null");
    await darkroom.goto(pathToFileURL(file).href);
    await darkroom.getByText("WebGL 2 is off or missing").waitFor();
    await darkroom.getByText("Shop", { exact: true }).waitFor();
  },

  async seeManyParts() {
    const swap = (/** @type {string} */ json) => {
      const data = JSON.parse(json);
      data.places[0].scene = manyParts(20_000);
      return JSON.stringify(data).replaceAll("<", "\\u003c");
    };
    writeFileSync(file, readFileSync(file, "utf8").replace(/(?<=id="data">)[^<]*/, swap));
    await page.reload();
    await canvas.focus();
    const idle = await meter();
    assert.deepEqual(await meter(), idle);
    await page.keyboard.press("ArrowLeft");
    const { calls, parts } = await meter();
    assert(calls - idle.calls <= 35 && parts - idle.parts >= 20_000, `${calls - idle.calls} calls`);
  },
};

await play(steps, faults, browser);
