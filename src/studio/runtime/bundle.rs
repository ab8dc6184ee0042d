//! Builds the chunks that a carrier runs, from the files in `plugin/runtime`.

use std::fmt::Write as _;
use std::sync::LazyLock;

use super::carrier::Fault;
use super::compact::compact;
use super::exports::{self, Exports};
use super::imports::{self, LOAD};
use super::members;
use super::payloads::{Extras, Run};
use super::shrink::shrink;
use super::wire::{self, literal};
use crate::luau::{self, Program};
use crate::problem::{Context, Problem};

/// What a chunk returns when Studio has no runtime cached, and when it cannot join an upload.
pub const ABSENT: &str = "absent";
pub const UNABLE: &str = "unable";

/// The runtime starts below this many lines. It tells its own stack frames from the caller's by
/// their line, and a cached copy has the same chunk name as the later programs that it runs.
const LEAST_ROOM: usize = 512;

const STUB: &str = "return {}";
const BESIDE: &str = "request=(...),home=(select(2,...))";
const PLUGINS_STORE: &str = "(select(2,...) or {}).store or ";

macro_rules! source {
    ($path:literal) => {
        include_str!(concat!("../../../plugin/runtime/", $path, ".luau"))
    };
}

/// A file of `chunks/`, compacted once.
macro_rules! chunk {
    ($path:literal) => {{
        static CODE: LazyLock<String> = LazyLock::new(|| compact(source!($path)));
        CODE.as_str()
    }};
}

macro_rules! modules {
    ($($path:literal),+ $(,)?) => { &[$(($path, source!($path))),+] };
}

const MODULES: &[(&str, &str)] = modules![
    "attempt",
    "capture",
    "chain",
    "classes",
    "conclude",
    "created",
    "digest",
    "field",
    "forward",
    "goals",
    "grant",
    "guard/bounds",
    "guard/call",
    "guard/channel",
    "guard/debugging",
    "guard/environments",
    "guard/frames",
    "guard/game",
    "guard/globals",
    "guard/helper",
    "guard/lasting",
    "guard/membrane",
    "guard/methods",
    "guard/modules",
    "guard/panel",
    "guard/questions",
    "guard/recorders",
    "guard/results",
    "guard/run",
    "guard/shared",
    "guard/shelf",
    "guard/sources",
    "guard/terrain",
    "guard/threads",
    "guard/timed_approval",
    "guard/tracking",
    "guard/unseen",
    "guard/writes",
    "inspect",
    "log",
    "losses",
    "main",
    "merge",
    "mutations",
    "observe/camera",
    "observe/diff",
    "observe/lines",
    "observe/look",
    "observe/nearby",
    "observe/place",
    "observe/players",
    "observe/screen",
    "observe/views",
    "observer",
    "order",
    "pace",
    "pack",
    "paths",
    "pause",
    "playtest/actions",
    "playtest/board",
    "playtest/context",
    "playtest/input",
    "playtest/patches",
    "playtest/perform",
    "playtest/session",
    "playtest/status",
    "playtest/walking",
    "pointers",
    "positions",
    "protected/guarded",
    "protected/tools",
    "protected/verdict",
    "protected/zones",
    "queries",
    "reach",
    "readback",
    "receipt",
    "redo/lines",
    "redo/replay",
    "redo/stage",
    "redo/steps",
    "redo/survey",
    "rehearsal",
    "resolver",
    "restore/arrange",
    "restore/changes",
    "restore/compare",
    "restore/copies",
    "restore/effect",
    "restore/later",
    "restore/originals",
    "restore/pieces",
    "restore/plan",
    "restore/preview",
    "restore/repeats",
    "restore/staging",
    "restore/steps",
    "rules",
    "settle",
    "snapshot",
    "spots",
    "state",
    "studio",
    "target",
    "text",
    "tools/geometry",
    "tools/library",
    "tools/permissions",
    "tools/review",
    "tools/run",
    "tools/shapes",
    "tools/steps",
    "undo",
    "value",
    "view",
    "voxels",
    "wire",
];

/// The first modules of every part, where `chunks/link.luau` looks for them.
const STARTERS: [&str; 3] = ["main", "rules", "wire"];

/// These are rewritten as a caller's code is, and so run inside the guard.
const GUARDED: [&str; 5] = [
    "playtest/actions",
    "playtest/context",
    "playtest/patches",
    "playtest/walking",
    "tools/library",
];

/// These become the sources of scripts in a playtest, and so travel as text.
const SOURCES: [&str; 2] = ["guard/channel", "guard/helper"];

/// Nothing is recorded in a playtest. The parts for one require these and never call them, and so
/// have an empty table for each.
const RECORDING: [&str; 14] = [
    "conclude",
    "created",
    "forward",
    "goals",
    "guard/shelf",
    "guard/tracking",
    "losses",
    "merge",
    "observer",
    "pack",
    "positions",
    "receipt",
    "settle",
    "snapshot",
];

/// The same for [`Part::Program`], which shows no scripts, and is held to no geometry rule and no
/// skill's permissions.
const UNUSED_BY_PROGRAMS: [&str; 3] = ["guard/unseen", "tools/geometry", "tools/permissions"];

/// All of [`Part::Session`]. Over a bridge it travels with each visit to a program, so it is small.
const SESSION: [&str; 15] = [
    "attempt",
    "main",
    "mutations",
    "pace",
    "paths",
    "pause",
    "playtest/board",
    "playtest/session",
    "playtest/status",
    "queries",
    "rules",
    "state",
    "studio",
    "text",
    "wire",
];

/// The runtime travels in parts, each whole in itself. All at once would be over the 200,000
/// bytes that chrrxs can carry where there is no `loadstring`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Part {
    Guard,
    /// The guard, with what `run` and the geometry rules add to it.
    Tools,
    /// The same for a playtest, where it travels with each call and there may be no `loadstring`.
    Live,
    /// The same, with what runs on in a playtest.
    Program,
    /// Starts, watches and ends a playtest.
    Session,
    Observe,
    Rest,
}

struct Bundle {
    /// The path and the code of each, in the order of their numbers.
    modules: Vec<(&'static str, String)>,
    rules: String,
    /// Their length before they were shrunk.
    rules_length: usize,
    hash: String,
}

impl Part {
    fn bundle(self) -> Result<&'static Bundle, Fault> {
        static GUARD: LazyLock<Result<Bundle, Problem>> = LazyLock::new(|| Part::Guard.build());
        static REST: LazyLock<Result<Bundle, Problem>> = LazyLock::new(|| Part::Rest.build());
        static TOOLS: LazyLock<Result<Bundle, Problem>> = LazyLock::new(|| Part::Tools.build());
        static LIVE: LazyLock<Result<Bundle, Problem>> = LazyLock::new(|| Part::Live.build());
        static OBSERVE: LazyLock<Result<Bundle, Problem>> = LazyLock::new(|| Part::Observe.build());
        static PROGRAM: LazyLock<Result<Bundle, Problem>> = LazyLock::new(|| Part::Program.build());
        static SESSION: LazyLock<Result<Bundle, Problem>> = LazyLock::new(|| Part::Session.build());
        let bundle = match self {
            Self::Program => &*PROGRAM,
            Self::Session => &*SESSION,
            Self::Tools => &*TOOLS,
            Self::Live => &*LIVE,
            Self::Observe => &*OBSERVE,
            Self::Guard => &*GUARD,
            Self::Rest => &*REST,
        };
        bundle
            .as_ref()
            .map_err(|problem| Fault::NotRun(problem.clone()))
    }

    /// The engine's rules, as the part takes them.
    pub fn rules(self) -> Result<&'static str, Fault> {
        Ok(&self.bundle()?.rules)
    }

    fn has(self, module: &str) -> bool {
        let guards = matches!(self, Self::Guard | Self::Tools);
        match module {
            _ if self == Self::Session => SESSION.contains(&module),
            _ if self == Self::Live => Self::Tools.has(module),
            "playtest/session" | "playtest/status" => false,
            "queries" => self != Self::Program,
            _ if module.starts_with("playtest/") => self == Self::Program,
            _ if self == Self::Program => Self::Tools.has(module),
            "resolver" => matches!(self, Self::Rest | Self::Observe),
            "capture" | "pointers" | "readback" | "rehearsal" | "undo" | "protected/tools" => {
                self == Self::Rest
            }
            _ if module.starts_with("redo/") || module.starts_with("restore/") => {
                self == Self::Rest
            }
            "protected/guarded" => guards,
            "protected/verdict" | "protected/zones" => self != Self::Observe,
            "inspect" => self == Self::Observe,
            "paths" => self != Self::Guard,
            "conclude" | "created" | "forward" | "goals" | "grant" | "losses" | "observer"
            | "pack" | "positions" | "reach" | "receipt" | "settle" | "snapshot" => {
                self != Self::Observe
            }
            "tools/library" | "tools/permissions" | "tools/run" => self == Self::Tools,
            _ if module.starts_with("observe/") || module == "tools/review" => {
                self == Self::Observe
            }
            _ if module.starts_with("tools/") => matches!(self, Self::Tools | Self::Observe),
            _ => guards || !module.starts_with("guard/"),
        }
    }

    fn never_calls(self, module: &str) -> bool {
        (matches!(self, Self::Live | Self::Program) && RECORDING.contains(&module))
            || (self == Self::Program && UNUSED_BY_PROGRAMS.contains(&module))
    }

    fn build(self) -> Result<Bundle, Problem> {
        let rules = wire::encode(&members::embedded(self.has("guard/run"))?);
        let (mut modules, mut exports) = (Vec::new(), Exports::default());
        let mut own = Vec::from_iter(MODULES.iter().filter(|(path, _)| self.has(path)));
        own.sort_by_key(|(path, _)| {
            STARTERS
                .iter()
                .position(|it| it == path)
                .unwrap_or(STARTERS.len())
        });
        let paths = Vec::from_iter(own.iter().map(|(path, _)| *path));
        for (path, source) in own {
            let code = if self.never_calls(path) {
                STUB.to_owned()
            } else if GUARDED.contains(path) {
                let program = luau::prepare_library(&compact(source))
                    .context(format!("{path} cannot be guarded"))?;
                compact(&format!("return {}", program.text()))
            } else if SOURCES.contains(path) {
                format!("return {}", literal(&compact(source)))
            } else {
                imports::resolve(&compact(&exports.shorten(source)), path, &paths)?
            };
            modules.push((*path, code));
        }
        let (rules_length, rules) = (rules.len(), shrink(&rules)?);
        let mut hasher = blake3::Hasher::new();
        let codes = modules.iter().map(|(_, code)| code.as_str());
        for text in codes.chain([
            rules.as_str(),
            chunk!("chunks/link"),
            chunk!("chunks/expand"),
        ]) {
            hasher.update(text.as_bytes());
        }
        let hash = hasher.finalize().to_hex();
        Ok(Bundle {
            modules,
            rules_length,
            rules,
            hash: hash.chars().take(16).collect(),
        })
    }
}

impl Bundle {
    /// A table of functions by number, of the modules for which `code` gives any.
    fn table(&self, code: impl for<'a> Fn(&str, &'a str) -> Option<&'a str>) -> String {
        let entries = self
            .modules
            .iter()
            .map(|(path, own)| match code(path, own) {
                Some(code) => format!("function({LOAD}) {code}\nend,"),
                None => "nil,".to_owned(),
            });
        format!("{{{}}}", String::from_iter(entries))
    }

    /// A function of the rules, and of the modules that went ahead, that gives the function in `main`.
    fn code(&self, install: Install<'_>) -> String {
        let modules = self.table(|path, code| match install {
            Install::Without(unused) if unused.contains(&path) => Some(STUB),
            Install::After(_) if RECORDING.contains(&path) => None,
            _ => Some(code),
        });
        format!(
            "function(rules,ahead) {} return (function() {}\nend)()({modules},ahead,(function() {}\nend)()(rules,{})) end",
            exports::aliases(),
            chunk!("chunks/link"),
            chunk!("chunks/expand"),
            self.rules_length
        )
    }
}

/// How much of the runtime comes with a request.
#[derive(Clone, Copy)]
pub enum Install<'a> {
    Nothing,
    Whole,
    /// Where it is not kept, less the modules that this request does not use.
    Without(&'a [&'a str]),
    /// Less what [`ahead`] has left in Studio under this key.
    After(&'a str),
}

/// The modules that this run has no use for, in a playtest that keeps nothing.
pub fn unused_by(run: &Run, is_dry_run: bool) -> Vec<&'static str> {
    let is_skill = run.extras.as_ref().is_some_and(Extras::is_skills);
    let uses_helpers =
        is_skill || luau::names_any(&run.code, &["S", "getfenv", "loadstring", "require"]);
    let modules = [
        ("forward", !is_dry_run),
        ("guard/channel", !is_dry_run),
        ("guard/helper", !is_dry_run),
        ("guard/shelf", !is_dry_run),
        (
            "tools/geometry",
            run.extras.as_ref().is_some_and(Extras::checks_geometry),
        ),
        ("guard/unseen", run.scripts.is_some()),
        ("tools/permissions", is_skill),
        ("tools/library", uses_helpers),
    ];
    let unused = modules.into_iter().filter(|(_, is_used)| !is_used);
    unused.map(|(path, _)| path).collect()
}

/// Leaves the code that makes records in Studio, for a chunk with `lines` of programs to install.
pub fn ahead(part: Part, key: &str, lines: usize, to_plugin: bool) -> Result<String, Fault> {
    let modules = (part.bundle()?).table(|path, code| RECORDING.contains(&path).then_some(code));
    let arguments = format!("{},{}{modules}", literal(key), "\n".repeat(room_for(lines)));
    let store = if to_plugin { PLUGINS_STORE } else { "" };
    let leave = invoke_with(chunk!("chunks/leave"), store, &arguments);
    Ok(format!("{} {leave}", exports::aliases()))
}

fn room_for(lines: usize) -> usize {
    lines.next_power_of_two().max(LEAST_ROOM)
}

/// Calls the function that a file in `chunks/` returns, with the store and `arguments`.
fn invoke(function: &str, arguments: &str) -> String {
    invoke_with(function, "", arguments)
}

/// `first` is tried for a store before the usual one.
fn invoke_with(function: &str, first: &str, arguments: &str) -> String {
    let store = chunk!("chunks/store");
    format!("return (function() {function}\nend)()({first}(function() {store}\nend)(),{arguments})")
}

/// Where a chunk finds its request.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    Inline(&'a str),
    /// The same in a playtest, whose `shared` may be the game's and so is no store.
    Unkept(&'a str),
    /// The engine's rules have gone the same way, if the runtime comes along.
    Uploaded {
        request: &'a str,
        rules: &'a str,
    },
    /// In `...`, where the plugin's `home` follows it.
    Beside,
    /// There is none: the chunk only leaves the runtime with the plugin, with room for this many lines.
    Nowhere(usize),
}

/// The chunk of one request. The caller's code is on its first line, as it would be unguarded.
pub fn call(
    part: Part,
    programs: &[&Program],
    request: Source<'_>,
    install: Install<'_>,
) -> Result<String, Fault> {
    let (bundle, installs) = (part.bundle()?, !matches!(install, Install::Nothing));
    let lines: usize = programs.iter().map(|program| program.lines()).sum();
    let mut chunk = String::from("local programs={");
    for program in programs {
        let _ = writeln!(chunk, "{},", program.text());
    }
    let rules = match request {
        Source::Uploaded { rules, .. } => format!("rulesUpload={}", literal(rules)),
        _ if installs => format!("rules={}", literal(&bundle.rules)),
        _ => String::new(),
    };
    let (request, store, coming) = match request {
        Source::Inline(text) => (format!("request={}", literal(text)), "", lines),
        Source::Unkept(text) => (format!("request={}", literal(text)), "nil and ", lines),
        Source::Uploaded { request, .. } => (format!("upload={}", literal(request)), "", lines),
        Source::Beside => (BESIDE.to_owned(), PLUGINS_STORE, lines),
        Source::Nowhere(coming) => ("upload=''".to_owned(), PLUGINS_STORE, coming),
    };
    let mut call = format!(
        "{{programs=programs,lines={coming},part=\"{part:?}\",hash=\"{}\",{request}",
        bundle.hash
    );
    if let Install::After(key) = install {
        let _ = write!(call, ",ahead={}", literal(key));
    }
    if installs {
        let (room, code) = (room_for(coming), bundle.code(install));
        let padding = "\n".repeat(room - lines);
        let _ = write!(call, ",room={room},{rules},{padding}build={code}");
    }
    call.push('}');
    Ok(format!(
        "{chunk}}} {}",
        invoke_with(chunk!("chunks/call"), store, &call)
    ))
}

/// Gives `length` bytes of a held reply, between `<` and `>`.
pub fn fetch(id: &str, offset: usize, length: usize) -> String {
    invoke(
        chunk!("chunks/fetch"),
        &format!("{},{offset},{length}", literal(id)),
    )
}

/// Stores one piece, which is already a literal.
pub fn upload(key: &str, number: usize, count: usize, piece: &str) -> String {
    invoke(
        chunk!("chunks/upload"),
        &format!("{},{number},{count},{piece}", literal(key)),
    )
}

/// Runs a chunk that was uploaded.
pub fn run_upload(key: &str) -> String {
    invoke(chunk!("chunks/join"), &literal(key))
}

#[cfg(test)]
mod tests {
    use super::{Install, Part, Run, Source, ahead, call, unused_by};
    use crate::config::Geometry;
    use crate::model::{BridgeKind, Call};

    /// A ModuleScript holds 200,000 bytes.
    #[test]
    fn every_chunk_leaves_room_for_a_program_in_a_module_script() {
        let length = |part, install| call(part, &[], Source::Inline(""), install).unwrap().len();
        for part in [Part::Live, Part::Program, Part::Session, Part::Observe] {
            let whole = length(part, Install::Whole);
            println!("{part:?}: {whole}");
            assert!(whole < 180_000, "{part:?}");
        }
        for part in [Part::Guard, Part::Tools, Part::Rest] {
            let pieces = [
                ahead(part, "", 0, true).unwrap().len(),
                length(part, Install::After("")),
            ];
            println!("{part:?}: {pieces:?}");
            assert!(pieces.iter().all(|piece| *piece < 180_000), "{part:?}");
        }
        let call = Call {
            client: String::new(),
            bridge: BridgeKind::Native,
            tool: "run".to_owned(),
            arguments: Default::default(),
        };
        let run = Run::of(
            &call,
            "return S",
            "",
            None,
            Default::default(),
            Geometry::Off,
        )
        .unwrap();
        let dry_run = length(Part::Tools, Install::Without(&unused_by(&run, true)));
        println!("A dry run with `S`: {dry_run}");
        assert!(dry_run < 193_000);
    }
}
