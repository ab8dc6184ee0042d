//! The limits that `docs/reference/guard.md` states.

use std::time::Duration;

use placeguard::headless::Options;
use placeguard::studio::runtime::*;

use super::rig::{Request, Rig, Rights};

#[test]
fn output_past_its_limit_is_dropped_and_counted() {
    let rig = Rig::empty(Options::default());
    for (code, kept) in [
        ("for line = 1, 10007 do print(line) end", 10_000),
        // The first line fits, and the next brings the sum to the limit.
        (
            "print('a') print(('x'):rep(3999999)) for _ = 1, 6 do print('b') end",
            1,
        ),
    ] {
        let ran = rig.run(code, Rights::ReadOnly);
        assert_eq!(ran.output.len(), kept);
        assert_eq!(ran.cut_short, ["The last 7 printed lines were dropped."]);
    }
}

#[test]
fn a_terrain_write_of_too_many_cubes_asks_before_it_begins() {
    let rig = Rig::empty(Options::default());
    // 64 × 64 × 3 cubes, and a size that no count can be made of.
    for (size, advice) in [
        ("4080, 100, 4080", "into 2 calls or more"),
        ("math.huge, 0 / 0, 1", "into smaller calls"),
    ] {
        let code = format!(
            "workspace.Terrain:FillBlock(CFrame.new(0, 32, 0), Vector3.new({size}), Enum.Material.Rock)"
        );
        let (ran, work) = rig.work(|| rig.run(&code, Rights::Edit));
        // That would read a few hundred cubes.
        assert!(work < 2_000_000, "{work}");
        assert!(
            matches!(&ran.ending, Ending::Needs(need) if need.why.contains(advice)),
            "{ran:?}"
        );
    }
    assert_eq!(rig.person("return workspace.Terrain:CountCells()"), "0");
}

#[test]
fn terrain_writes_that_are_too_much_together_are_rolled_back() {
    let rig = Rig::empty(Options::default());
    // One cube, and then 64 × 64 × 2 others.
    let code = "workspace.Terrain:FillBall(Vector3.new(32, 288, 32), 8, Enum.Material.Rock)
        workspace.Terrain:FillBlock(CFrame.identity, Vector3.new(4000, 32, 4000), Enum.Material.Rock)";
    let ran = rig.run(code, Rights::Edit);
    assert!(
        matches!(&ran.ending, Ending::Failed(why) if why.contains("Split it into several calls")),
        "{ran:?}"
    );
    assert_eq!(rig.person("return workspace.Terrain:CountCells()"), "0");
}

#[test]
fn code_that_loads_new_text_without_end_is_stopped_and_rolled_back() {
    let rig = Rig::empty(Options::default());
    let before = rig.dump();
    let code = "Instance.new('Part', workspace) for n = 1, 1e9 do loadstring(`return {n}`)() end";
    let ran = rig.send(Request {
        deadline: Duration::from_secs(2),
        ..Rig::request(code, Rights::Edit, "endless")
    });
    assert_eq!(ran.ending, Ending::Deadline);
    assert_eq!(rig.dump(), before);
}
