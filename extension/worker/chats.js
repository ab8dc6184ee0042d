// Each tab's chat: its nonce, and the ids that it has used. These outlive the worker, and not the browser.

import { readBlocks } from "./blocks.js";
import { connect, Lost, randomHex } from "./link.js";
import { DESCRIBE, inFull, introduction, message, report, UNSURE } from "./wording.js";

/** @import { Action, Outcome, Tool, ToolResult } from "../types.js" */
/** @typedef {{ id: number, origin: string }} Tab */
/**
 * @typedef {object} Chat
 * @property {string} origin
 * @property {string} nonce
 * @property {number} last The highest id that has been used
 * @property {number[]} calls When each of the last minute's actions was taken
 * @property {number} faults How many replies in a row were not valid
 * @property {{ to: string, text: string }} [answer] The latest, and a digest of the blocks that it is for
 */

const CALLS_A_MINUTE = 60;
const MOST_FAULTS = 3;

/** @type {Map<number, AbortController>} */
const stoppers = new Map();

/** @param {number} tab */
const keyOf = (tab) => `chat ${tab}`;

/** @param {Tab} tab */
async function load({ id, origin }) {
  const chat = /** @type {Chat | undefined} */ ((await chrome.storage.session.get(keyOf(id)))[keyOf(id)]);
  return chat?.origin === origin ? chat : undefined;
}

/**
 * @param {Tab} tab
 * @param {Chat} chat
 */
const save = ({ id }, chat) => chrome.storage.session.set({ [keyOf(id)]: chat });

/** @param {Tab} tab */
export const isStarted = async (tab) => Boolean(await load(tab));

/** @returns {Promise<Tool[]>} */
const listTools = async () => (await (await connect()).request("tools/list", {})).tools;

/** @param {Tab} tab */
export async function start(tab) {
  const [tools, nonce] = [await listTools(), randomHex(12)];
  await stop(tab.id);
  await save(tab, { origin: tab.origin, nonce, last: 0, calls: [], faults: 0 });
  return introduction(nonce, tools);
}

/** @param {number} tab */
export function stop(tab) {
  stoppers.get(tab)?.abort();
  stoppers.delete(tab);
  return navigator.locks.request(keyOf(tab), () => chrome.storage.session.remove(keyOf(tab)));
}

/**
 * @param {Action} action
 * @param {Tab} tab
 * @param {AbortSignal} signal
 * @returns {Promise<ToolResult>}
 */
async function call({ tool: name, arguments: given }, { origin }, signal) {
  const saying = (/** @type {string} */ text) => [{ type: "text", text }];
  try {
    if (name === DESCRIBE) {
      const tool = (await listTools()).find((tool) => tool.name === given.tool);
      return { content: saying(tool ? inFull(tool) : "There is no such tool."), isError: !tool };
    }
    const link = await connect();
    signal.throwIfAborted();
    return await link.request("tools/call", { name, arguments: given, site: new URL(origin).host }, signal);
  } catch (error) {
    const cause = error instanceof Error ? error.message : String(error);
    return { content: saying(error instanceof Lost ? UNSURE : cause), isError: true };
  }
}

/** @param {string[]} blocks */
async function digest(blocks) {
  const bytes = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(JSON.stringify(blocks)));
  return new Uint8Array(bytes).join();
}

/**
 * @param {Tab} tab
 * @param {Chat} chat
 * @param {Action[]} actions
 * @param {string} to
 * @param {AbortSignal} signal
 * @returns {Promise<Outcome>}
 */
async function perform(tab, chat, actions, to, signal) {
  const calls = [
    ...chat.calls.filter((time) => Date.now() - time < 60_000),
    ...actions.map(() => Date.now()),
  ];
  if (calls.length > CALLS_A_MINUTE)
    return { note: `Paused: a chat may make ${CALLS_A_MINUTE} calls a minute.`, runnable: true };
  const down = await connect().then(
    () => null,
    (error) => error.message,
  );
  if (down) return { note: down, runnable: true };

  // The ids are spent before anything is sent, so a worker that is stopped half-way repeats nothing.
  const last = actions.at(-1)?.id ?? chat.last;
  const spent = { ...chat, last, calls, faults: 0 };
  await save(tab, { ...spent, answer: { to, text: message(UNSURE, last) } });
  /** @type {ToolResult[]} */
  const results = [];
  for (const action of actions) {
    if (results.at(-1)?.isError) break;
    results.push(await call(action, tab, signal));
  }
  if (signal.aborted) return { note: "Stopped." };
  const text = report(actions, results, chat.nonce);
  await save(tab, { ...spent, answer: { to, text } });
  const each = results.map(({ isError }, at) => `${actions[at]?.tool} ${isError ? "failed" : "ran"}`);
  return { note: `${each.join(", ")}.`, say: text };
}

/**
 * @param {Tab} tab
 * @param {string[]} blocks
 * @param {boolean} dry Only says whether they could run
 * @param {AbortSignal} signal
 * @returns {Promise<Outcome>}
 */
async function answer(tab, blocks, dry, signal) {
  const chat = await load(tab);
  if (!chat) return { note: "Press Start first." };
  const [reading, to] = [readBlocks(blocks, chat.nonce, chat.last), await digest(blocks)];
  switch (reading.kind) {
    case "none":
      return { note: "The reply has no tool calls." };
    case "foreign":
      return { note: "Not run: the block does not have this chat’s key." };
    case "unfinished":
      return { note: "Not run: the block is cut short." };
    case "used": {
      const note = `Not run: id ${reading.id} has been used. The next is ${chat.last + 1}.`;
      return { note, said: chat.answer?.to === to ? chat.answer.text : undefined };
    }
    case "invalid": {
      const note = `Not run. ${reading.why}`;
      // A chat that keeps getting it wrong is not answered for ever.
      if (dry || chat.faults >= MOST_FAULTS) return { note };
      await save(tab, { ...chat, faults: chat.faults + 1 });
      return { note, say: message(`Nothing was run. ${reading.why}`, chat.last) };
    }
    case "actions":
      return dry ? { note: "", runnable: true } : perform(tab, chat, reading.actions, to, signal);
  }
}

/**
 * @param {Tab} tab
 * @param {string[]} blocks
 * @param {boolean} dry
 */
export async function run(tab, blocks, dry) {
  const stopper = stoppers.get(tab.id) ?? new AbortController();
  stoppers.set(tab.id, stopper);
  return navigator.locks.request(keyOf(tab.id), () => answer(tab, blocks, dry, stopper.signal));
}
