// One page of the journal at a time. A page is named by the id that it ends before, never by an offset.

import { ask } from "./api.js";

/** @import { Query, Row } from "./types.js" */

const PAGE = 100;

export class Pager {
  /** @type {Query} */
  query = {};
  /** @type {Row[]} */
  rows = [];
  /** @type {number[]} Where each page after the first begins, up to the one shown. */
  starts = [];
  /** @type {number | null} The records before this id have not been looked at. */
  next = null;
  searching = true;
  /** @type {string | null} What the search has not read. */
  cut = null;
  /** @type {unknown} */
  error = null;
  /** Tells an answer that is still wanted from one to an older question. */
  #turn = 0;
  #stale = false;
  #changed;

  /** @param {() => void} changed */
  constructor(changed) {
    this.#changed = changed;
  }

  /** @param {Query} query */
  find(query) {
    this.query = query;
    this.starts = [];
    return this.#load();
  }

  older() {
    if (this.next === null || this.searching) return;
    this.starts.push(this.next);
    return this.#load();
  }

  newer() {
    return this.starts.pop() === undefined ? undefined : this.#load();
  }

  /** Each request looks through a bounded stretch of ids, so a rare word takes several. */
  async #load() {
    const turn = ++this.#turn;
    let [before, rows] = [this.starts.at(-1), /** @type {Row[]} */ ([])];
    this.searching = true;
    while (this.searching) {
      const page = await this.#fetch(before, PAGE - rows.length, turn);
      if (!page) return;
      rows = [...rows, ...page.rows];
      before = page.next ?? undefined;
      this.searching = page.next !== null && rows.length < PAGE;
      this.#show(rows, page.next);
    }
    if (this.#stale) await this.refresh();
  }

  /** Takes in what is new or has changed, with one request however long the search took. */
  async refresh() {
    this.#stale = this.searching;
    if (this.searching) return;
    if (this.error) return this.#load();
    const page = await this.#fetch(this.starts.at(-1), PAGE, ++this.#turn);
    if (!page) return;
    if (page.rows.length === PAGE || page.next === null) return this.#show(page.rows, page.next);
    const { next } = page;
    const rows = [...page.rows, ...this.rows.filter((row) => row.id < next)];
    const last = rows.length > PAGE ? rows[PAGE - 1] : undefined;
    this.#show(rows.slice(0, PAGE), last?.id ?? (this.next && Math.min(next, this.next)));
  }

  /**
   * @param {number | undefined} before
   * @param {number} limit
   * @param {number} turn
   */
  async #fetch(before, limit, turn) {
    try {
      const page = await ask("records", { ...this.query, before, limit });
      if (turn !== this.#turn) return null;
      this.cut = page.cut;
      return page;
    } catch (error) {
      if (turn === this.#turn) {
        this.searching = false;
        this.cut = null;
        this.#show([], null, error);
      }
      return null;
    }
  }

  /**
   * @param {Row[]} rows
   * @param {number | null} next
   * @param {unknown} error
   */
  #show(rows, next, error = null) {
    Object.assign(this, { rows, next, error });
    this.#changed();
  }
}
