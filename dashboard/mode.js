// The switch between Safe and Edit, with its timer.

import { button, fill, h } from "./dom.js";
import { count, countdown } from "./format.js";
import { act, actOn, badge, choose } from "./parts.js";

/** @import { Mode, Setting, State } from "./types.js" */

/** @type {[number | undefined, string][]} */
const SPANS = [
  [undefined, "Until I switch back"],
  [60, "For an hour"],
  [15, "For 15 minutes"],
];

/** @param {Setting} setting */
export const modeBadge = ({ mode, until }) =>
  mode === "safe" ? badge("Safe", "good") : badge(["Edit ", until && countdown(until)], "warn");

export const makeSafe = () => act({ act: "safe" });

/**
 * @param {string} [studio]
 * @param {string} [name] What to call that place
 * @param {boolean} [unlock]
 */
export function chooseEdit(studio, name, unlock) {
  choose(
    `${unlock ? "Unlock, and switch" : "Switch"} to Edit mode${name ? ` in ${name}` : ""}`,
    "Agents can then change the place. Each change is recorded, and they must ask you before doing anything that cannot be undone.",
    SPANS.map(([minutes, label]) => [
      label,
      () => actOn({ act: "edit", studio, minutes, unlock }, name),
      minutes === 15 ? ".primary" : "",
    ]),
  );
}

/**
 * @param {string} studio
 * @param {string} name
 * @param {Mode} general
 */
export function chooseGeneral(studio, name, general) {
  const now = general === "edit" ? "Edit mode, so agents can change it at once" : "Safe mode";
  choose(
    `Return ${name} to the general mode`,
    `This removes the place’s own mode and any lock, so it follows the switch at the top. That switch is set to ${now}.`,
    [["Use the general mode", () => actOn({ act: "general", studio }, name), ".primary"]],
  );
}

export class ModeSwitch {
  #safe = button("Safe", makeSafe, ".safe");
  #edit = button("Edit", () => chooseEdit(), ".edit");
  #exceptions = h("a.exceptions", { href: "#connections" });
  element = h(
    "div.mode",
    {},
    this.#exceptions,
    h("div.switch", { role: "group", "aria-label": "Mode" }, this.#safe, this.#edit),
  );

  /** @param {State} state */
  show({ general, studios, locks }) {
    const editing = general.mode === "edit";
    this.#safe.ariaPressed = String(!editing);
    this.#edit.ariaPressed = String(editing);
    fill(this.#edit, "Edit", general.until && countdown(general.until));
    const differing = studios.filter(([, setting]) => setting.mode !== general.mode).map(([name]) => name);
    const others = new Set(
      editing ? [...differing, ...locks] : differing.filter((name) => !locks.includes(name)),
    );
    const words = `${count(others.size, "place")} in ${editing ? "Safe" : "Edit"}`;
    fill(this.#exceptions, others.size > 0 && badge(words, editing ? "good" : "warn"));
    this.#exceptions.hidden = !others.size;
  }
}
