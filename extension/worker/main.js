// Answers the extension's pages. Chrome says who is asking, and a chat page has no route to the mode.

import * as chats from "./chats.js";
import { connect, isPaired, pair } from "./link.js";
import { override, profiles, register } from "./sites.js";

/** @import { Handlers, Layout, OwnRoutes, PageRoutes, Profile } from "../types.js" */

/**
 * @template T
 * @param {string} method
 * @returns {Promise<T>}
 */
const request = async (method, params = {}) => (await connect()).request(method, params);

/** @type {Handlers<PageRoutes, chats.Tab & { profile: Profile }>} */
const forChatPages = {
  async hello(_, tab) {
    const key = `layout ${tab.origin}`;
    return {
      profile: tab.profile,
      layout: /** @type {Layout | undefined} */ ((await chrome.storage.local.get(key))[key]),
      style: await (await fetch("/page/panel.css")).text(),
      started: await chats.isStarted(tab),
    };
  },
  status: () => request("status"),
  start: (_, tab) => chats.start(tab),
  stop: (_, tab) => chats.stop(tab.id),
  run: ({ blocks, dry }, tab) => chats.run(tab, blocks, dry),
  remember: ({ right, top, collapsed }, { origin }) =>
    chrome.storage.local.set({ [`layout ${origin}`]: { right: +right, top: +top, collapsed: !!collapsed } }),
  pause: ({ ms }) => new Promise((resume) => setTimeout(resume, ms)),
  options: (_, { origin }) => chrome.tabs.create({ url: `/ui/options.html#${origin}` }),
};

/** @type {Handlers<OwnRoutes, undefined>} */
const forOwnPages = {
  status: async () => ((await isPaired()) ? request("status") : null),
  studios: () => request("studios"),
  pair: ({ code }) => pair(code),
  mode: (choice) => request("mode", choice),
  profiles,
  override: ({ origin, selectors }) => override(origin, selectors),
};

/**
 * @param {{ name: string, request: unknown }} message
 * @param {chrome.runtime.MessageSender} sender
 */
async function answer({ name, request }, { origin, tab, frameId }) {
  /**
   * @param {object} routes
   * @param {unknown} [from]
   */
  function follow(routes, from) {
    if (!Object.hasOwn(routes, name)) throw new Error("This page cannot ask for that.");
    return Reflect.get(routes, name)(request, from);
  }
  if (origin === location.origin) return follow(forOwnPages);
  const profile = (await profiles()).find((profile) => profile.origin === origin);
  if (!profile || frameId !== 0)
    throw new Error("placeguard is not set up for this site. Add it under “Sites and selectors”.");
  return follow(forChatPages, { id: tab?.id, origin, profile });
}

chrome.runtime.onMessage.addListener((message, sender, respond) => {
  answer(message, sender).then(
    (value) => respond({ value }),
    (error) => respond({ error: error.message }),
  );
  return true;
});
chrome.runtime.onInstalled.addListener(register);
chrome.tabs.onRemoved.addListener(chats.stop);
