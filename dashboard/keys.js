// The keyboard. No key here approves, undoes or switches to Edit mode: each of those takes a button.

import { h } from "./dom.js";
import { dialog } from "./parts.js";

/** @typedef {{ keys: string[], does: string, act: () => unknown, everywhere?: boolean }} Shortcut */

/** @type {Record<string, string>} */
const CAPS = { ArrowDown: "↓", ArrowUp: "↑", S: "Shift S", Escape: "Esc" };

/** @param {Shortcut[]} shortcuts */
export function showHelp(shortcuts) {
  const rows = shortcuts.flatMap(({ keys, does }) => [
    h(
      "dt",
      {},
      keys.map((key) => h("kbd", {}, CAPS[key] ?? key)),
    ),
    h("dd", {}, does),
  ]);
  const note = h(
    "p.muted",
    {},
    "There is no shortcut for approving a call. Tab to its button, and press Enter.",
  );
  dialog("Keyboard", h("div.body", {}, h("dl.facts", {}, rows), note));
}

/** @param {Shortcut[]} shortcuts */
export function bindKeys(shortcuts) {
  addEventListener("keydown", (event) => {
    const { target } = event;
    // With Caps Lock on, Shift gives a small letter.
    const key = event.shiftKey && event.key.length === 1 ? event.key.toUpperCase() : event.key;
    const shortcut = shortcuts.find(({ keys }) => keys.includes(key));
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const isTaken = document.querySelector("dialog[open]") || target instanceof HTMLSelectElement;
    if (isTaken && !shortcut?.everywhere) return;
    if (target instanceof HTMLInputElement && target.type !== "checkbox" && key !== "ArrowDown") {
      if (key === "Escape" && !target.value) target.blur();
      return;
    }
    // Outside the list, the arrows scroll.
    if (key.startsWith("Arrow") && target instanceof Element && target.closest(".detail, .page")) return;
    if (shortcut && shortcut.act() !== false) event.preventDefault();
  });
}
