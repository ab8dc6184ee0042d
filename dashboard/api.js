// Requests to the `placeguard dashboard` process, and the login.

/** @import { Routes } from "./types.js" */

// A cookie would also go to every other port of 127.0.0.1. This storage is of one origin and one tab.
const SESSION = "session";

export class Problem extends Error {
  /**
   * @param {string} cause
   * @param {string | null} hint
   * @param {number} status The HTTP status; 0 if nothing answered
   */
  constructor(cause, hint, status) {
    super(cause);
    this.hint = hint;
    this.status = status;
  }
}

/**
 * @template {keyof Routes} Name
 * @param {Name} name
 * @param {Routes[Name][0]} request
 * @returns {Promise<Routes[Name][1]>}
 */
export async function ask(name, request) {
  const unanswered = () => {
    dispatchEvent(new Event("unanswered"));
    throw new Problem(
      "The dashboard did not answer. Check that `placeguard dashboard` is still running.",
      "Try again.",
      0,
    );
  };
  const response = await fetch(`/api/${name}`, {
    method: "POST",
    headers: { authorization: `Bearer ${sessionStorage.getItem(SESSION)}` },
    body: JSON.stringify(request),
  }).catch(unanswered);
  const answer = await response.json().catch(unanswered);
  if (!response.ok) throw new Problem(answer.cause, answer.hint, response.status);
  return answer;
}

/** Trades the code in the address, if there is one, for a session. */
export async function logIn() {
  const code = /^#login=(\w+)$/.exec(location.hash)?.[1];
  if (!code) return;
  history.replaceState(null, "", "/");
  try {
    sessionStorage.setItem(SESSION, (await ask("login", { code })).session);
  } catch (problem) {
    // A link that is opened a second time in its own tab does no harm.
    if (!sessionStorage.getItem(SESSION)) throw problem;
  }
}
