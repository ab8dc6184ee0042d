// The status, the mode switch, and pairing.

import { ask, element, saying } from "./ask.js";

/** @import { Status } from "../types.js" */

const REFRESH_MS = 2000;

const [safe, edit] = [element("safe", HTMLElement), element("edit", HTMLElement)];
const pairing = element("pairing", HTMLFormElement);

/** @param {Status} status */
function describe({ mode, until, waiting }) {
  const end = until ? ` until ${new Date(until).toLocaleTimeString([], { timeStyle: "short" })}` : "";
  const said = mode === "safe" ? "Safe mode: agents can only read." : `Edit mode${end}.`;
  return waiting ? `${said} Waiting for you: ${waiting}. Run \`placeguard approvals\`.` : said;
}

async function refresh() {
  /** @type {Status | Error} */
  const status =
    (await ask("status", {}).catch((error) => error)) ??
    new Error("This browser is not paired yet. Run `placeguard extension` to get a code.");
  const down = status instanceof Error;
  element("state", HTMLElement).textContent = down ? status.message : describe(status);
  element("connected", HTMLElement).hidden = down;
  pairing.hidden = !down;
  if (down) return;
  safe.ariaPressed = String(status.mode === "safe");
  edit.ariaPressed = String(status.mode === "edit");
  const studios = await ask("studios", {}).catch(() => []);
  element("studios", HTMLElement).textContent =
    studios.map(({ name, mode }) => `${name}: ${mode === "safe" ? "Safe" : "Edit"}`).join("\n") ||
    "No Studio is connected.";
}

/** @param {"safe" | "edit"} mode */
async function switchTo(mode) {
  const minutes = Number(element("minutes", HTMLSelectElement).value) || undefined;
  const { warning } = await ask("mode", mode === "edit" ? { mode, minutes } : { mode });
  refresh();
  return warning ? `Warning: ${warning}` : "";
}

safe.onclick = saying(() => switchTo("safe"));
edit.onclick = saying(() => switchTo("edit"));
pairing.onsubmit = saying(async () => {
  await ask("pair", { code: element("code", HTMLInputElement).value });
  pairing.reset();
  refresh();
  return "Paired. Open or reload a chat site, and press Start.";
});

for (;;) {
  await refresh();
  await new Promise((resume) => setTimeout(resume, REFRESH_MS));
}
