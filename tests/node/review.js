// Plays the person for tests/dashboard/review_page.rs.

import assert from "node:assert/strict";
import { play } from "./person.js";
import { browser, faults, page, press, see } from "./tab.js";

const review = page.locator(".review");
const dialog = page.locator("dialog");
const news = page.locator(".count.news");
/** @type {ReturnType<typeof page.waitForResponse>} */
let nextDiff;

/** @param {string} title */
const task = (title) => review.locator(".row", { hasText: title });

/** @param {string} name */
const box = (name) => review.getByRole("checkbox", { name: `Select ${name}`, exact: true });

/** @param {string} name */
const click = (name) => review.getByRole("button", { name }).click();

/** @param {string} title */
async function open(title) {
  await task(title).first().click();
  await review.locator("h2", { hasText: title }).waitFor();
}

/** @param {string | RegExp} name */
async function confirm(name) {
  await press(name, dialog);
  await dialog.waitFor({ state: "detached" });
}

/** @param {string} selector */
const texts = (selector) => review.locator(selector).allTextContents();

/** @type {import("./person.js").Steps} */
const steps = {
  logIn: (link) => page.goto(link),
  see,

  async seeTheDay(prompts) {
    await see("Removed Fountain, Bench and Cart.");
    const titles = prompts.toSpliced(2, 0, "Checkpoint before-shop").reverse();
    assert.deepEqual(await texts(".row .summary"), ["All that is new", ...titles]);
    assert.equal(await news.textContent(), "5");
  },

  async dropTheLighting(title) {
    await open(title);
    await see("DaySeconds = 600");
    await box("Lighting").check();
    assert(await box("Lighting.Haze").isChecked());
    assert(await box("all").evaluate((it) => it instanceof HTMLInputElement && it.indeterminate));
    await click("Undo selected");
    await confirm("Undo these");
    await task(title).getByText("partly undone").waitFor();
    await review
      .locator('.branch[title="Lighting.Haze"]')
      .getByText("undone", { exact: true })
      .first()
      .waitFor();
  },

  async pickAPart(title) {
    await open(title);
    const canvas = review.locator(".picture canvas");
    await canvas.click();
    await review.locator('.branch.current[title^="Workspace.Shop."]').waitFor();
    await page.setViewportSize({ width: 400, height: 720 });
    const [tree, picture] = [await review.locator(".outline").boundingBox(), await canvas.boundingBox()];
    assert(tree && picture && tree.y < picture.y);
    await page.setViewportSize({ width: 1280, height: 720 });
  },

  async undoTheShop({ title, fix }) {
    await open(title);
    await click("Undo task");
    await dialog.getByText(`#${fix}`).first().waitFor();
    await dialog.getByRole("button", { name: /Keep/ }).click();
    await press("Undo all but the conflicts", dialog);
    await see("Undid part of");
    await page.keyboard.press("Escape");
  },

  async bringBackTheFountain(title) {
    await open(title);
    await review.getByRole("treeitem", { name: "Fountain" }).getByText("Fountain", { exact: true }).click();
    await review.getByRole("treeitem", { name: "Splash" }).click();
    await see("script.Parent.Column.Transparency");
    await box("Workspace.Plaza.Fountain").check();
    await click("Undo selected");
    await confirm("Undo these");
  },

  async undoTheParkByKeyboard() {
    await see("moved here from");
    for (const key of ["t", "ArrowDown", "Space"]) await page.keyboard.press(key);
    assert(await box("Workspace.Park").isChecked());
    assert(!(await box("Workspace.Gate").isChecked()));
    await page.keyboard.press("u");
    await confirm("Undo these");
  },

  async goBack(checkpoint) {
    await open(checkpoint);
    await click("Go back to here");
    await confirm(/^Undo \d/);
    await see("The records add up to no change.");
  },

  async takeLaterWorkToo({ task: number, later }) {
    await page.evaluate((own) => location.assign(`#review/task-${own}`), number);
    await review.locator("header").getByText(`Task ${number}`).waitFor();
    await review.getByText("3 parts", { exact: true }).click();
    await box("Workspace.Yard.Crate").check();
    await click("Undo selected");
    await dialog.getByText(new RegExp(`Later work in #${later}, by .+: .*Crate`)).waitFor();
    await dialog.getByRole("button", { name: `Keep record ${later}…` }).click();
    await see("Nothing else is left to undo.");
    await page.keyboard.press("Escape");

    await box("all").check();
    await box("Workspace.Yard.Gate").uncheck();
    await click("Undo selected");
    await dialog.getByRole("button", { name: `Undo record ${later} too…` }).click();
    await confirm("Undo 2 records");
    await review.getByRole("button", { name: "Undo the rest" }).waitFor();
  },

  async undoTwice() {
    const marked = review.locator(".branch", { has: page.getByText("undone", { exact: true }) });
    await marked.first().waitFor();
    assert.deepEqual((await marked.locator(".title").allTextContents()).sort(), ["Barrel", "Crate"]);
    await box("Workspace.Yard.Barrel").check();
    await click("Undo selected");
    await see("There is nothing left to undo");
    assert.deepEqual(await dialog.locator("footer button").allTextContents(), ["Close"]);
    await page.keyboard.press("Escape");
    await click("Undo the rest");
    await confirm(/^Undo \d/);
    await review.locator("header .undo").waitFor({ state: "detached" });
    assert.equal(await review.getByRole("checkbox").count(), 0);
  },

  async readTheScript(name) {
    await see(name);
    await review.locator(".diff").waitFor();
    assert.equal(await page.locator('img[src="x"]').count(), 0);
    // The comment opens above the lines that are shown.
    assert.deepEqual(await texts(".diff ins .luau-comment"), ["local new"]);
    assert.deepEqual(await texts(".diff em"), ["old", "new"]);
    const last = ".diff .line:last-child .side:last-child";
    assert.deepEqual(await texts(`${last} .luau-string`), ["`a{", "}b`", "'--\\u{202e}'"]);
    assert.deepEqual(await texts(`${last} :is(.luau-keyword, .luau-call, .luau-number)`), [
      "return",
      "f",
      "1",
    ]);
    await click("6 unchanged");
    assert.deepEqual(await texts(".diff .line:first-child .code"), ["--[=[ ]]", "--[=[ ]]"]);
  },

  async markWhileTicking() {
    await box("Scripts.Shop").check();
    await page.keyboard.press("r");
    await news.waitFor({ state: "hidden" });
  },

  async seeWhatIsNew() {
    await see("There are newer changes.");
    assert(await box("Scripts.Shop").isChecked());
    assert.equal(await news.textContent(), "1");
    await open("All that is new");
    assert.deepEqual(await texts(".instance .title"), ["Later"]);
    await click("Mark all as reviewed");
    await see("Nothing is new");
  },

  async openManyParts() {
    await review.getByLabel("Place", { exact: true }).selectOption("Lobby");
    await page.waitForFunction(() => document.querySelectorAll(".row.task").length === 1);
    await review.locator(".row.task").click();
    const group = review.getByRole("treeitem", { name: "300 parts" });
    await group.getByRole("checkbox").check();
    const swatches = group.locator(".swatch");
    const colours = await swatches.evaluateAll((all) =>
      all.map((it) => getComputedStyle(it).backgroundColor),
    );
    assert.deepEqual(colours, ["rgb(0, 0, 0)", "rgb(255, 0, 0)"]);
    await group.getByText("300 parts").click();
    assert.equal(await review.locator(".instance.branch").count(), 100);
    await box("Workspace.Map.Part7").uncheck();
    await see("299 instances selected");
    const [request] = await Promise.all([page.waitForRequest("**/api/undo"), click("Undo selected")]);
    const { only, except } = request.postDataJSON();
    assert.deepEqual([only.length, except], [299, []]);
    await page.keyboard.press("Escape");
  },

  async keepTheTicks() {
    await see("There are newer changes.");
    await see("299 instances selected");
    await review.getByLabel("Place", { exact: true }).selectOption("All places");
  },

  async openTwoPlaces() {
    await news.filter({ hasText: "2" }).waitFor();
    await open("All that is new");
    await see("Undo all of it in Town…");
    nextDiff = page.waitForResponse("**/api/diff");
  },

  async stayInTown() {
    assert.equal((await (await nextDiff).json()).places[0].name, "Lobby");
    await click("Mark all in Town as reviewed");
    await see("Everything is reviewed in Town.");
    assert.deepEqual(await texts(".instance .title"), ["Lamp"]);
    assert.deepEqual(await texts(".task.new .meta > :last-child"), ["Lobby"]);
  },
};

await play(steps, faults, browser);
