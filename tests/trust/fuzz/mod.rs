//! Seeded random input for each parser of ours. `PLACEGUARD_FUZZ=100` runs 100 times as many cases.

mod files;
mod frames;
mod launcher;
mod lines;
mod paths;
mod scanner;
mod skills;
mod sync;
mod wire;
mod words;
mod wrapper;

use placeguard::headless::{Options, Studio};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

/// Pieces that mean something to one of the parsers, and characters that are easily mishandled.
const AWKWARD: &[&str] = &[
    "a",
    "Door",
    "1",
    "-1",
    "#2",
    " ",
    ".",
    "..",
    ",",
    ", ",
    ";",
    ":",
    "\"",
    "'",
    "\\",
    "\\n",
    "[",
    "]",
    "]]",
    "[\"",
    "{",
    "}",
    "`",
    "%",
    "--",
    "=",
    "s3;",
    "@1;",
    "\0",
    "\n",
    "\r",
    "\t",
    "\u{7f}",
    "é",
    "\u{2028}",
    "\u{feff}",
    "\u{ffff}",
    "🙂",
    "⚔\u{fe0f}",
    "\u{10ffff}",
];

pub struct Dice(StdRng);

/// Runs `case` with each seed below `count`, and names the one that fails.
fn cases(count: u64, mut case: impl FnMut(&mut Dice)) {
    let times = std::env::var("PLACEGUARD_FUZZ").map_or(1, |times| times.parse().unwrap());
    for seed in 0..count * times {
        let run = std::panic::AssertUnwindSafe(|| case(&mut Dice(StdRng::seed_from_u64(seed))));
        assert!(std::panic::catch_unwind(run).is_ok(), "seed {seed} failed");
    }
}

impl Dice {
    fn below(&mut self, end: usize) -> usize {
        self.0.random_range(0..end)
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items.choose(&mut self.0).unwrap().clone()
    }

    fn some<T>(&mut self, most: usize, mut make: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.below(most + 1)).map(|_| make(self)).collect()
    }

    fn text(&mut self) -> String {
        self.some(6, |dice| dice.pick(AWKWARD)).concat()
    }

    /// One to three small accidents: something is lost, repeated, changed or put in.
    fn mangle(&mut self, bytes: &[u8]) -> Vec<u8> {
        let mut bytes = bytes.to_vec();
        for _ in 0..=self.below(3) {
            let start = self.below(bytes.len() + 1);
            let end = bytes.len().min(start + self.below(12));
            let (range, put) = match self.below(5) {
                0 => (start..end, Vec::new()),
                1 => (start..bytes.len(), Vec::new()),
                2 => (start..start, bytes[start..end].to_vec()),
                3 => (start..bytes.len().min(start + 1), vec![self.0.random()]),
                _ => (start..start, self.pick(AWKWARD).into()),
            };
            bytes.splice(range, put);
        }
        bytes
    }

    fn mangle_text(&mut self, text: &str) -> String {
        String::from_utf8_lossy(&self.mangle(text.as_bytes())).into_owned()
    }

    /// With no null and no empty object, which Luau's tables cannot tell from others.
    fn json(&mut self, depth: usize) -> serde_json::Value {
        match self.below(if depth == 0 { 4 } else { 6 }) {
            0 => self.0.random::<bool>().into(),
            1 => self.0.random::<i32>().into(),
            2 => (f64::from(self.0.random::<i16>()) + 0.001).into(),
            3 => self.text().into(),
            4 => self.some(4, |dice| dice.json(depth - 1)).into(),
            _ => (0..=self.below(3))
                .map(|_| (self.text(), self.json(depth - 1)))
                .collect(),
        }
    }
}

/// Any bytes as a Luau string, by a route that is not the one under test.
fn quoted(bytes: impl AsRef<[u8]>) -> String {
    let escapes = bytes
        .as_ref()
        .iter()
        .map(|byte| match byte.is_ascii_alphanumeric() {
            true => char::from(*byte).to_string(),
            false => format!("\\x{byte:02x}"),
        });
    format!("'{}'", escapes.collect::<String>())
}

/// An empty Studio, in which `_G.load("wire")` gives that module of `plugin/runtime`.
struct Runtime(Studio);

impl Runtime {
    fn new() -> Self {
        let folder = crate::scenarios::rig::repository("plugin/runtime");
        let files = std::fs::read_dir(folder)
            .unwrap()
            .map(|entry| entry.unwrap().path());
        let sources = files.filter(|path| path.is_file()).map(|path| {
            let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
            format!(
                "['./{name}'] = [=====[{}]=====],",
                std::fs::read_to_string(path).unwrap()
            )
        });
        let runtime = Self(Studio::empty(Options::default()).unwrap());
        runtime.run(&format!(
            "local sources, loaded = {{ {} }}, {{}}
            local function load(name)
                loaded[name] = loaded[name] or assert(loadstring('local require = ... ' .. sources[name]))(load)
                return loaded[name]
            end
            _G.load = function(name) return load('./' .. name) end",
            sources.collect::<String>()
        ));
        runtime
    }

    #[track_caller]
    fn run(&self, code: &str) -> String {
        self.0.evaluate(code).unwrap().value.unwrap_or_default()
    }
}
