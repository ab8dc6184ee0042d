//! How the time grows with the size of an undo, a redo, a sync, a preflight, a preview or a diff:
//! `benches/run growth [NAME]...`.
//!
//! The first table is of Studio's part alone. Its times include counting the work, so only their
//! ratio says much. The second is of whole commands.

#![expect(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    reason = "a benchmark that fails has no figures"
)]

#[path = "../../tests/support/client.rs"]
#[expect(dead_code, reason = "the tests use the rest")]
mod client;
mod commands;
#[path = "../common/mod.rs"]
mod common;
#[path = "../common/desk.rs"]
#[expect(dead_code, reason = "each benchmark uses a part")]
mod desk;
#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/guard"]
mod guard {
    mod corpus;
    mod rig;
    pub mod workloads;
}

use guard::workloads::{self, Cost};

/// Each script that is written waits for a frame, and at 60 that would hide the rest.
const FPS: u32 = 1000;

fn is_wanted(name: &str) -> bool {
    let wanted = Vec::from_iter(std::env::args().skip(1).filter(|it| !it.starts_with('-')));
    wanted.is_empty() || wanted.iter().any(|it| name.contains(it))
}

fn compare(name: &str, workload: fn(usize) -> Cost, size: usize) {
    if !is_wanted(name) {
        return;
    }
    let (small, large) = (workload(size), workload(10 * size));
    let work = large.work as f64 / small.work as f64;
    let time = large.time.div_duration_f64(small.time);
    println!("{name:<42}{work:>8.1}{time:>8.1}   {small} at {size}, then {large}");
}

macro_rules! compare {
    ($($workload:ident: $size:literal,)+) => {
        $(compare(stringify!($workload), workloads::$workload, $size);)+
    };
}

fn main() {
    println!("{:<42}  × work  × time", "at ten times the size");
    compare! {
        clearing_named_parts: 800,
        clearing_around_the_terrain: 800,
        removing_welded_parts: 1_000,
        removing_every_other_character: 400,
        taking_off_hats: 50,
        one_part_in_each_model: 280,
        undoing_among_twins_after_a_reopening: 400,
        undoing_a_removal_among_new_namesakes: 800,
        redoing_parts_that_were_saved: 800,
        redoing_parts_beside_others: 800,
        seeking_the_save_before_repeated_writes: 100,
    }
    println!("\n{:<50}  × time", "whole commands");
    for (name, size, job) in commands::JOBS.into_iter().filter(|it| is_wanted(it.0)) {
        let [small, large] = [size, 10 * size].map(|size| job(&mut desk::Desk::new(FPS), size));
        for ((step, small), (_, large)) in small.into_iter().zip(large) {
            let (name, time) = (format!("{name}: {step}"), large.div_duration_f64(small));
            println!("{name:<50}{time:>8.1}   {small:.2?} at {size}, then {large:.2?}");
        }
    }
}
