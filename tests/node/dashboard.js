// Plays the person for tests/dashboard/browser.rs.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { play } from "./person.js";
import { browser, context, faults, page, press, see, visit } from "./tab.js";

/** @param {number} id */
const request = (id) => page.locator(`.request[data-id="${id}"]`);

const skill = page.locator('[data-skill="raise"]');

/** @type {import("./person.js").Steps} */
const steps = {
  async logIn(link) {
    await page.goto(link);
    await visit("timeline");
    await see("Choose a record");
    assert(!page.url().includes("login"));
    assert.deepEqual(await context.cookies(), []);
    await page.reload();
    await see("Choose a record");
    await page.keyboard.press("?");
    await see("no shortcut for approving a call");
    await page.keyboard.press("Escape");
  },

  // The other page is even given the session, which it could not get by itself.
  async visitAnotherOrigin() {
    const { origin } = new URL(page.url());
    const session = await page.evaluate(() => sessionStorage.getItem("session"));
    const server = createServer((_, response) => {
      response.setHeader("content-type", "text/html").end(`<iframe src="${origin}"></iframe>`);
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    const other = await context.newPage();
    const framing = other.waitForEvent("requestfailed", (sent) => sent.url() === `${origin}/`);
    await other.goto(
      `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (server.address()).port}`,
    );
    assert.match((await framing).failure()?.errorText ?? "", /BLOCKED_BY_RESPONSE/);
    const outcomes = await other.evaluate(
      async ([url, token]) => {
        const edit = {
          method: "POST",
          headers: { authorization: `Bearer ${token}` },
          body: '{"act":"edit"}',
        };
        const tries = [fetch(`${url}`, edit), fetch(`${url}`, { ...edit, mode: "no-cors" })];
        return (await Promise.allSettled(tries)).map((outcome) => outcome.status);
      },
      [`${origin}/api/act`, session],
    );
    assert.deepEqual(outcomes, ["rejected", "rejected"]);
    await other.close();
    server.close();
  },

  async switchToEdit() {
    await page.getByRole("button", { name: "Edit", exact: true }).click();
    await press("For 15 minutes");
    await page.locator('.edit[aria-pressed="true"] .countdown').waitFor();
  },

  async read({ id, name }) {
    await page.locator(`.row[data-id="${id}"]`).waitFor();
    await page.keyboard.press("/");
    await page.keyboard.type("onerror applied-to-nothing");
    await see("No record matches");
    await page.getByRole("searchbox").fill("workspace.<IMG");
    await page.locator(`.row[data-id="${id}"]`).waitFor();
    await page.keyboard.press("ArrowDown");
    assert.equal(await page.locator(".record .added .title").textContent(), `${name}\\u{202e}`);
    assert.equal(await page.locator('img[src="x"]').count(), 0);
    assert.deepEqual(await page.locator(".record .diff :is(del, ins) .code").allTextContents(), [
      "local RATE = 1",
      "local RATE = 5",
    ]);
    assert.equal(await page.title(), "placeguard");
    const parsed = page.evaluate(() => document.body.insertAdjacentHTML("beforeend", "<b></b>"));
    await assert.rejects(parsed, /TrustedHTML/);
  },

  async previewConflict() {
    await page.keyboard.press("u");
    await see("Cannot undo");
    await see("local RATE = 7");
    await page.getByRole("button", { name: "Overwrite later work" }).click();
    await see("This overwrites later work");
  },

  async overwriteTooLate() {
    await press("Overwrite and undo");
    await see("the place has changed since the preview");
    await see("local RATE = 8");
  },

  async overwrite() {
    await press("Overwrite and undo");
    await see("undone by");
  },

  async aimAtTheFirst({ first, second }) {
    await visit("approvals");
    const approve = request(second).getByRole("button", { name: "Approve once", disabled: false });
    await approve.waitFor();
    assert.equal(await page.title(), "(2) placeguard");
    for (const key of ["a", "y", "Enter"]) await page.keyboard.press(key);
    // From inside the page, so that the click follows the move at once however slow the machine is.
    await approve.evaluate((button, gone) => {
      const observer = new MutationObserver(() => {
        if (document.querySelector(gone)) return;
        observer.disconnect();
        button.dispatchEvent(new MouseEvent("click"));
        document.body.dataset.clicked = button.ariaDisabled === "true" ? "in vain" : "and taken";
      });
      observer.observe(document.body, { childList: true, subtree: true });
    }, `.request[data-id="${first}"]`);
  },

  async clickAsTheSecondMovesUp() {
    assert.equal(await page.locator("body[data-clicked]").getAttribute("data-clicked"), "in vain");
  },

  async approve({ id, button }) {
    await press(button, request(id));
    await see("Nothing is waiting");
  },

  async seeActivity(name) {
    await visit("activity");
    await page.locator(".event", { hasText: "(execute_luau): denied." }).waitFor();
    await page.locator(".shot", { hasText: name }).click();
    await page.waitForFunction(() => {
      const canvas = document.querySelector("dialog canvas");
      const context = canvas instanceof HTMLCanvasElement ? canvas.getContext("2d") : null;
      const [red = 0, green = 0] = context?.getImageData(8, 8, 1, 1).data ?? [];
      return red > 230 && green < 25;
    });
    await page.keyboard.press("Escape");
    await visit("approvals");
  },

  async switchToSafe() {
    await see("Runs without asking");
    await visit("connections");
    await page.locator(".badge", { hasText: /^agent$/ }).waitFor();
    await page.keyboard.press("Shift+S");
    await page.locator('.safe[aria-pressed="true"]').waitFor();
  },

  async grantSkill() {
    await visit("skills");
    await see("<b>Raises</b> the door.");
    await see("settle_physics");
    assert.equal(await skill.getByRole("button", { name: "Run…" }).count(), 0);
    await skill.getByRole("button", { name: "Review…" }).click();
    await see("Position, line 4");
    await press("Grant transform");
    await see("raise is granted transform.");
    await page.keyboard.press("Escape");
  },

  async runSkill({ button, saying }) {
    await skill.getByRole("button", { name: "Run…" }).click();
    await page.getByLabel("Its height").fill("40");
    await press(new RegExp(`^${button}$`), page.locator("dialog"));
    await page.locator("dialog pre", { hasText: saying }).waitFor();
    await page.getByRole("button", { name: "Close" }).click();
  },

  async runUntilItWaits(name) {
    await visit("skills");
    await page.locator(`[data-skill="${name}"]`).getByRole("button", { name: "Run…" }).click();
    await press(/^Run$/, page.locator("dialog"));
    await page.locator("dialog").getByRole("link", { name: "Review the request" }).click();
  },

  async allowTheRest(id) {
    await see("is paused there, and continues when you approve");
    await see('this call can use DataStore:IncrementAsync on "Coins" until it ends');
    await press("Approve the rest of this call", request(id));
    await see("The call now continues.");
  },

  async findResult(saying) {
    await page.reload();
    await page.getByRole("link", { name: "Skills" }).click();
    await page.locator(".run pre", { hasText: saying }).waitFor();
  },

  async seeUsedRequest({ id, call }) {
    await visit("timeline");
    await page.locator(`.row[data-id="${id}"]`, { hasText: `approved for record ${call}:` }).click();
    await page
      .locator(".record .facts")
      .getByRole("link", { name: `#${call}` })
      .waitFor();
    assert.equal(await page.locator(".record .undo").count(), 0);
  },

  async snapshotAndRollBack() {
    await skill.getByRole("button", { name: "Open…" }).click();
    await page.getByRole("button", { name: "Take a snapshot" }).click();
    await see("Kept raise: snapshot 2.");
    await press("Roll back to this", page.locator('[data-snapshot="1"]'));
    await see("Rolled back raise: snapshot 3.");
  },

  async protectFromRecord({ id, path }) {
    await page.locator(`.row[data-id="${id}"]`).click();
    await page.locator(".record").getByTitle(path, { exact: true }).click();
    await page.getByRole("button", { name: `Protect ${path}` }).click();
    await press("Agents cannot change it");
    await page.locator(".toasts .plain", { hasText: `${path} is now protected` }).waitFor();
  },

  async protectByTyping() {
    await visit("protected");
    await page.getByLabel("Protection").selectOption("Agents must ask first");
    for (const [path, saying] of [
      ["Door", "does not begin with a service"],
      ["Workspace.Dor", "Nothing is at Workspace.Dor in Town"],
      ["Workspace.Door", "Workspace.Door is now protected: agents must ask"],
    ]) {
      await page.getByLabel("Path").fill(path);
      await page.getByLabel("Path").press("Enter");
      await see(saying);
    }
    await page.locator(".protections .item").nth(2).waitFor();
  },

  async acceptLimit() {
    await visit("connections");
    const row = page.locator(".novelties .item", { hasText: "find.limit" });
    await row.getByText("<b>At most</b>").waitFor();
    await row.getByRole("button", { name: "Accept…" }).click();
    await press("Changes nothing");
    await see("Classified find.limit as read");
    await row.waitFor({ state: "detached" });
  },

  async stopProtecting(path) {
    const row = page.locator(".protections .item", { hasText: path });
    await row.getByRole("button", { name: "Remove…" }).click();
    await press("Stop protecting it");
    await row.waitFor({ state: "detached" });
  },

  async lockTown() {
    await page.getByRole("link", { name: "Connections" }).click();
    await page.getByRole("button", { name: "Lock to Safe" }).click();
    await see("Town is locked to Safe mode.");
    await page.locator(".own-modes strong", { hasText: "Town" }).waitFor();
    await visit("timeline");
    await page.locator(".row", { hasText: "Town is locked to Safe mode." }).waitFor();
    await visit("connections");
  },

  async returnTown() {
    await page.getByRole("button", { name: "General mode…" }).click();
    await see("That switch is set to Edit mode");
    await press("Use the general mode");
    await see("Town follows the general mode");
    await page.locator(".own-modes").waitFor({ state: "detached" });
  },

  seeItStop: () => see("The dashboard has stopped"),
};

await play(steps, faults, browser);
