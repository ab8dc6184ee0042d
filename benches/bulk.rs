//! Large edits with their records, and their undos, beside raw code: `benches/run bulk [PART]`.
//!
//! Studio is the headless one, at 60 frames a second. A time runs from the request until the reply
//! is read, and for an undo covers its plan too. What the journal adds is shown apart.

#![expect(clippy::unwrap_used, reason = "a benchmark that fails has no figures")]

use std::cell::{Cell, RefCell};
use std::path::Path;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use placeguard::headless::{Options, Studio};
use placeguard::home::Home;
use placeguard::journal::Journal;
use placeguard::model::{Class, Decision, Intent, Outcome, Receipt, Settlement, fresh_id};
use placeguard::studio::runtime::*;

const PLACES: &str = "PLACEGUARD_BENCH_PLACES";
const FRAME: f64 = 1.0 / 60.0;

const WATCH_FRAMES: &str = "game:GetService('RunService').Heartbeat:Connect(function()
    _G.longest, _G.began = math.max(_G.longest, os.clock() - _G.began), os.clock()
end)";

thread_local! {
    static STUDIO: RefCell<Option<Studio>> = const { RefCell::new(None) };
    /// In seconds.
    static LONGEST_FRAME: Cell<f64> = const { Cell::new(0.0) };
}

fn raw(code: &str) -> String {
    STUDIO.with_borrow(|studio| {
        let evaluate = |code| studio.as_ref().unwrap().evaluate(code).unwrap().value;
        evaluate("_G.longest, _G.began = 0, os.clock()");
        let value = evaluate(code);
        let longest = evaluate("return math.max(_G.longest, os.clock() - _G.began)");
        LONGEST_FRAME.set(LONGEST_FRAME.get().max(longest.unwrap().parse().unwrap()));
        value.unwrap_or_default()
    })
}

struct Direct;

impl Carrier for Direct {
    async fn evaluate(&self, code: String) -> Result<String, Fault> {
        Ok(raw(&code))
    }
}

/// In seconds.
#[derive(Clone, Copy)]
struct Cost {
    time: f64,
    frame: f64,
}

fn measure<T>(job: impl FnOnce() -> T) -> (T, Cost) {
    LONGEST_FRAME.set(0.0);
    let start = Instant::now();
    let result = job();
    let (time, frame) = (start.elapsed().as_secs_f64(), LONGEST_FRAME.get());
    (result, Cost { time, frame })
}

fn edit(runtime: &Runtime, code: &str) -> Ran {
    let run = Run::new(code, &fresh_id(), Duration::from_secs(600));
    let dry_run = false;
    let (mutation, authority) = (Mutation::Run { run, dry_run }, Authority::default());
    let ran = runtime
        .mutate(&Direct, &mutation, &authority)
        .now_or_never();
    let ran: Ran = ran.unwrap().unwrap();
    assert_eq!(ran.ending, Ending::Returned(None));
    ran
}

fn undo(runtime: &Runtime, session: &str, settlement: &Settlement) -> Receipt {
    let step = settlement.reversal();
    let plan = Query::Plan {
        session,
        steps: &[&step],
        force: false,
        effect: false,
        forwards: &[],
    };
    let _: Planned = (runtime.query(&Direct, &plan).now_or_never())
        .unwrap()
        .unwrap();
    let apply = Mutation::Apply {
        session: session.to_owned(),
        operation: fresh_id(),
        steps: vec![step],
        how: Apply::default(),
        shown: None,
    };
    let authority = Authority::default();
    let applied = runtime.mutate(&Direct, &apply, &authority).now_or_never();
    let applied: Applied = applied.unwrap().unwrap();
    assert!(applied.done, "{:?}", applied.remainder);
    applied.receipt
}

fn store(journal: &Journal, receipt: Receipt) -> i64 {
    let intent = Intent::new("bench", "run", Class::Luau, Decision::Allow, "bench");
    let id = journal.begin(&intent).unwrap().id();
    let settlement = Settlement {
        changes: receipt.changes,
        forward: receipt.forward,
        ..Settlement::bare(Outcome::Applied)
    };
    journal.settle(id, &settlement).unwrap();
    id
}

fn report(name: &str, plain: Cost, ours: Cost, journal: f64) {
    let allowed = (6.0 * FRAME).max(3.0 * plain.frame);
    println!(
        "{name:<44}{:>8.0}{:>8.0}{:>7.1}{:>9.0}{:>7.1}{:>9.0}{:>9.0}",
        plain.time * 1e3,
        ours.time * 1e3,
        ours.time / plain.time,
        journal * 1e3,
        (ours.time + journal) / plain.time,
        ours.frame * 1e3,
        allowed * 1e3,
    );
}

struct Workload {
    build: String,
    edit: String,
    /// Raw code that leaves the place as `edit` does, and raw code that takes that back.
    there: String,
    back: String,
}

fn compare(name: &str, place: Option<&Path>, workload: &Workload) {
    let options = Options {
        fps: 60,
        ..Options::default()
    };
    let studio = match place {
        Some(path) => Studio::open(path, options),
        None => Studio::empty(options),
    };
    STUDIO.set(Some(studio.unwrap()));
    raw(&format!("{WATCH_FRAMES} {}", workload.build));
    let folder = tempfile::tempdir().unwrap();
    let journal = Journal::open(&Home::at(folder.path()).unwrap()).unwrap();
    let runtime = Runtime::new(Dialect {
        paths: Paths::Native,
        results: Results::Native,
    });
    // Studio gets the runtime before anything is timed.
    let session = edit(&runtime, "").place.session;
    undo(&runtime, &session, &Settlement::bare(Outcome::Applied));

    raw(&workload.there);
    let (_, raw_undo) = measure(|| raw(&workload.back));
    let (ran, our_edit) = measure(|| edit(&runtime, &workload.edit));
    assert!(!ran.receipt.changes.is_empty());
    let (id, stored) = measure(|| store(&journal, ran.receipt));
    let (record, loaded) = measure(|| journal.existing(id).unwrap());
    let (receipt, our_undo) = measure(|| undo(&runtime, &session, &record.settlement));
    let (_, stored_undo) = measure(|| store(&journal, receipt));
    let (_, raw_edit) = measure(|| raw(&workload.edit));
    report(&format!("{name}: edit"), raw_edit, our_edit, stored.time);
    let journal = loaded.time + stored_undo.time;
    report(&format!("{name}: undo"), raw_undo, our_undo, journal);
}

/// `set` gives the code that sets a value.
fn setting(build: String, set: impl Fn(&str) -> String, old: &str, new: &str) -> Workload {
    Workload {
        build,
        edit: set(new),
        there: set(new),
        back: set(old),
    }
}

/// In folders of 1,000, eight folders down.
fn recolouring(parts: usize) -> Workload {
    let build = format!(
        "local above, folder = workspace, nil
        for _ = 1, 7 do above = Instance.new('Folder', above) end
        for index = 0, {parts} - 1 do
            folder = if index % 1000 == 0 then Instance.new('Folder', above) else folder
            Instance.new('Part', folder).Position = Vector3.new(index % 1000, 0, index // 1000) * 8
        end"
    );
    let set = |colour: &str| {
        format!(
            "for _, it in workspace.Folder:GetDescendants() do
                if it:IsA('BasePart') then it.Color = Color3.fromRGB({colour}) end
            end"
        )
    };
    setting(build, set, "163, 162, 165", "255, 0, 0")
}

/// Each has 99 parts, all named `Part`.
fn one_part_in_each(models: usize) -> Workload {
    let build = format!(
        "for row = 1, {models} do
            local model = Instance.new('Model')
            for index = 1, 99 do Instance.new('Part', model).Position = Vector3.new(index, 0, row) * 8 end
            model.Parent = workspace
        end"
    );
    let set = |value: &str| {
        format!(
            "for _, it in workspace:GetDescendants() do
                if it:IsA('Model') then it.Part.Transparency = {value} end
            end"
        )
    };
    setting(build, set, "0", "0.5")
}

fn removing_all() -> Workload {
    let each = |body: &str| {
        format!(
            "for _, service in {{
                'Workspace', 'Lighting', 'ReplicatedFirst', 'ReplicatedStorage', 'ServerScriptService',
                'ServerStorage', 'SoundService', 'StarterGui', 'StarterPack',
            }} do
                for _, it in game:GetService(service):GetChildren() do
                    if not (it:IsA('Terrain') or it:IsA('Camera')) then {body} end
                end
            end"
        )
    };
    Workload {
        build: "_G.removed = {}".to_owned(),
        edit: each("it:Destroy()"),
        there: each("table.insert(_G.removed, { it, it.Parent }) it.Parent = nil"),
        back: "for _, pair in _G.removed do pair[1].Parent = pair[2] end".to_owned(),
    }
}

fn real_places() {
    let Some(folder) = std::env::var_os(PLACES) else {
        return println!("Real places are skipped: {PLACES} names no folder of them.");
    };
    let files = std::fs::read_dir(folder).unwrap();
    let mut places = Vec::from_iter(files.map(|file| file.unwrap().path()));
    places.retain(|path| {
        path.extension()
            .is_some_and(|it| it == "rbxl" || it == "rbxlx")
    });
    places.sort();
    for place in places {
        let name = format!("all of {} removed", place.file_name().unwrap().display());
        compare(&name, Some(&place), &removing_all());
    }
}

fn main() {
    let parts = Vec::from_iter(std::env::args().skip(1).filter(|it| !it.starts_with('-')));
    let wants = |part: &str| parts.is_empty() || parts.iter().any(|it| it == part);
    println!(
        "{:<44}     raw    ours  ratio  journal  ratio    frame  allowed",
        "in ms"
    );
    for size in [2_000, 20_000].into_iter().filter(|_| wants("parts")) {
        compare(
            &format!("{size} parts recoloured"),
            None,
            &recolouring(size),
        );
    }
    for size in [280, 2_800].into_iter().filter(|_| wants("models")) {
        let name = format!("a part in each of {size} models");
        compare(&name, None, &one_part_in_each(size));
    }
    if wants("places") {
        real_places();
    }
}
