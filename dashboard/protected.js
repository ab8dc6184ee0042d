// The paths that agents cannot change, or must ask to.

import { ask } from "./api.js";
import { arrange, button, h, remembering, select } from "./dom.js";
import { badge, choose, failure, item, report } from "./parts.js";

/** @import { Protect, Protection, Segment } from "./types.js" */

/** @type {[Protection["decision"], string][]} */
const DECISIONS = [
  ["deny", "Agents cannot change it"],
  ["ask", "Agents must ask first"],
];

/** @param {Protect} change */
const protect = (change) => report(ask("protect", change));

/**
 * As a rule spells it: from the service's class, since its name can change, and with no `#2`.
 * @param {Segment[]} path
 */
const spell = (path) =>
  path
    .map(({ name, class: service }, depth) => {
      if (depth === 0) return service;
      return /^[\p{L}\p{N}_]+$/u.test(name) ? `.${name}` : `["${name.replace(/["\\]/g, "\\$&")}"]`;
    })
    .join("");

/** @param {Segment[]} segments */
export function protectButton(segments) {
  const path = spell(segments);
  const open = () =>
    choose(
      `Protect ${path}`,
      "This protects the instance and everything inside it, in every place. It also covers any other instance with the same path.",
      DECISIONS.map(([decision, label]) => [
        label,
        () => protect({ path, decision }),
        decision === "deny" ? ".primary" : "",
      ]),
    );
  return button(`Protect ${path}…`, open, ".more");
}

/** @param {Protection} protection */
function drawProtection({ path, decision, reason, only }) {
  const remove = () =>
    choose(`Stop protecting ${path}`, "This removes the path from every rule that lists it.", [
      ["Stop protecting it", () => protect({ path }), ".danger"],
    ]);
  const limits = Object.entries(only).map(([key, value]) => badge(`${key} ${JSON.stringify(value)}`));
  return item(
    [
      h("strong.tool", {}, path),
      decision === "deny" ? badge("cannot be changed", "good") : badge("asks first", "warn"),
      ...limits,
      h("span", {}, reason),
    ],
    [button("Remove…", remove)],
  );
}

function drawForm() {
  const input = document.createElement("input");
  Object.assign(input, { placeholder: "ServerScriptService.Purchases", ariaLabel: "Path" });
  Object.assign(input, { required: true, spellcheck: false });
  /** @type {Protection["decision"]} */
  let decision = "deny";
  const decisions = select("Protection", DECISIONS, (chosen) => {
    decision = chosen;
  });

  /** @param {Event} event */
  function onsubmit(event) {
    event.preventDefault();
    const done = ask("protect", { path: input.value, decision }).then((answer) => {
      // A path that was refused stays, to be mended.
      input.value = "";
      return answer;
    });
    report(done);
  }
  return h("form.actions.protect-form", { onsubmit }, input, decisions, h("button.primary", {}, "Protect"));
}

export class Protected {
  #list = h("div.protections");
  #none = h("p.muted", {}, "Nothing is protected yet.");
  #draw = remembering(drawProtection);
  #turn = 0;
  element = h(
    "div.page",
    { tabindex: "-1" },
    h(
      "article.card",
      {},
      h("h2", {}, "Protected paths"),
      h(
        "p.muted",
        {},
        "Protecting a path keeps agents from changing that instance and everything inside it, even in Edit mode.",
      ),
      drawForm(),
      this.#list,
    ),
  );

  async refresh() {
    const turn = ++this.#turn;
    const rows = await ask("protected", {}).then(this.#draw, (error) => [failure(error)]);
    if (turn === this.#turn) arrange(this.#list, rows.length ? rows : [this.#none]);
  }
}
