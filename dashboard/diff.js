// A unified diff, drawn side by side.

import { button, h, inBatches } from "./dom.js";
import { highlight } from "./luau.js";

/** @import { Token } from "./luau.js" */
/** @typedef {{ number: number, text: string }} Line */
/** @typedef {{ old: number, now: number, count: number }} Gap Unchanged lines, by the numbers of the first */
/** @typedef {{ note: string } | { gap: Gap } | { old?: Line, now?: Line, same?: boolean }} Row */
/** @typedef {{ old?: Token[][], now?: Token[][] }} Texts The lines of each whole side, if they are known */

const BATCH = 400;

/**
 * Sets each run of removed lines beside the run that was added in its place.
 * @param {string} unified
 * @param {number} length How many lines the old text has, if that is known
 */
function parse(unified, length) {
  /** @type {Row[]} */
  const rows = [];
  /** @type {Line[][]} */
  const [removed = [], added = []] = [];
  let [old, now] = [1, 1];
  const endRun = () => {
    for (let at = 0; at < Math.max(removed.length, added.length); at++) {
      rows.push({ old: removed[at], now: added[at] });
    }
    removed.length = added.length = 0;
  };
  for (const line of unified.split("\n")) {
    const [sign, text] = [line[0], line.slice(1)];
    if (sign === "-") removed.push({ number: old++, text });
    else if (sign === "+") added.push({ number: now++, text });
    else endRun();
    if (sign === " ") rows.push({ old: { number: old++, text }, now: { number: now++, text }, same: true });
    if (sign === "\\") rows.push({ note: text });
    if (sign === "@") {
      // A range of no lines names the line before it.
      const starts = [...line.matchAll(/[-+](\d+),(\d+)/g)].map(
        (it) => Number(it[1]) + Number(it[2] === "0"),
      );
      const gap = { old, now, count: (starts[0] ?? old) - old };
      if (gap.count > 0 && (length || rows.length)) rows.push({ gap });
      [old = 1, now = 1] = starts;
    }
  }
  endRun();
  if (old <= length) rows.push({ gap: { old, now, count: length - old + 1 } });
  return rows;
}

/**
 * Where the stretch of a line in which it differs from `other` starts and ends.
 * @param {string} text
 * @param {string | undefined} other
 */
function differing(text, other) {
  const [ours = [], theirs = []] = [text, other].map((line) => line?.match(/\w+|\s+|[^\w\s]+/g) ?? []);
  const shortest = Math.min(ours.length, theirs.length);
  let [start, end] = [0, 0];
  while (start < shortest && ours[start] === theirs[start]) start++;
  while (start + end < shortest && ours.at(-1 - end) === theirs.at(-1 - end)) end++;
  const [before, after] = [ours.slice(0, start).join(""), ours.slice(ours.length - end).join("")];
  return `${before}${after}`.trim() ? [before.length, text.length - after.length] : [0, 0];
}

/** @param {Token[]} tokens */
const spell = (tokens) => tokens.map(({ text }) => text).join("");

/**
 * @param {Token[]} tokens
 * @param {Token[]} [other] The line on the other side
 */
function drawCode(tokens, other) {
  let [start = 0, stop = 0] = differing(spell(tokens), other && spell(other));
  const pieces = tokens.flatMap(({ kind, text }) => {
    const [from, to] = [Math.max(start, 0), Math.max(stop, 0)];
    [start, stop] = [start - text.length, stop - text.length];
    const middle = text.slice(from, to);
    const parts = middle ? [text.slice(0, from), h("em", {}, middle), text.slice(to)] : [text];
    return kind ? [h(`span.luau-${kind}`, {}, parts)] : parts;
  });
  return h("span.code", {}, pieces);
}

/**
 * @param {"del" | "ins" | "span"} tag
 * @param {number | undefined} number
 * @param {Token[] | undefined} tokens
 * @param {Token[]} [other]
 */
const side = (tag, number, tokens, other) =>
  tokens
    ? h(`${tag}.side`, {}, h("span.number", {}, String(number)), drawCode(tokens, other))
    : h("span.side.blank");

/**
 * @param {Gap} gap
 * @param {Texts} texts
 * @returns {HTMLElement}
 */
function drawGap({ old, now, count }, texts) {
  if (!texts.old) return h("div.gap", {}, "⋯");
  const element = h("div.gap", {}, button(`⋯ ${count.toLocaleString()} unchanged`, open, ".more"));
  function open() {
    const line = (/** @type {number} */ number) => ({ number, text: "" });
    const rows = Array.from({ length: count }, (_, at) => ({
      old: line(old + at),
      now: line(now + at),
      same: true,
    }));
    element.replaceWith(...inBatches(rows, BATCH, (row) => drawRow(row, texts)));
  }
  return element;
}

/**
 * @param {Row} row
 * @param {Texts} texts
 */
function drawRow(row, texts) {
  if ("note" in row) return h("div.gap", {}, row.note);
  if ("gap" in row) return drawGap(row.gap, texts);
  const [old, now] = /** @type {const} */ (["old", "now"]).map((which) => {
    const line = row[which];
    return line && (texts[which]?.[line.number - 1] ?? [{ kind: "", text: line.text }]);
  });
  const [left, right] = [row.old?.number, row.now?.number];
  if (row.same) return h("div.line.same", {}, side("span", left, old), side("span", right, now));
  return h("div.line", {}, side("del", left, old, now), side("ins", right, now, old));
}

/**
 * A carriage return is worth showing only where it may be the difference.
 * @param {string[]} sources
 */
function linesOf(...sources) {
  const isMixed = sources.some((source) => /(?<!\r)\n/.test(source));
  return sources.map((source) => highlight(isMixed ? source : source.replaceAll("\r\n", "\n")));
}

/**
 * @param {string} unified
 * @param {[before: string, after: string]} [sources] With these, it is coloured as Luau and its gaps open
 */
export function drawDiff(unified, sources) {
  const [old, now] = sources ? linesOf(...sources) : [];
  const rows = parse(unified, old?.length ?? 0);
  return h(
    "div.diff",
    {},
    inBatches(rows, BATCH, (row) => drawRow(row, { old, now })),
  );
}

/**
 * A script that came or went.
 * @param {string} source
 * @param {"del" | "ins"} tag
 */
export function drawSource(source, tag) {
  const lines = [...(linesOf(source)[0] ?? []).entries()];
  return h(
    "div.diff",
    {},
    inBatches(lines, BATCH, ([at, tokens]) => side(tag, at + 1, tokens)),
  );
}
