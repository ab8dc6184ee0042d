--!strict
-- Every message to the runtime. `src/studio/runtime/protocol.rs` is the other end, and says what each is for.
-- `queries` answers those that cannot write, and `mutations` the rest.
--
-- This file holds only types. It does not travel, and neither does anything for its sake.

local Board = require("./playtest/board")
local Field = require("./field")
local Forward = require("./forward")
local Grant = require("./grant")
local Pack = require("./pack")
local Plan = require("./restore/plan")
local Receipt = require("./receipt")
local Records = require("./redo/steps")
local State = require("./state")
local Steps = require("./tools/steps")
local Studio = require("./studio")
local Value = require("./value")
local Verdict = require("./protected/verdict")
local Wire = require("./wire")
local Zones = require("./protected/zones")

-- What comes with every message --

export type Dialect = { paths: string, results: string }

export type Envelope = {
	id: string,
	dialect: Dialect,
	-- The kind of DataModel that it was sent to.
	within: string,
	-- The operations and the replies that the controller has stored.
	forget: { string },
	-- The carrier cuts a reply of more bytes than this.
	limit: number?,
	-- The offset and the length of the only part of the reply that is wanted.
	slice: { number }?,
	-- In any other session, nothing runs.
	session: string?,
}

-- What a mutation may do. A query has none.
export type Authority = {
	record: number,
	grants: { Grant.Grant },
	protected: ProtectedPaths,
}

-- What the carrier gave the chunk. Only our plugin gives a `home`.
export type Host = {
	print: (...any) -> (),
	warn: (...any) -> (),
	require: (any) -> any,
	plugin: Instance?,
	script: Instance?,
	home: Board.Home?,
}

-- The caller's code or a module of it, rewritten: a function of its globals and of the deadline's check.
export type Program = (globals: any, tick: () -> number, ...any) -> ...any

-- A module's text as Rust has rewritten it, or "line: message" if it does not compile.
export type Rewritten = { text: string?, error: string? }

-- What lets paused code go on, or else why it must `stop`.
export type Answer = { approved: Authority?, modules: { Rewritten }?, stop: string?, host: Host? }

-- What a handler has besides its message.
export type Context = {
	state: State.State,
	host: Host,
	programs: { Program },
	-- Whether a reply, or a part of one, would reach the controller whole.
	fits: (unknown) -> boolean,
	-- Sends a reply that is not the last, and waits for its answer. Absent where nothing can wait.
	pause: ((question: unknown, isOver: () -> boolean) -> Answer)?,
}

-- The parts of messages --

export type ProtectedPaths = { zones: { Zones.Zone }, limits: { Verdict.Limit } }

export type Matching = { text: string, pattern: boolean, case_sensitive: boolean }

export type WatchSource = { kind: "source", path: string, may_create: boolean }
export type WatchSources = { kind: "sources", under: string, matching: Matching? }
export type WatchProperties = {
	kind: "properties",
	path: string,
	names: { string },
	values: { [string]: unknown },
}
export type WatchSubtree = { kind: "subtree", path: string }
export type WatchInsertion = { kind: "insertion", parent: string, model: string? }
export type Watch = WatchSource | WatchSources | WatchProperties | WatchSubtree | WatchInsertion

export type Watched = { target: Wire.Target, subtree: Pack.Subtree }

-- What `capture` read. The controller hands it back unchanged.
export type PreState = {
	session: string,
	fields: { { target: Wire.Target, field: Field.Field, value: Value.Value } },
	-- Where the tool was told to put its target, for finding it when its handle is dead.
	moved: { target: Wire.Target, parent: Wire.Target, name: string }?,
	-- The first thing on the way to a script that the tool may make.
	absent: { parent: Wire.Target, name: string }?,
	-- How many children of each name the places had where something may be inserted.
	census: { { target: Wire.Target, children: { { name: string, count: number } } } }?,
	subtrees: { Watched }?,
	-- The instances that the tool writes, whole. See `Rehearsal.Seen`.
	seen: { any }?,
	-- Where the children were that the tool may take from their parents, and the last of each parent.
	positions: { { target: Wire.Target, was: number, after: Wire.Target? } }?,
}

export type Comparison = Envelope & {
	operation: string,
	pre_state: PreState,
	added: { paths: { string }, tags: { string } },
}

-- The gate has held these to `src/studio/runtime/observe.schema.json`.
export type Arguments = {
	what: string?,
	path: string?,
	dm: string?,
	depth: number?,
	names: { string }?,
	name: string?,
	class: string?,
	tag: string?,
	text: string?,
	level: string?,
	cursor: string?,
	from: number?,
	limit: number?,
	max_bytes: number?,
}

export type Deed = { target: Wire.Target, from: Wire.Target? }

-- By class, names separated by white space.
export type Members = { [string]: string }

export type Withheld = {
	name: string,
	methods: Members,
	properties: Members,
	events: Members,
	changes: Members,
	globals: string,
	foreign: boolean,
	waits: number?,
}

export type Extras = {
	geometry: string,
	arguments: string?,
	withheld: { Withheld }?,
	step: { label: string, labelled: boolean }?,
}

export type KnownScript = { steps: { { any } }, digest: string, spans: { { number } }?, count: { number }? }
export type ScriptWatch = { known: { KnownScript }, blind: boolean, prints: boolean }

-- One for each program.
export type Unit = { digest: string, lines: number, error: string?, names_tables: boolean }

export type Ahead = { first: string, last: string }

export type Code = {
	dialect: Dialect,
	operation: string,
	deadline: number,
	extras: Extras?,
	scripts: ScriptWatch?,
	away: boolean?,
	ahead: Ahead?,
	units: { Unit },
}

export type Role = "predicate" | "script" | "test" | "input" | "hotpatch" | "push"

-- What a mutation hands to the guard. With none, the code is read-only.
export type Rights = { authority: Authority, dryRun: boolean, role: Role? }

-- The components of the camera's `CFrame` and `Focus`.
export type Viewpoint = { frame: { number }, focus: { number } }

-- Queries --

export type Identify = Envelope & { query: "identify" }
export type Capture = Envelope & {
	query: "capture",
	operation: string,
	watch: Watch,
	grants: { Grant.Grant },
	protected: ProtectedPaths,
}
export type Roots = Envelope & { query: "roots", protected: ProtectedPaths }
export type ReadBack = Comparison & { query: "read_back" }
export type Plan = Envelope & {
	query: "plan",
	steps: { { Receipt.Change } },
	force: boolean,
	effect: boolean,
	forwards: { [number]: Forward.Forward },
}
export type Receipt = Envelope & { query: "receipt", operation: string }
export type Observe = Envelope & { query: "observe", arguments: Arguments }
export type Review = Envelope & { query: "review", changes: { Receipt.Change }, rule: string }
export type Experience = Envelope & { query: "experience" }
export type Tree = Envelope & { query: "tree", roots: { Wire.Target } }
export type Scripts = Envelope & { query: "scripts", deeds: { Deed }, edits: { Wire.Target } }
export type Listing = Envelope & { query: "listing", asset: number }
export type Survey = Envelope & {
	query: "survey",
	closed: { { Records.Record } },
	open: { Records.Record },
	older: boolean,
	seconds: number?,
}
export type Replay = Envelope & { query: "replay", records: { Records.Record } }
export type Shoot = Envelope & { query: "shoot" }
export type Develop = Envelope & { query: "develop", picture: string, longest: number }
export type ReadOnlyRun = Envelope & Code & { query: "run" }
export type Trial = Envelope & Code & { query: "trial", after: string? }
export type Supply = Envelope & { query: "supply", operation: string, modules: { Rewritten } }
export type PlaytestState = Envelope & { query: "playtest_state" }
export type Pack = Envelope & { query: "pack", paths: { string } }
export type Hello = Envelope & { query: "hello" }
export type Errors = Envelope & { query: "errors" }

-- Mutations --

export type Authorized = Envelope & Authority

export type Run = Authorized & Code & { mutation: "run", dry_run: boolean }
export type Resume = Authorized & {
	mutation: "resume",
	operation: string,
	approved: boolean?,
	modules: { Rewritten }?,
	stop: string?,
}
export type Apply = Authorized & {
	mutation: "apply",
	operation: string,
	steps: { { Receipt.Change } },
	how: { force: boolean, partial: boolean },
	shown: string?,
}
export type Redo = Authorized & {
	mutation: "redo",
	operation: string,
	records: { Records.Record },
	partial: boolean,
}
export type Unstage = Authorized & Comparison & { mutation: "unstage" }
export type Frame = Authorized & { mutation: "frame", path: string }
export type PutBack = Authorized & { mutation: "put_back", was: Viewpoint }
export type Interrupt = Authorized & { mutation: "interrupt", operation: string }
export type Start = Authorized & { mutation: "start", mode: string, players: number }
export type Finish = Authorized & { mutation: "finish" }
export type AddPlayers = Authorized & { mutation: "add_players", players: number }
export type Fuse = Authorized & { mutation: "fuse", program: string, seconds: number }
export type Visit = Authorized & {
	mutation: "visit",
	program: string,
	after: number,
	wait: number,
	halt: boolean,
	approved: boolean,
}
export type Perform = Authorized & {
	mutation: "perform",
	operation: string,
	role: Role,
	-- Encoded.
	arguments: string,
	name: string?,
	seconds: number,
	may_send_input: boolean,
	units: { Unit },
}

-- Replies. `src/studio/runtime/replies.rs` reads them. --

-- Any request may end so. It has changed nothing.
export type Stopped = { stopped: string }
export type Done = {}
export type List<T> = { list: { T } }

export type Identity = { place: Studio.Place, universe: number, abilities: { [string]: boolean } }

export type Captured = {
	place: Studio.Place?,
	pre_state: PreState?,
	gaps: { string }?,
	need: Grant.Need?,
	refused: string?,
	hint: string?,
	rule: string?,
}

export type Planned = {
	fits: { { Plan.Fit } },
	changes: { Receipt.Change },
	remainder: { string },
	digest: string,
}

export type Applied = {
	done: boolean,
	outdated: boolean?,
	fits: { { Plan.Fit } },
	receipt: Receipt.Receipt,
	remainder: { string },
}

export type TrialEnd = { trial: "read" | "behind" | "needs_turn", ran: unknown? }
export type Kept = { status: string, ran: unknown, applied: Applied? }
export type Observed = { seen: { [string]: unknown }, presses: { Steps.Press } }
export type Reviewed = { sentences: { string }, rejected: boolean }
export type Pixels = { width: number, height: number, pixels: string }

return {}
