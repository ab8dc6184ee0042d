//! How Studio's work grows with the size of an edit, an undo or a redo: `cargo bench --bench growth`.
//!
//! The times include counting the work, so only their ratio says much.

#![expect(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    reason = "a benchmark that fails has no figures"
)]

#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../tests/guard"]
mod guard {
    mod corpus;
    mod rig;
    pub mod workloads;
}

use guard::workloads::{self, Cost};

fn compare(name: &str, workload: fn(usize) -> Cost, size: usize) {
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
}
