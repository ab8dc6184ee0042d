// What waits for a person: calls, and inserts that are held. And the approvals that still stand.

import { ask } from "./api.js";
import { drawChanges } from "./changes.js";
import { arrange, button, h, remembering, select } from "./dom.js";
import { clock, countdown } from "./format.js";
import { act, argumentList, badge, empty, facts, failure, notice, section } from "./parts.js";
import { placeName, recordLink, releaseButton } from "./record.js";
import { steadyButton } from "./steady.js";

/** @import { Hold, Request, Standing } from "./types.js" */

/** @type {[number, string][]} */
const SPANS = [
  [10, "for 10 minutes"],
  [30, "for 30 minutes"],
  [60, "for an hour"],
];

/**
 * @param {number} id
 * @param {string} kind
 */
function approveKind(id, kind) {
  let minutes = 10;
  const span = select("For how long", SPANS, (chosen) => {
    minutes = chosen;
  });
  const approve = steadyButton("Approve this kind", () => act({ act: "approve", id, minutes }));
  return h(
    "div.kind",
    {},
    h("p", {}, h("span.muted", {}, "This kind: "), kind),
    h("div.actions", {}, span, approve),
  );
}

/**
 * @param {number} id
 * @param {string} words
 */
function approveRestOfCall(id, words) {
  const approve = steadyButton("Approve the rest of this call", () =>
    act({ act: "approve_rest_of_call", id }),
  );
  return h(
    "div.kind",
    {},
    h("p", {}, h("span.muted", {}, "The rest of this call: "), words),
    h("div.actions", {}, approve),
  );
}

/** @param {Request} request */
function drawRequest({
  id,
  client,
  tool,
  time,
  expires,
  reason,
  grants,
  place,
  rule,
  preview,
  kind,
  rest_of_call,
  pause,
  ...request
}) {
  const title = h(
    "h2",
    {},
    h("span", {}, client),
    h("span.muted", {}, " wants to call "),
    h("span.tool", {}, tool),
  );
  const meta = h(
    "p.meta",
    {},
    recordLink(id),
    h("span", {}, clock(time)),
    place && h("span", {}, placeName(place)),
  );
  return h(
    "article.card.request",
    { "data-id": String(id) },
    h("header", {}, h("div.heading", {}, title, meta), badge(["expires in ", countdown(expires)], "warn")),
    reason && notice("warn", reason, pause),
    facts([
      ["Approving allows", grants.length > 0 && h("code", {}, grants.join("\n"))],
      ["Rule", h("code", {}, rule)],
    ]),
    request.arguments.length > 0 && section("Arguments", argumentList(request.arguments)),
    preview &&
      section(
        "Preview",
        h("p.muted.sentence", {}, preview.note),
        ...preview.counts.map((line) => h("p.sentence", {}, line)),
        drawChanges(preview.changes),
      ),
    h(
      "footer",
      {},
      rest_of_call && approveRestOfCall(id, rest_of_call),
      kind && approveKind(id, kind),
      h(
        "div.actions",
        {},
        steadyButton("Deny", () => act({ act: "deny", id })),
        steadyButton("Approve once", () => act({ act: "approve", id }), ".primary"),
      ),
    ),
  );
}

/** @param {Hold} hold */
function drawHold(hold) {
  const meta = h(
    "p.meta",
    {},
    recordLink(hold.id),
    h("span", {}, clock(hold.time)),
    h("span", {}, hold.summary),
  );
  return h(
    "article.card",
    {},
    h(
      "header",
      {},
      h("div.heading", {}, h("h2", {}, "A suspicious insert was taken out of the place"), meta),
      h(
        "div.actions",
        {},
        steadyButton("Discard", () => act({ act: "discard", id: hold.id })),
        releaseButton(hold),
      ),
    ),
    notice("bad", "It looks suspicious", hold.reason),
    section("Findings", argumentList(hold.findings)),
    hold.scripts.length > 0 && section("Scripts", argumentList(hold.scripts)),
  );
}

/** @param {Standing} standing */
function drawStanding({ id, until, words }) {
  const meta = h(
    "p.meta",
    {},
    recordLink(id),
    badge([countdown(until), " left"], "info"),
    h("span", {}, words),
  );
  const end = button("End now", () => act({ act: "deny", id }));
  return h(
    "article.card",
    {},
    h("header", {}, h("div.heading", {}, h("h2", {}, "Runs without asking"), meta), end),
  );
}

export class Approvals {
  element = h("div.page", { tabindex: "-1" });
  #drawRequests = remembering(drawRequest);
  #drawHolds = remembering(drawHold);
  #drawStanding = remembering(drawStanding);
  #nothing = empty(
    "Nothing is waiting",
    "When an agent wants to do something that cannot be undone, or that reaches outside the place, it asks you here.",
  );
  #turn = 0;

  /** @param {Standing[]} standing */
  async refresh(standing) {
    const turn = ++this.#turn;
    const cards = await ask("approvals", {}).then(
      ({ waiting, held }) => [...this.#drawRequests(waiting), ...this.#drawHolds(held)],
      (error) => [failure(error)],
    );
    if (turn !== this.#turn) return;
    arrange(this.element, [...(cards.length ? cards : [this.#nothing]), ...this.#drawStanding(standing)]);
  }
}
