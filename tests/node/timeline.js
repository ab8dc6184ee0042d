// Plays the person for tests/dashboard/timeline.rs and activity.rs.

import assert from "node:assert/strict";
import { play } from "./person.js";
import { browser, faults, page, press, see, visit } from "./tab.js";

const filters = page.locator("search:has(input)");
const box = page.locator("dialog");

/** @param {number} id */
const row = (id) => page.locator(`.row[data-id="${id}"]`);

/** @param {number[]} ids */
const listed = (ids) =>
  page.waitForFunction(
    (wanted) =>
      [...document.querySelectorAll("a.row[href^='#timeline']")]
        .map((it) => it.getAttribute("data-id"))
        .join() === wanted,
    ids.join(),
  );

/** @param {number} id */
async function open(id) {
  await page.evaluate((own) => location.assign(`#timeline/${own}`), id);
  await page.locator(".record h2", { hasText: `#${id} ` }).waitFor();
}

/** @param {string} name */
const click = (name) => page.getByRole("button", { name, exact: true }).click();

/** @type {import("./person.js").Steps} */
const steps = {
  async logIn(link) {
    await page.goto(link);
    await visit("timeline");
  },

  async filter({ failed, vault, inLive }) {
    await row(inLive).locator(".where", { hasText: "Live" }).waitFor();
    await filters.getByLabel("Kind").selectOption("Went wrong");
    await listed([failed]);
    // No row of that client, or of that tool, is loaded.
    await filters.getByLabel("Client").getByText("(person)").waitFor({ state: "attached" });
    await filters.getByLabel("Tool").getByText("edit").waitFor({ state: "attached" });
    await filters.getByLabel("Kind").selectOption("All but reads");
    await filters.getByLabel("Place").selectOption("Live");
    await listed([inLive]);
    await filters.getByLabel("Place").selectOption("Dev");
    await filters.getByLabel("Client").selectOption("cursor");
    await page.getByRole("searchbox").fill('"Vault"');
    await listed(vault);
    await page.reload();
    await listed(vault);
    assert.equal(await page.getByRole("searchbox").inputValue(), '"Vault"');
    await page.getByRole("searchbox").fill("");
    await filters.getByLabel("Place").selectOption("Any place");
    await filters.getByLabel("Client").selectOption("Any client");
  },

  async lookInside(id) {
    await open(id);
    const branch = (/** @type {string} */ path) => page.locator(`.record .branch[title="${path}"]`);
    for (const path of ["Workspace.Bank", "Workspace.Bank.Safe", "Workspace.Bank.Safe.Script"])
      if ((await branch(path).getAttribute("aria-expanded")) === "false") await branch(path).click();
    await page.locator(".record .outline", { hasText: "local code = 1234" }).waitFor();
    await branch("Workspace.Bank.Safe")
      .locator("..")
      .getByText(/^\d+ values?$/)
      .first()
      .click();
    await page.locator(".record .field", { hasText: "Anchored" }).first().waitFor();
  },

  async loseOnePoll() {
    await page.route("**/api/state", (route) => route.abort(), { times: 1 });
    await page.waitForEvent("requestfailed");
    await page.waitForResponse("**/api/state");
    await page.locator(".row[data-id]").first().waitFor();
  },

  async undoAllSince({ id, place }) {
    await open(id);
    await click("Undo all since…");
    await see("belong to several places");
    await box.getByLabel("Place").selectOption(place);
    await see(`Would change in ${place}`);
    await press(/^Undo \d+ records$/, box);
    await see("undone by");
  },

  async reverse({ id, label }) {
    await open(id);
    await click(`${label}…`);
    await press(label, box);
    await box.waitFor({ state: "detached" });
  },

  async meetLaterWork({ id, later, choice, confirm, done }) {
    await open(id);
    await page.locator(".record .undo").click();
    await box.getByRole("link", { name: `#${later}` }).waitFor();
    await click(choice);
    await press(confirm, box);
    await page.locator(".record .badge", { hasText: done }).waitFor();
    await page.keyboard.press("Escape");
  },

  async seePartlyUndone(id) {
    await row(id).getByText("partly undone").waitFor();
    await open(id);
    await page.getByRole("button", { name: "Undo the rest…" }).waitFor();
  },

  async findNoWayToOverwrite(id) {
    await open(id);
    await click("Undo…");
    await see("is no longer in the place");
    assert.equal(await box.getByRole("button", { name: "Overwrite" }).count(), 0);
    await page.keyboard.press("Shift+S");
    await page.locator('.safe[aria-pressed="true"]').waitFor();
    await page.keyboard.press("Escape");
  },

  async runSkill() {
    await visit("skills");
    await page.locator('[data-skill="stamp"]').getByRole("button", { name: "Run…" }).click();
    await page.getByLabel("Its version").fill("1.10");
    await see("Sent as text. For a number, write 1.1.");
    await click("Dry run");
    await see("Choose the place to run it in.");
    await box.getByLabel("Place").selectOption("Live");
    await press(/^Run$/, box);
    await see("It ran in Live.");
    await page.keyboard.press("Escape");
  },

  async bringBack() {
    await page.getByRole("button", { name: "Bring back", disabled: false }).dblclick();
    await page.getByRole("button", { name: "Bring back" }).waitFor({ state: "detached" });
    await page.keyboard.press("Escape");
  },

  async narrow() {
    await page.setViewportSize({ width: 400, height: 800 });
    const lines = await page.locator(".tabs a").evaluateAll((tabs) =>
      tabs.map((tab) => {
        const word = document.createRange();
        word.selectNode(tab.firstChild ?? tab);
        return word.getClientRects().length;
      }),
    );
    assert.deepEqual(new Set(lines), new Set([1]));
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 400);
  },

  async seeActivity(denied) {
    await visit("activity");
    const event = (/** @type {string} */ text) => page.locator(".event", { hasText: text });
    await event("gained 0 of 1").locator(".badge.bad").waitFor();
    await event("after the echo").waitFor();
    await event("server").filter({ hasText: "twice" }).waitFor();
    assert.equal(await event("twice").count(), 1);
    assert.equal(await event("denied.").locator("time").getAttribute("datetime"), denied);
  },
};

await play(steps, faults, browser);
