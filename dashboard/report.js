// The page that `placeguard diff --html` writes. src/front/dashboard/report.rs puts it together.

/** @import { Outline } from "./outline.js" */
/** @import { Scene } from "./scene.js" */
/** @typedef {{ summary: string, outline: Outline, scene: Scene | null }} Place */

import { h } from "./dom.js";
import { drawPicture } from "./picture.js";
import { drawOutline } from "./tree.js";

/** @type {{ title: string, written: string, places: Place[] }} */
const { title, written, places } = JSON.parse(document.getElementById("data")?.textContent ?? "");

/** @param {Place} place */
function drawPlace({ summary, outline, scene }) {
  const picture =
    scene && drawPicture(scene, { onPick: (path, status) => path && tree.reveal(path, status) });
  const tree = drawOutline(outline, { onFocus: (path) => picture?.highlight(path) });
  const writes = outline.records.length;
  return h(
    "section",
    {},
    h(
      "header",
      {},
      h("h2", {}, outline.place ?? "No place"),
      h("span.muted", {}, `${writes.toLocaleString()} ${writes === 1 ? "write" : "writes"}`),
      h("p", {}, summary),
    ),
    h("div.sides", {}, picture?.element, tree.element),
  );
}

const heading = h("h1.sentence", {}, title);
const time = new Date(written).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
document.title = `${heading.textContent} · placeguard`;
document.body.append(
  h(
    "main.report",
    {},
    h("header", {}, heading, h("p.muted", {}, `Written by placeguard on ${time}. Secret keys are hidden.`)),
    places.length ? places.map(drawPlace) : h("p.notice.plain", {}, "Nothing was changed."),
  ),
);
