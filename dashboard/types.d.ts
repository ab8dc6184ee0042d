// What src/front/dashboard answers. Only the type checker reads this file.

import type { Choice, Outline, Reviewed, Tasks, Wanted } from "./outline.js";
import type { Scene } from "./scene.js";

export type Mode = "safe" | "edit";
export type Setting = { mode: Mode; until?: string };
export type Place = { name: string; place_id: number; data_model: string; file?: string; studio?: string };
/** `studio` is what a request takes to mean that place. */
export type PlaceChoice = { name: string; studio: string };
export type Names = { clients: string[]; tools: string[]; places: PlaceChoice[] };
export type Argument = { name: string; text: string };

export type Segment = { name: string; class: string; index: number; count: number };
export type Value = { type: string; value: string };
export type Change = { path: Segment[] } & (
  | { kind: "script"; diff: string }
  | { kind: "set"; field: { kind: string; name?: string }; before: Value; after: Value }
  | { kind: "create" | "remove"; count: number }
  | { kind: "move"; from: string; to: string }
);
export type Changes = { shown: Change[]; left_out: number };

type Call = { id: number; time: string; client: string; tool: string };
type Settled = Call & {
  outcome: string;
  undoable: string;
  undoes: number[];
  undone_by: number | null;
  partly_undone_by?: number[];
};
type Asked = {
  rule: string;
  reason: string | null;
  grants: string[];
  place: Place | null;
  arguments: Argument[];
};

export type Row = Settled & { summary: string; class: string; place: Place | null };
export type Detail = Settled &
  Asked & {
    class: string;
    scope: string | null;
    decision: string;
    bridge: string | null;
    evidence: string | null;
    error: string | null;
    gaps: string[];
    resumes: number | null;
    label: string | null;
    /** The record to undo for the opposite of how this one stands, and what that comes to. */
    reversal: { id: number; redoes: boolean; records: number };
    steps: { time: string; outcome: string }[];
    has_changes: boolean;
    hold: Hold | null;
    destinations: { kind: string; name: string; script: string; line: number }[] | null;
  };
export type Hold = {
  id: number;
  time: string;
  summary: string;
  reason: string | null;
  findings: Argument[];
  scripts: Argument[];
};

export type Request = Call &
  Asked & {
    expires: string;
    kind: string | null;
    rest_of_call: string | null;
    pause: string | null;
    preview: { note: string; counts: string[]; changes: Changes } | null;
  };
export type Standing = { id: number; until: string; words: string };

export type Query = {
  search?: string;
  client?: string;
  tool?: string;
  studio?: string;
  went_wrong?: boolean;
  class?: string;
  outcomes?: string[];
  since?: string;
  reads?: boolean;
};

export type Problem = { cause: string; hint: string | null };
export type State = {
  general: Setting;
  studios: [string, Setting][];
  locks: string[];
  /** Null while the journal cannot be read. */
  journal: { last_entry: number; waiting: number[]; held: number } | null;
  standing: Standing[];
  unfinished_runs: number;
};

export type Studio = {
  id: string;
  name: string;
  place_id: number;
  mode: Mode;
  locked: boolean;
  shortfalls: string[];
};
export type Bridge = {
  command: string;
  kind: string;
  problem: string | null;
  clients: string[];
  studios: Studio[];
};
/** The place that a lock or a mode was set for. */
export type Named = { selector: string; name: string; place_id: number };
export type ToolClass = "read" | "session" | "place" | "external" | "deny";
export type Novelty = { bridge: string; name: string; kind: string; description: string };

export type Connections = {
  new: Novelty[];
  controller: { pid: number; version: string; bridges: Bridge[] } | null;
  recent: Row[];
  places: Named[];
  home: string;
};

export type Conflict = {
  record: number;
  target: string;
  why: string;
  diff: string | null;
  later_work: Changes;
  later_records: number[];
  forceable: boolean;
  overwritten: boolean;
};
export type UndoRequest = {
  ids?: number[];
  ids_are_range?: boolean;
  only?: Choice[];
  except?: Choice[];
  also?: number[];
  studio?: string;
  from?: number;
  dry_run?: boolean;
  force?: boolean;
  partial?: boolean;
  confirmed?: string;
  plan?: string | null;
};
export type LaterRecord = { id: number; client: string; summary: string };
export type UndoReport = {
  status: "undone" | "partial" | "dry_run" | "conflict" | "unconfirmed" | "changed";
  headline: string;
  undoes: number[];
  place: string;
  warnings: string[];
  session: string;
  changes: Changes;
  conflicts: Conflict[];
  later_records: LaterRecord[];
  gaps: string[];
  plan: string | null;
};

export type Act =
  | { act: "safe"; studio?: string; lock?: boolean }
  | { act: "edit"; studio?: string; minutes?: number; unlock?: boolean }
  | { act: "general"; studio: string }
  | { act: "approve"; id: number; minutes?: number }
  | { act: "approve_rest_of_call" | "deny" | "discard"; id: number };
export type Done = { said: string; warning?: string | null };

export type Protection = {
  path: string;
  decision: "deny" | "ask";
  reason: string;
  line: number;
  only: Record<string, unknown>;
};
/** With no decision, it removes the protection. */
export type Protect = { path: string; decision?: Protection["decision"] };

export type Happening = {
  time: string;
  kind: string;
  studio?: string;
  dm?: string;
  message: string;
  data?: { warning?: unknown; stack?: unknown; ok?: unknown; detail?: unknown; also_on_server?: unknown };
};
export type Shot = {
  time: string;
  client: string;
  about: { width: number; height: number; window?: { title: string } };
};
/** `hex` answers a request for a picture, and the rest one for events. */
export type Activity = {
  cursor?: string;
  page?: { missed: number; restarted?: boolean; events: Happening[] };
  shots?: Shot[];
  hex?: string;
};

export type Skill = {
  name: string;
  description: string;
  permissions: string[];
  args: { name: string; description: string }[];
  built_in: boolean;
  ungranted?: string[];
  deleted?: boolean;
  problem?: string;
};
export type SkillDetails = Skill & {
  needs: { permission: string; line: number; member: string }[];
  undeclared: string[];
  lets: Record<string, string>;
  seen: string;
  snapshots: { snapshot: number; time: string; by: string; deed: string }[];
  source: string | null;
};
export type SkillAct = { name: string } & (
  | { act: "snapshot" | "restore" }
  | { act: "rollback"; snapshot?: number }
  | { act: "grant"; permissions: string[]; seen: string }
  | { act: "revoke"; permissions: string[] }
);
export type SkillRun = { name: string; args: object; dry_run: boolean; dm?: string; studio?: string };
export type Run = { time: string; call: SkillRun; place: string | null } & (
  | { state: "running" }
  | { state: "waiting"; request: number }
  | { state: "finished"; failed: boolean; text: string }
);

type Nothing = Record<string, never>;

/** Each route's request, and its answer. */
export type Routes = {
  login: [{ code: string }, { session: string }];
  state: [Nothing, State];
  problems: [Nothing, Problem[]];
  records: [
    Query & { before?: number; limit: number },
    { rows: Row[]; next: number | null; cut: string | null },
  ];
  changes: [{ id: number }, { list: Changes } | { outline: Outline; protectable: [string, Segment[]][] }];
  names: [Nothing, Names];
  studios: [Nothing, PlaceChoice[]];
  record: [{ id: number }, Detail];
  tasks: [{ limit: number; studio?: string }, Tasks];
  diff: [Wanted, Reviewed];
  scene: [Wanted, Scene | null];
  summary: [Wanted, string | null];
  mark: [{ reviewed: number } | { new: number } | { all: number }, null];
  approvals: [Nothing, { waiting: Request[]; held: Hold[] }];
  connections: [Nothing, Connections];
  activity: [{ since: { cursor: string | null; kinds: string[] } } | { picture: string }, Activity | null];
  skills: [Nothing, Skill[]];
  skill: [{ name: string; snapshot?: number }, SkillDetails];
  skill_act: [SkillAct, Done];
  skill_run: [SkillRun, Run];
  skill_runs: [Nothing, Run[]];
  accept: [{ bridge: string; name: string; choice: ToolClass }, Done];
  protected: [Nothing, Protection[]];
  protect: [Protect, Done];
  act: [Act, Done];
  undo: [UndoRequest, UndoReport];
};
