//! Ten times the work may take 15 times the time, and so four times the work 5.1 times. These count
//! the Luau that Studio runs, which does not depend on the machine.

use super::workloads::{self, Cost};

#[track_caller]
fn assert_linear(workload: fn(usize) -> Cost, size: usize) {
    let (small, large) = (workload(size), workload(4 * size));
    println!("{small} at {size}, then {large}");
    assert!(large.work * 10 <= small.work * 51);
}

macro_rules! linear {
    ($($workload:ident: $size:literal,)+) => {$(
        #[test]
        fn $workload() {
            assert_linear(workloads::$workload, $size);
        }
    )+};
}

linear! {
    clearing_named_parts: 150,
    clearing_around_the_terrain: 1000,
    removing_welded_parts: 100,
    removing_every_other_character: 150,
    taking_off_hats: 20,
    one_part_in_each_model: 60,
    undoing_among_twins_after_a_reopening: 150,
    undoing_a_removal_among_new_namesakes: 100,
    redoing_parts_that_were_saved: 100,
    redoing_parts_beside_others: 150,
    seeking_the_save_before_repeated_writes: 25,
}
