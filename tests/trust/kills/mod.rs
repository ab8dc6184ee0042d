//! The kill campaign. `docs/internals/testing.md` describes it.
//!
//! A kill's number decides all about it, so `PLACEGUARD_KILLS=17..18` repeats one that failed.

mod judge;
mod plan;
mod stage;

use std::collections::BTreeMap;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use plan::{Carrier, Kill};
use stage::Stage;

/// A place and a journal serve this many kills, so that later ones meet what earlier ones left.
const KILLS_PER_STAGE: usize = 25;

#[test]
fn a_few_kills_over_roblox_s_bridge_lose_nothing() {
    campaign(0..8);
}

#[test]
fn a_few_kills_over_the_plugin_lose_nothing() {
    campaign(650..654);
}

#[test]
#[ignore = "needs Node 22 and the chrrxs bridge"]
fn the_chosen_kills_lose_nothing() {
    let chosen = std::env::var("PLACEGUARD_KILLS").unwrap_or("850..852".to_owned());
    let (first, end) = chosen.split_once("..").unwrap();
    campaign(first.parse().unwrap()..end.parse().unwrap());
}

fn campaign(numbers: Range<usize>) {
    let numbers = Vec::from_iter(numbers);
    let mut tally = BTreeMap::<String, usize>::new();
    let mut failed = Vec::new();
    let same_stage = |a: &usize, b: &usize| {
        Carrier::of(*a) == Carrier::of(*b) && a / KILLS_PER_STAGE == b / KILLS_PER_STAGE
    };
    for numbers in numbers.chunk_by(same_stage) {
        let mut stage = None;
        for &number in numbers {
            let ended = catch_unwind(AssertUnwindSafe(|| {
                let stage = stage.get_or_insert_with(|| Stage::new(Carrier::of(number)));
                let kill = Kill::numbered(number, &stage.messages);
                let (step, outcome) = judge::round(stage, &kill);
                let Kill { victim, act, .. } = kill;
                println!(
                    "kill {number}\t{:?}\t{act:?}\t{victim:?}\t{step}\t{outcome}",
                    stage.carrier
                );
                format!("{victim:?}, {outcome}")
            }));
            match ended {
                Ok(line) => *tally.entry(line).or_default() += 1,
                Err(_) => {
                    let kill = stage
                        .take()
                        .map(|stage| Kill::numbered(number, &stage.messages));
                    println!("kill {number} FAILED: {kill:?}");
                    failed.push(number);
                }
            }
        }
    }
    println!("{tally:#?}");
    assert!(failed.is_empty(), "these kills failed: {failed:?}");
}
