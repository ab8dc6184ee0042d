//! A terrain fill and its undo, beside the same fill unguarded: `benches/run terrain`.
//!
//! A time is that of the whole call or command. The widths have about ten times the area from the
//! first to the last. Hills are a fill over ground that has many kinds of voxel.

#![expect(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    reason = "a benchmark that fails has no figures"
)]

#[path = "../tests/support/client.rs"]
#[expect(dead_code, reason = "the tests use the rest")]
mod client;
mod common;
#[path = "common/desk.rs"]
#[expect(dead_code, reason = "each benchmark uses a part")]
mod desk;

use desk::Desk;

const HILLS: &str = "for x = -512, 512, 64 do for z = -512, 512, 64 do
    workspace.Terrain:FillBall(Vector3.new(x, 0, z), 24 + (x * z) % 13, Enum.Material.Rock)
end end";

const FILLS: [(&str, usize, &str); 4] = [
    ("640 wide", 640, ""),
    ("1,024 wide", 1024, ""),
    ("1,024 wide, over hills", 1024, HILLS),
    ("2,048 wide", 2048, ""),
];

fn fill(width: usize) -> String {
    let size = format!("Vector3.new({width}, 32, {width})");
    format!("workspace.Terrain:FillBlock(CFrame.identity, {size}, Enum.Material.Grass)")
}

fn main() {
    println!(
        "{:<32}    time  × raw   longest frame  × raw",
        "32 studs high"
    );
    for (name, width, ground) in FILLS {
        let mut desk = Desk::new(60);
        // Studio is sent the runtime once.
        desk.run(&fill(8));
        desk.home.run(&["undo"]);

        desk.person(ground);
        let raw = desk.watch(|desk| drop(desk.person(&fill(width))));
        let count = "return workspace.Terrain:CountCells()";
        let before = desk.person(&format!("workspace.Terrain:Clear() {ground} {count}"));
        let guarded = desk.watch(|desk| drop(desk.run(&fill(width))));
        let undo = desk.watch(|desk| drop(desk.home.run(&["undo"])));
        assert_eq!(desk.person(count), before);

        for (how, [time, frame]) in [("raw", raw), ("guarded", guarded), ("undo", undo)] {
            println!(
                "{name:<24}{how:<8}{:6.2} s {:6.1} {:13.2} s {:6.1}",
                time.as_secs_f64(),
                time.div_duration_f64(raw[0]),
                frame.as_secs_f64(),
                frame.div_duration_f64(raw[1]),
            );
        }
    }
}
