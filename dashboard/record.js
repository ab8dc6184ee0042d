// One record in full.

import { ask } from "./api.js";
import { drawChanges } from "./changes.js";
import { button, fill, h } from "./dom.js";
import { clock, when } from "./format.js";
import { argumentList, badge, facts, failure, notice, outcomeBadge, section } from "./parts.js";
import { protectButton } from "./protected.js";
import { drawOutline } from "./tree.js";
import { openUndo } from "./undo.js";

/** @import { Detail, Hold, Place } from "./types.js" */

const MOST_LINKS = 30;

/** @param {number} id */
export const recordLink = (id) => h("a", { href: `#timeline/${id}` }, `#${id}`);

/** @param {Place} place */
export function placeName({ name, place_id, file, data_model }) {
  const which = file ?? (place_id ? `place ${place_id}` : "unpublished");
  return `${name} (${which}${data_model === "edit" ? "" : `, playtest ${data_model}`})`;
}

/** @param {Hold} hold */
export function releaseButton({ id, reason }) {
  const caution = notice("bad", "This puts a suspicious insert back into the place.", reason);
  return button(
    "Release…",
    () => openUndo(`Release #${id}`, { ids: [id] }, { verb: "Release it", caution }),
    ".undo",
  );
}

/**
 * An undo is taken back whole, so its button counts all the records that it held.
 * @param {Detail} record
 */
function reverseButton({ undone_by, reversal: { id, redoes, records } }) {
  const verb = redoes ? "Redo" : "Undo";
  const label = records > 1 ? `${verb} all ${records}` : `${verb}${undone_by && !redoes ? " again" : ""}`;
  const what = records > 1 ? `the ${records} records` : "the record";
  const title = `${verb} ${what} that #${id} ${redoes ? "undid" : "brought back"}`;
  return button(`${label}…`, () => openUndo(title, { ids: [id] }, { verb: label }), ".undo");
}

/** @param {Detail} record */
function actions(record) {
  const { id, outcome, undone_by, partly_undone_by, undoes, undoable, has_changes, hold } = record;
  if (hold) return [releaseButton(hold)];
  if (outcome === "waiting") return [h("a.button.primary", { href: "#approvals" }, "Review this request")];
  if (undone_by) return [reverseButton(record)];
  if (undoable === "none" || !has_changes) return [];
  if (undoes.length) return [reverseButton(record)];
  const [label, title] = partly_undone_by?.length
    ? ["Undo the rest…", `Undo the rest of #${id}`]
    : ["Undo…", `Undo #${id}`];
  return [
    button("Undo all since…", () => openUndo(`Undo #${id} and all that came after`, { from: id })),
    button(label, () => openUndo(title, { ids: [id] }), ".primary.undo"),
  ];
}

/** @param {Detail} record */
function undoBadge({ undone_by, partly_undone_by, undoable, has_changes }) {
  if (undone_by) return badge(["undone by ", recordLink(undone_by)]);
  if (partly_undone_by?.length)
    return badge(["partly undone by", ...partly_undone_by.flatMap((id) => [" ", recordLink(id)])], "warn");
  if (undoable === "none") return has_changes && badge("cannot be undone", "warn");
  return undoable === "full" ? badge("can be undone") : badge("can be partly undone", "warn");
}

/** @param {Detail} record */
function details(record) {
  const { undoes, steps, place, scope, destinations, resumes } = record;
  const undone = undoes.slice(0, MOST_LINKS).flatMap((id) => [recordLink(id), " "]);
  return facts([
    ["Place", place && placeName(place)],
    ["Class", scope ? `${record.class}, ${scope}` : record.class],
    ["Decision", [`${record.decision}, by rule `, h("code", {}, record.rule)]],
    ["Asked by", resumes !== null && [recordLink(resumes), ", which lists any changes"]],
    ["Grants", record.grants.join("\n")],
    ["Undoes", undoes.length > 0 && [...undone, undoes.length > MOST_LINKS && "…"]],
    ["Steps", steps.map((step) => `${step.outcome} ${clock(step.time)}`).join(" → ")],
    ["Reaches", destinations?.map((to) => `${to.kind} ${to.name}: ${to.script}, line ${to.line}`).join("\n")],
    ["Known from", record.evidence],
    ["Bridge", record.bridge],
  ]);
}

/**
 * Asked for apart from the record, which is looked at again whenever the journal grows.
 * @param {number} id
 */
function changesOf(id) {
  const holder = h("div.changes", {}, h("p.working", {}, "Reading the changes…"));
  ask("changes", { id }).then(
    (answer) => {
      if ("list" in answer) return fill(holder, drawChanges(answer.list));
      const [paths, offer] = [new Map(answer.protectable), h("p.offer")];
      const onFocus = (/** @type {string | null} */ path) => {
        const own = paths.get(path ?? "");
        fill(offer, own ? protectButton(own) : "To protect a changed instance, click it.");
      };
      onFocus(null);
      // The record says these things itself.
      fill(
        holder,
        drawOutline({ ...answer.outline, remarks: [] }, { onFocus }).element,
        paths.size > 0 && offer,
      );
    },
    (error) => fill(holder, failure(error)),
  );
  return holder;
}

/** @param {Detail} record */
export function drawRecord(record) {
  const { id, tool, client, time, outcome, reason, error, gaps, has_changes, hold } = record;
  // The details link to the records that an undo took back.
  const given = record.arguments.filter(({ name }) => name !== "ids" || !record.undoes.length);
  const heading = h(
    "div.heading",
    {},
    h("h2", {}, h("span.muted", {}, `#${id} `), h("span.tool", {}, tool)),
    h(
      "p.meta",
      {},
      outcomeBadge(outcome),
      undoBadge(record),
      h("span", {}, client),
      record.place && h("span", {}, record.place.name),
      h("span", {}, when(time)),
    ),
  );
  return h(
    "article.record",
    {},
    h("a.back", { href: "#timeline" }, "← Timeline"),
    h("header", {}, heading, h("div.actions", {}, actions(record))),
    record.label && h("p", {}, h("span.muted", {}, "Labelled "), h("q", {}, record.label)),
    reason && notice(outcome === "refused" ? "bad" : outcome === "waiting" ? "warn" : "plain", reason),
    hold &&
      hold.id !== id &&
      notice("bad", "It looks suspicious, so it was taken out of the place", hold.reason),
    error && error !== reason && notice("bad", "Error", error),
    gaps.length > 0 && notice("warn", "Not covered by an undo", ...gaps),
    has_changes && section("Changes", changesOf(id)),
    given.length > 0 && section("Arguments", argumentList(given)),
    section("Details", details(record)),
  );
}
