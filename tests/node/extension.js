// Plays the person and the model for tests/extension/browser.rs, on a chat page of its own.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { chromium, LAUNCH, PATIENCE_MS, play } from "./person.js";

/** @typedef {[tags: string, text: string]} Part */

/** Longer than the extension waits for a reply to settle. A slower machine only makes the check weaker. */
const A_PAUSE_MS = 1200;

const server = createServer((_, response) => {
  response.setHeader("content-type", "text/html");
  response.setHeader(
    "content-security-policy",
    "default-src 'none'; script-src 'unsafe-inline'; require-trusted-types-for 'script'",
  );
  response.end(readFileSync(new URL("chat.html", import.meta.url)));
});
await once(server.listen(0, "127.0.0.1"), "listening");
const site = `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (server.address()).port}`;

const folder = process.argv[3];
const context = await chromium.launchPersistentContext("", {
  ...LAUNCH,
  args: [...LAUNCH.args, `--disable-extensions-except=${folder}`, `--load-extension=${folder}`],
});
context.setDefaultTimeout(PATIENCE_MS);
const worker = context.serviceWorkers()[0] ?? (await context.waitForEvent("serviceworker"));
const own = `chrome-extension://${new URL(worker.url()).host}`;
const [popup, page] = [await context.newPage(), await context.newPage()];
const devtools = await context.newCDPSession(page);

/** @type {string[]} */
const faults = [];
context.on("weberror", (error) => faults.push(String(error.error().stack)));

let [nonce, lastId] = ["", 0];

const panel = page.getByRole("complementary", { name: "placeguard" });
/** @param {string} name */
const button = (name) => panel.getByRole("button", { name, exact: true });
/** @param {string} text */
const note = (text) => panel.getByText(text).waitFor();

/**
 * @param {object} call
 * @returns {Part}
 */
const block = (call, id = lastId + 1, key = nonce) => [
  "pre code",
  JSON.stringify({ placeguard: key, id, ...call }, null, 2),
];

/**
 * @param {string} role
 * @param {Part[]} parts
 */
const post = (role, ...parts) => page.evaluate(`chat.post(...${JSON.stringify([role, parts])})`);

/** @param {Part[]} parts */
async function begin(...parts) {
  await page.evaluate("chat.setBusy(true)");
  await post("assistant", ["p", "Let me see."], ...parts);
  await note("being written");
}

/** @param {Part[]} parts */
async function reply(...parts) {
  await begin(...parts);
  await page.evaluate("chat.setBusy(false)");
}

/** The next message that the extension sends, once it has seen it go. */
async function hear() {
  await page.waitForFunction(() => Reflect.get(window, "chat").heard.length);
  await panel.getByRole("status").filter({ hasNotText: /…$/ }).waitFor();
  return String(await page.evaluate("chat.heard.shift()"));
}

/** @param {string} text */
async function expect(text) {
  const heard = await hear();
  assert(heard.includes(text) && heard.includes(`next id is ${lastId + 1}`) && !heard.includes(nonce), heard);
}

/** @type {import("./person.js").Steps} */
const steps = {
  async pair(code) {
    await popup.goto(`${own}/ui/options.html`);
    await popup.getByLabel("Another site").fill(`${site}/some/chat`);
    await popup.getByRole("button", { name: "Add site" }).click();
    await popup.getByText("Added.").waitFor();
    for (const [selector, saying] of [
      ["details[open", "not a valid selector"],
      ["details, aside", "Saved."],
    ]) {
      await popup.getByLabel("ignore").fill(selector);
      await popup.getByRole("button", { name: "Save" }).click();
      await popup.getByText(saying).last().waitFor();
    }
    await popup.goto(`${own}/ui/popup.html`);
    for (const [typed, saying] of [
      [code.replace(/.$/, code.endsWith("0") ? "1" : "0"), "That code is wrong"],
      [` ${code} `, "demo.rbxlx: Safe"],
    ]) {
      await popup.getByRole("textbox").fill(typed);
      await popup.getByRole("button", { name: "Pair" }).click();
      await popup.getByText(saying).waitFor();
    }
  },

  async start(composer) {
    await page.goto(`${site}/?${composer}`);
    await button("Start").dispatchEvent("click");
    await note("Press Start to let this chat");
    await button("Start").click();
    const introduction = await hear();
    assert.match(introduction, /\n- execute_luau.*\n- undo/s);
    nonce = /KEY is (\w{24})/.exec(introduction)?.[1] ?? assert.fail(introduction);
  },

  // As on a site where neither `assistant` nor `busy` fits.
  async replyUnseen(call) {
    await post("model", block(call));
    await note("matches nothing on a page");
    await note("The “assistant” selector");
  },

  write: (call) => reply(block(call, ++lastId)),
  hear: expect,
  async ask({ call, hearing }) {
    await steps.write(call);
    await expect(hearing);
  },

  async switchTo(name) {
    await popup.getByRole("button", { name }).click();
    await popup.getByText(`demo.rbxlx: ${name}`).waitFor();
  },

  // From the world of the extension's own script in the page, which is more than the page can reach.
  async askForEditModeFromThePage() {
    const found = Promise.withResolvers();
    devtools.on(
      "Runtime.executionContextCreated",
      ({ context }) => context.origin === own && found.resolve(context.id),
    );
    await devtools.send("Runtime.enable");
    const { result } = await devtools.send("Runtime.evaluate", {
      contextId: await found.promise,
      awaitPromise: true,
      returnByValue: true,
      expression: `Promise.all([
        chrome.runtime.sendMessage({ name: "mode", request: { mode: "edit" } }),
        (async () => chrome.storage.local.get("pairing"))().catch(() => "no storage"),
      ])`,
    });
    assert.deepEqual(result.value, [{ error: "This page cannot ask for that." }, "no storage"]);
  },

  async stopTheWorker() {
    const stopped = Promise.withResolvers();
    await devtools.send("ServiceWorker.enable");
    devtools.on("ServiceWorker.workerVersionUpdated", ({ versions }) => {
      if (versions.some((version) => version.runningStatus === "stopped")) stopped.resolve(null);
    });
    await devtools.send("ServiceWorker.stopAllWorkers");
    await stopped.promise;
  },

  async replay(call) {
    await steps.stopTheWorker(null);
    await page.reload();
    await note("Waiting for a reply");
    await post("user", ["p", "Again."]);
    await reply(block(call, lastId));
    await note(`id ${lastId} has been used`);
  },

  async forge(call) {
    await reply(block(call, lastId + 1, "0".repeat(24)));
    await note("does not have this chat’s key");
    await reply(block({ ...call, approved: true }));
    await expect("Nothing was run");
  },

  async quote(call) {
    const [, text] = block(call);
    await reply(
      ["p", text],
      ["p code", text],
      ["blockquote pre code", text],
      ["details pre code", text],
      ["pre code", `Result of block 1:\n${text}`],
    );
    await note("has no tool calls");
    await begin();
    await post("user", block(call));
    await page.evaluate("chat.setBusy(false)");
    await note("does not match the newest message");
  },

  async breakOff(call) {
    await reply(["pre code", block(call)[1].slice(0, -12)]);
    await note("cut short");
    await begin(block(call));
    await page.waitForTimeout(A_PAUSE_MS);
    await page.getByRole("button", { name: "Stop" }).first().click();
    await note("you stopped the reply");
  },

  async loseASelector(call) {
    await post("assistant", block(call, ++lastId + 1));
    await note("The “busy” selector");
    assert.deepEqual(await page.evaluate("chat.heard"), []);
  },

  async runItBesideADraft() {
    lastId += 1;
    await page.getByRole("textbox").fill("my own words");
    await button("Run it").click();
    await note("you have typed something");
    assert.equal(await page.getByRole("textbox").inputValue(), "my own words");
    await page.getByRole("textbox").clear();
    await button("Try again").click();
    await expect("placeguard record");
  },

  async stopWhileItWaits() {
    await note("A call needs your approval");
    await button("Stop").click();
    await note("Press Start to let this chat");
  },

  async moveThePanel() {
    const before = await panel.boundingBox();
    await panel.getByText("placeguard", { exact: true }).hover();
    await page.mouse.down();
    await page.mouse.move(400, 300);
    await page.mouse.up();
    await button("Collapse").click();
    const corner = () => panel.evaluate(({ style }) => [style.right, style.top]);
    const moved = await corner();
    assert.notEqual((await panel.boundingBox())?.y, before?.y);
    while (
      !(await popup.evaluate("chrome.storage.local.get().then(JSON.stringify)").then(String)).includes(
        '"collapsed":true',
      )
    );
    await page.reload();
    await button("Expand").waitFor();
    assert.deepEqual(await corner(), moved);
  },
};

await play(steps, faults, context);
