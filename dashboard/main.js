// Logs in, puts the views together, and keeps them up to date.

import { Activity } from "./activity.js";
import { ask, logIn, Problem } from "./api.js";
import { Approvals } from "./approvals.js";
import { Skills } from "./skills.js";
import { Connections } from "./connections.js";
import { arrange, button, fill, h, remembering } from "./dom.js";
import { bindKeys, showHelp } from "./keys.js";
import { chooseEdit, ModeSwitch, makeSafe } from "./mode.js";
import { empty, notice, toasts } from "./parts.js";
import { Protected } from "./protected.js";
import { Review } from "./review.js";
import { Timeline } from "./timeline.js";

/** @import { Shortcut } from "./keys.js" */
/** @import { Problem as Fault, State } from "./types.js" */

const POLL_MS = 1000;
/** Checking the rules, and asking each Studio how it is, cost more than a look at the journal. */
const SLOW_POLL_MS = 5000;
/** A request can get lost, as when the computer wakes. After this many in a row, the command has ended. */
const MOST_UNANSWERED = 4;

const [timeline, approvals, connections] = [new Timeline(), new Approvals(), new Connections()];
const review = new Review();
const activity = new Activity();
const skills = new Skills();
const protectedPaths = new Protected();
const mode = new ModeSwitch();
const waiting = h("span.count");
const banners = h("div.banners", { role: "alert" });
const main = h("main");
const views = [
  { name: "review", label: ["Review", review.count], element: review.element },
  { name: "timeline", label: ["Timeline"], element: timeline.element },
  { name: "approvals", label: ["Approvals", waiting], element: approvals.element },
  { name: "connections", label: ["Connections"], element: connections.element },
  { name: "activity", label: ["Activity"], element: activity.element },
  { name: "skills", label: ["Skills"], element: skills.element },
  { name: "protected", label: ["Protected"], element: protectedPaths.element },
].map((view) => ({ ...view, tab: h("a", { href: `#${view.name}` }, view.label) }));

/** @type {State | undefined} */
let state;
/** A view may show a failure in place of what it asked for. */
let isStale = false;

/** @param {string} name */
const go = (name) => location.assign(`#${name}`);
/** @param {() => unknown} act */
const inTimeline = (act) => () => !timeline.element.hidden && act();
/** @param {() => unknown} act */
const inReview = (act) => () => !review.element.hidden && act();
/** @param {(list: Review | Timeline) => unknown} act */
const inList = (act) => () => [review, timeline].some((list) => !list.element.hidden && act(list) !== false);

/** @type {Shortcut[]} */
const shortcuts = [
  { keys: ["j", "ArrowDown"], does: "Older task or record", act: inList((list) => list.move(1)) },
  { keys: ["k", "ArrowUp"], does: "Newer task or record", act: inList((list) => list.move(-1)) },
  {
    keys: ["t"],
    does: "Go to the task’s tree: arrows move, Space selects",
    act: inReview(() => review.enter()),
  },
  { keys: ["r"], does: "Mark the task as reviewed, or as new", act: inReview(() => review.toggleMark()) },
  { keys: ["/"], does: "Search", act: inTimeline(() => timeline.search()) },
  { keys: ["u"], does: "Preview the undo", act: inList((list) => list.previewUndo()) },
  {
    keys: ["Escape"],
    does: "Close the task or record",
    act: inList((list) => go(list === review ? "review" : "timeline")),
  },
  ...views.map(({ name, label }, at) => ({ keys: [`${at + 1}`], does: `${label[0]}`, act: () => go(name) })),
  { keys: ["S"], does: "Safe mode, everywhere", act: makeSafe, everywhere: true },
  { keys: ["e"], does: "Choose how long to be in Edit mode", act: () => chooseEdit() },
  { keys: ["?"], does: "This help", act: () => showHelp(shortcuts) },
];

function route() {
  const [name, id] = location.hash.slice(1).split("/");
  const shown = views.find((view) => view.name === name) ?? views[0];
  for (const view of views) {
    view.element.hidden = view !== shown;
    view.tab.ariaCurrent = view === shown ? "page" : null;
  }
  if (!review.element.hidden) review.show(id);
  else if (timeline.element.hidden) shown?.element.focus();
  else timeline.show(Number(id) || undefined);
  refreshView();
}

function refreshView() {
  if (!state) return;
  if (!review.element.hidden) review.refresh(state);
  if (!timeline.element.hidden) timeline.refresh();
  if (!approvals.element.hidden) approvals.refresh(state.standing);
  if (!connections.element.hidden) connections.refresh(state);
  if (!skills.element.hidden) skills.refresh();
  if (!protectedPaths.element.hidden) protectedPaths.refresh();
  watch();
}

/** Studio forwards its output only once somebody has asked for it. */
async function watch() {
  if (!document.hidden && !activity.element.hidden) await activity.refresh();
}

async function look() {
  const [old, now] = [state, await ask("state", {})];
  state = now;
  if (JSON.stringify(old) === JSON.stringify(now) && !isStale) return;
  isStale = false;
  const count = (now.journal?.waiting.length ?? 0) + (now.journal?.held ?? 0);
  fill(waiting, count > 0 && String(count));
  document.title = count ? `(${count}) placeguard` : "placeguard";
  mode.show(now);
  // A busy agent must not have Studio asked how it is every second.
  if (connections.element.hidden) refreshView();
}

const drawProblems = remembering((/** @type {Fault} */ { cause, hint }) => notice("bad", cause, hint));

async function lookSlowly() {
  if (document.hidden) return;
  arrange(banners, drawProblems(await ask("problems", {})));
  if (state && !connections.element.hidden) await connections.refresh(state);
  // Its tab counts the new tasks.
  if (state && review.element.hidden) await review.refresh(state);
  // A file that is edited by hand leaves no record.
  if (!skills.element.hidden) await skills.refresh();
  if (!protectedPaths.element.hidden) await protectedPaths.refresh();
}

/**
 * Runs `work` again and again. Once the command has ended, so has the session: nothing more is sent to
 * its port, which another program may take.
 * @param {() => Promise<void>} work
 * @param {number} pause
 */
async function keep(work, pause) {
  let unanswered = 0;
  while (main.isConnected) {
    const status = await work().catch((error) => {
      if (error instanceof Problem && error.status === 401) end(error);
      return error instanceof Problem && error.status;
    });
    unanswered = status === 0 ? unanswered + 1 : 0;
    if (unanswered >= MOST_UNANSWERED)
      end(new Problem("The dashboard has stopped.", "Run `placeguard dashboard` to open a new one.", 0));
    await new Promise((resume) => setTimeout(resume, pause));
  }
}

/** @param {unknown} error */
function end(error) {
  const { message, hint } = error instanceof Problem ? error : { message: String(error), hint: "" };
  document.title = "placeguard";
  fill(document.body, empty(message, hint ?? ""));
}

async function start() {
  await logIn();
  await look();
  const brand = h("span.brand", {}, h("img", { src: "icon.svg", alt: "" }), h("span", {}, "placeguard"));
  const tabs = h("nav.tabs", { "aria-label": "Views" }, ...views.map((view) => view.tab));
  const help = button("?", () => showHelp(shortcuts), ".quiet.help");
  help.ariaLabel = "Keyboard shortcuts";
  fill(main, ...views.map((view) => view.element));
  fill(document.body, h("header.top", {}, brand, tabs, mode.element, help), banners, main, toasts);
  bindKeys(shortcuts);
  addEventListener("unanswered", () => {
    isStale = true;
  });
  addEventListener("hashchange", route);
  addEventListener("acted", () => look().then(refreshView, () => {}));
  route();
  timeline.start();
  keep(look, POLL_MS);
  keep(watch, POLL_MS);
  keep(lookSlowly, SLOW_POLL_MS);
}

// A link that is pasted into this tab changes only the fragment, which loads nothing.
addEventListener("hashchange", () => location.hash.startsWith("#login=") && location.reload());
start().catch(end);
