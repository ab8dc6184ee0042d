//! The runtime's redo: random writes and undos, a crash, and the save of a random moment.

use placeguard::headless::Options;
use placeguard::model::Receipt;
use placeguard::studio::runtime::*;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::random::{BUILDING, CHANGING, POINTING, TWINNING, check_seeds, program};
use super::rig::{OFFICIAL, Rig, assert_same, bare, operation, replayed};
use super::tools::tool;

const RECORDS: usize = 6;

/// As it comes back from the journal.
fn stored(receipt: &Receipt) -> Receipt {
    serde_json::from_str(&serde_json::to_string(receipt).unwrap()).unwrap()
}

fn saved(rig: &Rig, closed: &[Receipt], open: &[Receipt]) -> usize {
    let (closed, open, session) = ([replayed(closed)], replayed(open), rig.session());
    let survey = Query::Survey {
        session: &session,
        closed: &closed,
        open: &open,
        older: false,
        seconds: None,
    };
    rig.query::<List<Saved>>(survey).unwrap().list[0].count
}

#[test]
fn studio_gives_up_a_survey_that_nobody_waits_for() {
    let rig = Rig::empty(Options::default());
    let receipts = [stored(&rig.edit("Instance.new('Part', workspace)"))];
    let (closed, session) = ([replayed(&receipts)], rig.session());
    let within = |seconds| {
        rig.query::<List<Saved>>(Query::Survey {
            session: &session,
            closed: &closed,
            open: &[],
            older: false,
            seconds: Some(f64::from(seconds)),
        })
        .map(|saved| saved.list)
    };
    let fault = within(0).unwrap_err().to_string();
    assert!(fault.contains("The check took too long"), "{fault}");
    assert_eq!(within(3600).unwrap()[0].count, 1);
}

fn check(seed: u64, theme: &[&[&str]]) {
    let mut random = StdRng::seed_from_u64(seed);
    let options = match seed % 3 {
        2 => bare(),
        _ => Options::default(),
    };
    let rig = Rig::empty(options.clone());
    rig.person(&program(&mut random, &[&[BUILDING], theme].concat(), 40));
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("place.rbxl");
    let moment = random.random_range(0..RECORDS);
    let (first, mut at_save) = (rig.dump(), String::new());
    let mut receipts: Vec<Receipt> = Vec::new();
    let mut story = format!("seed {seed}\n");

    for round in 0..RECORDS {
        if round == moment {
            rig.save(&file);
            at_save = rig.dump();
            story += &format!("-- saved after {} records\n", receipts.len());
        }
        let receipt = if !receipts.is_empty() && random.random_bool(0.3) {
            let which = receipts.len() - 1 - random.random_range(0..receipts.len().min(2));
            story += &format!("-- an undo of {which}\n");
            rig.apply(&[&receipts[which]], Apply::default()).receipt
        } else {
            let length = random.random_range(1..8);
            let code = program(
                &mut random,
                &[&[BUILDING, CHANGING], theme].concat(),
                length,
            );
            story += "-- a call\n";
            story.extend(
                code.split_inclusive('\n')
                    .filter(|it| it.starts_with("pcall")),
            );
            rig.edit(&code)
        };
        story += &placeguard::text::changes(&receipt.changes, false);
        receipts.extend((!receipt.changes.is_empty()).then(|| stored(&receipt)));
    }
    let at_crash = rig.dump();

    let rig = Rig::open(&file, options);
    let (session, count) = (rig.session(), saved(&rig, &receipts, &[]));
    story += &format!("-- the survey found {count}\n");
    let lacking = replayed(&receipts[count..]);
    let replay: Replay = rig
        .query(Query::Replay {
            session: &session,
            records: &lacking,
        })
        .unwrap();
    assert_same(&at_save, &rig.dump(), &format!("looking, {story}"));
    let mut fits = replay.records.iter().flat_map(|record| &record.fits);
    let conflict = fits.find(|fit| matches!(fit, Fit::Conflict { .. }));
    assert_eq!(conflict, None, "{story}");
    let lacks = (replay.records.iter()).any(|record| record.lasting.contains(&true));
    assert!(lacks || at_save == at_crash, "nothing lacks, {story}");

    let redo = Mutation::Redo {
        session,
        operation: operation(),
        records: lacking.iter().map(Into::into).collect(),
        partial: false,
    };
    let redo: Applied = rig.mutate(&redo).unwrap();
    assert!(
        redo.done && redo.remainder.is_empty(),
        "{:?} {story}",
        redo.remainder
    );
    assert_same(&at_crash, &rig.dump(), &format!("the redo, {story}"));
    let redo = [stored(&redo.receipt)];
    assert_eq!(saved(&rig, &receipts, &redo), count, "{story}");

    let (undone, expected) = match seed % 2 {
        0 => (Vec::from_iter(&redo), at_save),
        _ => (receipts.iter().rev().collect(), first),
    };
    let undo = rig.apply(&undone, Apply::default());
    assert!(undo.done, "{:?} {story}", undo.remainder);
    assert_same(&expected, &rig.dump(), &format!("an undo, {story}"));
}

#[test]
fn a_redo_brings_any_save_to_the_place_as_it_was_at_the_crash() {
    check_seeds(0..6, |seed| check(seed, &[]));
}

#[test]
fn the_same_holds_among_many_twins() {
    check_seeds([0, 34].into_iter(), |seed| check(seed, &[TWINNING]));
}

#[test]
fn the_same_holds_among_attributes_that_point_at_instances() {
    check_seeds(9..13, |seed| check(seed, &[POINTING]));
}

/// The scene with these records made in it, and its save from before them, reopened.
fn lost(rig: Rig, work: impl FnOnce(&Rig) -> Vec<Receipt>) -> (Rig, Vec<Receipt>, String) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("place.rbxl");
    rig.save(&file);
    let receipts = work(&rig);
    let reopened = Rig::open(&file, Options::default());
    assert_eq!(saved(&reopened, &receipts, &[]), 0);
    (reopened, receipts, rig.dump())
}

fn redo(rig: &Rig, receipts: &[Receipt], partial: bool) -> Applied {
    let redo = Mutation::Redo {
        session: rig.session(),
        operation: operation(),
        records: replayed(receipts).iter().map(Into::into).collect(),
        partial,
    };
    rig.mutate(&redo).unwrap()
}

#[test]
fn a_subtree_that_a_tool_rewrote_is_replaced_again() {
    let rig = Rig::scene(Options::default()).speaking(OFFICIAL);
    let (rig, receipts, at_crash) = lost(rig, |rig| {
        let path = "Workspace.Map.Gate".to_owned();
        let rewrite = "workspace.Map.Gate.Lamp:Destroy() Instance.new('Decal', workspace.Map.Gate)";
        vec![
            rig.edit("workspace.Map.Gate.Lamp.Range = 3"),
            tool(rig, &Watch::Subtree { path }, rewrite, &Added::default()),
            rig.edit("workspace.Map.Gate.Decal.Transparency = 0.5"),
        ]
    });
    let applied = redo(&rig, &receipts, false);
    assert!(applied.done, "{:?}", applied.remainder);
    assert_same(&at_crash, &rig.dump(), "the redo");
}

#[test]
fn an_older_record_gives_its_values_and_removals_and_guesses_at_nothing() {
    let rig = Rig::empty(Options::default());
    rig.person(
        "for _, name in { 'A', 'B', 'C' } do Instance.new('Folder', workspace).Name = name end",
    );
    let (rig, receipts, _) = lost(rig, |rig| {
        let calls = [
            "workspace.A:SetAttribute('Level', 1) workspace.C:Destroy()",
            "Instance.new('Folder', workspace).Name = 'D'",
            "local a, b = workspace.A, workspace.B a.Name, b.Name = 'B', 'A' b:AddTag('Second')",
        ];
        let older = |code| Receipt {
            forward: None,
            ..rig.edit(code)
        };
        calls.map(older).into()
    });
    let (session, records) = (&rig.session(), &replayed(&receipts));
    let replay: Replay = rig.query(Query::Replay { session, records }).unwrap();
    let lost = Vec::from_iter(replay.records.iter().map(|record| record.lost));
    assert_eq!(lost, [false, true, true]);
    assert!(redo(&rig, &receipts, true).done);
    let state = "local w = workspace
        return `{w.A:GetAttribute('Level')} {w.A:HasTag('Second')} {w:FindFirstChild('C')} {w:FindFirstChild('D')}`";
    assert_eq!(rig.person(state), "1 false nil nil");
}
