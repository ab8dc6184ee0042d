//! Builds the chunks that a carrier runs, from the files in `plugin/runtime`.

use std::fmt::Write as _;
use std::sync::LazyLock;

use super::carrier::Fault;
use super::compact::compact;
use super::exports::{self, Exports};
use super::imports::{self, LOAD};
use super::members;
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
    "restore/pieces",
    "restore/plan",
    "restore/preview",
    "restore/repeats",
    "restore/staging",
    "restore/steps",
    "rules",
    "settle",
    "snapshot",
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
const SESSION: [&str; 14] = [
    "attempt",
    "main",
    "mutations",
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
    /// A function of `rules` that gives the function in `main`.
    code: String,
    rules: String,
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
        let (mut modules, mut exports) = (String::new(), Exports::default());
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
                "return {}".to_owned()
            } else if GUARDED.contains(path) {
                let program = luau::prepare_library(&compact(source))
                    .context(format!("{path} cannot be guarded"))?;
                compact(&format!("return {}", program.text()))
            } else if SOURCES.contains(path) {
                format!("return {}", literal(&compact(source)))
            } else {
                imports::resolve(&compact(&exports.shorten(source)), path, &paths)?
            };
            let _ = writeln!(modules, "function({LOAD}) {code}\nend,");
        }
        let code = format!(
            "function(rules) {} return (function() {}\nend)()({{{modules}}},(function() {}\nend)()(rules,{})) end",
            exports::aliases(),
            chunk!("chunks/link"),
            chunk!("chunks/expand"),
            rules.len()
        );
        let rules = shrink(&rules)?;
        let hash = blake3::hash(format!("{code}{rules}").as_bytes()).to_hex();
        Ok(Bundle {
            code,
            rules,
            hash: hash.chars().take(16).collect(),
        })
    }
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
    install: bool,
) -> Result<String, Fault> {
    let bundle = part.bundle()?;
    let lines: usize = programs.iter().map(|program| program.lines()).sum();
    let mut chunk = String::from("local programs={");
    for program in programs {
        let _ = writeln!(chunk, "{},", program.text());
    }
    let rules = match request {
        Source::Uploaded { rules, .. } => format!("rulesUpload={}", literal(rules)),
        _ if install => format!("rules={}", literal(&bundle.rules)),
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
    if install {
        let room = coming.next_power_of_two().max(LEAST_ROOM);
        let padding = "\n".repeat(room - lines);
        let _ = write!(call, ",room={room},{rules},{padding}build={}", bundle.code);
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
    use super::{Part, Source, call};

    #[test]
    fn every_part_leaves_room_for_a_program_in_a_module_script() {
        for part in [
            Part::Guard,
            Part::Tools,
            Part::Live,
            Part::Program,
            Part::Session,
            Part::Observe,
            Part::Rest,
        ] {
            let length = call(part, &[], Source::Inline(""), true).unwrap().len();
            println!("{part:?}: {length} bytes");
            // `Tools` must come whole only for a dry run in a playtest.
            let most = if part == Part::Tools {
                193_000
            } else {
                180_000
            };
            assert!(length < most, "{part:?}");
        }
    }
}
