// Roblox's shapes as triangles, each within a cube of side 1 around the origin.

/** @import { Batch, Vector } from "./scene.js" */

/** A vertex is a position, a normal, and how far it is from each drawn edge of its triangle. */
export const VERTEX = 9;

/** @typedef {{ at: Vector, normal: Vector }} Corner */

/**
 * @param {Corner[]} corners Anticlockwise, seen from outside
 * @param {(edge: number) => boolean} isDrawn Edge `n` runs from corner `n` to the next
 */
function fan(corners, isDrawn) {
  const last = corners.length - 1;
  return corners.slice(2).flatMap((_, at) => {
    const opposite = [isDrawn(at + 1), at + 2 === last && isDrawn(last), at === 0 && isDrawn(0)];
    const triangle = [...corners.slice(0, 1), ...corners.slice(at + 1, at + 3)];
    return triangle.flatMap((corner, own) => [
      ...corner.at.map((it) => it / 2),
      ...corner.normal,
      ...opposite.map((drawn, edge) => (drawn && edge !== own ? 0 : 1)),
    ]);
  });
}

/** @param {Vector[]} points */
function flat(points) {
  const [[ax, ay, az], [bx, by, bz], [cx, cy, cz]] = /** @type {[Vector, Vector, Vector]} */ (points);
  const [ux, uy, uz, vx, vy, vz] = [bx - ax, by - ay, bz - az, cx - ax, cy - ay, cz - az];
  /** @type {Vector} */
  const normal = [uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx];
  return fan(
    points.map((at) => ({ at, normal })),
    () => true,
  );
}

/** @param {string[]} faces Each lists its corners by their signs on X, Y and Z */
function solid(...faces) {
  const point = (/** @type {string} */ signs) =>
    /** @type {Vector} */ ([...signs].map((sign) => "-0+".indexOf(sign) - 1));
  return faces.flatMap((face) => flat(face.split(" ").map(point)));
}

const BOTTOM = "--- +-- +-+ --+";
const BACK = "--+ +-+ +++ -++";

/** @param {number} count */
const steps = (count) => Array.from({ length: count }, (_, step) => step);

/** @param {number} sides */
function ball(sides) {
  /** @type {(around: number, up: number) => Corner} */
  const corner = (around, up) => {
    const [turn, rise] = [(2 * Math.PI * around) / sides, Math.PI * ((2 * up) / sides - 0.5)];
    /** @type {Vector} */
    const at = [Math.sin(turn) * Math.cos(rise), Math.sin(rise), Math.cos(turn) * Math.cos(rise)];
    return { at, normal: at };
  };
  return steps(sides).flatMap((a) =>
    steps(sides / 2).flatMap((u) =>
      fan([corner(a, u), corner(a + 1, u), corner(a + 1, u + 1), corner(a, u + 1)], () => false),
    ),
  );
}

/**
 * Its axis is X.
 * @param {number} sides
 */
function cylinder(sides) {
  /** @type {(x: number, step: number) => Corner} */
  const corner = (x, step) => {
    const [y, z] = [Math.cos((2 * Math.PI * step) / sides), Math.sin((2 * Math.PI * step) / sides)];
    return { at: [x, y, z], normal: [0, y, z] };
  };
  const wall = steps(sides).flatMap((n) =>
    fan([corner(-1, n), corner(-1, n + 1), corner(1, n + 1), corner(1, n)], (edge) => edge % 2 === 0),
  );
  return [...wall, ...[1, -1].flatMap((x) => flat(steps(sides).map((n) => corner(x, n * x).at)))];
}

/**
 * @param {Batch["shape"]} shape
 * @param {number} sides Of a round one. It must be even
 */
export function mesh(shape, sides) {
  switch (shape) {
    case "ball":
      return ball(sides);
    case "cylinder":
      return cylinder(sides);
    case "wedge":
      return solid(BOTTOM, BACK, "--- -++ +++ +--", "--- --+ -++", "+-- +++ +-+");
    case "corner_wedge":
      return solid(BOTTOM, "+-- ++- +-+", "--- ++- +--", "--+ ++- ---", "+-+ ++- --+");
    case "line":
      return [0, 1].flatMap((end) => [end, end, end, 0, 1, 0, 0, 0, 0]);
    case null: {
      const ring = ["00+", "+00", "00-", "-00", "00+"];
      const sides = steps(4).map((n) => [ring[n], ring[n + 1]]);
      return solid(...sides.flatMap(([one, next]) => [`${one} ${next} 0+0`, `${next} ${one} 0-0`]));
    }
    default:
      return solid(BOTTOM, BACK, "-+- -++ +++ ++-", "--- -+- ++- +--", "--- --+ -++ -+-", "+-- ++- +++ +-+");
  }
}

/**
 * The sizes to draw. Whatever their `Size`, a ball and a cylinder's ends are round.
 * @param {Batch} batch
 */
export function extents({ shape, sizes }) {
  const drawn = Float32Array.from(sizes);
  const first = shape === "ball" ? 0 : 1;
  if (shape !== "ball" && shape !== "cylinder") return drawn;
  for (let at = 0; at < drawn.length; at += 3) {
    drawn.fill(Math.min(...drawn.subarray(at + first, at + 3)), at + first, at + 3);
  }
  return drawn;
}
