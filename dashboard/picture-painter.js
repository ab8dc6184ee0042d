// Draws batches of parts with WebGL 2: one instanced call for each batch in each pass.

/** @import { Camera } from "./picture-camera.js" */
/** @import { Batch } from "./scene.js" */

import { FRAGMENT_SHADER, VERTEX_SHADER } from "./picture-shaders.js";
import { extents, mesh, VERTEX } from "./picture-shapes.js";

/** The opacity of the faces of what is not there, or is no solid. */
const GHOSTS = new Map([
  ["removed", 0.6],
  ["former", 0.1],
  ["terrain", 0.03],
]);
/** How much shows of a change that something hides. */
const HIDDEN = 0.3;
/** In CSS pixels: a marker, and the least that a changed part shrinks to. */
const [MARKER, SPECK] = [16, 4];

/**
 * The more round parts there are, the fewer sides each gets.
 * @param {Batch[]} batches
 */
function sidesOfRound(batches) {
  const count = batches.reduce((sum, batch) => sum + (isRound(batch) ? batch.sizes.length / 3 : 0), 0);
  return count > 2000 ? 8 : count > 300 ? 14 : 24;
}

/** @param {Batch} batch */
const isRound = ({ shape }) => shape === "ball" || shape === "cylinder";

/** @param {WebGL2RenderingContext} gl */
function link(gl) {
  const program = gl.createProgram();
  for (const [kind, source] of new Map([
    [/** @type {number} */ (gl.VERTEX_SHADER), VERTEX_SHADER],
    [gl.FRAGMENT_SHADER, FRAGMENT_SHADER],
  ])) {
    const shader = gl.createShader(kind);
    if (!shader) return null;
    gl.shaderSource(shader, source);
    gl.compileShader(shader);
    gl.attachShader(program, shader);
  }
  gl.linkProgram(program);
  return gl.getProgramParameter(program, gl.LINK_STATUS) ? program : null;
}

/**
 * @param {WebGL2RenderingContext} gl
 * @param {Batch} batch
 * @param {number} sides
 */
function upload(gl, batch, sides) {
  const count = batch.sizes.length / 3;
  const corners = mesh(batch.shape, sides);
  const layout = gl.createVertexArray();
  gl.bindVertexArray(layout);
  let location = 0;
  /** @type {(data: Float32Array, attributes: number, width: number, perPart: number) => WebGLBuffer} */
  const column = (data, attributes, width, perPart) => {
    const buffer = gl.createBuffer();
    gl.bindBuffer(gl.ARRAY_BUFFER, buffer);
    gl.bufferData(gl.ARRAY_BUFFER, data, gl.STATIC_DRAW);
    for (let at = 0; at < attributes; at++, location++) {
      gl.enableVertexAttribArray(location);
      gl.vertexAttribPointer(location, width, gl.FLOAT, false, attributes * width * 4, at * width * 4);
      gl.vertexAttribDivisor(location, perPart);
    }
    return buffer;
  };
  column(Float32Array.from(corners), 3, 3, 0);
  column(Float32Array.from(batch.frames), 4, 3, 1);
  column(extents(batch), 1, 3, 1);
  const chosen = column(new Float32Array(count).fill(1), 1, 1, 1);
  return { ...batch, count, corners: corners.length / VERTEX, layout, chosen };
}

/**
 * `null` if the browser cannot draw.
 * @param {HTMLCanvasElement} canvas
 * @param {Batch[]} batches
 * @param {Camera} camera
 * @param {(role: Batch["role"] | "ground") => number[] | null} colourOf `null` hides that role
 */
export function createPainter(canvas, batches, camera, colourOf) {
  const gl = canvas.getContext("webgl2", { alpha: false });
  const program = gl && link(gl);
  return gl && program ? painter(gl, program, batches, camera, colourOf) : null;
}

/**
 * @param {WebGL2RenderingContext} gl
 * @param {WebGLProgram} program
 * @param {Batch[]} batches
 * @param {Camera} camera
 * @param {Parameters<typeof createPainter>[3]} colourOf
 */
function painter(gl, program, batches, camera, colourOf) {
  const sides = sidesOfRound(batches);
  const all = batches.filter(({ sizes }) => sizes.length).map((batch) => upload(gl, batch, sides));
  const changes = all.filter(({ owners }) => owners.length);
  const scenery = all.filter(({ owners }) => !owners.length);
  const ghosts = changes.filter(({ role }) => GHOSTS.has(role));
  const solids = changes.filter(({ role }) => !GHOSTS.has(role));
  let isChoosing = false;

  /** @type {Map<string, WebGLUniformLocation | null>} */
  const locations = new Map();
  const uniform = (/** @type {string} */ name) => {
    if (!locations.has(name)) locations.set(name, gl.getUniformLocation(program, name));
    return locations.get(name) ?? null;
  };
  /** @type {(name: string, value: boolean) => void} */
  const flag = (name, value) => gl.uniform1i(uniform(name), Number(value));

  const [target, pixel] = [gl.createFramebuffer(), new Uint8Array(4)];
  gl.bindFramebuffer(gl.FRAMEBUFFER, target);
  for (const [format, attachment] of new Map([
    [/** @type {number} */ (gl.RGBA8), /** @type {number} */ (gl.COLOR_ATTACHMENT0)],
    [gl.DEPTH_COMPONENT24, gl.DEPTH_ATTACHMENT],
  ])) {
    const storage = gl.createRenderbuffer();
    gl.bindRenderbuffer(gl.RENDERBUFFER, storage);
    gl.renderbufferStorage(gl.RENDERBUFFER, format, 1, 1);
    gl.framebufferRenderbuffer(gl.FRAMEBUFFER, attachment, gl.RENDERBUFFER, storage);
  }
  gl.useProgram(program);
  gl.blendFunc(gl.SRC_ALPHA, gl.ONE_MINUS_SRC_ALPHA);
  for (const feature of [gl.DEPTH_TEST, gl.CULL_FACE, gl.POLYGON_OFFSET_FILL]) gl.enable(feature);

  /** @param {boolean} isPicking */
  function begin(isPicking) {
    const { eye, view, lens, pixel } = camera.uniforms();
    const [red = 0, green = 0, blue = 0] = isPicking ? [] : (colourOf("ground") ?? []);
    gl.bindFramebuffer(gl.FRAMEBUFFER, isPicking ? target : null);
    gl.uniform3fv(uniform("eye"), eye);
    gl.uniformMatrix3fv(uniform("view"), false, view);
    gl.uniform3fv(uniform("lens"), lens);
    gl.uniform1f(uniform("pixel"), pixel);
    gl.uniform1f(uniform("density"), gl.drawingBufferHeight / camera.height);
    gl.uniform3f(uniform("ground"), red, green, blue);
    flag("isPicking", isPicking);
    gl.depthMask(true);
    gl.clearColor(red, green, blue, 0);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
  }

  /**
   * @param {typeof all} some
   * @param {{ blends?: boolean, covers?: boolean, hidden?: boolean, onlyChosen?: boolean }} how
   */
  function pass(some, { blends = false, covers = !blends, hidden = false, onlyChosen = false }) {
    gl[blends ? "enable" : "disable"](gl.BLEND);
    gl.depthMask(covers);
    gl.depthFunc(hidden ? gl.GREATER : gl.LEQUAL);
    flag("onlyChosen", onlyChosen);
    for (const batch of some) {
      const { role, shape, owners } = batch;
      const [colour, share] = [colourOf(role), hidden ? HIDDEN : 1];
      if (!colour) continue;
      // Where two faces coincide, a change is in front of a neighbour, and a ghost in front of both.
      const behind = !owners.length ? 2 : GHOSTS.has(role) ? 0 : 1;
      gl.polygonOffset(behind, behind * 4);
      gl.uniform3fv(uniform("colour"), colour);
      gl.uniform2f(uniform("opacity"), (GHOSTS.get(role) ?? 1) * share, share);
      gl.uniform1f(uniform("least"), !shape ? MARKER : owners.length && shape !== "line" ? SPECK : 0);
      gl.uniform1i(uniform("firstId"), ((all.indexOf(batch) + 1) << 24) | 0);
      flag("isStriped", role === "removed");
      flag("isRound", isRound(batch));
      gl.bindVertexArray(batch.layout);
      gl.drawArraysInstanced(shape === "line" ? gl.LINES : gl.TRIANGLES, 0, batch.corners, batch.count);
    }
  }

  return {
    draw() {
      gl.viewport(0, 0, gl.drawingBufferWidth, gl.drawingBufferHeight);
      begin(false);
      pass(scenery, {});
      if (scenery.some(({ role }) => role === "neighbour" && colourOf(role))) {
        pass(changes, { blends: true, hidden: true });
      }
      pass(solids, {});
      if (isChoosing) pass(changes, { blends: true, hidden: true, onlyChosen: true });
      pass(ghosts, { blends: true });
    },

    /** @type {(x: number, y: number) => { owner?: number, role?: string }} The change at that CSS pixel. */
    pick(x, y) {
      gl.viewport(-Math.round(x), Math.round(y) - camera.height, camera.width, camera.height);
      begin(true);
      // An outline is picked only where no part is.
      const isOutline = (/** @type {Batch} */ { role }) => role === "terrain" || role === "former";
      pass(changes.filter(isOutline).reverse(), { covers: false });
      pass(
        changes.filter((batch) => !isOutline(batch)),
        {},
      );
      gl.readPixels(0, 0, 1, 1, gl.RGBA, gl.UNSIGNED_BYTE, pixel);
      const id = new DataView(pixel.buffer).getUint32(0, true);
      const batch = all[(id >>> 24) - 1];
      return { owner: batch?.owners[id & 0xffffff], role: batch?.role };
    },

    /** @param {boolean[] | null} chosen By owner. The others fade */
    choose(chosen) {
      isChoosing = chosen !== null;
      for (const batch of changes) {
        const flags = Float32Array.from(batch.owners, (owner) => Number(chosen?.[owner] ?? true));
        gl.bindBuffer(gl.ARRAY_BUFFER, batch.chosen);
        gl.bufferSubData(gl.ARRAY_BUFFER, 0, flags);
      }
    },

    /** A page may have only a few contexts. */
    release: () => gl.getExtension("WEBGL_lose_context")?.loseContext(),
  };
}
