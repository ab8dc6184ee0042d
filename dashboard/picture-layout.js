// What a picture works out from its scene: the box to frame, and the lines that help the eye.

/** @import { Batch, Box, Layer, Scene, Vector } from "./scene.js" */

/** In studs. A part that is longer, such as a baseplate, is framed only if nothing else has changed. */
export const HUGE = 400;
/** More lines between the old and the new place would only hide the parts. */
const MOST_TRAILS = 60;
const UNTURNED = [1, 0, 0, 0, 1, 0, 0, 0, 1];

/** @type {(layer: Layer, at: number) => Vector} */
const position = ({ frames }, at) => /** @type {Vector} */ (frames.slice(at * 12, at * 12 + 3));

/**
 * The box around the parts whose path is meant, if there are any.
 * @param {Scene} scene
 * @param {(owner: number) => boolean} isMeant
 * @returns {Box | undefined}
 */
export function bounds(scene, isMeant, longest = HUGE) {
  const [low, high] = [Array(3).fill(Infinity), Array(3).fill(-Infinity)];
  for (const { owners, frames, sizes } of scene.layers) {
    owners.forEach((owner, at) => {
      const size = sizes.slice(at * 3, at * 3 + 3);
      if (!isMeant(owner) || Math.max(...size) > longest) return;
      for (const axis of [0, 1, 2]) {
        const [centre, row] = [frames[at * 12 + axis] ?? 0, at * 12 + 3 + axis * 3];
        const reach = size.reduce((sum, side, n) => sum + Math.abs(frames[row + n] ?? 0) * side, 0) / 2;
        low[axis] = Math.min(low[axis], centre - reach);
        high[axis] = Math.max(high[axis], centre + reach);
      }
    });
  }
  if (low[0] <= high[0]) return /** @type {Box} */ ({ low, high });
  return longest === HUGE ? bounds(scene, isMeant, Infinity) : undefined;
}

/**
 * @param {Batch["role"]} role
 * @param {{ from: Vector, by: number[], owner?: number }[]} all
 * @returns {Batch}
 */
const lines = (role, all) => ({
  role,
  shape: "line",
  owners: all.flatMap(({ owner }) => owner ?? []),
  frames: all.flatMap(({ from }) => [...from, ...UNTURNED]),
  sizes: all.flatMap(({ by }) => by),
});

/**
 * From where each part was to where it is.
 * @param {Scene} scene
 */
export function trails(scene) {
  const places = (/** @type {string} */ role) =>
    scene.layers
      .filter((layer) => layer.role === role)
      .flatMap((layer) => layer.owners.map((owner, at) => ({ owner, from: position(layer, at) })));
  const ends = new Map(places("moved").map(({ owner, from }) => [owner, from]));
  const all = places("former").map(({ owner, from }) => {
    const by = (ends.get(owner) ?? from).map((end, axis) => end - (from[axis] ?? 0));
    return { owner, from, by };
  });
  return lines("former", all.length > MOST_TRAILS ? [] : all);
}

/**
 * A level grid under a box, so that parts with no neighbours do not hang in nothing.
 * @param {Box} box
 */
export function grid({ low: [left, y, front], high: [right, top, back] }) {
  const step = 2 ** Math.max(1, Math.ceil(Math.log2(Math.max(right - left, back - front, top - y) / 12)));
  const marks = (/** @type {number} */ from, /** @type {number} */ to) => {
    const first = Math.floor(from / step) - 2;
    return Array.from({ length: Math.ceil(to / step) + 3 - first }, (_, n) => (first + n) * step);
  };
  const [xs, zs] = [marks(left, right), marks(front, back)];
  const [[x0 = 0], [z0 = 0]] = [xs, zs];
  return lines("grid", [
    ...xs.map((x) => ({ from: /** @type {Vector} */ ([x, y, z0]), by: [0, 0, (zs.length - 1) * step] })),
    ...zs.map((z) => ({ from: /** @type {Vector} */ ([x0, y, z]), by: [(xs.length - 1) * step, 0, 0] })),
  ]);
}
