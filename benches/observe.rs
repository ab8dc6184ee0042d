//! How long `observe` holds a frame of the headless Studio: `cargo bench --bench observe`.
//!
//! Each chunk is run on a thread of the engine's, and the frames are stepped and timed from here.
//! The first frame includes compiling the chunk.
//!
//! Luau's collector ends its marking in one step, which no script can split or put off. That step
//! grows with the engine's weak tables of instances, so its frames have a column of their own.

#![expect(clippy::unwrap_used, reason = "a benchmark that fails has no figures")]

use std::cell::RefCell;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use placeguard::config::Geometry;
use placeguard::headless::{Options, Studio};
use placeguard::model::{BridgeKind, Call};
use placeguard::studio::runtime::*;
use serde_json::{Value, json};

const RUNS: usize = 5;
/// The end of the marking empties this table.
const SET_CANARY: &str = "if not _G.canary or not _G.canary[1] then
    _G.canary = setmetatable({ {} }, { __mode = 'v' })
end";

thread_local! {
    static STUDIO: RefCell<Option<Studio>> = const { RefCell::new(None) };
    /// How long each frame of the last chunk took, but for those of `COLLECTIONS`.
    static FRAMES: RefCell<Vec<Duration>> = const { RefCell::new(Vec::new()) };
    /// The frames in which the collector ended its marking.
    static COLLECTIONS: RefCell<Vec<Duration>> = const { RefCell::new(Vec::new()) };
}

fn with_studio<T>(work: impl FnOnce(&Studio) -> T) -> T {
    STUDIO.with_borrow(|studio| work(studio.as_ref().unwrap()))
}

fn timed<T>(work: impl FnOnce() -> T) -> (T, Duration) {
    let start = Instant::now();
    (work(), start.elapsed())
}

struct Framed;

impl Carrier for Framed {
    async fn evaluate(&self, code: String) -> Result<String, Fault> {
        with_studio(|studio| {
            let start = format!(
                "_G.reply = nil task.spawn(function() _G.reply = (function() {code}\nend)() end)"
            );
            let mut frames = vec![timed(|| studio.evaluate(&start).unwrap()).1];
            loop {
                if let Some(reply) = studio.evaluate("return _G.reply").unwrap().value {
                    FRAMES.set(frames);
                    return Ok(reply);
                }
                studio.evaluate(SET_CANARY).unwrap();
                let frame = timed(|| studio.step()).1;
                match studio.evaluate("return _G.canary[1]").unwrap().value {
                    Some(_) => frames.push(frame),
                    None => COLLECTIONS.with_borrow_mut(|frames| frames.push(frame)),
                }
            }
        })
    }
}

/// Opens a place of `instances`: folders of 99 parts in rows, and a script for every tenth folder.
fn open(instances: usize) -> Runtime {
    let options = Options {
        fps: 0,
        ..Options::default()
    };
    let studio = Studio::empty(options).unwrap();
    let build = format!(
        "local map = Instance.new('Model', workspace)
         -- As in a saved place. With no pivot, the engine works one out from every part.
         map.WorldPivot, workspace.WorldPivot = CFrame.identity, CFrame.identity
         for row = 1, {instances} // 100 do
             local folder = Instance.new('Folder', map)
             folder.Name = `Row{{row}}`
             for column = 1, 99 do
                 local isScript = column == 99 and row % 10 == 0
                 local child = Instance.new(if isScript then 'Script' else 'Part', folder)
                 child.Name = `P{{column}}`
                 if isScript then child.Source = string.rep('print(\"a line of code\")\\n', 300)
                 else child.Position = Vector3.new(column * 4, 0, row * 2) end
             end
         end
         Instance.new('Part', Instance.new('Model', Instance.new('Folder', workspace)))
         -- Studio has its spatial index before anyone asks.
         workspace:GetPartBoundsInRadius(Vector3.zero, 1)"
    );
    studio.evaluate(&build).unwrap();
    STUDIO.set(Some(studio));
    Runtime::new(Dialect {
        paths: Paths::Native,
        results: Results::Native,
    })
}

fn look(runtime: &Runtime, arguments: &Value) -> Value {
    let query = Query::Observe {
        arguments: arguments.as_object().unwrap(),
    };
    let observed = runtime.query::<Observed>(&Framed, &query);
    match observed.now_or_never().unwrap() {
        Ok(observed) => observed.seen.into(),
        Err(fault) => json!({ "failed": fault.to_string() }),
    }
}

fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}

fn measure(runtime: &Runtime, name: &str, arguments: &Value, runs: usize) -> Value {
    report(name, runs, || look(runtime, arguments))
}

/// Prints a line for the run whose longest frame is the median, and gives what that run saw.
fn report(name: &str, runs: usize, work: impl Fn() -> Value) -> Value {
    COLLECTIONS.take();
    let run = |_| (work(), FRAMES.take());
    let mut runs: Vec<_> = (0..runs).map(run).collect();
    runs.sort_by_key(|(_, frames)| frames.iter().max().copied());
    let (seen, mut frames) = runs.swap_remove(runs.len() / 2);
    frames.sort();
    let at = |share: usize| milliseconds(*frames.get((frames.len() - 1) * share / 100).unwrap());
    let rows = seen.get("rows").and_then(Value::as_array).map(Vec::len);
    let rows = rows.map_or_else(|| seen.to_string(), |rows| rows.to_string());
    let (count, median, longest) = (frames.len(), at(50), at(100));
    let collection = COLLECTIONS.take().into_iter().max().map(milliseconds);
    let collection = collection.map_or("none".to_owned(), |time| format!("{time:.2}"));
    println!(
        "{name:<34}{count:>7}{median:>11.2}{:>9.2}{longest:>12.2}{collection:>15}  {rows}",
        at(99)
    );
    seen
}

/// The engine's own share: a walk that reads nothing, paced as ours are.
fn bare_walk() {
    let code = "local ends = os.clock() + 0.005
        local function walk(parent)
            for _, child in parent:GetChildren() do
                if os.clock() > ends then task.wait() ends = os.clock() + 0.005 end
                walk(child)
            end
        end
        walk(workspace)";
    let run = |code: &str| {
        let ran = Framed.evaluate(format!("{code} return ''")).now_or_never();
        ran.unwrap().unwrap().into()
    };
    report("a bare walk, for comparison", RUNS, || run(code));
    let again = format!(
        "local canary = setmetatable({{ {{}} }}, {{ __mode = 'v' }}) task.wait()
        repeat {code} task.wait() until not canary[1]"
    );
    report("bare walks, until a collection", 1, || run(&again));
}

fn idle_frame() -> f64 {
    let steps = || with_studio(|studio| (0..1000).for_each(|_| studio.step()));
    milliseconds(timed(steps).1) / 1000.0
}

/// The best time of a guarded, recorded move of one part, as `run` makes it.
fn one_move(runtime: &Runtime, geometry: Geometry) -> f64 {
    let call = Call {
        client: String::new(),
        bridge: BridgeKind::Native,
        tool: "run".to_owned(),
        arguments: serde_json::Map::new(),
    };
    let once = |record| {
        let code = "workspace.Folder.Model.Part.Position += Vector3.new(0, 0.01, 0)";
        let (operation, deadline) = (placeguard::model::fresh_id(), Duration::from_secs(60));
        let run = Run::of(&call, code, &operation, None, deadline, geometry).unwrap();
        let edit = Mutation::Run {
            run,
            dry_run: false,
        };
        let authority = Authority {
            record,
            ..Authority::default()
        };
        let ran = runtime.mutate::<Ran>(&Framed, &edit, &authority);
        assert_eq!(
            ran.now_or_never().unwrap().unwrap().receipt.changes.len(),
            1
        );
        FRAMES.take().into_iter().sum()
    };
    milliseconds((0..20).map(once).min().unwrap())
}

fn main() {
    for instances in [2_400, 100_000] {
        let runtime = open(instances);
        let idle = idle_frame();
        println!(
            "\n{:<34} frames  median ms   p99 ms  longest ms  collection ms  rows",
            format!("{instances} instances")
        );
        measure(
            &runtime,
            "first call, with the runtime",
            &json!({ "what": "status" }),
            1,
        );
        bare_walk();
        let whole = json!({ "what": "tree", "path": "Workspace.Model", "max_bytes": 90_000 });
        measure(&runtime, "tree, a page of 90 KB", &whole, RUNS);
        for arguments in [
            json!({ "what": "tree", "path": "Workspace.Model" }),
            json!({ "what": "find", "name": "P7" }),
            json!({ "what": "grep", "text": "line of" }),
            json!({ "what": "stats" }),
        ] {
            let name = arguments.get("what").and_then(Value::as_str).unwrap();
            measure(&runtime, name, &arguments, RUNS);
        }
        measure(&runtime, "geometry", &json!({ "what": "geometry" }), 1);
        let first = measure(
            &runtime,
            "diff, to get a cursor",
            &json!({ "what": "diff" }),
            1,
        );
        let again = json!({ "what": "diff", "cursor": first.get("cursor") });
        measure(&runtime, "diff", &again, 1);

        let (off, warn) = (
            one_move(&runtime, Geometry::Off),
            one_move(&runtime, Geometry::Warn),
        );
        println!("moving one part: {off:.2} ms, and {warn:.2} ms with the geometry rules");
        println!(
            "an idle frame: {idle:.4} ms before all this, {:.4} ms after",
            idle_frame()
        );
    }
}
