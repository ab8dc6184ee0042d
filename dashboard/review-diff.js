// The right half of Review: one task, or all since a point, with what can be done about it.

import { ask } from "./api.js";
import { button, fill, h, select } from "./dom.js";
import { count } from "./format.js";
import { empty, failure } from "./parts.js";
import { drawPicture } from "./picture.js";
import { recordLink } from "./record.js";
import { drawOutline } from "./tree.js";
import { openUndo } from "./undo.js";

/** @import { Child } from "./dom.js" */
/** @import { Reviewed, Tasks, Wanted } from "./outline.js" */
/** @import { UndoRequest } from "./types.js" */
/**
 * @typedef {object} Subject
 * @property {Wanted} wanted
 * @property {string} stamp Changes when its diff may have
 * @property {(answer: Reviewed) => { title: string, meta: Child[], undo: string, undoing: string }} describe
 * @property {(answer: Reviewed, list: Tasks) => Child} mark Its `list` is as it was when the diff was asked for
 * @property {Tasks} list
 */

export class DiffPane {
  element = h("div.detail", { tabindex: "-1" });
  /** @type {Subject | undefined} The latest word on what is shown. */
  #subject;
  /** @type {{ answer: Reviewed, stamp: string, list: Tasks } | undefined} */
  #loaded;
  /** @type {ReturnType<typeof drawOutline> | undefined} */
  #tree;
  /** @type {ReturnType<typeof drawPicture> | undefined} */
  #picture;
  /** @type {number | undefined} A record of the place that is shown. Only the person changes the place. */
  #place;
  #turn = 0;
  #ticked = 0;
  #isLoading = false;
  /** Whether the person has begun on it. It is then not redrawn under their hands. */
  #isHeld = false;
  #header = h("header");
  #bar = h("div.bar");

  constructor() {
    for (const name of ["click", "keydown"]) {
      this.element.addEventListener(name, ({ target }) => {
        this.#isHeld ||= target instanceof Element && target.closest(".change") !== null;
      });
    }
  }

  /** @param {HTMLElement} message */
  clear(message) {
    this.#subject = undefined;
    this.#drop();
    fill(this.element, h("a.back", { href: "#review" }, "← Tasks"), message);
  }

  /** @param {Subject} subject */
  show(subject) {
    const isSame = JSON.stringify(subject.wanted) === JSON.stringify(this.#subject?.wanted);
    this.#subject = subject;
    if (!isSame) {
      this.#place = undefined;
      this.#drop();
      fill(this.element, h("p.working", {}, "Reading the journal…"));
      this.#load();
    } else if (!this.#isLoading) {
      if (subject.stamp !== this.#loaded?.stamp && !this.#isHeld) this.#load(true);
      else this.#drawControls();
    }
  }

  enter() {
    this.#tree?.enter();
  }

  /** @param {string} selector */
  press(selector) {
    const buttons = /** @type {NodeListOf<HTMLElement>} */ (this.element.querySelectorAll(selector));
    [...buttons].at(-1)?.click();
  }

  #drop() {
    this.#turn++;
    this.#picture?.dispose();
    this.#loaded = this.#tree = this.#picture = undefined;
    this.#ticked = 0;
    this.#isHeld = this.#isLoading = false;
  }

  /** @param {boolean} [isUnasked] It then gives way if the person begins on the tree meanwhile. */
  async #load(isUnasked) {
    if (!this.#subject) return;
    const [{ wanted, stamp, list }, turn] = [this.#subject, ++this.#turn];
    this.#isLoading = true;
    try {
      const answer = await ask("diff", { ...wanted, place: this.#place });
      if (turn !== this.#turn) return;
      if (isUnasked && this.#isHeld) {
        this.#isLoading = false;
        this.#drawControls();
        return;
      }
      this.#drop();
      this.#loaded = { answer, stamp, list };
      this.#place = answer.outline?.records[0];
      this.#draw(answer);
      this.#addPicture({ ...wanted, place: this.#place });
    } catch (error) {
      if (turn === this.#turn) this.clear(h("div.record", {}, failure(error)));
      return;
    }
    // More may have been written meanwhile.
    this.show(this.#subject);
  }

  /** @param {Reviewed} answer */
  #draw(answer) {
    const { outline, places } = answer;
    const tick = (/** @type {number} */ ticked) => {
      this.#ticked = ticked;
      this.#drawControls();
    };
    const onSelect = this.#subject?.describe(answer).undo ? tick : undefined;
    const onFocus = (/** @type {string | null} */ path) => this.#picture?.highlight(path);
    this.#tree = outline ? drawOutline(outline, { onSelect, onFocus, recordLink }) : undefined;
    const choose = (/** @type {number | undefined} */ place) => {
      this.#place = place;
      this.#load();
    };
    /** @type {[number | undefined, string][]} */
    const options = places.map(({ record, name }) => [record ?? undefined, name ?? "No place"]);
    const chooser = places.length > 1 && select("Place shown", options, choose, this.#place);
    const article = h(
      "article.record",
      {},
      h("a.back", { href: "#review" }, "← Tasks"),
      this.#header,
      chooser && h("p.meta", {}, `${places.length} places were changed. Showing`, chooser),
      h("div.change", {}, this.#tree?.element ?? empty("Nothing yet", "Nothing has changed since then.")),
    );
    fill(this.element, article, this.#bar);
  }

  /**
   * The tree does not wait for it, since it may have to ask Studio.
   * @param {Wanted} wanted
   */
  async #addPicture(wanted) {
    const tree = this.#tree;
    if (!tree) return;
    try {
      const scene = await ask("scene", wanted);
      if (!scene || tree !== this.#tree) return;
      this.#picture = drawPicture(scene, { onPick: (path, status) => path && tree.reveal(path, status) });
      tree.element.before(this.#picture.element);
    } catch (error) {
      tree.element.prepend(failure(error));
    }
  }

  /**
   * @param {string} title
   * @param {UndoRequest} request
   * @param {string} [verb]
   */
  #undo(title, request, verb) {
    const tree = this.#tree;
    // What has come of it is shown at once. A preview alone leaves the ticks as they are.
    const onUndone = () => {
      if (!this.#subject || tree !== this.#tree) return;
      this.#isHeld = false;
      this.show(this.#subject);
    };
    openUndo(title, request, { verb, onUndone });
  }

  #drawControls() {
    if (!this.#subject || !this.#loaded) return;
    const { answer, stamp, list } = this.#loaded;
    const { title, meta, undo, undoing } = this.#subject.describe(answer);
    // The records that are shown, and none that came since.
    const records = { ids: answer.outline?.records ?? [], ids_are_range: true };
    const canUndo = Boolean(undo && answer.outline?.rows.length);
    const actions = [
      canUndo && button(`${undo}…`, () => this.#undo(undoing, records), ".undo"),
      this.#subject.mark(answer, list),
    ];
    const hadFocus = this.#header.querySelector(".mark:focus");
    const heading = h("div.heading", {}, h("h2", {}, title), h("p.meta", {}, meta));
    fill(this.#header, heading, h("div.actions", {}, actions));
    if (hadFocus) /** @type {HTMLElement | null} */ (this.#header.querySelector(".mark"))?.focus();

    const selected = count(this.#ticked, "instance");
    const undoSelected = () =>
      this.#undo(`Undo the changes to ${selected}`, { ...records, ...this.#tree?.choices() }, "Undo these");
    const isStale = stamp !== this.#subject.stamp;
    fill(
      this.#bar,
      isStale &&
        h(
          "span.stale",
          {},
          "There are newer changes.",
          button("Show them", () => this.#load(), ".more"),
        ),
      this.#ticked > 0 && [
        h("span", {}, `${selected} selected`),
        button("Undo selected…", undoSelected, ".primary.undo"),
      ],
    );
  }
}
