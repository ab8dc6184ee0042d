//! Large edits, undos and redos, each at any size. The tests and `benches/growth` share them.

use std::fmt;
use std::time::{Duration, Instant};

use placeguard::headless::Options;
use placeguard::model::Receipt;
use placeguard::studio::runtime::*;

use super::rig::{Rig, replayed};

/// What the measured part of a workload took.
pub struct Cost {
    /// As `Studio::count_work` counts it.
    pub work: u64,
    pub time: Duration,
}

impl fmt::Display for Cost {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} steps in {:.2?}", self.work, self.time)
    }
}

fn measure<T>(rig: &Rig, job: impl FnOnce() -> T) -> (T, Cost) {
    let start = Instant::now();
    let (result, work) = rig.work(job);
    let time = start.elapsed();
    (result, Cost { work, time })
}

/// Code that adds parts to `workspace.Lot`. `each` may use `part` and `index`.
fn parts(count: usize, each: &str) -> String {
    format!(
        "for index = 1, {count} do
            local part = Instance.new('Part')
            {each}
            part.Parent = workspace.Lot
        end"
    )
}

const NAMED: &str = "part.Name = `Part{index}`";
const IN_A_ROW: &str = "part.Position = Vector3.new(index, 0, 0)";
const IN_ANOTHER_ROW: &str = "part.Position = Vector3.new(index, 0, 8)";

fn lot(count: usize, each: &str) -> Rig {
    let rig = Rig::empty(Options::default());
    rig.person("Instance.new('Folder', workspace).Name = 'Lot'");
    rig.person(&parts(count, each));
    rig
}

fn edit_and_undo(rig: &Rig, code: &str) -> Cost {
    measure(rig, || rig.undo(&[&rig.edit(code)])).1
}

/// Gives the records of those calls, and the place as it was saved before them.
fn crashed(rig: &Rig, calls: impl IntoIterator<Item = String>) -> (Vec<Receipt>, Rig) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("place.rbxl");
    rig.save(&file);
    let receipts = calls.into_iter().map(|code| rig.edit(&code)).collect();
    let reopened = Rig::open(&file, Options::default());
    reopened.session();
    (receipts, reopened)
}

fn replay(rig: &Rig, receipts: &[Receipt], expected: &Fit) -> Cost {
    let (session, records) = (&rig.session(), &replayed(receipts));
    let (replay, cost) = measure(rig, || {
        rig.query::<Replay>(Query::Replay { session, records })
    });
    let mut fits = replay.unwrap().records.into_iter().flat_map(|it| it.fits);
    assert!(fits.all(|fit| fit == *expected));
    cost
}

pub fn clearing_named_parts(size: usize) -> Cost {
    edit_and_undo(&lot(size, NAMED), "workspace.Lot:ClearAllChildren()")
}

/// A saved file may have the terrain anywhere among the children of Workspace.
pub fn clearing_around_the_terrain(size: usize) -> Cost {
    let item = |class: &str, inside: &str| {
        format!(
            "<Item class='{class}'><Properties><string name='Name'>{class}</string></Properties>{inside}</Item>"
        )
    };
    let half = item("Folder", "").repeat(size / 2);
    let children = format!("{half}{}{half}", item("Terrain", ""));
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("place.rbxlx");
    let text = format!(
        "<roblox version='4'>{}</roblox>",
        item("Workspace", &children)
    );
    std::fs::write(&file, text).unwrap();
    let rig = Rig::open(&file, Options::default());
    let code = "local children = workspace:GetChildren()
        for index = #children, 1, -1 do
            if children[index]:IsA('Folder') then children[index]:Destroy() end
        end";
    measure(&rig, || rig.edit(code)).1
}

pub fn removing_welded_parts(size: usize) -> Cost {
    let welded = "local weld = Instance.new('Weld', part)
        weld.Part0, weld.Part1 = workspace.Lot:FindFirstChild('Part'), part";
    edit_and_undo(&lot(size, welded), "workspace.Lot:Destroy()")
}

/// Code that adds models with a Humanoid to `workspace.Lot`. `each` may use `model`.
fn characters(count: usize, each: &str) -> String {
    format!(
        "for _ = 1, {count} do
            local model = Instance.new('Model', workspace.Lot)
            Instance.new('Humanoid', model)
            {each}
        end"
    )
}

/// No child can step into a character to change its place in the list.
pub fn removing_every_other_character(size: usize) -> Cost {
    let rig = lot(0, "");
    rig.person(&characters(size, ""));
    let code = "for index, model in workspace.Lot:GetChildren() do
        if index % 2 == 0 then model:Destroy() end
    end";
    edit_and_undo(&rig, code)
}

/// Studio destroys each hat's weld, and so a copy must take its place.
pub fn taking_off_hats(size: usize) -> Cost {
    let hatted = "local head, hat = Instance.new('Part', model), Instance.new('Accessory')
        local handle = Instance.new('Part', hat)
        head.Name, handle.Name = 'Head', 'Handle'
        for _, part in { head, handle } do Instance.new('Attachment', part).Name = 'HatAttachment' end
        hat.Parent = model";
    let rig = lot(20 * size, "");
    rig.person(&characters(size, hatted));
    let code = "for _, model in workspace.Lot:GetChildren() do
        if model:IsA('Model') then model.Accessory:Destroy() end
    end";
    edit_and_undo(&rig, code)
}

pub fn one_part_in_each_model(size: usize) -> Cost {
    let rig = lot(99, IN_A_ROW);
    rig.person(&format!(
        "for index = 1, {size} do
            local model = Instance.new('Model', workspace)
            for _, part in workspace.Lot:GetChildren() do part:Clone().Parent = model end
            model:PivotTo(CFrame.new(0, 0, index * 8))
        end"
    ));
    let code = "for _, model in workspace:GetChildren() do
        if model:IsA('Model') then model.Part.Transparency = 0.5 end
    end";
    measure(&rig, || rig.edit(code)).1
}

/// Studio fills each gap with the last child, and only their positions tell those apart.
pub fn undoing_among_twins_after_a_reopening(size: usize) -> Cost {
    let mut rig = lot(size, NAMED);
    rig.person(&parts(size, ""));
    let receipt = rig.edit(
        "for _, part in workspace.Lot:GetChildren() do
            if part.Name ~= 'Part' then part:Destroy() end
        end",
    );
    rig.restart();
    rig.person("workspace.Lot.Part:Clone().Parent = workspace.Lot");
    rig.session();
    measure(&rig, || rig.plan(&[&receipt])).1
}

pub fn undoing_a_removal_among_new_namesakes(size: usize) -> Cost {
    let mut rig = lot(size, IN_A_ROW);
    let receipt = rig.edit("workspace.Lot:ClearAllChildren()");
    rig.restart();
    rig.person(&parts(size, IN_ANOTHER_ROW));
    rig.session();
    measure(&rig, || rig.plan(&[&receipt])).1
}

pub fn redoing_parts_that_were_saved(size: usize) -> Cost {
    let mut rig = lot(0, "");
    let receipt = rig.edit(&parts(size, IN_A_ROW));
    rig.restart();
    replay(&rig, &[receipt], &Fit::Already)
}

pub fn redoing_parts_beside_others(size: usize) -> Cost {
    let (receipts, rig) = crashed(&lot(size, NAMED), [parts(size, IN_A_ROW)]);
    replay(&rig, &receipts, &Fit::Fits)
}

/// As a redo does, it looks at the later records first, and then at all.
pub fn seeking_the_save_before_repeated_writes(size: usize) -> Cost {
    const PARTS: usize = 5;
    let write = |number: usize| {
        let part = number % PARTS + 1;
        format!("workspace.Lot.Part{part}.Transparency = ({number} + 1) / 4096")
    };
    let (receipts, rig) = crashed(&lot(PARTS, NAMED), (0..size).map(write));
    let survey = |skipped: usize| {
        let saved = rig.query::<List<Saved>>(Query::Survey {
            session: &rig.session(),
            closed: &[replayed(&receipts[skipped..])],
            open: &[],
            older: skipped > 0,
            seconds: None,
        });
        saved.unwrap().list.remove(0)
    };
    let ((later, all), cost) = measure(&rig, || (survey(PARTS), survey(0)));
    assert!(!later.anchored && all.count == 0);
    cost
}
