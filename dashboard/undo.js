// The dialog that shows what an undo would do, and then does it.

import { ask, Problem } from "./api.js";
import { drawChanges } from "./changes.js";
import { drawDiff } from "./diff.js";
import { button, fill, h, inBatches, select } from "./dom.js";
import { clientName, count } from "./format.js";
import { announce, dialog, failure, notice, section } from "./parts.js";
import { steadyButton } from "./steady.js";

/** @import { Conflict, LaterRecord, UndoReport, UndoRequest } from "./types.js" */

const MOST_LINKS = 10;
/** Asking again cannot change these answers. */
const NOTHING_TO_UNDO = /^There is nothing (left )?to undo/;

/**
 * @param {number} id
 * @param {LaterRecord[]} known
 */
function drawLater(id, known) {
  const leave = () => document.querySelector("dialog")?.close();
  const own = known.find((it) => it.id === id);
  const link = h("a", { href: `#timeline/${id}`, onclick: leave }, `#${id}`);
  return h("p", {}, "Later work in ", link, own && `, by ${clientName(own.client)}: ${own.summary}`);
}

/**
 * @param {Conflict} conflict
 * @param {LaterRecord[]} known
 */
const drawConflict = ({ target, record, why, diff, later_work, later_records }, known) =>
  h(
    "div.conflict",
    {},
    h("p", {}, h("code", {}, target), ` (record ${record}): ${why}`),
    inBatches(later_records, MOST_LINKS, (id) => drawLater(id, known)),
    (diff || later_work.shown.length > 0) && h("p.muted", {}, "How this record left it, and how it is now:"),
    diff && drawDiff(diff),
    later_work.shown.length > 0 && drawChanges(later_work),
  );

/**
 * @param {string} title
 * @param {Conflict[]} conflicts
 * @param {LaterRecord[]} known
 */
const drawConflicts = (title, conflicts, known) =>
  conflicts.length > 0 &&
  section(
    title,
    inBatches(conflicts, 20, (it) => drawConflict(it, known)),
  );

/**
 * @param {UndoReport} result
 * @param {boolean} fitsNowhere It was to leave what conflicts, and that is all of it
 */
function describe(
  { status, headline, place, changes, conflicts, later_records, gaps, warnings },
  fitsNowhere,
) {
  const isPreview = status === "dry_run" || status === "changed";
  const overwritten = conflicts.filter((conflict) => conflict.overwritten);
  const left = conflicts.filter((conflict) => !conflict.overwritten);
  return [
    fitsNowhere
      ? notice(
          "info",
          "Nothing else is left to undo.",
          "If you keep the later work, the undo changes nothing.",
        )
      : notice(status === "conflict" ? "bad" : status === "dry_run" ? "info" : "warn", headline),
    isPreview &&
      overwritten.length > 0 &&
      notice(
        "warn",
        `This overwrites later work, in ${count(overwritten.length, "conflict")}.`,
        "The undo records what it overwrites. To get that work back, undo the undo.",
      ),
    status !== "conflict" && warnings.length > 0 && notice("warn", "Check these after the undo", ...warnings),
    gaps.length > 0 && notice("warn", "Not restored", ...gaps),
    drawConflicts("Later work that is overwritten", overwritten, later_records),
    drawConflicts("Later work that blocks the undo", left, later_records),
    changes.shown.length > 0 &&
      section(`${isPreview ? "Would change" : "Changed"}${place && ` in ${place}`}`, drawChanges(changes)),
  ];
}

/**
 * Among the places of the records, and those that are open.
 * @param {(studio: string) => void} choose
 */
async function placeChooser(choose) {
  const [names, open] = await Promise.all([
    ask("names", {}).catch(() => null),
    ask("studios", {}).catch(() => []),
  ]);
  const places = new Map([...open, ...(names?.places ?? [])].map(({ studio, name }) => [studio, name]));
  return select("Place", [["", "Choose a place…"], ...places], (studio) => studio && choose(studio));
}

/**
 * @param {string} title
 * @param {UndoRequest} asked
 * @param {{ verb?: string, caution?: HTMLElement, onUndone?: () => void }} [options]
 */
export function openUndo(title, asked, { verb, caution, onUndone } = {}) {
  /** What is to be undone. A place, and later records, can join it. */
  let first = asked;
  const [body, footer] = [h("div.body", { "aria-live": "polite" }), h("footer")];
  const box = dialog(title, body, footer);
  box.classList.add("wide");
  send({ ...first, dry_run: true });

  /** @param {UndoRequest} more */
  function widen(more) {
    first = { ...first, ...more };
    return send({ ...first, dry_run: true });
  }

  /** @param {UndoRequest} request */
  async function send(request) {
    const doing = request.dry_run ? "Comparing with the place in Studio…" : "Undoing…";
    box.querySelector("button")?.focus();
    fill(body, h("p.working", {}, doing));
    fill(footer);
    try {
      const result = await ask("undo", request);
      if (result.status === "undone" || result.status === "partial") onUndone?.();
      // A person who closed the dialog while the undo ran must still hear how it ended.
      if (result.status === "undone" || !(box.open || request.dry_run)) {
        box.close();
        return announce(
          notice(
            result.status === "undone" ? "plain" : "warn",
            result.headline,
            ...result.warnings,
            ...result.gaps,
          ),
        );
      }
      const fitsNowhere = result.status === "conflict" && Boolean(request.partial);
      fill(body, caution, describe(result, fitsNowhere));
      const leave = button(result.status === "partial" || fitsNowhere ? "Close" : "Cancel", () =>
        box.close(),
      );
      fill(footer, leave, choices(result, request));
    } catch (error) {
      if (!(box.open || request.dry_run)) announce(failure(error));
      if (error instanceof Problem && NOTHING_TO_UNDO.test(error.message) && !first.studio) {
        fill(body, notice("info", error.message, "It is undone already, or it changed nothing."));
        return fill(
          footer,
          button("Close", () => box.close()),
        );
      }
      // Here the list takes the place of the command line's flag.
      const needsPlace = error instanceof Problem && error.hint?.includes("--studio");
      const chooser = (needsPlace || first.studio) && (await placeChooser((studio) => widen({ studio })));
      fill(body, needsPlace ? notice("warn", error.message) : failure(error));
      fill(
        footer,
        chooser,
        button("Try again", () => widen({})),
      );
    }
  }

  /**
   * @param {UndoReport} result
   * @param {UndoRequest} request
   */
  function choices({ status, undoes: ids, session, conflicts, plan }, request) {
    const { force, partial, confirmed } = request;
    // It does what was shown, or nothing.
    const go = (/** @type {UndoRequest} */ more) => () =>
      send({ ...first, force, partial, confirmed, plan: plan ?? request.plan, ...more });
    const preview = (/** @type {UndoRequest} */ how) => () => send({ ...first, dry_run: true, ...how });
    switch (status) {
      case "dry_run":
      case "changed":
        if (force) return [steadyButton("Overwrite and undo", go({}), ".danger")];
        if (partial) return [steadyButton("Undo all but the conflicts", go({}), ".primary")];
        return [
          steadyButton(
            (first.also ? undefined : verb) ?? `Undo ${count(ids.length, "record")}`,
            go({}),
            caution ? ".danger" : ".primary",
          ),
        ];
      case "unconfirmed":
        return [steadyButton("It is the same place: undo", go({ confirmed: session }), ".primary")];
      case "conflict": {
        const forceable = conflicts.filter((conflict) => conflict.forceable).length;
        const later = [...new Set(conflicts.flatMap((conflict) => conflict.later_records))];
        const which = later.length === 1 ? `record ${later[0]}` : count(later.length, "later record");
        const keep = later.length ? `Keep ${which}…` : "Skip the conflicts…";
        return [
          later.length > 0 &&
            button(`Undo ${which} too…`, () => widen({ also: [...(first.also ?? []), ...later] })),
          !partial && button(keep, preview({ partial: true })),
          !force &&
            forceable > 0 &&
            button("Overwrite later work…", preview({ force: true, partial: forceable < conflicts.length })),
        ];
      }
      default:
        return [];
    }
  }
}
