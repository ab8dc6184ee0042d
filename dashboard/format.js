// Times and counts as people read them.

import { h } from "./dom.js";

const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });

/** @param {string} time */
export const clock = (time) => CLOCK.format(new Date(time));

/** @param {string} time */
export function day(time) {
  const date = DAY.format(new Date(time));
  return date === DAY.format(new Date()) ? "Today" : date;
}

/** @param {string} time */
export const when = (time) => `${day(time)}, ${clock(time)}`;

/**
 * @param {number} number
 * @param {string} noun
 */
export const count = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;

/** @param {string} until */
function timeLeft(until) {
  const seconds = Math.max(0, Math.ceil((Date.parse(until) - Date.now()) / 1000));
  const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60];
  const padded = (/** @type {number} */ part) => String(part).padStart(2, "0");
  return `${hours ? `${hours}:${padded(minutes)}` : minutes}:${padded(seconds % 60)}`;
}

/** @param {string} until */
export const countdown = (until) => h("time.countdown", { datetime: until }, timeLeft(until));

setInterval(() => {
  for (const time of document.querySelectorAll("time.countdown")) {
    time.textContent = timeLeft(time.getAttribute("datetime") ?? "");
  }
}, 500);

/** @param {string} client */
export const clientName = (client) => (client === "(person)" ? "you" : client);
