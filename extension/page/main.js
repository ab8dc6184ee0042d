// Watches for a finished reply, hands its code blocks to the worker, and types the answer.

/** A site may still redraw a reply just after its stop button has gone. */
const SETTLE_MS = 600;
const LOOK_MS = 200;
const STATUS_MS = 3000;
const WRITING = "The reply is being written.";

class Conversation {
  #site;
  #panel;
  #isStarted = false;
  #isWorking = false;
  /** @type {"unseen" | "watched" | "interrupted"} What was seen of the newest reply being written. */
  #writing = "unseen";
  /** @type {{ text: string | null | undefined, since: number, judged: boolean } | undefined} */
  #latest;
  /** The blocks that were judged last, which a redrawn reply still has. */
  #judged = "";
  #told = "";
  // A short reply can come and go between two looks.
  #observer = new MutationObserver(() => this.#noteWriting());

  /**
   * @param {Site} site
   * @param {Panel} panel
   * @param {boolean} started
   */
  constructor(site, panel, started) {
    this.#site = site;
    this.#panel = panel;
    this.#setStarted(started);
    const noteStop = (/** @type {Event} */ { target }) => {
      if (this.#isStarted && site.isStopButton(target)) this.#writing = "interrupted";
    };
    addEventListener("click", (event) => event.isTrusted && noteStop(event), true);
    this.#keepLooking();
    this.#keepStatus();
  }

  async #keepLooking() {
    for (;;) {
      this.#look();
      if (this.#isStarted && document.hidden) await pause(SETTLE_MS);
      else await new Promise((resume) => setTimeout(resume, LOOK_MS));
    }
  }

  async #keepStatus() {
    for (;;) {
      if (!document.hidden && (this.#isStarted || this.#panel.isOpen))
        this.#panel.showStatus(await askWorker("status", {}).catch((error) => error));
      await new Promise((resume) => setTimeout(resume, STATUS_MS));
    }
  }

  /** @param {boolean} started */
  #setStarted(started) {
    this.#isStarted = started;
    this.#observer.disconnect();
    if (started) this.#observer.observe(document, { childList: true, attributes: true, subtree: true });
    this.#tell(
      started
        ? "Waiting for a reply."
        : "Press Start to let this chat read your place. In Edit mode, it can also change it.",
    );
  }

  /**
   * @param {string} note
   * @param {Offer[]} offers What the person can do about it
   */
  #tell(note, ...offers) {
    /** @type {Offer} */
    const usual = this.#isStarted
      ? ["Stop", () => this.#stop()]
      : ["Start", () => this.#work(() => this.#start())];
    this.#told = note;
    this.#panel.show(note, [...offers, usual], offers.length > 0);
  }

  /**
   * @param {unknown} error
   * @param {Offer[]} offers
   */
  #fail(error, ...offers) {
    if (error instanceof SelectorFault) offers.push(["Selectors…", () => askWorker("options", {})]);
    this.#tell(error instanceof Error ? error.message : String(error), ...offers);
  }

  /** @param {() => Promise<void>} work */
  async #work(work) {
    if (this.#isWorking) return;
    this.#isWorking = true;
    await work().catch((error) => this.#fail(error));
    this.#isWorking = false;
  }

  async #start() {
    this.#tell("Asking placeguard for its tools…");
    const introduction = await askWorker("start", {});
    this.#setStarted(true);
    await this.#say(introduction, "Started.");
  }

  async #stop() {
    this.#setStarted(false);
    await askWorker("stop", {}).catch((error) => this.#fail(error));
  }

  #noteWriting() {
    if (!this.#site.isBusy()) return false;
    // The stop button lingers after it has been pressed.
    if (this.#writing === "unseen") this.#writing = "watched";
    this.#latest = undefined;
    return true;
  }

  #look() {
    this.#panel.attach();
    if (!this.#isStarted || this.#isWorking) return;
    if (this.#noteWriting()) return this.#told === WRITING ? undefined : this.#tell(WRITING);
    if (this.#site.hidesReply()) {
      const fault = this.#site.fault("assistant", "matches nothing on a page that seems to hold a block");
      return this.#told === fault.message ? undefined : this.#fail(fault);
    }
    const reply = this.#site.reply();
    if (!this.#latest || this.#latest.text !== reply?.textContent)
      this.#latest = { text: reply?.textContent, since: performance.now(), judged: false };
    if (this.#latest.judged || performance.now() - this.#latest.since < SETTLE_MS) return;
    this.#latest.judged = true;
    this.#work(() => this.#judge(reply));
  }

  /**
   * A reply runs by itself only if it was seen to be written, and to end. Any other takes a click.
   * @param {Element | undefined} reply
   */
  async #judge(reply) {
    const [site, writing, blocks] = [this.#site, this.#writing, this.#site.blocks(reply)];
    this.#writing = "unseen";
    if (!reply && writing === "watched") throw site.fault("assistant", "does not match the newest message");
    if (!reply || (writing === "unseen" && JSON.stringify(blocks) === this.#judged)) return;
    this.#judged = JSON.stringify(blocks);
    if (site.hidesBlock(reply))
      throw site.fault("code", "matches nothing in a reply that seems to hold a block");
    if (writing === "watched" && site.hasUserMessages()) return this.#run(blocks);

    const { note, runnable, said } = await askWorker("run", { blocks, dry: true });
    if (!runnable) return this.#tell(note, ...this.#offerToRepeat(said));
    const doubts = {
      watched: site.fault("user", "matches nothing, so this message could be yours"),
      unseen: site.fault("busy", "was not seen during this reply, so it may be unfinished"),
      interrupted: new Error("Not run, since you stopped the reply."),
    };
    this.#fail(doubts[writing], this.#offerToRun(blocks));
  }

  /**
   * @param {string[]} blocks
   * @returns {Offer}
   */
  #offerToRun(blocks) {
    return ["Run it", () => this.#work(() => this.#run(blocks))];
  }

  /**
   * @param {string | undefined} said
   * @returns {Offer[]}
   */
  #offerToRepeat(said) {
    return said ? [["Send its result", () => this.#work(() => this.#say(said, "Sent."))]] : [];
  }

  /** @param {string[]} blocks */
  async #run(blocks) {
    if (blocks.length) this.#tell("Running…");
    const { note, say, said, runnable } = await askWorker("run", { blocks, dry: false }).catch(
      async (error) => {
        if (!(error instanceof WorkerStopped)) throw error;
        // This wakes a new worker, which knows whether the old one had spent these ids.
        const outcome = await askWorker("run", { blocks, dry: false });
        return outcome.said ? { note: error.message, say: outcome.said } : outcome;
      },
    );
    if (!this.#isStarted) return;
    if (runnable) return this.#tell(note, this.#offerToRun(blocks));
    if (!say) return this.#tell(note, ...this.#offerToRepeat(said));
    // The person may have opened another conversation meanwhile.
    if (JSON.stringify(this.#site.blocks(this.#site.reply())) === JSON.stringify(blocks))
      return this.#say(say, note);
    this.#tell(`${note} The chat has moved on, so the result was not sent.`, ...this.#offerToRepeat(say));
  }

  /**
   * @param {string} text
   * @param {string} note
   */
  async #say(text, note) {
    try {
      await this.#site.say(text);
      this.#tell(note);
    } catch (error) {
      this.#fail(
        error,
        ["Try again", () => this.#work(() => this.#say(text, note))],
        ["Copy it", () => navigator.clipboard.writeText(text)],
      );
    }
  }
}

askWorker("hello", {}).then(({ profile, layout, style, started }) => {
  const panel = new Panel(style, profile.name, layout, (moved) => askWorker("remember", moved));
  return new Conversation(new Site(profile.selectors), panel, started);
});
