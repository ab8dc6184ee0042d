// A camera that goes around a point.

/** @import { Box, Vector } from "./scene.js" */

/** The tangent of half the vertical field of view. */
const SLOPE = 0.36;
const HOME = { turn: 0.65, rise: 0.52 };
/** In studs: the least that is framed, so that a small part has its neighbours around it. */
const LEAST_SIDE = 12;
const [NEAREST, FARTHEST] = [0.2, 1e7];

/** @type {(one: Vector, other: Vector, times: number) => Vector} */
const plus = ([x, y, z], [a, b, c], times) => [x + a * times, y + b * times, z + c * times];
/** @type {(one: Vector, other: Vector) => number} */
const dot = ([x, y, z], [a, b, c]) => x * a + y * b + z * c;
/** @type {(number: number, least: number, most: number) => number} */
const clamp = (number, least, most) => Math.min(Math.max(number, least), most);

export class Camera {
  /** @type {Vector} */
  #focus = [0, 0, 0];
  #distance = 50;
  #turn = HOME.turn;
  #rise = HOME.rise;
  /** In CSS pixels. */
  width = 1;
  height = 1;

  /** @returns {[right: Vector, up: Vector, back: Vector]} */
  #axes() {
    const [sin, cos] = [Math.sin(this.#turn), Math.cos(this.#turn)];
    const [high, level] = [Math.sin(this.#rise), Math.cos(this.#rise)];
    return [
      [cos, 0, -sin],
      [-sin * high, level, -cos * high],
      [sin * level, high, cos * level],
    ];
  }

  /** What the vertex shader takes. */
  uniforms() {
    const axes = this.#axes();
    return {
      eye: plus(this.#focus, axes[2], this.#distance),
      view: axes.flat(),
      lens: [this.height / this.width / SLOPE, 1 / SLOPE, this.#distance / 50],
      pixel: (2 * SLOPE) / this.height,
    };
  }

  /** @type {(right: number, down: number) => void} As by a drag of so many pixels. */
  turn = (right, down) => {
    this.#turn -= right / 150;
    this.#rise = clamp(this.#rise + down / 150, -Math.PI / 2, Math.PI / 2);
  };

  /** @type {(right: number, down: number) => void} */
  pan = (right, down) => {
    const [[across, up], studs] = [this.#axes(), this.uniforms().pixel * this.#distance];
    this.#focus = plus(plus(this.#focus, across, -right * studs), up, down * studs);
  };

  /** @param {number} factor Above 1, it comes nearer */
  zoom(factor) {
    this.#distance = clamp(this.#distance / factor, NEAREST, FARTHEST);
  }

  /**
   * Backs away from a box until all of it shows.
   * @param {Box} box
   */
  frame({ low, high }) {
    const span = plus(high, low, -1);
    const [right, up, back] = this.#axes();
    this.#focus = plus(low, span, 0.5);
    const needs = [0, 1, 2, 3, 4, 5, 6, 7].map((bits) => {
      const corner = /** @type {Vector} */ (
        span.map((side, axis) => Math.max(side, LEAST_SIDE) * ((bits >> axis) & 1 ? 0.52 : -0.52))
      );
      const wide = (Math.abs(dot(corner, right)) * this.height) / this.width;
      return Math.max(wide, Math.abs(dot(corner, up))) / SLOPE + dot(corner, back);
    });
    this.#distance = clamp(Math.max(...needs), NEAREST, FARTHEST);
  }
}
