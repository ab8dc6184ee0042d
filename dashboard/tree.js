// A diff as a tree like Studio's Explorer. It asks nothing of a server, so a saved report uses it too.

import { button, h } from "./dom.js";
import { link, Selection } from "./selection.js";
import { drawContents, drawLabel, hasContents, listsValues } from "./tree-row.js";

/** @import { Child } from "./dom.js" */
/** @import { Outline } from "./outline.js" */
/** @import { Branch } from "./selection.js" */
/**
 * @typedef {object} Options
 * @property {(path: string | null) => void} [onFocus]
 * @property {(ticked: number) => void} [onSelect] Without it there are no checkboxes
 * @property {(id: number) => Child} [recordLink]
 */
/** @typedef {{ item: HTMLElement, line: HTMLElement, box?: HTMLInputElement, inside?: HTMLElement }} Drawn */

const BATCH = 100;
/** Rows open by themselves until about this many lines have been drawn. */
const BUDGET = 800;
/** Past this depth, rows are not indented further. */
const DEEPEST = 12;
const MOST_RECORDS = 8;

/**
 * @param {Outline["remarks"][number]} remark
 * @param {Options} options
 */
function drawRemark({ words, records }, { recordLink = (id) => `#${id}` }) {
  const listed = records.slice(0, MOST_RECORDS).flatMap((id) => [" ", recordLink(id)]);
  const rest = records.length > MOST_RECORDS && ` and ${records.length - MOST_RECORDS} more`;
  return h("p.notice.warn", {}, `${words}:`, listed, rest);
}

class Tree {
  /** @type {Map<Branch, Drawn>} */
  #drawn = new Map();
  /** @type {Branch | undefined} */
  #current;
  #budget = BUDGET;
  #branches;
  #pairs;
  #options;
  #selection;
  /** @type {Set<Branch>} The new and edited scripts, and all that holds one. */
  #scripted = new Set();
  #all;
  #list;
  element;

  /**
   * @param {Outline} outline
   * @param {Options} options
   */
  constructor({ rows, values, remarks }, options) {
    this.#branches = link(rows);
    this.#pairs = values;
    this.#options = options;
    this.#selection = new Selection(this.#branches);
    for (const own of this.#branches.toReversed()) {
      if (own.row.source && own.row.status !== "removed") this.#scripted.add(own);
      if (own.parent && this.#scripted.has(own)) this.#scripted.add(own.parent);
    }
    const [root] = this.#branches;
    this.#all = this.#checkbox(root, "Select all");
    this.#list = h("div.branches", { role: "tree", "aria-label": "Changes" }, this.#batch(root.children));
    this.#list.querySelector(".branch")?.setAttribute("tabindex", "0");
    const header = h("header", {}, this.#all && h("label", {}, this.#all, "Select all"), this.#totals());
    this.element = h(
      "div.outline",
      {},
      remarks.map((remark) => drawRemark(remark, options)),
      rows.length
        ? h("div.sheet", {}, header, this.#list)
        : h("p.muted", {}, "The records add up to no change."),
    );
  }

  choices() {
    return this.#selection.choices();
  }

  /** Gives the keyboard to the tree. */
  enter() {
    /** @type {HTMLElement | null} */ (this.#list.querySelector('[tabindex="0"]'))?.focus();
  }

  /**
   * Opens all that holds an instance, and scrolls to it.
   * @param {string} path
   * @param {string} [status] For a path that was one instance's at the start and is another's at the end
   */
  reveal(path, status) {
    const found = this.#branches.filter(({ row }) => row.path === path);
    const wanted = found.find(({ row }) => row.status === status) ?? found[0];
    const lineage = [];
    for (let own = wanted; own?.parent; own = own.parent) lineage.push(own);
    for (const own of lineage.reverse()) {
      const holder = own.parent && this.#drawn.get(own.parent)?.inside;
      // It is drawn ahead of its batch.
      if (!this.#drawn.has(own))
        (holder ?? this.#list).querySelector(":scope > .more")?.before(this.#draw(own));
      if (own !== wanted) this.#open(own, true);
    }
    if (wanted) this.#drawn.get(wanted)?.line.focus();
  }

  #totals() {
    const totals = { added: 0, removed: 0, changed: 0 };
    for (const { row } of this.#branches) if (row.kind === "instance" && row.status) totals[row.status]++;
    const each = Object.entries(totals).filter(([, total]) => total);
    return each.map(([status, total]) =>
      h(`span.total.${status}`, {}, `${total.toLocaleString()} ${status}`),
    );
  }

  /**
   * @param {Branch} branch
   * @param {string} label
   */
  #checkbox(branch, label) {
    if (!this.#options.onSelect) return undefined;
    const box = /** @type {HTMLInputElement} */ (
      h("input", { type: "checkbox", "aria-label": label, onchange: () => this.#toggle(branch) })
    );
    this.#showTick(branch, box);
    return box;
  }

  /**
   * @param {Branch} branch
   * @param {HTMLInputElement | undefined} box
   */
  #showTick(branch, box) {
    const { ticked, all } = this.#selection.within(branch);
    if (box) Object.assign(box, { checked: ticked === all, indeterminate: ticked > 0 && ticked < all });
  }

  /** @param {Branch} branch */
  #toggle(branch) {
    const [root] = this.#branches;
    this.#selection.toggle(branch);
    this.#showTick(root, this.#all);
    for (const [own, { box }] of this.#drawn) this.#showTick(own, box);
    this.#options.onSelect?.(this.#selection.within(root).ticked);
  }

  /**
   * @param {Branch[]} branches
   * @returns {HTMLElement[]}
   */
  #batch(branches) {
    const rest = branches.slice(BATCH);
    const more = button(
      `Show more (${rest.length.toLocaleString()} left)`,
      () => {
        this.#budget = BUDGET;
        more.replaceWith(...this.#batch(rest));
        if (rest[0]) this.#drawn.get(rest[0])?.line.focus();
      },
      ".more",
    );
    const items = branches.slice(0, BATCH).map((own) => this.#drawn.get(own)?.item ?? this.#draw(own));
    return rest.length ? [...items, more] : items;
  }

  /** @param {Branch} branch */
  #draw(branch) {
    const { row, children } = branch;
    const box = this.#checkbox(branch, `Select ${row.kind === "instance" ? row.path : row.name}`);
    if (box) box.tabIndex = -1;
    const line = h(
      `div.branch.${row.kind}.${row.status ?? "same"}`,
      {
        role: "treeitem",
        tabindex: "-1",
        title: row.path,
        "aria-level": String(row.depth + 1),
        "aria-expanded": (children.length > 0 || hasContents(row)) && "false",
        onfocus: () => this.#focus(branch),
        onkeydown: (event) => this.#press(branch, /** @type {KeyboardEvent} */ (event)),
        onclick: ({ target }) => {
          line.focus();
          if (target !== box && getSelection()?.isCollapsed)
            this.#open(branch, line.ariaExpanded === "false");
        },
      },
      h("span.twist"),
      box,
      ...drawLabel(row, this.#pairs),
    );
    const item = h("div", { role: "none" }, line);
    this.#drawn.set(branch, { item, line, box });
    const isWhole = row.status === "added" || row.status === "removed";
    const isTelling = listsValues(row) || (row.kind !== "group" && !isWhole && children.length > 0);
    if (--this.#budget > 0 && (isTelling || this.#scripted.has(branch))) this.#expand(branch, true);
    return item;
  }

  /**
   * @param {Branch} branch
   * @param {boolean} isOpen
   */
  #open(branch, isOpen) {
    this.#budget = BUDGET;
    this.#expand(branch, isOpen);
  }

  /**
   * @param {Branch} branch
   * @param {boolean} isOpen
   */
  #expand(branch, isOpen) {
    const [{ row, children }, drawn] = [branch, this.#drawn.get(branch)];
    if (!drawn?.line.ariaExpanded) return;
    drawn.line.ariaExpanded = String(isOpen);
    if (isOpen && !drawn.inside) {
      const contents = drawContents(row, this.#pairs, children.length > 0);
      // Nesting costs the browser more than a line does.
      this.#budget -= 5 + (contents?.querySelectorAll(".side, .field").length ?? 0);
      const selector = row.depth < DEEPEST ? "div.inside" : "div";
      drawn.inside = h(selector, { role: "group" }, contents, this.#batch(children));
      drawn.item.append(drawn.inside);
    }
    if (drawn.inside) drawn.inside.hidden = !isOpen;
  }

  /**
   * The tree is one stop for the Tab key.
   * @param {Branch} branch
   */
  #focus(branch) {
    if (branch === this.#current) return;
    this.#current = branch;
    for (const [own, { line }] of this.#drawn) {
      line.tabIndex = own === branch ? 0 : -1;
      line.classList.toggle("current", own === branch);
    }
    this.#options.onFocus?.(branch.row.path ?? branch.parent?.row.path ?? null);
  }

  /**
   * @param {Branch} branch
   * @param {KeyboardEvent} event
   */
  #press(branch, event) {
    const line = this.#drawn.get(branch)?.line;
    if (!line || event.ctrlKey || event.metaKey || event.altKey) return;
    const step = (/** @type {number} */ by) => {
      const all = /** @type {NodeListOf<HTMLElement>} */ (this.#list.querySelectorAll(".branch"));
      const lines = [...all].filter((it) => it.checkVisibility());
      lines[lines.indexOf(line) + by]?.focus();
    };
    const [isOpen, isClosed] = [line.ariaExpanded === "true", line.ariaExpanded === "false"];
    const above = branch.parent && this.#drawn.get(branch.parent);
    /** @type {Record<string, () => unknown>} */
    const acts = {
      ArrowDown: () => step(1),
      ArrowUp: () => step(-1),
      ArrowRight: () => (isClosed ? this.#open(branch, true) : step(1)),
      ArrowLeft: () => (isOpen ? this.#open(branch, false) : above?.line.focus()),
      Enter: () => this.#open(branch, isClosed),
      " ": () => this.#toggle(branch),
    };
    if (!acts[event.key]) return;
    event.preventDefault();
    acts[event.key]?.();
  }
}

/**
 * @param {Outline} outline
 * @param {Options} [options]
 */
export const drawOutline = (outline, options = {}) => new Tree(outline, options);
