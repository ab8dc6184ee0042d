// The bridges with their clients and Studios, and the clients that the journal has seen lately.

import { ask } from "./api.js";
import { arrange, button, h, remembering } from "./dom.js";
import { when } from "./format.js";
import { chooseEdit, chooseGeneral, modeBadge } from "./mode.js";
import { drawNovelties } from "./novelties.js";
import { actOn, badge, facts, failure, item, notice, section } from "./parts.js";
import { recordLink } from "./record.js";

/** @import { Bridge, Connections as Answer, Named, Row, State, Studio } from "./types.js" */

/** @param {Studio} studio */
function drawStudio({ id, name, place_id, mode, locked, shortfalls }) {
  // A place's id lasts, where its name can change. An unpublished place has none.
  const studio = place_id ? String(place_id) : name || id;
  const about = [
    h("strong", {}, name),
    h("span", {}, place_id ? `place ${place_id}` : "unpublished"),
    locked ? badge("locked to Safe", "good") : modeBadge({ mode }),
  ];
  const actions = [
    mode === "edit" && button("Safe here", () => actOn({ act: "safe", studio }, name)),
    mode === "safe" && button("Edit here…", () => chooseEdit(studio, name)),
    button("Lock to Safe", () => actOn({ act: "safe", studio, lock: true }, name)),
  ];
  return h(
    "div",
    {},
    item(about, locked ? [] : actions),
    shortfalls.length > 0 && notice("warn", "Limits", ...shortfalls),
  );
}

/** @param {Bridge} bridge */
function drawBridge({ kind, command, problem, clients, studios }) {
  const health = problem ? badge("down", "bad") : badge("running", "good");
  const heading = h(
    "div.heading",
    {},
    h("h2", {}, `Bridge: ${kind}`),
    h("p.meta", {}, h("code", {}, command)),
  );
  const none = (/** @type {string} */ text) => h("p.muted", {}, text);
  const names = h("p.meta", {}, ...clients.map((client) => badge(client, "info")));
  return h(
    "article.card",
    {},
    h("header", {}, heading, health),
    problem && notice("bad", problem, "Run `placeguard doctor` to check each connection."),
    section("Clients", clients.length ? names : none("None is connected.")),
    section(
      "Studios",
      studios.length ? studios.map(drawStudio) : none("None is connected. Open a place in Studio."),
    ),
  );
}

/** @param {Pick<State, "general" | "studios" | "locks"> & { places: Named[] }} state */
function drawExceptions({ general, studios, locks, places }) {
  const own = new Map(studios);
  const rows = [...new Set([...own.keys(), ...locks])].map((studio) => {
    const place = places.find(({ selector }) => selector === studio);
    const name = place?.name || (/^\d+$/.test(studio) ? `Place ${studio}` : studio);
    // A lock outweighs a mode.
    const setting = locks.includes(studio) ? undefined : own.get(studio);
    return item(
      [
        h("strong", {}, name),
        String(place?.place_id) === studio && h("span", {}, `place ${studio}`),
        setting ? modeBadge(setting) : badge("locked to Safe", "good"),
      ],
      [
        setting?.mode === "edit" && button("Safe", () => actOn({ act: "safe", studio }, name)),
        setting?.mode === "safe" && button("Edit…", () => chooseEdit(studio, name)),
        !setting && button("Unlock…", () => chooseEdit(studio, name, true)),
        button("General mode…", () => chooseGeneral(studio, name, general.mode)),
      ],
    );
  });
  return h("article.card.own-modes", {}, h("h2", {}, "Places with a mode of their own"), h("div", {}, rows));
}

/** @param {Row[]} recent */
function drawRecent(recent) {
  const rows = recent.map(({ id, client, tool, time }) =>
    item([h("strong", {}, client), h("span.tool", {}, tool), h("span", {}, when(time)), recordLink(id)]),
  );
  return h("article.card", {}, h("h2", {}, "Each client’s latest call"), h("div", {}, rows));
}

/** @param {{ running: string | null, home: string }} controller */
function drawController({ running, home }) {
  const health = running ? badge("running", "good") : badge("not running");
  return h(
    "article.card",
    {},
    h("header", {}, h("h2", {}, "Controller"), health),
    facts([
      [
        "Process",
        running ?? "Not running. It starts when an MCP client connects. You can still read the history.",
      ],
      ["Home", h("code", {}, home)],
    ]),
  );
}

export class Connections {
  element = h("div.page", { tabindex: "-1" }, h("p.working", {}, "Asking the bridges…"));
  #drawBridges = remembering(drawBridge);
  #drawNovelties = remembering(drawNovelties);
  #drawExceptions = remembering(drawExceptions);
  #drawRecent = remembering(drawRecent);
  #drawController = remembering(drawController);
  #turn = 0;

  /** @param {State} state */
  async refresh(state) {
    const turn = ++this.#turn;
    const cards = await ask("connections", {}).then(
      (answer) => this.#cards(answer, state),
      (error) => [failure(error)],
    );
    if (turn === this.#turn) arrange(this.element, cards);
  }

  /**
   * @param {Answer} answer
   * @param {State} state
   */
  #cards({ controller, recent, places, home, new: novelties }, { general, studios, locks }) {
    const running = controller && `placeguard ${controller.version}, pid ${controller.pid}`;
    return [
      ...this.#drawBridges(controller?.bridges ?? []),
      ...this.#drawNovelties(novelties.length ? [novelties] : []),
      ...this.#drawExceptions(studios.length || locks.length ? [{ general, studios, locks, places }] : []),
      ...this.#drawRecent(recent.length ? [recent] : []),
      ...this.#drawController([{ running, home }]),
    ];
  }
}
