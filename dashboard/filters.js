// The search box and the filters above the timeline.

import { h, select } from "./dom.js";

/** @import { Names, Query } from "./types.js" */
/** @typedef {"kind" | "client" | "tool" | "since" | "studio"} Key */
/** @typedef {[value: string | undefined, label: string][]} Options */

const TYPING_PAUSE_MS = 150;
/** Where the tab keeps them over a reload. */
const KEPT = "filters";

/** @type {Record<string, Query>} */
const KINDS = {
  Everything: { reads: true },
  Changes: { outcomes: ["applied", "partial"] },
  Stopped: { outcomes: ["refused", "denied", "expired"] },
  "Went wrong": { went_wrong: true, reads: true },
  "Mode and rules": { class: "admin" },
};

/** @type {Options} */
const TIMES = [
  ["10m", "Last 10 min"],
  ["1h", "Last hour"],
  ["00:00", "Today"],
  ["7d", "Last 7 days"],
];

/**
 * @param {string[]} names
 * @returns {Options}
 */
const named = (names) => names.map((name) => [name, name]);

/** @param {(query: Query) => void} changed */
export function createFilters(changed) {
  /** @type {Partial<Record<Key | "search", string>>} */
  const chosen = JSON.parse(sessionStorage.getItem(KEPT) ?? "{}");
  const search = document.createElement("input");
  Object.assign(search, {
    type: "search",
    placeholder: 'Search: words, "ExactName" or #id',
    ariaLabel: "Search",
  });
  Object.assign(search, { maxLength: 200, spellcheck: false, value: chosen.search ?? "" });

  function query() {
    const { kind, ...rest } = chosen;
    return { ...KINDS[kind ?? ""], ...rest };
  }

  /** @param {typeof chosen} part */
  function choose(part) {
    Object.assign(chosen, part, { search: search.value.trim() || undefined });
    sessionStorage.setItem(KEPT, JSON.stringify(chosen));
    changed(query());
  }
  let pause = 0;
  search.addEventListener("input", () => {
    clearTimeout(pause);
    pause = setTimeout(() => choose({}), TYPING_PAUSE_MS);
  });

  /**
   * @param {Key} key
   * @param {string} label
   * @param {string} any What it reads while nothing is chosen
   * @param {Options} first
   */
  function list(key, label, any, first = []) {
    const holder = h("span");
    let drawn = "";
    function offer(/** @type {Options} */ options) {
      // A list that is open would close.
      if (JSON.stringify(options) === drawn || holder.matches(":focus-within")) return;
      drawn = JSON.stringify(options);
      const own = chosen[key];
      // What is in force must show, also once no record has it.
      const gone = own === undefined || options.some(([value]) => value === own) ? [] : named([own]);
      const pick = (/** @type {string | undefined} */ value) => choose({ [key]: value });
      holder.replaceChildren(select(label, [[undefined, any], ...options, ...gone], pick, own));
    }
    offer(first);
    return { holder, offer };
  }
  const [clients, tools] = [list("client", "Client", "Any client"), list("tool", "Tool", "Any tool")];
  const places = list("studio", "Place", "Any place");
  places.holder.hidden = !chosen.studio;
  const kinds = list("kind", "Kind", "All but reads", named(Object.keys(KINDS)));
  const lists = [kinds, clients, tools, list("since", "Time", "Any time", TIMES), places];
  return {
    element: h("search.filters", {}, search, h("div", {}, ...lists.map(({ holder }) => holder))),
    search,
    query,
    /** @param {Names} names */
    offer(names) {
      clients.offer(named(names.clients));
      tools.offer(named(names.tools));
      places.offer(names.places.map(({ studio, name }) => [studio, name]));
      places.holder.hidden = names.places.length < 2 && !chosen.studio;
    },
  };
}
