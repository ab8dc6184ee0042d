// A diff's parts among their neighbours, as a picture that can be turned.

/** @import { Batch, Role, Scene } from "./scene.js" */

import { button, fill, h } from "./dom.js";
import { Camera } from "./picture-camera.js";
import { steer, ZOOM_STEP } from "./picture-controls.js";
import { bounds, grid, trails } from "./picture-layout.js";
import { createPainter } from "./picture-painter.js";

/** @type {[Role, (count: string, isOne: boolean) => string][]} */
const LEGEND = [
  ["added", (count) => `${count} added`],
  ["removed", (count) => `${count} removed`],
  ["moved", (count) => `${count} moved or resized`],
  ["former", (_, isOne) => (isOne ? "where it was" : "where they were")],
  ["changed", (count) => `${count} changed`],
  ["terrain", () => "terrain changed in here"],
  ["neighbour", (count, isOne) => `${count} ${isOne ? "neighbour" : "neighbours"}`],
];

const HELP =
  "Drag or press the arrow keys to turn the view, and hold Shift to pan. To zoom, scroll, pinch, or press + and −. Press F to focus on the change.";
const NO_WEBGL = "This browser cannot draw the picture, because WebGL 2 is off or missing.";
const LOST = "The browser has stopped drawing the picture. Reload the page to see it again.";

/** @type {(path: string, root: string) => boolean} */
const isWithin = (path, root) => path.startsWith(root) && /^($|[.[])/.test(path.slice(root.length));

/** @type {(colour: string) => number[]} */
const channels = (colour) => (colour.match(/[\d.]+/g) ?? []).slice(0, 3).map((it) => Number(it) / 255);

/**
 * A button for each role in the scene, which hides it and shows it again.
 * @param {Scene} scene
 * @param {() => void} toggled
 */
function legend(scene, toggled) {
  /** @type {Map<Batch["role"], HTMLElement>} */
  const keys = new Map();
  for (const [role, words] of LEGEND) {
    const count = scene.layers.reduce((sum, it) => sum + (it.role === role ? it.sizes.length / 3 : 0), 0);
    if (!count) continue;
    const onclick = () => {
      key.ariaPressed = String(key.ariaPressed !== "true");
      toggled();
    };
    const attributes = { type: "button", "aria-pressed": "true", title: "Hide or show", onclick };
    const label = words(count.toLocaleString(), count === 1);
    const key = h("button.key", attributes, h(`span.sample.as-${role}`), label);
    keys.set(role, key);
  }
  return keys;
}

/** @param {Scene} scene */
function remarks({ layers, notes }) {
  const own = layers.filter(({ role }) => role !== "terrain" && role !== "neighbour");
  return [
    ...notes,
    own.some(({ shape }) => !shape) && "A diamond is a part whose size is not known.",
    own.some(({ shape }) => shape === "bounds") &&
      "A mesh, or any shape that is not known, is drawn as its box.",
  ].filter(Boolean);
}

/**
 * @param {Scene} scene
 * @param {{ onPick?: (path: string | null, status: string) => void }} options `null` is a click beside
 *   every change. The status tells apart what had a path at the start and what has it at the end
 */
export function drawPicture(scene, { onPick } = {}) {
  const canvas = /** @type {HTMLCanvasElement} */ (
    h("canvas", { tabindex: "0", role: "img", "aria-label": `The changed parts. ${HELP}` })
  );
  const [camera, keys, whole] = [new Camera(), legend(scene, redraw), bounds(scene, () => true)];
  const zoom = (/** @type {string} */ sign, /** @type {string} */ name, /** @type {number} */ factor) => {
    const onclick = () => {
      camera.zoom(factor);
      moved();
    };
    return h("button", { type: "button", "aria-label": name, onclick }, sign);
  };
  const framer = button("Focus on the change", frame);
  const tools = h(
    "div.tools",
    {},
    zoom("−", "Zoom out", 1 / ZOOM_STEP),
    zoom("+", "Zoom in", ZOOM_STEP),
    framer,
  );
  const label = h("code.chosen");
  const stage = h("div.stage", { hidden: !whole }, canvas, label, tools, h("p.help", {}, HELP));
  const caption = h(
    "figcaption",
    {},
    h("div.legend", {}, [...keys.values()]),
    h("p", {}, remarks(scene).join(" ")),
  );
  const element = h("figure.picture", {}, stage, caption);

  /** @type {Parameters<typeof createPainter>[3]} */
  function colourOf(role) {
    if (role === "ground") return channels(getComputedStyle(canvas).backgroundColor);
    const key = keys.get(role);
    if (key?.ariaPressed === "false") return null;
    return channels(getComputedStyle(key?.firstElementChild ?? canvas).color);
  }

  const batches = [...scene.layers, trails(scene), ...(whole && !keys.has("neighbour") ? [grid(whole)] : [])];
  let painter = whole ? createPainter(canvas, batches, camera, colourOf) : null;
  /** @type {boolean[] | null} */
  let chosen = null;
  // Until a person moves the camera, it keeps this in view at any size of the page.
  let framed = whole;
  let request = 0;

  function paint() {
    if (!canvas.clientWidth || !canvas.clientHeight) return;
    [camera.width, camera.height] = [canvas.clientWidth, canvas.clientHeight];
    const density = Math.min(devicePixelRatio, 2);
    const [width, height] = [Math.round(camera.width * density), Math.round(camera.height * density)];
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    if (framed) camera.frame(framed);
    painter?.draw();
  }
  function redraw() {
    cancelAnimationFrame(request);
    request = requestAnimationFrame(paint);
  }
  function moved() {
    framed = undefined;
    redraw();
  }
  function frame() {
    framed = bounds(scene, (owner) => chosen?.[owner] ?? true);
    redraw();
  }
  /** @param {string} why */
  function giveUp(why) {
    painter = null;
    stage.replaceWith(h("p.notice.plain", {}, why));
  }
  /** @param {string | null} path That instance with its descendants. If none of them is drawn, nothing fades */
  function highlight(path) {
    const within = scene.paths.map((own) => path !== null && isWithin(own, path));
    chosen = within.includes(true) ? within : null;
    fill(label, chosen && path);
    fill(framer, chosen ? "Focus on this" : "Focus on the change");
    painter?.choose(chosen);
    redraw();
  }
  /** @type {(x: number, y: number) => void} */
  function click(x, y) {
    const { owner = -1, role } = painter?.pick(x, y) ?? {};
    const path = scene.paths[owner] ?? null;
    highlight(path);
    onPick?.(path, role === "added" || role === "removed" ? role : "changed");
    // Whatever has shown that path, the wheel and the keys go on steering.
    canvas.focus({ preventScroll: true });
  }

  if (whole && !painter) giveUp(NO_WEBGL);
  steer(canvas, camera, { moved, frame, click });
  canvas.addEventListener("webglcontextlost", () => painter && giveUp(LOST));
  const [sizes, theme] = [new ResizeObserver(paint), matchMedia("(prefers-color-scheme: dark)")];
  sizes.observe(canvas);
  theme.addEventListener("change", redraw);

  function dispose() {
    sizes.disconnect();
    theme.removeEventListener("change", redraw);
    painter?.release();
    painter = null;
  }
  return { element, highlight, dispose };
}
