// Which rows of an outline are ticked, and how an undo is told so.

/** @import { Choice, Row } from "./outline.js" */
/** @typedef {{ row: Row, index: number, end: number, parent?: Branch, children: Branch[] }} Branch */

/**
 * Links each row to its parent and children. The first is a root that stands for all.
 * The branches inside one follow it, up to its `end`.
 * @param {Row[]} rows
 * @returns {[Branch, ...Branch[]]}
 */
export function link(rows) {
  /** @type {[Branch, ...Branch[]]} */
  const all = [{ row: { kind: "holder", name: "", depth: -1 }, index: 0, end: 1, children: [] }];
  const above = [...all];
  for (const row of rows) {
    above.length = row.depth + 1;
    /** @type {Branch} */
    const own = { row, index: all.length, end: all.length + 1, parent: above.at(-1), children: [] };
    own.parent?.children.push(own);
    above.push(own);
    all.push(own);
  }
  for (const own of all.toReversed()) own.end = own.children.at(-1)?.end ?? own.end;
  return all;
}

export class Selection {
  #branches;
  /** @type {boolean[]} Only an instance's own counts. */
  #ticked;
  /** How many instances, and how many ticked ones, come before each index. */
  #instances;
  #chosen;

  /** @param {Branch[]} branches */
  constructor(branches) {
    this.#branches = branches;
    this.#ticked = branches.map(() => false);
    this.#instances = this.#tally(() => true);
    this.#chosen = this.#tally(() => false);
  }

  /** @param {(index: number) => boolean | undefined} counts */
  #tally(counts) {
    let total = 0;
    const each = this.#branches.map(({ row, index }) =>
      row.kind === "instance" && counts(index) ? ++total : total,
    );
    return [0, ...each];
  }

  /** @param {Branch} branch */
  within({ index, end }) {
    const [ticked = 0, all = 0] = [this.#chosen, this.#instances].map(
      (sums) => (sums[end] ?? 0) - (sums[index] ?? 0),
    );
    return { ticked, all };
  }

  /** @param {Branch} branch */
  toggle(branch) {
    const { ticked, all } = this.within(branch);
    this.#ticked.fill(ticked < all, branch.index, branch.end);
    this.#chosen = this.#tally((index) => this.#ticked[index]);
  }

  /** What an undo takes as `only` and `except`: the shorter way to say it. */
  choices() {
    if (this.#chosen.at(-1) === this.#instances.at(-1)) return { only: [], except: [] };
    const [picked, spared] = [this.#choices(false), this.#choices(true)];
    const isShorter = spared.except.length < picked.only.length + picked.except.length;
    // With anything in `only`, what no choice covers is left alone.
    return !spared.only.length && isShorter ? spared : picked;
  }

  /**
   * A choice covers an instance's descendants, so only one that differs from its ancestor is named.
   * @param {boolean} otherwise What happens to whatever no choice covers
   */
  #choices(otherwise) {
    /** @type {{ only: Choice[], except: Choice[] }} */
    const choices = { only: [], except: [] };
    // What was removed goes by the ancestors that it had at the start, which may have moved since.
    const losses = this.#branches.filter(({ row }) => row.status === "removed");
    const losers = new Set(losses.map(({ parent }) => parent));
    for (const loser of losers) losers.add(loser?.parent);
    /** @type {boolean[]} */
    const covered = [];
    for (const branch of this.#branches) {
      const { kind, path, status, foreign } = branch.row;
      const inherited = covered[branch.parent?.index ?? 0] ?? otherwise;
      const own = kind === "instance" ? Boolean(this.#ticked[branch.index]) : inherited;
      covered.push(own);
      const mayHaveMoved = kind === "instance" && status === "changed" && losers.has(branch);
      if (!path || !(own !== inherited || mayHaveMoved || foreign)) continue;
      const side = status === "removed" ? "start" : "end";
      choices[own ? "only" : "except"].push(foreign ? path : { path, side });
    }
    return choices;
  }
}
