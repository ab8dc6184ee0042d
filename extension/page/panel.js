// The panel on a chat page. It has no control for the mode, since the page could cover or imitate one.

/** @typedef {import("../types.js").Layout} Layout */
/** @typedef {[label: string, act: () => unknown]} Offer */

const KEY_STEP = 16;

class Panel {
  #host = document.createElement("placeguard-panel");
  #mode = Panel.#make("span", "mode");
  #fold = Panel.#button(["", () => this.#arrange({ collapsed: !this.#layout.collapsed }, true)], "fold");
  #grip = Panel.#make("span", "grip", "placeguard");
  #note = Panel.#make("p", "note");
  #link = Panel.#make("p", "link");
  #offers = Panel.#make("div", "offers");
  #box = Panel.#make("aside", "box");
  #layout;
  #remember;

  /**
   * @param {string} tag
   * @param {string} look
   * @param {(Node | string)[]} children
   */
  static #make(tag, look, ...children) {
    const element = document.createElement(tag);
    element.className = look;
    element.append(...children);
    return element;
  }

  /**
   * A click that the page's own script made does nothing.
   * @param {Offer} offer
   */
  static #button([label, act], look = "") {
    const button = Panel.#make("button", look, label);
    button.addEventListener("click", (event) => event.isTrusted && act());
    return button;
  }

  /**
   * @param {string} style
   * @param {string} site
   * @param {Layout | undefined} layout
   * @param {(layout: Layout) => unknown} remember
   */
  constructor(style, site, layout, remember) {
    this.#layout = layout ?? { right: 16, top: 72, collapsed: false };
    this.#remember = remember;
    this.#note.role = "status";
    this.#box.ariaLabel = "placeguard";
    const header = Panel.#make("header", "", this.#grip, this.#mode, this.#fold);
    const footer = Panel.#make("p", "site", `${site}: not tested on the real site.`);
    this.#box.append(header, Panel.#make("div", "body", this.#link, this.#note, this.#offers, footer));
    const [root, sheet] = [this.#host.attachShadow({ mode: "open" }), new CSSStyleSheet()];
    sheet.replaceSync(style);
    root.adoptedStyleSheets = [sheet];
    root.append(this.#box);
    this.#makeMovable();
    this.attach();
    addEventListener("resize", () => this.#arrange({}));
  }

  /** A site that redraws its whole document takes the panel out. */
  attach() {
    if (this.#host.isConnected) return;
    document.documentElement.append(this.#host);
    this.#arrange({});
  }

  get isOpen() {
    return !this.#layout.collapsed;
  }

  /**
   * @param {string} note
   * @param {Offer[]} offers
   * @param {boolean} needsPerson
   */
  show(note, offers, needsPerson) {
    this.#note.textContent = note;
    this.#box.classList.toggle("stuck", needsPerson);
    this.#offers.replaceChildren(...offers.map((offer) => Panel.#button(offer)));
  }

  /** @param {import("../types.js").Status | Error} status */
  showStatus(status) {
    const down = status instanceof Error;
    this.#mode.dataset.mode = down ? "offline" : status.mode;
    this.#mode.textContent = this.#mode.dataset.mode;
    const waiting = !down && status.waiting > 0 && "A call needs your approval. Run `placeguard approvals`.";
    this.#link.textContent = down ? status.message : waiting || "";
  }

  /**
   * A small window moves the panel into sight, and a larger one gives it its place back.
   * @param {Partial<Layout>} change
   */
  #arrange(change, keep = false) {
    const { right, top, collapsed } = Object.assign(this.#layout, change);
    this.#box.classList.toggle("collapsed", collapsed);
    this.#fold.textContent = collapsed ? "+" : "–";
    this.#fold.ariaLabel = collapsed ? "Expand" : "Collapse";
    const within = (/** @type {number} */ value, /** @type {number} */ most) =>
      Math.max(0, Math.min(value, most));
    this.#box.style.right = `${within(right, innerWidth - this.#box.offsetWidth)}px`;
    this.#box.style.top = `${within(top, innerHeight - this.#box.offsetHeight)}px`;
    if (keep) this.#remember(this.#layout);
  }

  #makeMovable() {
    const grip = this.#grip;
    const place = () => ({ right: parseFloat(this.#box.style.right), top: parseFloat(this.#box.style.top) });
    grip.addEventListener("pointerdown", (down) => {
      const { right, top } = place();
      grip.setPointerCapture(down.pointerId);
      grip.onpointermove = ({ x, y }) => this.#arrange({ right: right + down.x - x, top: top + y - down.y });
    });
    grip.addEventListener("lostpointercapture", () => {
      grip.onpointermove = null;
      this.#arrange(place(), true);
    });
    grip.tabIndex = 0;
    grip.title = "Drag, or use the arrow keys";
    grip.addEventListener("keydown", (event) => {
      if (!event.key.startsWith("Arrow")) return;
      event.preventDefault();
      const step = (/** @type {string} */ way) => (event.key === `Arrow${way}` ? KEY_STEP : 0);
      const { right, top } = place();
      this.#arrange(
        { right: right + step("Left") - step("Right"), top: top + step("Down") - step("Up") },
        true,
      );
    });
  }
}
