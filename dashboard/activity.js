// What happens in Studio as it happens, and the screenshots that agents have taken.

import { ask } from "./api.js";
import { arrange, fill, h, remembering, select } from "./dom.js";
import { clock, count, day } from "./format.js";
import { badge, dialog, failure, notice } from "./parts.js";

/** @import { Tone } from "./parts.js" */
/** @import { Happening, Shot } from "./types.js" */
/** @typedef {{ time: string, tone: Tone, words: string }} Remark */

/** Older rows leave the page, so that a flood costs no more than a trickle. */
const MOST_ROWS = 300;

const USUAL = [
  "error",
  "assertion",
  "milestone",
  "playtest",
  "peer",
  "studio",
  "job",
  "look",
  "approval",
  "mode",
];

/** @type {[string[], string][]} */
const CHOICES = [
  [USUAL, "All but log lines"],
  [["error", "assertion"], "Errors and assertions"],
  [[...USUAL, "log"], "Everything"],
];

/** @type {Record<string, Tone>} */
const TONES = { error: "bad", approval: "warn", milestone: "good", playtest: "info" };

/** A client's line within this long of the server's is taken for its repeat. */
const ECHO_MS = 2000;

/** @param {Happening} event */
function tone({ kind, data }) {
  if (typeof data?.ok === "boolean") return data.ok ? "good" : "bad";
  return data?.warning === true ? "warn" : TONES[kind];
}

/** @param {Happening} event */
function drawEvent(event) {
  const { time, kind, dm, message, data } = event;
  const more = [data?.detail, data?.stack].filter((text) => typeof text === "string" && text);
  return h(
    "div.event",
    {},
    h("time.muted", { datetime: time }, day(time) !== "Today" && `${day(time)} `, clock(time)),
    badge(kind, tone(event)),
    h("span.muted", {}, dm),
    h("pre", {}, message, ...more.map((text) => h("span.muted", {}, `\n${text}`))),
  );
}

/**
 * A solo playtest repeats its server's lines in the client, and either may be heard first.
 * @param {Happening[]} events
 */
function withoutEchoes(events) {
  const server = events.filter(({ dm, kind }) => dm === "server" && ["error", "log"].includes(kind));
  const isEcho = (/** @type {Happening} */ { dm, data, studio, message, time }) =>
    dm?.startsWith("client") &&
    (data?.also_on_server === true ||
      server.some(
        (own) =>
          own.studio === studio &&
          own.message === message &&
          Math.abs(Date.parse(own.time) - Date.parse(time)) < ECHO_MS,
      ));
  return events.filter((event) => !isEcho(event));
}

/** Studio's own history knows only the second. @param {{ time: string }} item */
const second = ({ time }) => Math.floor(Date.parse(time) / 1000);

/**
 * A canvas, since the page may load no image that it was handed as data.
 * @param {Shot} shot
 */
function drawPicture({ time, about: { width, height } }) {
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  const paint = async () => {
    const answer = await ask("activity", { picture: time });
    const bytes = Uint8Array.from(answer?.hex?.match(/../g) ?? [], (pair) => Number.parseInt(pair, 16));
    canvas.getContext("2d")?.drawImage(await createImageBitmap(new Blob([bytes])), 0, 0);
  };
  paint().catch((error) => canvas.replaceWith(failure(error)));
  return canvas;
}

/** @param {Shot} shot */
function drawShot(shot) {
  const caption = `${shot.client}, ${clock(shot.time)}`;
  const enlarge = () => dialog(caption, h("div.body.picture", {}, drawPicture(shot)));
  return h(
    "button.shot",
    { type: "button", onclick: enlarge, title: shot.about.window?.title ?? "The viewport" },
    drawPicture(shot),
    h("span.muted", {}, caption),
  );
}

export class Activity {
  #shots = h("div.shots");
  #rows = h("div.events");
  #status = h("div");
  #drawShots = remembering(drawShot);
  #drawRows = remembering((/** @type {Happening | Remark} */ item) =>
    "kind" in item ? drawEvent(item) : notice(item.tone, item.words),
  );
  /** @type {Happening[]} Oldest first */
  #events = [];
  /** @type {Remark[]} */
  #remarks = [];
  #kinds = USUAL;
  /** @type {string | null} */
  #cursor = null;
  #turn = 0;

  #gallery = h("article.card", { hidden: true }, h("h2", {}, "Screenshots"), this.#shots);
  element = h(
    "div.page",
    { tabindex: "-1" },
    this.#gallery,
    h(
      "article.card",
      {},
      h(
        "header",
        {},
        h("h2", {}, "Events"),
        select("Kinds of event", CHOICES, (kinds) => this.#choose(kinds), USUAL),
      ),
      this.#status,
      this.#rows,
    ),
  );

  /** @param {string[]} kinds */
  #choose(kinds) {
    [this.#kinds, this.#cursor, this.#events, this.#remarks] = [kinds, null, [], []];
    fill(this.#rows);
    this.refresh();
  }

  async refresh() {
    const turn = ++this.#turn;
    const since = { cursor: this.#cursor, kinds: this.#kinds };
    const answer = await ask("activity", { since }).catch((error) => failure(error));
    // A later request has the same cursor, and so brings the same events.
    if (turn !== this.#turn) return;
    if (answer instanceof HTMLElement) return fill(this.#status, answer);
    arrange(this.#shots, this.#drawShots(answer?.shots ?? []));
    this.#gallery.hidden = !answer?.shots?.length;
    if (!answer?.page) return fill(this.#status, h("p.muted", {}, "No client is connected."));

    const { missed, restarted, events } = answer.page;
    this.#cursor = answer.cursor ?? null;
    const gap = missed + Math.max(0, events.length - MOST_ROWS);
    const time = events.at(-MOST_ROWS)?.time ?? events[0]?.time ?? new Date().toISOString();
    if (restarted) this.#remarks.push({ time, tone: "info", words: "placeguard restarted." });
    if (gap) this.#remarks.push({ time, tone: "warn", words: `Not shown: ${count(gap, "event")}.` });
    this.#events = [...this.#events, ...events].slice(-MOST_ROWS);
    // What happened before anybody listened is told late.
    const all = [...this.#remarks, ...withoutEchoes(this.#events)].sort((a, b) => second(a) - second(b));
    const rows = all.slice(-MOST_ROWS - 2);
    this.#remarks = this.#remarks.filter((remark) => rows.includes(remark));
    arrange(this.#rows, this.#drawRows(rows.reverse()));
    fill(this.#status, !this.#rows.firstChild && h("p.muted", {}, "Nothing has happened yet."));
  }
}
