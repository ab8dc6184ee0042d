//! For random work and random paths, an undo restores just those, and then its rest restores all.
//!
//! Each instance bears a stamp, so the judge knows which is which without the journal.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::panic::AssertUnwindSafe;
use std::sync::Mutex;

use placeguard::features::review::{Diff, Status as Listed};
use placeguard::features::undo::{Choice, End, Request, Status};
use placeguard::journal::order::Position;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::json;

use crate::guard::random::{BUILDING, CHANGING, PRELUDE, TWINNING, check_seeds, program};
use crate::model::stage::Stage;

/// Whole trees come and go, for paths to lead into.
const NESTING: &[&str] = &[
    "local top = make('Model', %s) for n = 1, 3 do local it = make(%c, %s) it.Parent = top make('Part', n == 2 and 'B' or 'A').Parent = it end top.Parent = home(%n)",
    "local top = make('Folder', %s) local a, b = make('Part', 'A'), make('ObjectValue', 'B') b.Value = a a.Parent, b.Parent = top, top top.Parent = home(%n)",
    "local it = any(%n) if it.Parent.Parent ~= game and it.Parent ~= roots[1] then it.Parent:Destroy() end",
];

#[derive(Debug, Clone, PartialEq)]
struct Instance {
    parent: String,
    path: String,
    values: String,
    references: Vec<String>,
}

/// By stamp.
type Census = BTreeMap<String, Instance>;

fn census(stage: &Stage) -> Census {
    let text = stage.window.raw(include_str!("census.luau"));
    let each = text.lines().map(|line| {
        let fields = Vec::from_iter(line.split('|').map(str::to_owned));
        let [stamp, parent, path, values, references] = fields.try_into().unwrap();
        let references = references.split(',').map(str::to_owned).collect();
        (
            stamp,
            Instance {
                parent,
                path,
                values,
                references,
            },
        )
    });
    each.collect()
}

fn stamped(code: &str, call: usize) -> String {
    let stamps = format!(
        "local n = 0 for _, root in roots do root:SetAttribute('Stamp', root.Name)
        for _, it in root:GetDescendants() do
            if not table.find(older, it) then n += 1 it:SetAttribute('Stamp', `{call}-{{n}}`) end
        end end"
    );
    let older = if call == 0 { "{}" } else { "table.clone(all)" };
    code.replace(PRELUDE, &format!("{PRELUDE} local older = {older}\n")) + &stamps
}

fn lineage<'a>(census: &'a Census, stamp: &'a str) -> impl Iterator<Item = &'a str> {
    let parent = |stamp: &&str| Some(census.get(*stamp)?.parent.as_str());
    std::iter::successors(Some(stamp), parent).filter(|it| census.contains_key(*it))
}

/// `marks` says of some stamps whether they are chosen.
fn judge(
    [start, end, now]: [&Census; 3],
    marks: &HashMap<String, bool>,
    default: bool,
) -> Result<(), String> {
    let is_chosen = |stamp: &str| {
        let listed = if end.contains_key(stamp) { end } else { start };
        let nearest = lineage(listed, stamp).find_map(|it| marks.get(it));
        nearest.copied().unwrap_or(default)
    };
    let mut wanted = BTreeMap::new();
    for stamp in end.keys().filter(|it| !is_chosen(it)) {
        // What is new and holds something that stays is left as it is.
        let stays = lineage(end, stamp).filter(|it| it == stamp || !start.contains_key(*it));
        wanted.extend(stays.map(|it| (it, &end[it])));
    }
    for stamp in start.keys().filter(|it| is_chosen(it)) {
        let returns = lineage(start, stamp).take_while(|it| it == stamp || !end.contains_key(*it));
        wanted.extend(returns.map(|it| (it, &start[it])));
    }
    for stamp in BTreeSet::from_iter(now.keys().map(String::as_str).chain(wanted.keys().copied())) {
        let (is, should) = (now.get(stamp), wanted.get(stamp));
        let fits = is.zip(should).is_some_and(|(is, should)| {
            // A reference to what is not there reads as none, and may come to life with it.
            let points = is
                .references
                .iter()
                .zip(&should.references)
                .all(|(is, should)| {
                    is == should
                        || (is.is_empty() && !now.contains_key(should))
                        || (should.is_empty() && !end.contains_key(is))
                });
            (&is.parent, &is.values) == (&should.parent, &should.values) && points
        });
        if !fits {
            return Err(format!("{stamp} is {is:?}, and should be {should:?}"));
        }
    }
    Ok(())
}

fn without_paths(census: &Census) -> BTreeSet<String> {
    let line = |(stamp, it): (_, &Instance)| {
        format!("{stamp} {} {} {:?}", it.parent, it.values, it.references)
    };
    census.iter().map(line).collect()
}

/// How far it came: whether the part was undone, and whether the rest was.
fn check(stage: &mut Stage, seed: u64) -> [bool; 2] {
    stage.begin();
    let mut random = StdRng::seed_from_u64(seed);
    let scene = program(&mut random, &[BUILDING, BUILDING, &NESTING[..2]], 10);
    stage
        .window
        .raw(format!("_G.raw.scene(0) {}", stamped(&scene, 0)));
    let (start, mut story) = (census(stage), format!("seed {seed}\n"));
    let reopen = |stage: &Stage| {
        if seed % 4 == 3 {
            stage.window.save(&stage.file("town.rbxl"));
            stage.window.reopen(&stage.file("town.rbxl"));
        }
    };
    for call in 1..=random.random_range(1..=3) {
        let code = program(
            &mut random,
            &[BUILDING, CHANGING, CHANGING, TWINNING, NESTING, NESTING],
            6,
        );
        story += &code.replace(PRELUDE, "-- a call\n");
        stage.call(0, "execute_luau", json!({ "code": stamped(&code, call) }));
    }
    reopen(stage);
    let end = census(stage);
    let diff = Diff::between(
        &stage.journal,
        (Position::default(), Position::END),
        None,
        None,
    );
    let Some(diff) = diff
        .unwrap()
        .pop()
        .filter(|it| it.gaps.is_empty() && !it.entries.is_empty())
    else {
        return [false; 2];
    };
    // One line then stands for two stamps.
    if diff.entries.iter().any(|it| it.replaced) {
        return [false; 2];
    }
    let rest = Request {
        ids: diff.records.clone(),
        ids_are_range: true,
        attended: true,
        ..Request::default()
    };
    let (mut request, mut marks) = (rest.clone(), HashMap::new());
    let count = random.random_range(1..=3);
    for entry in Vec::from_iter(diff.entries.sample(&mut random, count)) {
        let (side, census) = if entry.status == Listed::Removed {
            (End::Start, &start)
        } else {
            (End::End, &end)
        };
        let (stamp, _) = census.iter().find(|(_, it)| it.path == entry.path).unwrap();
        let is_chosen = random.random_bool(0.6);
        marks.insert(stamp.clone(), is_chosen);
        let list = if is_chosen {
            &mut request.only
        } else {
            &mut request.except
        };
        list.push(Choice::Entry {
            path: entry.path.clone(),
            side,
        });
    }
    story += &format!("only {:?} except {:?}\n", request.only, request.except);

    let dump = stage.window.dump();
    let report = stage.undo(&request);
    story += &format!("{:?}\n", report.as_ref().map(|it| it.describe(false)));
    let now = census(stage);
    let verdict = judge([&start, &end, &now], &marks, request.only.is_empty());
    match report {
        Ok(report) if report.status == Status::Undone => assert_eq!(verdict, Ok(()), "{story}"),
        // Half of a welded or scaled model cannot always move alone, and the undo says so.
        Ok(report) if report.status == Status::Partial => {
            assert!(
                report
                    .gaps
                    .iter()
                    .all(|it| it.starts_with("Studio changed") && it.ends_with(" as well.")),
                "{story}"
            );
            return [false; 2];
        }
        Ok(report) => {
            assert_eq!(
                (report.status, stage.window.dump()),
                (Status::Conflict, dump),
                "{story}"
            );
            println!("{story}");
            return [false; 2];
        }
        Err(problem) => {
            assert!(
                problem.cause.contains("nothing left") && verdict.is_ok(),
                "{verdict:?} {story}"
            );
            return [false; 2];
        }
    }
    reopen(stage);
    let report = stage.undo(&rest);
    story += &format!(
        "the rest: {:?}\n",
        report.as_ref().map(|it| it.describe(false))
    );
    if report.is_ok_and(|it| it.status == Status::Conflict) {
        assert_eq!(census(stage), now, "{story}");
        println!("{story}");
        return [true, false];
    }
    let [now, start] = [&census(stage), &start].map(without_paths);
    let wrong = Vec::from_iter(now.symmetric_difference(&start));
    assert!(wrong.is_empty(), "{wrong:?} {story}");
    for id in rest.ids {
        assert!(
            stage.journal.existing(id).unwrap().undone_by.is_some(),
            "{id} {story}"
        );
    }
    [true; 2]
}

#[test]
fn an_undo_of_some_paths_restores_just_those() {
    let (kept, reached) = (Mutex::new(None), Mutex::new(Vec::new()));
    let shared = AssertUnwindSafe((&kept, &reached));
    check_seeds((0..24).chain([43, 145, 475]), |seed| {
        let (kept, reached) = *shared;
        let stage = kept.lock().unwrap().take();
        let mut stage = stage.unwrap_or_else(|| Stage::new(0));
        let own = check(&mut stage, seed);
        *kept.lock().unwrap() = Some(stage);
        reached.lock().unwrap().push(own);
    });
    let reached = reached.into_inner().unwrap();
    let [parts, rests] = [0, 1].map(|at| reached.iter().filter(|it| it[at]).count());
    println!(
        "Of {} runs, {parts} undid a part, and {rests} then the rest.",
        reached.len()
    );
    assert!(rests * 3 > reached.len() * 2);
}
