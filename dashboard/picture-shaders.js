// The one program that draws every part of a picture, in GLSL ES 3.

import { HUGE } from "./picture-layout.js";

export const VERTEX_SHADER = `#version 300 es
layout(location = 0) in vec3 corner;
layout(location = 1) in vec3 cornerNormal;
layout(location = 2) in vec3 cornerEdges;
layout(location = 3) in vec3 position;
layout(location = 4) in mat3 turn;
layout(location = 7) in vec3 size;
layout(location = 8) in float chosen;

uniform vec3 eye;
uniform mat3 view;
// The two focal lengths, and the near plane.
uniform vec3 lens;
// How much a CSS pixel covers, one stud from the eye.
uniform float pixel;
// In CSS pixels: nothing is drawn smaller.
uniform float least;
uniform bool onlyChosen;
uniform int firstId;

out vec3 normal, edges, fromEye;
out vec2 tiles;
flat out float across, isChosen, isFloor;
flat out int id;

void main() {
  float unit = pixel * length(position - eye);
  float longest = max(max(abs(size.x), abs(size.y)), abs(size.z));
  vec3 drawn = longest == 0.0 ? vec3(least * unit) : size * max(1.0, least * unit / longest);
  // The columns of turn are the rows of a CFrame, so the vector goes first.
  fromEye = (corner * drawn) * turn + (position - eye);
  normal = normalize(cornerNormal / max(abs(drawn), 1e-4)) * turn;
  edges = cornerEdges;
  across = max(longest / unit, least);
  isChosen = chosen;
  isFloor = float(min(drawn.x, drawn.z) > ${HUGE}.0);
  tiles = (corner * drawn).xz / 8.0;
  id = firstId + gl_InstanceID;
  vec3 seen = fromEye * view;
  // There is no far plane.
  gl_Position = vec4(seen.xy * lens.xy, -seen.z - 2.0 * lens.z, -seen.z);
  if (onlyChosen && chosen == 0.0) gl_Position = vec4(2.0, 2.0, 2.0, 1.0);
}`;

export const FRAGMENT_SHADER = `#version 300 es
precision highp float;
precision highp int;

in vec3 normal, edges, fromEye;
in vec2 tiles;
flat in float across, isChosen, isFloor;
flat in int id;

uniform vec3 colour, ground;
// The opacity of the faces, and of the edges.
uniform vec2 opacity;
// Device pixels in a CSS pixel.
uniform float density;
uniform bool isStriped, isRound, isPicking;

out vec4 result;

void main() {
  if (isPicking) {
    result = vec4(ivec4(id, id >> 8, id >> 16, id >> 24) & 255) / 255.0;
    return;
  }
  vec3 facing = normalize(normal);
  vec3 gaps = edges / max(fwidth(edges), 1e-6);
  float gap = min(min(gaps.x, gaps.y), gaps.z);
  float slant = abs(dot(facing, normalize(fromEye)));
  if (isRound) gap = min(gap, slant / max(fwidth(slant), 1e-6) / 2.0);
  float edge = 1.0 - smoothstep(0.4, 1.3, gap / density);

  bool isSolid = opacity.x == opacity.y;
  vec3 own = colour * (0.8 + 0.22 * dot(facing, normalize(vec3(0.35, 0.85, 0.55))));
  // The edges of what is small would be all that shows of it.
  own = isSolid ? own * (1.0 - 0.3 * edge * smoothstep(6.0, 24.0, across)) : mix(own, colour, edge);
  // A baseplate fills the view. It is kept faint, with a grid that shows how the view has turned.
  vec2 blur = max(fwidth(tiles), 1e-6), offset = abs(fract(tiles + 0.5) - 0.5) / blur;
  float line = 1.0 - smoothstep(0.3, 1.2, min(offset.x, offset.y) / density);
  line *= 1.0 - smoothstep(0.02, 0.2, max(blur.x, blur.y));
  own = mix(own, mix(ground, own, 0.3 + 0.5 * line), isFloor);
  float face = opacity.x;
  if (isStriped && mod((gl_FragCoord.x + gl_FragCoord.y) / density, 9.0) < 3.5) face *= 0.45;
  own = mix(mix(own, ground, 0.68), own, isChosen);
  result = vec4(own, mix(face, opacity.y, edge));
}`;
