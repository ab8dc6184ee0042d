// The dashboard's tab in Chromium, and what a person does in any of its views.

import assert from "node:assert/strict";
import { chromium, LAUNCH, PATIENCE_MS } from "./person.js";

export const browser = await chromium.launch(LAUNCH);
export const context = await browser.newContext();
context.setDefaultTimeout(PATIENCE_MS);
export const page = await context.newPage();

/** @type {string[]} */
export const faults = [];
page.on("pageerror", (error) => faults.push(error.message));
page.on("console", (message) => /Content Security/.test(message.text()) && faults.push(message.text()));

/** @param {string} text */
export const see = (text) => page.getByText(text).filter({ visible: true }).first().waitFor();

/**
 * A button that has just moved takes no click, and scrolling to it moves it. It then shows as disabled.
 * @param {string | RegExp} name
 */
export async function press(name, within = page.locator("body")) {
  const button = await within.getByRole("button", { name }).elementHandle();
  assert(button);
  await button.evaluate((element) =>
    element.addEventListener("click", () =>
      element.toggleAttribute("data-took", element.ariaDisabled !== "true"),
    ),
  );
  do await button.click();
  while (!(await button.evaluate((element) => element.hasAttribute("data-took"))));
}

/** @param {string} name As in the address */
export const visit = (name) => page.locator(`.tabs a[href="#${name}"]`).click();
