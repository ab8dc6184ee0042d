// The skills: what each may do, and its snapshots.

import { ask } from "./api.js";
import { arrange, button, fill, h, remembering } from "./dom.js";
import { when } from "./format.js";
import { announce, badge, dialog, facts, failure, notice, section } from "./parts.js";
import { drawProgress, openRun } from "./run.js";
import { steadyButton } from "./steady.js";

/** @import { Run, Skill, SkillAct, SkillDetails } from "./types.js" */

/** @param {SkillAct} request */
async function change(request) {
  announce(await ask("skill_act", request).then(({ said }) => notice("plain", said), failure));
}

/** @param {Skill} skill */
const badges = ({ built_in, deleted, permissions, ungranted }) => [
  built_in && badge("built in"),
  deleted && badge("deleted"),
  ...permissions.map((name) =>
    ungranted?.includes(name) ? badge(`${name}: not granted`, "warn") : badge(name, "info"),
  ),
];

/**
 * @param {SkillDetails} skill
 * @param {(request: SkillAct) => void} act
 */
function drawGrant({ name, built_in, permissions, ungranted = [], lets, seen }, act) {
  const granted = permissions.filter((it) => !ungranted.includes(it));
  if (built_in || permissions.length === 0) return null;
  const grant = () => act({ name, act: "grant", permissions: ungranted, seen });
  return section(
    "Permissions",
    facts(permissions.map((it) => [it, `Lets it ${lets[it]}.`])),
    h(
      "p.muted",
      {},
      "You must grant these again whenever an agent changes the skill. Safe mode, your rules and approvals still apply to it.",
    ),
    h(
      "div.actions",
      {},
      ungranted.length > 0 && steadyButton(`Grant ${ungranted.join(", ")}`, grant, ".primary"),
      granted.length > 0 && button("Revoke", () => act({ name, act: "revoke", permissions: granted })),
    ),
  );
}

/**
 * @param {SkillDetails} skill
 * @param {(request: SkillAct) => void} act
 * @param {(snapshot: number) => void} show
 */
function drawSnapshots({ name, built_in, snapshots }, act, show) {
  const rows = snapshots.map(({ snapshot, time, by, deed }) =>
    h(
      "div.item",
      { "data-snapshot": String(snapshot) },
      h(
        "p.meta",
        {},
        h("strong", {}, `#${snapshot}`),
        badge(deed),
        h("span", {}, by),
        h("span", {}, when(time)),
      ),
      h(
        "div.actions",
        {},
        button("View", () => show(snapshot)),
        steadyButton("Roll back to this", () => act({ name, act: "rollback", snapshot })),
      ),
    ),
  );
  const take = button("Take a snapshot", () => act({ name, act: "snapshot" }));
  return !built_in && section("Snapshots", h("div.actions", {}, take), h("div", {}, rows));
}

/** @param {string} name */
function open(name) {
  const body = h("div.body");
  dialog(name, body).classList.add("wide");

  /** @param {SkillAct} request */
  async function act(request) {
    // A toast would be behind the dialog.
    const said = await ask("skill_act", request).then(({ said }) => notice("good", said), failure);
    dispatchEvent(new Event("acted"));
    await show(undefined, said);
  }

  /**
   * @param {number} [snapshot]
   * @param {HTMLElement} [said]
   */
  async function show(snapshot, said) {
    const skill = await ask("skill", { name, snapshot }).catch(failure);
    if (skill instanceof HTMLElement) return fill(body, said, skill);
    const { problem, needs, undeclared, source } = skill;
    fill(
      body,
      said,
      h("p.meta", {}, badges(skill), skill.description),
      problem && notice("bad", problem),
      undeclared.length > 0 &&
        notice(
          "warn",
          `It seems to need ${undeclared.join(", ")}, but its @permissions line does not list that.`,
        ),
      snapshot
        ? h(
            "div.actions",
            {},
            button("Back to the current version", () => show()),
          )
        : drawGrant(skill, act),
      needs.length > 0 &&
        section("Preflight", facts(needs.map((it) => [it.permission, `${it.member}, line ${it.line}`]))),
      section(
        snapshot ? `Source in snapshot ${snapshot}` : "Source",
        h("pre", {}, source ?? "It is deleted."),
      ),
      drawSnapshots(skill, act, show),
    );
  }
  show();
}

/** @param {Skill} skill */
function drawSkill(skill) {
  const { name, description, problem, deleted, ungranted } = skill;
  const actions = [
    !name.includes(".") && button(ungranted ? "Review…" : "Open…", () => open(name)),
    deleted && steadyButton("Bring back", () => change({ name, act: "restore" })),
    !deleted && !problem && !ungranted && button("Run…", () => openRun(skill)),
  ];
  const about = h(
    "div.heading",
    {},
    h("p.meta", {}, h("strong", {}, name), badges(skill)),
    problem ? notice("bad", problem) : h("p.muted", {}, description),
  );
  return h("div.item", { "data-skill": name }, about, h("div.actions", {}, actions));
}

/** @param {Run} run */
function drawRun(run) {
  const { name, args } = run.call;
  const about = h(
    "p.meta",
    {},
    h("strong", {}, name),
    run.place && h("span", {}, run.place),
    h("span", {}, when(run.time)),
    h("code", {}, JSON.stringify(args)),
  );
  return h("div.arguments.run", {}, about, drawProgress(run));
}

export class Skills {
  #none = h(
    "p.muted",
    {},
    "None yet. An agent saves one with the skills tool, and you with placeguard skills save.",
  );
  #own = h("div");
  #builtIn = h("div");
  #runs = h("div.arguments");
  #runsCard = h("article.card", { hidden: true }, h("h2", {}, "Latest runs"), this.#runs);
  element = h(
    "div.page",
    { tabindex: "-1" },
    h("article.card", {}, h("h2", {}, "Your skills"), this.#own),
    this.#runsCard,
    h("article.card", {}, h("h2", {}, "Built in"), this.#builtIn),
  );
  #drawOwn = remembering(drawSkill);
  #drawBuiltIn = remembering(drawSkill);
  #drawRuns = remembering(drawRun);
  #turn = 0;

  async refresh() {
    const turn = ++this.#turn;
    const all = await ask("skills", {}).catch(failure);
    const runs = await ask("skill_runs", {}).catch(() => []);
    if (turn !== this.#turn) return;
    this.#runsCard.hidden = runs.length === 0;
    arrange(this.#runs, this.#drawRuns(runs));
    if (all instanceof HTMLElement) return arrange(this.#own, [all]);
    const own = this.#drawOwn(all.filter((it) => !it.built_in));
    arrange(this.#own, own.length > 0 ? own : [this.#none]);
    arrange(this.#builtIn, this.#drawBuiltIn(all.filter((it) => it.built_in)));
  }
}
