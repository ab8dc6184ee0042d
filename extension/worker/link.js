// The WebSocket to `placeguard extension`, and the pairing that opens it. Neither leaves the worker.

/** @typedef {{ port: number, key: string, token: string }} Pairing */

/** Chrome stops a worker whose socket has been quiet for 30 s. */
const HEARTBEAT_MS = 20_000;
const HANDSHAKE_MS = 30_000;
const NOT_RUNNING = "placeguard is not running. Run `placeguard extension` in a terminal.";

/** The request was sent, and no answer will come. */
export class Lost extends Error {}

// Otherwise a chat page's script could read this storage too.
const storage = chrome.storage.local
  .setAccessLevel({ accessLevel: "TRUSTED_CONTEXTS" })
  .then(() => chrome.storage.local);

/** @returns {Promise<Pairing | undefined>} */
const loadPairing = async () => /** @type {Pairing} */ ((await (await storage).get("pairing")).pairing);

export const isPaired = async () => Boolean(await loadPairing());

/** @param {number} bytes */
export const randomHex = (bytes) =>
  Array.from(crypto.getRandomValues(new Uint8Array(bytes)), (byte) =>
    byte.toString(16).padStart(2, "0"),
  ).join("");

/**
 * Opens a socket, and gives `work` a way to take turns on it. It is closed if the work fails.
 * @template T
 * @param {number} port
 * @param {(turn: (message: object) => Promise<Record<string, string>>, socket: WebSocket) => Promise<T>} work
 */
async function handshake(port, work) {
  const socket = new WebSocket(`ws://127.0.0.1:${port}/`);
  const deadline = setTimeout(() => socket.close(), HANDSHAKE_MS);
  /** @param {"onopen" | "onmessage"} handler */
  const next = (handler) =>
    new Promise((resolve, reject) => {
      socket[handler] = resolve;
      socket.onclose = () => reject(new Error(NOT_RUNNING));
    });
  /** @param {object} message */
  async function turn(message) {
    if (socket.readyState !== WebSocket.OPEN) throw new Error(NOT_RUNNING);
    socket.send(JSON.stringify(message));
    const answer = JSON.parse((await next("onmessage")).data);
    if (answer.refused) throw new Error(answer.refused);
    return answer;
  }
  try {
    await next("onopen");
    return await work(turn, socket);
  } catch (error) {
    socket.close();
    throw error;
  } finally {
    clearTimeout(deadline);
  }
}

/**
 * Whether `proof` is the HMAC of `text` under `key`.
 * @param {string} key
 * @param {string} text
 * @param {string} proof
 */
async function proves(key, text, proof) {
  const encode = (/** @type {string} */ plain) => new TextEncoder().encode(plain);
  const hmac = await crypto.subtle.importKey("raw", encode(key), { name: "HMAC", hash: "SHA-256" }, false, [
    "verify",
  ]);
  const bytes = Uint8Array.from(proof.match(/../g) ?? [], (pair) => Number.parseInt(pair, 16));
  return crypto.subtle.verify("HMAC", hmac, bytes, encode(text));
}

class Link {
  #socket;
  #lastId = 0;
  /** @type {Map<number, PromiseWithResolvers<unknown>>} */
  #owed = new Map();

  /** @param {WebSocket} socket One that has been admitted */
  constructor(socket) {
    this.#socket = socket;
    let answered = true;
    const heartbeat = setInterval(() => {
      if (!answered) return this.close();
      answered = false;
      this.request("ping", {}).catch(() => {});
    }, HEARTBEAT_MS);
    socket.onmessage = ({ data }) => {
      answered = true;
      const { id, result, error } = JSON.parse(data);
      if (error) this.#owed.get(id)?.reject(new Error(error.message));
      else this.#owed.get(id)?.resolve(result);
    };
    socket.onclose = () => {
      clearInterval(heartbeat);
      for (const owed of this.#owed.values()) owed.reject(new Lost("The connection to placeguard broke."));
    };
  }

  get isOpen() {
    return this.#socket.readyState === WebSocket.OPEN;
  }

  close() {
    this.#socket.close();
  }

  /**
   * @template T
   * @param {string} method
   * @param {object} params
   * @param {AbortSignal} [signal] Withdraws a call that has not been sent to Studio
   * @returns {Promise<T>}
   */
  async request(method, params, signal) {
    if (!this.isOpen) throw new Error(NOT_RUNNING);
    const [id, owed] = [++this.#lastId, Promise.withResolvers()];
    const send = (/** @type {object} */ message) =>
      this.#socket.send(JSON.stringify({ jsonrpc: "2.0", ...message }));
    const cancel = () => {
      send({ method: "notifications/cancelled", params: { requestId: id } });
      owed.reject(new Lost("The call was cancelled."));
    };
    this.#owed.set(id, owed);
    signal?.addEventListener("abort", cancel);
    send({ id, method, params });
    try {
      return /** @type {T} */ (await owed.promise);
    } finally {
      this.#owed.delete(id);
      signal?.removeEventListener("abort", cancel);
    }
  }
}

/** @type {Link | undefined} */
let link;
/** @type {Promise<Link> | undefined} */
let opening;

/** The token goes only to a listener that has proved itself, on this very port. */
async function open() {
  const pairing = await loadPairing();
  if (!pairing) throw new Error("This browser is not paired. Click placeguard’s icon in the toolbar.");
  const { port, key, token } = pairing;
  return handshake(port, async (turn, socket) => {
    const challenge = randomHex(24);
    const { proof } = await turn({ challenge });
    if (!(await proves(key, `${port} ${challenge}`, String(proof))))
      throw new Error(
        `The program on port ${port} is not the placeguard that this browser was paired with. Pair again.`,
      );
    await turn({ token });
    link = new Link(socket);
    return link;
  });
}

/** The open link. A new one is made when it is needed, so a restart of either end mends itself. */
export async function connect() {
  if (link?.isOpen) return link;
  opening ??= open().finally(() => {
    opening = undefined;
  });
  return opening;
}

/** @param {string} typed What `placeguard extension` printed: the port, a dash, and a code for one use */
export async function pair(typed) {
  const [, digits, code] = /^(\d{1,5})-([0-9a-f]{48})$/.exec(typed.trim().toLowerCase()) ?? [];
  const port = Number(digits);
  if (!code || port > 65_535) throw new Error("That is not a pairing code. It looks like 7448-3fa9…");
  const { key, token } = await handshake(port, (turn, socket) =>
    turn({ code }).finally(() => socket.close()),
  );
  await (await storage).set({ pairing: { port, key, token } });
  link?.close();
}
