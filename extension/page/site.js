// Reads a chat page, and types into it, by its profile's selectors.

/** @typedef {import("../types.js").Selectors} Selectors */

/** A site enables its send button, and empties its composer, a moment after the fact. */
const PAGE_PATIENCE_MS = 5000;
const PAGE_LOOK_MS = 50;

class SelectorFault extends Error {}

// biome-ignore lint/correctness/noUnusedVariables: main.js uses it
class Site {
  #selectors;

  /** @param {Selectors} selectors */
  constructor(selectors) {
    this.#selectors = selectors;
  }

  /**
   * @param {keyof Selectors} name
   * @param {string} how
   */
  fault(name, how) {
    return new SelectorFault(`The “${name}” selector (${this.#selectors[name]}) ${how}.`);
  }

  /** @param {keyof Selectors} name */
  #shown(name) {
    return [...document.querySelectorAll(this.#selectors[name])].filter((element) =>
      element.checkVisibility(),
    );
  }

  isBusy() {
    return this.#shown("busy").length > 0;
  }

  /** @param {EventTarget | null} target Of a click */
  isStopButton(target) {
    const pressed = target instanceof Element && (target.closest('button, [role="button"]') ?? target);
    return pressed && this.#shown("busy").some((busy) => busy.contains(pressed) || pressed.contains(busy));
  }

  hasUserMessages() {
    return document.querySelector(this.#selectors.user) !== null;
  }

  /** The newest message, if it is the assistant's. What could also be the user's is not. */
  reply() {
    const { assistant, user } = this.#selectors;
    const messages = [...document.querySelectorAll(`${assistant}, ${user}`)];
    // Some sites list the newest first, and turn the list over with CSS.
    const [first, last] = [messages[0], messages.at(-1)];
    const turned = first && last && first.getBoundingClientRect().top > last.getBoundingClientRect().top;
    const newest = turned ? first : last;
    return newest && !newest.closest(user) && !newest.querySelector(user) ? newest : undefined;
  }

  /**
   * The text of each code block that is neither quoted nor part of the model's reasoning.
   * @param {Element | undefined} reply
   */
  blocks(reply) {
    const { code, ignore } = this.#selectors;
    const aside = ignore ? `blockquote, ${ignore}` : "blockquote";
    return [...(reply?.querySelectorAll(code) ?? [])]
      .filter((block) => !block.closest(aside) && !block.querySelector(code))
      .map((block) => (block.querySelector("code") ?? block).textContent ?? "");
  }

  /**
   * Whether the reply seems to hold an action where the profile finds no code at all.
   * @param {Element} reply
   */
  hidesBlock(reply) {
    return !reply.querySelector(this.#selectors.code) && /\{\s*"placeguard"/.test(reply.textContent ?? "");
  }

  /** Whether the page seems to hold an action, with a real key, where the profile finds no reply at all. */
  hidesReply() {
    if (document.querySelector(this.#selectors.assistant)) return false;
    return /\{\s*"placeguard"\s*:\s*"[\da-f]+"/.test(document.body.textContent);
  }

  #composer() {
    const fit = this.#shown("composer").findLast(
      (element) =>
        element instanceof HTMLTextAreaElement ||
        (element instanceof HTMLElement && element.isContentEditable),
    );
    if (fit instanceof HTMLElement) return fit;
    throw this.fault("composer", "matches no text box");
  }

  #draft() {
    const composer = this.#composer();
    return (composer instanceof HTMLTextAreaElement ? composer.value : composer.textContent).trim();
  }

  /**
   * @template T
   * @param {() => T} look
   */
  async #await(look) {
    const deadline = Date.now() + PAGE_PATIENCE_MS;
    while (!look() && Date.now() < deadline) await pause(PAGE_LOOK_MS);
    return look();
  }

  /** @param {string} text */
  async say(text) {
    const bare = (/** @type {string} */ words) => words.replace(/\s/g, "");
    const draft = this.#draft();
    if (draft && bare(draft) !== bare(text))
      throw new Error("The message was not sent yet, because you have typed something in the box.");
    if (!draft) await this.#type(text);
    if (!(await this.#await(() => bare(this.#draft()) === bare(text))))
      throw this.fault("composer", "matches a box that did not take the whole text");
    const button = await this.#await(() =>
      this.#shown("send").findLast((element) => !element.matches(':disabled, [aria-disabled="true"]')),
    );
    if (!button) throw this.fault("send", "matches no button that can be pressed");
    button.dispatchEvent(new MouseEvent("click", { bubbles: true, cancelable: true }));
    // A first message can take the composer away with the rest of the welcome page.
    const isSent = () => !this.#shown("composer").length || !this.#draft();
    if (!(await this.#await(isSent))) throw this.fault("send", "matches a button that sent nothing");
  }

  /** @param {string} text */
  async #type(text) {
    const composer = this.#composer();
    composer.focus();
    if (composer instanceof HTMLTextAreaElement) {
      composer.value = text;
      composer.dispatchEvent(new InputEvent("input", { bubbles: true, inputType: "insertText" }));
      return;
    }
    // A rich editor keeps a model of its own, and hears of the selection a moment later.
    getSelection()?.selectAllChildren(composer);
    await pause(PAGE_LOOK_MS);
    // Lexical takes the text from this event, and would lose lines of the browser's own editing, which
    // ProseMirror and Quill follow. A paste would suit all three, but sites attach a long one as a file.
    const dataTransfer = new DataTransfer();
    dataTransfer.setData("text/plain", text);
    const offer = { bubbles: true, cancelable: true, inputType: "insertReplacementText", dataTransfer };
    const isTaken = !composer.dispatchEvent(new InputEvent("beforeinput", offer));
    // The person may have clicked into another field meanwhile.
    if (!isTaken && composer.contains(document.activeElement))
      document.execCommand("insertText", false, text);
  }
}
