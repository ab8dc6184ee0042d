// The list of records, and the chosen one beside it.

import { ask } from "./api.js";
import { arrange, button, fill, h, remembering } from "./dom.js";
import { createFilters } from "./filters.js";
import { clock, count, day } from "./format.js";
import { Pager } from "./pager.js";
import { badge, empty, failure, outcomeBadge } from "./parts.js";
import { drawRecord } from "./record.js";

/** @import { Detail, PlaceChoice, Row } from "./types.js" */

/** These name a published place by its id. */
const MODE_TOOLS = ["safe", "edit", "general"];

/**
 * A row with the names of its places.
 * @param {Row} row
 * @param {PlaceChoice[]} places
 */
function placed(row, places) {
  const { place, summary, tool } = row;
  const called = (/** @type {unknown} */ id) => places.find(({ studio }) => studio === String(id))?.name;
  const isMode = row.class === "admin" && MODE_TOOLS.includes(tool);
  return {
    ...row,
    summary: isMode ? summary.replace(/(?<![\w:-])\d+(?![\w:-])/, (id) => called(id) ?? id) : summary,
    where: places.length > 1 && place && (called(place.place_id) ?? called(place.studio) ?? place.name),
  };
}

/** @param {ReturnType<typeof placed>} row */
function drawRow({ id, time, client, tool, outcome, summary, undoes, undone_by, partly_undone_by, where }) {
  const undid = undoes.length === 1 ? `#${undoes[0]}` : count(undoes.length, "record");
  const state = partly_undone_by?.length ? badge("partly undone", "warn") : outcomeBadge(outcome);
  return h(
    `a.row${undone_by ? ".undone" : ""}`,
    { href: `#timeline/${id}`, "data-id": String(id), tabindex: "-1" },
    h("span.summary", { title: summary }, undoes.length > 0 && `Undid ${undid}: `, summary || tool),
    undone_by ? badge("undone") : state,
    h(
      "span.meta",
      {},
      h("span", {}, `#${id}`),
      where && h("span.where", {}, where),
      h("span", {}, client),
      h("span.tool", {}, tool),
    ),
    h("time", {}, clock(time)),
  );
}

export class Timeline {
  #pager = new Pager(() => this.#drawList());
  #filters = createFilters((query) => this.#turned(this.#pager.find(query)));
  #list = h("nav.rows", { "aria-label": "Records" });
  #footer = h("footer");
  #detail = h("div.detail", { tabindex: "-1" });
  element = h(
    "div.timeline",
    {},
    h("div.list", {}, this.#filters.element, this.#list, this.#footer),
    this.#detail,
  );
  /** @type {number | undefined} */
  #chosen;
  /** @type {PlaceChoice[]} */
  #places = [];
  #drawRows = remembering((/** @type {ReturnType<typeof placed> | string} */ item) =>
    typeof item === "string" ? h("h3", {}, item) : drawRow(item),
  );
  #drawRecords = remembering((/** @type {Detail} */ record) => drawRecord(record));
  #newer = button("← Newer", () => this.#turned(this.#pager.newer()), ".quiet");
  #older = button("Older →", () => this.#turned(this.#pager.older()), ".quiet");

  start() {
    return this.#pager.find(this.#filters.query());
  }

  refresh() {
    return Promise.all([this.#pager.refresh(), this.#drawDetail(), this.#learnNames()]);
  }

  async #learnNames() {
    // The list shows why the journal cannot be read.
    const names = await ask("names", {}).catch(() => null);
    if (!names) return;
    this.#places = names.places;
    this.#filters.offer(names);
    this.#drawList();
  }

  /** @param {number | undefined} id */
  show(id) {
    if (id !== this.#chosen) this.#detail.scrollTop = 0;
    this.#chosen = id;
    this.element.classList.toggle("reading", id !== undefined);
    this.#markChosen();
    this.#drawDetail();
  }

  search() {
    this.#filters.search.select();
  }

  previewUndo() {
    this.#detail.querySelector(".undo")?.dispatchEvent(new Event("click"));
  }

  /** @param {1 | -1} step 1 goes to the next older record */
  async move(step) {
    const pager = this.#pager;
    const at = pager.rows.findIndex((row) => row.id === this.#chosen);
    let row = pager.rows[at < 0 ? 0 : at + step];
    const turning = !row && (step > 0 ? pager.older() : pager.newer());
    if (turning) {
      await turning;
      row = pager.rows.at(step > 0 ? 0 : -1);
    }
    if (!row) return;
    history.replaceState(null, "", `#timeline/${row.id}`);
    this.show(row.id);
    this.#markChosen()?.focus();
  }

  /** @param {Promise<void> | undefined} turning */
  async #turned(turning) {
    await turning;
    this.#list.scrollTop = 0;
  }

  /** The list is one stop for the Tab key: its chosen row, or else its first. */
  #markChosen() {
    const rows = [...this.#list.querySelectorAll("a")];
    const chosen = rows.find((row) => row.dataset.id === String(this.#chosen));
    for (const row of rows) {
      row.ariaCurrent = row === chosen ? "true" : null;
      row.tabIndex = row === (chosen ?? rows[0]) ? 0 : -1;
    }
    return chosen;
  }

  #drawList() {
    const { rows, next, starts, searching } = this.#pager;
    const drawn = this.#drawRows(rows.flatMap((row) => [day(row.time), placed(row, this.#places)]));
    arrange(this.#list, rows.length || searching ? drawn : [this.#nothing()]);
    this.#markChosen();
    this.#newer.toggleAttribute("disabled", !starts.length);
    this.#older.toggleAttribute("disabled", searching || next === null);
    const status = searching ? `Searching${next ? ` before #${next}` : ""}…` : count(rows.length, "record");
    arrange(this.#footer, [this.#newer, h("span.muted", {}, status), this.#older]);
  }

  #nothing() {
    const { error, query, starts } = this.#pager;
    if (error) return failure(error);
    if (starts.length) return empty("No older records", "That was the last page.");
    if (Object.values(query).some(Boolean))
      return empty("No record matches", "Try fewer words, or wider filters.");
    return empty(
      "No changes yet",
      "What an agent does shows up here as it happens. Reads are under “Everything”.",
    );
  }

  async #drawDetail() {
    const id = this.#chosen;
    if (id === undefined)
      return fill(this.#detail, empty("Choose a record", "`j` and `k` move through the list."));
    const drawn = await ask("record", { id }).then(
      (record) => id === this.#chosen && this.#drawRecords([record]),
      (error) => [h("div.record", {}, h("a.back", { href: "#timeline" }, "← Timeline"), failure(error))],
    );
    if (drawn && id === this.#chosen) arrange(this.#detail, drawn);
  }
}
