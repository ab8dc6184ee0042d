// Small pieces that several views share.

import { ask, Problem } from "./api.js";
import { button, h, inBatches } from "./dom.js";
import { steadyButton } from "./steady.js";

/** @import { Child } from "./dom.js" */
/** @import { Act, Argument, Done } from "./types.js" */
/** @typedef {"good" | "warn" | "bad" | "info" | "plain"} Tone */

/** @type {Record<string, Tone>} */
const TONES = {
  applied: "good",
  approved: "info",
  pending: "info",
  temporary: "info",
  waiting: "warn",
  partial: "warn",
  unknown: "warn",
  refused: "bad",
  denied: "bad",
  failed: "bad",
};

/**
 * @param {Child | Child[]} text
 * @param {Tone} tone
 */
export const badge = (text, tone = "plain") => h(`span.badge.${tone}`, {}, text);

/** @param {string} outcome */
export const outcomeBadge = (outcome) => badge(outcome, TONES[outcome]);

/**
 * A sentence in which `backticks` mark commands.
 * @param {string} text
 */
export const prose = (text) =>
  text.split(/`([^`]+)`/).map((part, at) => (at % 2 ? h("code", {}, part) : part));

/**
 * @param {Tone} tone
 * @param {string} title
 * @param {(string | null | undefined)[]} lines
 */
export const notice = (tone, title, ...lines) =>
  h(
    `div.notice.${tone}`,
    {},
    h("strong", {}, prose(title)),
    inBatches(
      lines.flatMap((line) => line ?? []),
      20,
      (line) => h("p", {}, prose(line)),
    ),
  );

/** @param {unknown} error */
export const failure = (error) =>
  error instanceof Problem ? notice("bad", error.message, error.hint) : notice("bad", String(error));

/**
 * @param {string} title
 * @param {string} text
 * @param {Child} [action]
 */
export const empty = (title, text, action) =>
  h(
    "div.empty",
    {},
    h("img", { src: "icon.svg", alt: "" }),
    h("h2", {}, title),
    h("p", {}, prose(text)),
    action,
  );

/**
 * @param {string} title
 * @param {(Child | Child[])[]} children
 */
export const section = (title, ...children) => h("section", {}, h("h3", {}, title), ...children);

/** @param {[string, Child | Child[]][]} pairs Those with no value are left out */
export const facts = (pairs) =>
  h(
    "dl.facts",
    {},
    pairs.flatMap(([name, value]) => (value ? [h("dt", {}, name), h("dd", {}, value)] : [])),
  );

/**
 * A call's arguments, whole: a person may approve it on the strength of them.
 * @param {Argument[]} all
 */
export const argumentList = (all) =>
  h(
    "div.arguments",
    {},
    inBatches(all, 50, ({ name, text }) => h("div", {}, h("span.name", {}, name), h("pre", {}, text))),
  );

export const toasts = h("div.toasts", { role: "status", popover: "manual" });

/**
 * Says what came of an act, and has the page look at the new state.
 * @param {HTMLElement} message
 */
export function announce(message) {
  toasts.replaceChildren(message);
  // Shown anew, it lies above any dialog.
  if (toasts.isConnected) for (const shown of [false, true]) toasts.togglePopover(shown);
  setTimeout(() => message.remove(), message.matches(".plain") ? 5_000 : 12_000);
  dispatchEvent(new Event("acted"));
}

/** @param {Promise<Done>} done */
export async function report(done) {
  announce(
    await done.then(({ said, warning }) => notice(warning ? "warn" : "plain", said, warning), failure),
  );
}

/** @param {Act} request */
export const act = (request) => report(ask("act", request));

/**
 * An act on one place, whose outcome names that place as the page does.
 * @param {Act & { studio?: string }} request
 * @param {string} [name]
 */
export function actOn(request, name) {
  const { studio } = request;
  // Any other selector is the name already.
  const isId = studio && name && !name.toLowerCase().includes(studio.toLowerCase());
  const named = (/** @type {Done} */ done) =>
    isId ? { ...done, said: done.said.replace(studio, () => name) } : done;
  return report(ask("act", request).then(named));
}

/**
 * One line of a list, with its buttons.
 * @param {Child[]} about
 * @param {Child[]} actions
 */
export const item = (about, actions = []) =>
  h("div.item", {}, h("p.meta", {}, about), h("div.actions", {}, actions));

/**
 * A dialog whose buttons each close it, and then act.
 * @param {string} title
 * @param {string} text
 * @param {[label: string, act: () => unknown, look?: string][]} choices
 */
export function choose(title, text, choices) {
  const buttons = choices.map(([label, act, look]) => {
    const press = () => {
      box.close();
      act();
    };
    return steadyButton(label, press, look);
  });
  const box = dialog(title, h("div.body", {}, h("p", {}, text)), h("footer", {}, buttons));
}

/**
 * Opens a modal dialog, which is gone once it is closed.
 * @param {string} title
 * @param {Child[]} children
 */
export function dialog(title, ...children) {
  const box = document.createElement("dialog");
  const close = button("✕", () => box.close(), ".quiet");
  close.ariaLabel = "Close";
  box.ariaLabel = title;
  box.append(h("header", {}, h("h2", {}, title), close), ...children.flatMap((child) => child || []));
  box.addEventListener("close", () => box.remove());
  document.body.append(box);
  box.showModal();
  return box;
}
