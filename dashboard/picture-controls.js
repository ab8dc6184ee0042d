// Turns the mouse, fingers and keys into moves of a camera.

/** @import { Camera } from "./picture-camera.js" */

/** In pixels: a press that moves less is a click. */
const SLIP = 5;
const KEY_STEP = 24;
export const ZOOM_STEP = 1.3;

/** @type {Record<string, [number, number]>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
/** @type {Record<string, number>} */
const ZOOMS = { "+": ZOOM_STEP, "=": ZOOM_STEP, "-": 1 / ZOOM_STEP };

/**
 * @param {HTMLElement} canvas
 * @param {Camera} camera
 * @param {{ moved(): void, frame(): void, click(x: number, y: number): void }} on
 */
export function steer(canvas, camera, on) {
  /** @type {Map<number, PointerEvent>} */
  const pressed = new Map();
  let travelled = 0;

  canvas.addEventListener("pointerdown", (event) => {
    travelled = pressed.size || event.button ? Infinity : 0;
    pressed.set(event.pointerId, event);
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    const last = pressed.get(event.pointerId);
    if (!last) return;
    pressed.set(event.pointerId, event);
    const [right, down] = [event.clientX - last.clientX, event.clientY - last.clientY];
    travelled += Math.hypot(right, down);
    if (travelled < SLIP) return;
    const other = [...pressed.values()].find((it) => it !== event);
    if (other) {
      const apart = (/** @type {PointerEvent} */ it) =>
        Math.hypot(it.clientX - other.clientX, it.clientY - other.clientY) || 1;
      camera.zoom(apart(event) / apart(last));
      camera.pan(right / 2, down / 2);
    } else (event.shiftKey || event.buttons > 1 ? camera.pan : camera.turn)(right, down);
    on.moved();
  });
  canvas.addEventListener("pointerup", (event) => {
    if (pressed.delete(event.pointerId) && travelled < SLIP) on.click(event.offsetX, event.offsetY);
  });
  canvas.addEventListener("pointercancel", (event) => pressed.delete(event.pointerId));
  canvas.addEventListener("contextmenu", (event) => event.preventDefault());

  canvas.addEventListener("wheel", (event) => {
    // Until the picture is clicked, the wheel scrolls the page. A pinch on a touchpad comes with Ctrl.
    if (document.activeElement !== canvas && !event.ctrlKey) return;
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1) * (event.ctrlKey ? 4 : 1);
    camera.zoom(Math.exp(-Math.max(-200, Math.min(pixels, 200)) / 500));
    on.moved();
  });

  canvas.addEventListener("keydown", (event) => {
    const [arrow, zoom] = [ARROWS[event.key], ZOOMS[event.key]];
    if (event.ctrlKey || event.metaKey || event.altKey || !(arrow || zoom || event.key === "f")) return;
    event.preventDefault();
    event.stopPropagation();
    if (arrow) (event.shiftKey ? camera.pan : camera.turn)(arrow[0] * KEY_STEP, arrow[1] * KEY_STEP);
    else if (zoom) camera.zoom(zoom);
    else return on.frame();
    on.moved();
  });
}
