// The form that runs a skill through the gate.

import { ask, Problem } from "./api.js";
import { button, fill, h, select } from "./dom.js";
import { dialog, failure, notice } from "./parts.js";
import { steadyButton } from "./steady.js";

/** @import { Run, Skill } from "./types.js" */

/**
 * What is typed is JSON if it reads as JSON, and else text. So is a number that would lose a
 * digit, such as the version 1.10.
 * @param {string} typed
 */
function valueIn(typed) {
  try {
    const value = JSON.parse(typed);
    return typeof value === "number" && String(value) !== typed.trim() ? typed : value;
  } catch {
    return typed;
  }
}

/** @param {string} typed */
function reading(typed) {
  const value = valueIn(typed);
  if (typeof value === "number") return "Sent as a number. For text, put it in quotes.";
  if (typeof value !== "string") return "Sent as JSON. For text, put it in quotes.";
  const isNumeric = value === typed && Number.isFinite(Number(typed));
  return isNumeric ? `Sent as text. For a number, write ${Number(typed)}.` : "Sent as text.";
}

/**
 * @param {string} label
 * @param {string} help
 */
function field(label, help) {
  const input = document.createElement("input");
  input.spellcheck = false;
  const row = h(
    "label.entry",
    {},
    h("span", {}, h("code", {}, label), " ", h("span.muted", {}, help)),
    input,
  );
  return { label, input, row };
}

/** @param {Skill["args"][number]} argument */
function argumentField({ name, description }) {
  const [own, note] = [field(name, description), h("small.muted")];
  own.input.addEventListener("input", () => fill(note, own.input.value && reading(own.input.value)));
  own.row.append(note);
  return own;
}

/** Names the one open place, or has the person choose among several. */
function placeField() {
  const row = h("div.entry", {}, h("span.muted", {}, "Looking for open places…"));
  /** @type {string | undefined} */
  let studio;
  const known = ask("studios", {}).then(
    (places) => {
      const [first, second] = places;
      /** @type {[string | undefined, string][]} */
      const options = places.map((place) => [place.studio, place.name]);
      const choose = (/** @type {string | undefined} */ chosen) => {
        studio = chosen;
      };
      if (second) fill(row, select("Place", [[undefined, "Choose a place…"], ...options], choose));
      else if (first) fill(row, h("span", {}, "It runs in ", h("strong", {}, first.name), "."));
      else
        fill(row, notice("warn", "No place is open.", "Open a place in Studio, then open this form again."));
      if (!second) choose(first?.studio);
    },
    (error) => fill(row, failure(error)),
  );
  async function chosen() {
    await known;
    if (studio) return studio;
    const cause = row.querySelector("select") ? "Choose the place to run it in." : "No place is open.";
    throw new Problem(cause, null, 422);
  }
  return { row, chosen };
}

const KEPT = "Its result will be under Skills, in “Latest runs”.";

/**
 * How far a run has come, or how it ended.
 * @param {Run} run
 */
export function drawProgress(run) {
  if (run.state === "running") return [h("p.muted", {}, "Running.")];
  if (run.state === "waiting") {
    const leave = () => document.querySelector("dialog")?.close();
    return [
      notice("warn", `It waits for your answer to request ${run.request}.`, KEPT),
      h("div.actions", {}, h("a.button", { href: "#approvals", onclick: leave }, "Review the request")),
    ];
  }
  const where = run.place ? ` in ${run.place}` : "";
  const ran = run.call.dry_run ? `The dry run${where} has finished.` : `It ran${where}.`;
  return [run.failed ? notice("bad", "It did not finish.") : notice("good", ran), h("pre", {}, run.text)];
}

/** @param {Skill} skill */
export function openRun({ name, description, args }) {
  const own = args.map(argumentField);
  const more = field("args", "Any other arguments, as a JSON object");
  const dm = field("dm", "In a playtest: server, client or client:N");
  const place = placeField();
  const result = h("div.arguments", { role: "status" });

  /** @param {boolean} dry_run */
  async function send(dry_run) {
    const others = valueIn(more.input.value.trim() || "{}");
    if (others?.constructor !== Object) throw new Problem("`args` is not a JSON object.", null, 422);
    const typed = own.filter(({ input }) => input.value !== "");
    const given = Object.fromEntries(typed.map(({ label, input }) => [label, valueIn(input.value)]));
    const where = { dm: dm.input.value.trim() || undefined, studio: await place.chosen() };
    return drawProgress(await ask("skill_run", { name, args: { ...others, ...given }, dry_run, ...where }));
  }

  /** @param {boolean} dry */
  const press = (dry) => async () => {
    footer.inert = true;
    fill(
      result,
      h("p.muted", {}, `Running. If it needs your approval, close this and see Approvals. ${KEPT}`),
    );
    fill(result, await send(dry).catch(failure));
    footer.inert = false;
    result.scrollIntoView();
    dispatchEvent(new Event("acted"));
  };
  const footer = h(
    "footer",
    {},
    button("Dry run", press(true)),
    steadyButton("Run", press(false), ".primary"),
  );
  const rest = h("details", {}, h("summary", {}, "More"), more.row, dm.row);
  const body = h(
    "div.body",
    {},
    h("p.muted", {}, description),
    place.row,
    ...own.map((it) => it.row),
    rest,
    result,
  );
  dialog(`Run ${name}`, body, footer);
}
