// A list of changes that is no diff of the journal, such as a preview, as a tree like Studio's Explorer.

import { drawDiff } from "./diff.js";
import { fill, h, inBatches } from "./dom.js";
import { count } from "./format.js";
import { badge } from "./parts.js";

/** @import { Change, Changes, Segment, Value } from "./types.js" */
/** @typedef {{ segment: Segment, changes: Change[], children: Map<string, Branch>, size: number }} Branch */

const BATCH = 100;
/** This many siblings with the same changes share a line. */
const FEWEST_ALIKE = 3;
/** A branch with more changes than this starts closed, unless it has no siblings. */
const MOST_OPEN = 40;

/**
 * @param {Segment} segment
 * @returns {Branch}
 */
const sprout = (segment) => ({ segment, changes: [], children: new Map(), size: 0 });

/** @param {Change[]} changes */
function grow(changes) {
  const root = sprout({ name: "game", class: "DataModel", index: 1, count: 1 });
  for (const change of changes) {
    let branch = root;
    for (const segment of change.path) {
      const key = JSON.stringify([segment.name, segment.class, segment.index]);
      const child = branch.children.get(key) ?? sprout(segment);
      branch.children.set(key, child);
      branch = child;
      branch.size++;
    }
    branch.changes.push(change);
  }
  return root;
}

/**
 * @param {"del" | "ins"} tag
 * @param {string} type
 * @param {string} text
 */
function drawValue(tag, type, text) {
  const element = h(`${tag}.value`, {}, type === "string" ? JSON.stringify(text) : text);
  const channels = type === "Color3" && /\((.*)\)/.exec(text)?.[1]?.split(", ").map(Number);
  if (channels) {
    const swatch = h("span.swatch");
    swatch.style.backgroundColor = `color(srgb ${channels.join(" ")})`;
    element.prepend(swatch);
  }
  return element;
}

/**
 * @param {string} label
 * @param {Value} before
 * @param {Value} after
 */
const arrow = (label, before, after) =>
  h(
    "div.field",
    {},
    h("span.name", {}, label),
    h(
      "span.values",
      {},
      drawValue("del", before.type, before.value),
      h("span.arrow", {}, "→"),
      drawValue("ins", after.type, after.value),
    ),
  );

/** @param {Change} change */
function drawChange(change) {
  if (change.kind === "script") return drawDiff(change.diff);
  if (change.kind === "move") {
    return arrow("Parent", { type: "Instance", value: change.from }, { type: "Instance", value: change.to });
  }
  if (change.kind !== "set") return document.createDocumentFragment();
  const { kind, name = "Source" } = change.field;
  if (kind === "voxels") return h("div.field", {}, h("span.name", {}, "Terrain"), `changed in ${name}`);
  return arrow(
    kind === "attribute" || kind === "tag" ? `${name} (${kind})` : name,
    change.before,
    change.after,
  );
}

/** @param {Change} change */
function fate(change) {
  if (change.kind !== "create" && change.kind !== "remove") return null;
  const inside = change.count > 1 ? ` with ${count(change.count - 1, "descendant")}` : "";
  return change.kind === "create" ? badge(`created${inside}`, "good") : badge(`removed${inside}`, "bad");
}

/** @param {Branch} branch */
const label = ({ segment, changes }) => [
  h("span.instance", {}, segment.name.replaceAll("\n", "\\n") || '""'),
  segment.count > 1 && segment.index > 0 && h("span.class", {}, `${segment.index} of ${segment.count}`),
  segment.class !== segment.name && h("span.class", {}, segment.class),
  ...changes.map(fate),
];

/**
 * @param {Branch} branch
 * @returns {Node[]}
 */
function contents({ changes, children, size }) {
  const open = size <= MOST_OPEN || children.size === 1;
  return [
    ...inBatches(changes, BATCH, drawChange),
    ...inBatches(alike([...children.values()]), BATCH, (group) => drawGroup(group, open)),
  ];
}

/**
 * Groups the siblings whose values have changed in the same way. Each other is a group of its own.
 * @param {Branch[]} siblings
 */
function alike(siblings) {
  /** @type {Map<Branch | string, Branch[]>} */
  const groups = new Map();
  for (const branch of siblings) {
    const { changes, children, segment } = branch;
    const isPlain = !children.size && changes.every(({ kind }) => kind === "set");
    const key = isPlain ? JSON.stringify([segment.class, changes.map((it) => ({ ...it, path: 0 }))]) : branch;
    const group = groups.get(key) ?? [];
    groups.set(key, group);
    group.push(branch);
  }
  return [...groups.values()].flatMap((all) => (all.length < FEWEST_ALIKE ? all.map((it) => [it]) : [all]));
}

/**
 * @param {Branch[]} group
 * @param {boolean} open
 * @returns {Node}
 */
function drawGroup(group, open) {
  const [first, second] = group;
  if (!first) return document.createDocumentFragment();
  if (!second) return drawBranch(first, open);
  const names = h("div.inside");
  const leaves = () => inBatches(group, BATCH, (branch) => h("div.leaf", {}, label(branch)));
  const summary = h(
    "summary",
    {},
    h("span.instance", {}, `${group.length.toLocaleString()} × ${first.segment.class}`),
    h("span.class", {}, `${first.segment.name}, ${second.segment.name}, …`),
  );
  const list = h(
    "details",
    { ontoggle: () => names.hasChildNodes() || fill(names, leaves()) },
    summary,
    names,
  );
  return h("div.alike", {}, list, h("div.inside", {}, first.changes.map(drawChange)));
}

/**
 * @param {Branch} branch
 * @param {boolean} open
 */
function drawBranch(branch, open) {
  if (!branch.children.size && branch.changes.every(fate)) return h("div.leaf", {}, label(branch));
  const inside = h("div.inside", {}, open && contents(branch));
  const total = !open && h("span.class", {}, `· ${count(branch.size, "change")}`);
  const ontoggle = () => inside.hasChildNodes() || fill(inside, contents(branch));
  return h("details", { open, ontoggle }, h("summary", {}, label(branch), total), inside);
}

/** @param {Changes} changes */
export function drawChanges({ shown, left_out }) {
  const rest =
    left_out > 0 &&
    h("p.muted", {}, `${count(left_out, "more change")} not shown, because the list is too long.`);
  return h("div.tree", {}, contents(grow(shown)), rest);
}
