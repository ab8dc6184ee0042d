//! What the record of a terrain write holds, and what it costs.

use placeguard::headless::Options;
use placeguard::studio::runtime::Apply;

use super::rig::{Rig, assert_same};

const FILL: &str =
    "workspace.Terrain:FillBlock(CFrame.identity, Vector3.new(496, 32, 496), Enum.Material.Grass)";

/// Runs of many lengths, over the edges of rows and of cubes, with water in the land.
fn streaks(seed: usize) -> String {
    format!(
        "local random, left, cell = Random.new({seed}), 0, nil
        local names = {{ 'SolidMaterial', 'SolidOccupancy', 'LiquidOccupancy' }}
        local channels = {{ SolidMaterial = {{}}, SolidOccupancy = {{}}, LiquidOccupancy = {{}} }}
        for x = 1, 18 do for y = 1, 18 do for z = 1, 18 do
            if left == 0 then
                left = random:NextInteger(1, 2 ^ random:NextInteger(0, 7))
                local material = Enum.Material[({{ 'Air', 'Rock', 'Sand' }})[random:NextInteger(1, 3)]]
                cell = {{ material, random:NextNumber(), random:NextInteger(0, 2) / 2 }}
            end
            left -= 1
            for channel, name in names do
                local array = channels[name]
                array[x] = array[x] or {{}}
                array[x][y] = array[x][y] or {{}}
                array[x][y][z] = cell[channel]
            end
        end end end
        workspace.Terrain:WriteVoxelChannels(Region3.new(Vector3.one * -4, Vector3.one * 68), 4, channels)"
    )
}

#[test]
fn voxels_of_many_kinds_come_back_exactly() {
    let rig = Rig::empty(Options::default());
    rig.person(&streaks(1));
    let before = rig.dump();
    let receipt = rig.edit(&streaks(2));
    let after = rig.dump();
    assert_ne!(before, after);
    let undo = rig.undo(&[&receipt]);
    assert_same(&before, &rig.dump(), "after the undo");
    rig.undo(&[&undo]);
    assert_same(&after, &rig.dump(), "after the undo's undo");
}

#[test]
fn a_fill_and_its_undo_are_a_few_times_the_work_of_a_raw_fill() {
    let rig = Rig::empty(Options::default());
    rig.undo(&[&rig.edit("workspace.Terrain:FillBall(Vector3.zero, 4, Enum.Material.Rock)")]);
    let (receipt, fill) = rig.work(|| rig.edit(FILL));
    let (_, plan) = rig.work(|| rig.plan(&[&receipt]));
    let (_, undo) = rig.work(|| rig.undo(&[&receipt]));
    let (_, raw) = rig.work(|| rig.person(FILL));
    println!("raw {raw}, fill {fill}, plan {plan}, undo {undo}");
    assert!(fill <= 4 * raw && plan + undo <= 5 * raw);
    // A plan reads each cube once. An undo reads it twice, and its write costs less than a read.
    assert!(undo <= 3 * plan);
}

#[test]
fn an_undo_that_fails_spares_terrain_that_a_person_made_while_it_waited() {
    let rig = Rig::empty(Options::default());
    rig.person("Instance.new('Script', workspace)");
    let receipt = rig.edit(
        "workspace.Script.Source = '-- agent'
        workspace.Terrain:FillBlock(CFrame.new(8, 8, 8), Vector3.one * 8, Enum.Material.Rock)",
    );
    rig.person(
        "task.spawn(function()
            repeat game:GetService('RunService').Heartbeat:Wait() until workspace.Terrain:CountCells() == 0
            workspace.Terrain:FillBlock(CFrame.new(42, 42, 42), Vector3.one * 4, Enum.Material.Sand)
            workspace.Script.Source = '-- person'
        end)",
    );
    assert!(!rig.apply(&[&receipt], Apply::default()).done);
    let theirs = "local region = Region3.new(Vector3.one * 40, Vector3.one * 44)
        return workspace.Terrain:ReadVoxels(region, 4)[1][1][1].Name";
    assert_eq!(rig.person(theirs), "Sand");
}
