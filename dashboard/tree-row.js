// What one row of an outline says, and what it opens to.

import { drawDiff, drawSource } from "./diff.js";
import { h, inBatches } from "./dom.js";

/** @import { Pair, Row, Shown } from "./outline.js" */

const SIGNS = { added: "+", removed: "−", changed: "~" };
/** A row with more changed values than this lists them below itself. */
const MOST_INLINE = 2;
const BATCH = 100;

/** @param {Shown | null | undefined} value */
function swatch(value) {
  const colours = value?.colours.map((channels) => `rgb(${channels.join(" ")})`) ?? [];
  if (!colours.length) return null;
  const element = h("span.swatch");
  element.style.background = colours.length > 1 ? `linear-gradient(90deg, ${colours})` : `${colours}`;
  return element;
}

/** @param {Pair} pair */
function drawSides({ before, after }) {
  const [was, is] = before && after ? ["del", "ins"] : ["span.plain", "span.plain"];
  return h(
    "span.values",
    {},
    before && h(`${was}.value`, {}, swatch(before), before.text),
    before && after && h("span.arrow", {}, "→"),
    after && h(`${is}.value`, {}, swatch(after), after.text),
  );
}

/**
 * @param {number[] | undefined} indexes
 * @param {Pair[]} pairs
 */
const lookUp = (indexes, pairs) => indexes?.flatMap((index) => pairs[index] ?? []) ?? [];

/** @param {Row} row */
export const listsValues = ({ headline = [] }) => headline.length > MOST_INLINE;

/**
 * Whether it has more to show than its line does.
 * @param {Row} row
 */
export const hasContents = (row) =>
  Boolean(row.source) || listsValues(row) || (row.values?.length ?? 0) > (row.headline?.length ?? 0);

/** @param {string} note */
function drawNote(note) {
  const [, added, removed] = /^(\+\d+) (−\d+)$/.exec(note) ?? [];
  if (added) return h("span.lines", {}, h("ins", {}, added), " ", h("del", {}, removed));
  return h("span.note", {}, note);
}

/**
 * @param {Row} row
 * @param {Pair[]} pairs
 */
export function drawLabel(row, pairs) {
  const { status, name, about, notes = [], warnings = [], undone } = row;
  const inline = listsValues(row) ? [] : lookUp(row.headline, pairs);
  const colour = status !== "changed" && lookUp(row.values, pairs).find((pair) => pair.name === "Color");
  return [
    status && h("span.sign", { role: "img", "aria-label": status }, SIGNS[status]),
    h(
      "span.label",
      {},
      h("span.title", {}, name || '""'),
      about !== name && about && h("span.about", {}, about),
      colour && swatch(colour.after ?? colour.before),
      notes.map(drawNote),
      inline.map((pair) => h("span.pair", {}, h("span.about", {}, pair.name), drawSides(pair))),
      undone && h("span.badge", {}, undone),
      warnings.map((warning) => h("span.badge.warn", {}, warning)),
    ),
  ];
}

/**
 * @param {Row} row
 * @param {Pair[]} pairs
 * @param {boolean} hasChildren
 */
export function drawContents(row, pairs, hasChildren) {
  if (!hasContents(row)) return null;
  const own = lookUp(row.values ?? row.headline, pairs);
  const table = inBatches(own, BATCH, (pair) =>
    h("div.field", {}, h("span.name", {}, pair.name), drawSides(pair)),
  );
  const { before, after, diff } = row.source ?? {};
  const whole = after ?? before;
  const isAside = row.status !== "changed" && (hasChildren || row.source);
  const isSaid = row.status === "changed" && own.length === (row.headline?.length ?? 0) && !listsValues(row);
  const summary = h("summary", {}, own.length === 1 ? "1 value" : `${own.length} values`);
  return h(
    "div.contents",
    {},
    own.length > 0 && !isSaid && (isAside ? h("details", {}, summary, table) : table),
    diff
      ? drawDiff(diff, [before ?? "", after ?? ""])
      : row.status !== "changed" && whole && drawSource(whole, after ? "ins" : "del"),
  );
}
