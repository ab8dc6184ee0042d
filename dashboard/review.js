// The list of tasks and checkpoints, and the chosen one's diff beside it.

import { ask } from "./api.js";
import { arrange, button, fill, h, remembering, select } from "./dom.js";
import { clientName, clock, count, day, when } from "./format.js";
import { announce, badge, empty, failure } from "./parts.js";
import { recordLink } from "./record.js";
import { DiffPane } from "./review-diff.js";

/** @import { Checkpoint, Item, Reviewed, Task, Tasks } from "./outline.js" */
/** @import { Subject } from "./review-diff.js" */
/** @import { Routes, State } from "./types.js" */

const PAGE = 30;
const MOST_LINKS = 5;

/** @param {Item} item */
const keyOf = (item) => ("task" in item ? `task-${item.task.number}` : `since-${item.checkpoint.record}`);

/** @param {Item[]} items */
const newTasks = (items) => items.flatMap((item) => ("task" in item && item.new ? item.task : []));

/**
 * Where several places were written, a button acts on the one that is shown, and says so.
 * @param {Reviewed} answer
 */
const inPlace = ({ places, outline }) => (places.length > 1 ? ` in ${outline?.place ?? "no place"}` : "");

/**
 * @param {string} key
 * @param {string} look
 * @param {(import("./dom.js").Child)[]} children
 */
const row = (key, look, ...children) =>
  h(`a.row${look}`, { href: `#review/${key}`, "data-key": key, tabindex: "-1" }, children);

/** @param {Checkpoint} checkpoint */
const drawCheckpoint = (checkpoint) =>
  row(
    keyOf({ checkpoint }),
    ".checkpoint",
    h("span.summary", {}, h("span.muted", {}, "Checkpoint "), checkpoint.name),
    h("time", {}, clock(checkpoint.time)),
  );

export class Review {
  /** For the tab. */
  count = h("span.count.news");
  #pane = new DiffPane();
  #tools = h("div.filters");
  #list = h("nav.rows", { "aria-label": "Tasks" });
  #older = button("Show older tasks", () => this.#page(), ".more");
  element = h("div.timeline.review", {}, h("div.list", {}, this.#tools, this.#list), this.#pane.element);
  /** @type {Tasks | undefined} */
  #tasks;
  /** @type {{ limit: number, studio?: string }} */
  #query = { limit: PAGE };
  /** @type {string | undefined} */
  #chosen;
  /** @type {number | undefined} Where the journal stood when the list was last asked for. */
  #seen;
  #loading = Promise.resolve();
  #isQueued = false;
  /** @type {Map<number, { last: number, element: HTMLElement }>} By task. */
  #summaries = new Map();
  /** One at a time, so that the diff that a person waits for is not behind thirty. */
  #summarising = Promise.resolve();
  #drawRows = remembering((/** @type {Item | string | { news: string }} */ item) => {
    if (typeof item === "string") return h("h3", {}, item);
    if ("news" in item)
      return row("new", ".news", h("span.summary", {}, "All that is new"), badge(item.news, "info"));
    return "task" in item ? this.#drawTask(item.task, item.new) : drawCheckpoint(item.checkpoint);
  });
  #drawTools = remembering((/** @type {Tasks["places"]} */ places) => {
    const choose = (/** @type {string | undefined} */ studio) => {
      this.#query = { limit: PAGE, studio };
      this.#load();
    };
    return select(
      "Place",
      [
        [undefined, "All places"],
        ...places.map(({ studio, name }) => /** @type {[string, string]} */ ([studio, name])),
      ],
      choose,
      this.#query.studio,
    );
  });

  /** @param {State} state */
  async refresh({ journal }) {
    const entry = journal?.last_entry ?? -1;
    if (entry === this.#seen) return;
    this.#seen = entry;
    await this.#load();
  }

  /** @param {string | undefined} key */
  show(key) {
    this.#chosen = key || undefined;
    this.element.classList.toggle("reading", Boolean(key));
    this.#markChosen();
    const subject = this.#subject();
    if (subject) this.#pane.show(subject);
    else if (key === "new" && this.#tasks)
      this.#pane.clear(empty("Nothing is new", "You have reviewed every task."));
    else this.#pane.clear(empty("Choose a task", "`j` and `k` move through the list."));
  }

  /** @param {1 | -1} step 1 goes to the next older task */
  async move(step) {
    const rows = () => [...this.#list.querySelectorAll("a")];
    const at = rows().findIndex((it) => it.dataset.key === this.#chosen);
    if (step > 0 && at === rows().length - 1 && this.#tasks?.more) await this.#page();
    const key = rows()[at < 0 ? 0 : at + step]?.dataset.key;
    if (!key) return;
    history.replaceState(null, "", `#review/${key}`);
    this.show(key);
    this.#markChosen()?.focus();
  }

  enter() {
    this.#pane.enter();
  }

  toggleMark() {
    this.#pane.press(".mark");
  }

  previewUndo() {
    this.#pane.press(".undo");
  }

  #page() {
    this.#query = { ...this.#query, limit: this.#query.limit + PAGE };
    return this.#load();
  }

  /** However busy an agent is, one request is under way and one waits. */
  #load() {
    if (this.#isQueued) return this.#loading;
    this.#isQueued = true;
    this.#loading = this.#loading.then(async () => {
      this.#isQueued = false;
      try {
        const isFirst = !this.#tasks?.items.length;
        this.#tasks = await ask("tasks", this.#query);
        this.#drawList(this.#tasks);
        if (!this.element.hidden) this.show(this.#chosen ?? (isFirst ? this.#opening() : undefined));
      } catch (error) {
        this.#seen = undefined;
        fill(this.#list, failure(error));
      }
    });
    return this.#loading;
  }

  /** The newest task, unless the window is so narrow that it would cover the list. */
  #opening() {
    const newest = this.#tasks?.items.find((item) => "task" in item);
    if (!newest || !this.#pane.element.checkVisibility()) return undefined;
    history.replaceState(null, "", `#review/${keyOf(newest)}`);
    return keyOf(newest);
  }

  /** @param {Tasks} tasks */
  #drawList({ items, more, places }) {
    const news = newTasks(items);
    const oldest = items.at(-1);
    const number = `${news.length}${more && oldest && "task" in oldest && oldest.new ? "+" : ""}`;
    fill(this.count, news.length > 0 && number);
    const dated = items.flatMap((item) => [day(("task" in item ? item.task : item.checkpoint).time), item]);
    const rows = this.#drawRows(news.length ? [{ news: number }, ...dated] : dated);
    const nothing = empty("No tasks yet", "What an agent changes for each of your prompts shows up here.");
    arrange(this.#list, items.length ? [...rows, ...(more ? [this.#older] : [])] : [nothing]);
    arrange(this.#tools, this.#drawTools([places]));
    this.#tools.hidden = places.length < 2;
    this.#markChosen();
  }

  /**
   * @param {Task} task
   * @param {boolean} isNew
   */
  #drawTask(task, isNew) {
    const { title, client, place, time, undone } = task;
    return row(
      keyOf({ task, new: isNew }),
      `.task${isNew ? ".new" : ""}${undone === "undone" ? ".undone" : ""}`,
      h("span.summary", { title }, isNew && h("span.dot", { role: "img", "aria-label": "New" }), title),
      h("time", {}, clock(time)),
      this.#summary(task),
      h("span.meta", {}, h("span", {}, clientName(client)), h("span", {}, place)),
      undone && badge(undone),
    );
  }

  /** @param {Task} task */
  #summary({ number, last }) {
    const known = this.#summaries.get(number);
    if (known?.last === last) return known.element;
    const own = { last, element: known?.element ?? h("span.names") };
    this.#summaries.set(number, own);
    this.#summarising = this.#summarising.then(async () => {
      if (this.#summaries.get(number) !== own) return;
      const text = await ask("summary", { task: number }).catch(() => null);
      if (text !== null) fill(own.element, text || "Nothing changed overall.");
    });
    return own.element;
  }

  /** The list is one stop for the Tab key: its chosen row, or else its first. */
  #markChosen() {
    const rows = [...this.#list.querySelectorAll("a")];
    const chosen = rows.find((it) => it.dataset.key === this.#chosen);
    for (const it of rows) {
      it.ariaCurrent = it === chosen ? "true" : null;
      it.tabIndex = it === (chosen ?? rows[0]) ? 0 : -1;
    }
    return chosen;
  }

  /** @param {Routes["mark"][0][]} marks */
  async #mark(marks) {
    try {
      for (const mark of marks) await ask("mark", mark);
    } catch (error) {
      announce(failure(error));
    }
    await this.#load();
  }

  /** @returns {Subject | undefined} */
  #subject() {
    const [kind, id] = this.#chosen?.split("-") ?? [];
    if (!this.#tasks) return undefined;
    const { items, first_new, last } = this.#tasks;
    const item = items.find((it) => keyOf(it) === this.#chosen);
    if (kind === "task")
      return this.#taskSubject(this.#tasks, Number(id), item && "task" in item ? item : undefined);
    const from = kind === "since" ? Number(id) : kind === "new" && first_new;
    if (!from) return undefined;
    const { studio } = this.#query;
    const checkpoint = item && "checkpoint" in item ? item.checkpoint : undefined;
    const point = checkpoint ? `“${checkpoint.name}”` : `record ${from}`;
    const words =
      kind === "new"
        ? { title: "All that is new", undo: "Undo all of it", undoing: "Undo all that is new" }
        : { title: `Since ${point}`, undo: "Go back to here", undoing: `Go back to ${point}` };
    const since =
      kind === "new"
        ? "Starts at the first change that you have not reviewed"
        : checkpoint && when(checkpoint.time);
    return {
      wanted: { from, studio },
      stamp: String(last),
      list: this.#tasks,
      describe: (answer) => {
        const meta = [since, answer.outline?.place, answer.outline?.extent];
        return {
          title: words.title,
          meta: meta.map((text) => text && h("span", {}, text)),
          undo: words.undo + inPlace(answer),
          undoing: words.undoing + inPlace(answer),
        };
      },
      mark: (answer, list) => kind === "new" && this.#markAll(answer, list),
    };
  }

  /**
   * The tasks of other places stay new.
   * @param {Reviewed} answer
   * @param {Tasks} list
   */
  #markAll(answer, { items, last, places }) {
    const records = new Set(answer.outline?.records);
    const stillNew = new Set(newTasks(this.#tasks?.items ?? []).map((task) => task.number));
    const shown = newTasks(items).filter((task) => records.has(task.last) && stillNew.has(task.number));
    if (!shown.length || last === null)
      return h("span.muted", {}, `Everything is reviewed${inPlace(answer)}.`);
    const isAlone = places.length < 2 && answer.places.length < 2;
    const marks = isAlone ? [{ all: last }] : shown.map((task) => ({ reviewed: task.last }));
    return button(`Mark all${inPlace(answer)} as reviewed`, () => this.#mark(marks), ".primary.mark");
  }

  /**
   * @param {Tasks} list
   * @param {number} number
   * @param {{ task: Task, new: boolean }} [listed] An older task can be reached by its address
   * @returns {Subject}
   */
  #taskSubject(list, number, listed) {
    return {
      wanted: { task: number },
      stamp: JSON.stringify(listed?.task ?? null),
      list,
      describe: ({ task }) => {
        const facts = task
          ? [
              `Task ${number}`,
              clientName(task.client),
              task.place,
              when(task.time),
              count(task.writes, "write"),
            ]
          : [];
        return {
          title: task?.title ?? "",
          meta: [
            task?.undone &&
              badge([
                `${task.undone} by`,
                ...task.undone_by.slice(0, MOST_LINKS).flatMap((id) => [" ", recordLink(id)]),
              ]),
            ...facts.map((text) => text && h("span", {}, text)),
          ],
          undo: task?.undone === "undone" ? "" : task?.undone ? "Undo the rest" : "Undo task",
          undoing: `Undo “${task?.title}”`,
        };
      },
      mark: ({ task }) => {
        if (!task || !listed) return null;
        if (listed.new)
          return button("Mark as reviewed", () => this.#mark([{ reviewed: task.last }]), ".primary.mark");
        return button([h("span.tick", {}, "✓"), "Reviewed"], () => this.#mark([{ new: task.last }]), ".mark");
      },
    };
  }
}
