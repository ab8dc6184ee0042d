// What the bridges offer that no rule has seen, for a person to classify.

import { ask } from "./api.js";
import { button, h } from "./dom.js";
import { badge, choose, item, report } from "./parts.js";

/** @import { Novelty, ToolClass } from "./types.js" */

/** @type {[ToolClass, string][]} */
const CHOICES = [
  ["read", "Changes nothing"],
  ["session", "Changes a playtest or the view"],
  ["place", "Changes the place"],
  ["external", "Reaches beyond Studio"],
  ["deny", "Never allow it"],
];

/** @param {Novelty} novelty */
function drawNovelty({ bridge, name, kind, description }) {
  const accept = () =>
    choose(
      `What does ${name} do?`,
      "If it changes nothing, agents can use it in Safe mode too. Otherwise they need Edit mode. If it changes the place or reaches beyond Studio, they must also ask you each time.",
      CHOICES.map(([choice, label]) => [
        label,
        () => report(ask("accept", { bridge, name, choice })),
        choice === "deny" ? ".danger" : "",
      ]),
    );
  return item(
    [
      h("strong.tool", {}, name),
      badge(`${bridge} ${kind}`),
      description && h("span", {}, `The bridge says: “${description}”`),
    ],
    [button("Accept…", accept)],
  );
}

/** @param {Novelty[]} all */
export const drawNovelties = (all) =>
  h(
    "article.card.novelties",
    {},
    h("h2", {}, "New tools or arguments with no rule yet"),
    h(
      "p.muted",
      {},
      "Until you accept one, a call that uses it is refused in Safe mode and needs your approval in Edit mode. Agents are not shown the new arguments and values.",
    ),
    h("div", {}, all.map(drawNovelty)),
  );
