//! What the engine does besides a write, whether a policy file lists it or not.

use placeguard::headless::Options;
use placeguard::model::Receipt;
use placeguard::studio::runtime::{Added, Ending};
use serde_json::json;

use super::rig::{Rig, Rights, assert_same};
use super::tools::{properties, tool};

const SCENE: &str = "
local function new(class, parent, name) local it = Instance.new(class, parent) it.Name = name or class return it end
local rig = new('Model', workspace, 'Rig') rig.WorldPivot = CFrame.identity
local head = new('Part', rig, 'Head') head.Position = Vector3.yAxis * 9
new('Attachment', head, 'HatAttachment') new('Part', rig, 'Torso') new('Humanoid', rig)
rig:Clone().Parent = game.ServerStorage game.ServerStorage.Rig.Name = 'Dummy'
for _, name in { 'Hat', 'Worn' } do
    local hat = new('Accessory', game.ServerStorage, name) new('Attachment', new('Part', hat, 'Handle'), 'HatAttachment')
end
game.ServerStorage.Worn.Parent = rig
new('BodyColors', game.ServerStorage).HeadColor3 = Color3.new(1, 0, 0)
new('SpecialMesh', head) new('Sound', workspace).TimePosition = 3 new('ImageLabel', game.StarterGui).Image = 'rbxassetid://1'
for _, name in { 'Unset', 'Set' } do
    local model = new('Model', workspace, name)
    local a, b = new('Part', model, 'A'), new('Part', model, 'B')
    a.Position, b.Position = Vector3.new(10, 2, 0), Vector3.new(14, 2, 3)
    local weld = new('Weld', a) weld.C0 = a.CFrame:ToObjectSpace(b.CFrame) weld.Part0, weld.Part1 = a, b
end
workspace.Set.WorldPivot = CFrame.new(3, 1, 0)";

fn scene(options: Options) -> (Rig, String) {
    let rig = Rig::empty(options);
    rig.person(SCENE);
    let dump = rig.dump();
    (rig, dump)
}

fn package() -> Rig {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("package.rbxmx");
    let package = r#"<roblox version="4"><Item class="Model"><Properties><string name="Name">Kit</string></Properties>
        <Item class="PackageLink"><Properties/></Item><Item class="Part"><Properties><string name="Name">Part</string></Properties></Item>
        </Item></roblox>"#;
    std::fs::write(&path, package).unwrap();
    let rig = Rig::open(&path, Options::default());
    rig.person(
        "Headless.set('edits_mark_packages', false) workspace.Kit.WorldPivot = CFrame.identity
                Headless.set('edits_mark_packages', true) Instance.new('Part', workspace)",
    );
    rig
}

fn surprising(seed: u64) -> Options {
    Options {
        surprises: seed,
        ..Options::default()
    }
}

#[test]
fn known_side_effects_are_rolled_back_and_undone_exactly() {
    for code in [
        "workspace.Rig.Head.SpecialMesh.MeshId = 'rbxassetid://2'",
        "game.ServerStorage.BodyColors.Parent = workspace.Rig",
        "local colors = Instance.new('BodyColors', workspace.Rig) colors.TorsoColor3 = Color3.new(0, 1, 0)",
        "game.ServerStorage.Hat.Parent = workspace.Rig",
        "game.ServerStorage.Hat:Clone().Parent = workspace.Rig",
        "workspace.Rig.Worn:Destroy()",
        "workspace.Rig.Worn.Parent = game.ServerStorage",
        "workspace.Rig.Head:Destroy()",
        "game.ServerStorage.Dummy:Destroy()",
        "workspace.Sound:Play() workspace.Sound:Stop()",
        "workspace.Set:ScaleTo(2) workspace.Set.PrimaryPart = workspace.Set.B workspace.Set:ScaleTo(3)",
        "workspace.Set.PrimaryPart = workspace.Set.A workspace.Set:PivotTo(CFrame.Angles(1, 2, 3)) workspace.Set.A.Parent = workspace",
        "workspace.Unset.A.Position += Vector3.one",
    ] {
        for restarts in [false, true] {
            let (mut rig, before) = scene(Options::default());
            let failed = rig.run(&format!("{code} error()"), Rights::Edit);
            assert_same(&before, &rig.dump(), &format!("a rollback of {code}"));
            assert_eq!(failed.receipt, Receipt::default(), "{code}");
            let edit = rig.edit(code);
            assert_eq!(edit.gaps, [""; 0], "{code}");
            let after = rig.dump();
            if restarts {
                rig.restart();
            }
            let undo = rig.undo(&[&edit]);
            assert_same(&before, &rig.dump(), &format!("an undo of {code}"));
            rig.undo(&[&undo]);
            assert_same(
                &after,
                &rig.dump(),
                &format!("the undo of an undo of {code}"),
            );
        }
    }
}

#[test]
fn a_pivot_that_was_unset_goes_back_to_where_it_was_and_the_record_says_that_it_is_set() {
    for reads_identity in [true, false] {
        for code in [
            "workspace.Unset:PivotTo(CFrame.new(50, 0, 0))",
            "workspace.Unset.WorldPivot = CFrame.new(50, 0, 0)",
            "workspace.Unset.PrimaryPart = workspace.Unset.A",
            "workspace.Unset:ScaleTo(2)",
        ] {
            let (rig, before) = scene(Options {
                unset_pivot_reads_identity: reads_identity,
                ..Options::default()
            });
            let pivot = || rig.person("return tostring(workspace.Unset:GetPivot())");
            let (was, edit) = (pivot(), rig.edit(code));
            rig.undo(&[&edit]);
            assert_eq!(pivot(), was, "{code}");
            assert_eq!(
                edit.gaps.is_empty(),
                rig.dump() == before,
                "{code}: {:?}",
                edit.gaps
            );
            assert!(
                edit.gaps
                    .iter()
                    .all(|gap| gap.contains("cannot remove a pivot"))
            );

            let (rig, before) = scene(Options::default());
            let failed = rig.run(&format!("{code} error()"), Rights::Edit).receipt;
            assert_eq!(failed.changes, [], "{code}");
            assert_eq!(failed.gaps.is_empty(), rig.dump() == before, "{code}");
        }
    }
}

#[test]
fn what_cannot_be_taken_back_is_a_gap() {
    for (code, gap) in [
        (
            "workspace.CurrentCamera.Parent = game.ServerStorage",
            "Studio makes a new one",
        ),
        (
            "local label = game.StarterGui.ImageLabel task.wait(1) label.Image = 'rbxassetid://2'",
            "ImageContent cannot be restored",
        ),
    ] {
        let (rig, _) = scene(Options::default());
        rig.person("game.StarterGui.ImageLabel.ImageContent = Content.fromObject(game:GetService('AssetService'):CreateEditableImage())");
        let gaps = rig.edit(code).gaps;
        assert!(gaps.iter().any(|it| it.contains(gap)), "{code}: {gaps:?}");
    }
}

#[test]
fn an_edit_inside_a_package_is_a_gap_and_a_move_of_the_whole_leaves_it_unmodified() {
    const MOVE: &str = "workspace.Kit:PivotTo(CFrame.new(1, 2, 3))";
    for (code, is_exact) in [
        ("workspace.Kit.Part.Transparency = 1", false),
        ("Instance.new('Folder', workspace.Kit)", false),
        ("workspace.Kit.Name = 'Other'", true),
        (MOVE, true),
        ("workspace.Kit:Destroy()", true),
    ] {
        for fails in [false, true] {
            let rig = package();
            let before = rig.dump();
            let receipt = rig
                .run(&format!("{code} assert(not {fails})"), Rights::Edit)
                .receipt;
            if !fails {
                rig.undo(&[&receipt]);
            }
            assert_eq!(rig.dump() == before, is_exact, "{code}");
            assert_eq!(
                receipt
                    .gaps
                    .iter()
                    .any(|gap| gap.contains("counts as modified")),
                !is_exact,
                "{code}"
            );
        }
    }
}

#[test]
fn a_dry_run_stops_before_it_edits_a_package() {
    let rig = package();
    let before = rig.dump();
    for code in [
        "workspace.Kit.Part.Locked = true",
        "for _, it in workspace.Kit:GetChildren() do it.Name = 'x' end",
    ] {
        let ending = rig.run(code, Rights::DryRun).ending;
        assert!(
            matches!(&ending, Ending::Refused { what, .. } if what.contains("package")),
            "{ending:?}"
        );
        assert_same(&before, &rig.dump(), code);
    }
}

#[test]
fn a_hat_that_a_bridges_tool_puts_on_is_not_said_to_be_undone_in_full() {
    let (rig, _) = scene(Options::default());
    let watch = properties("ServerStorage.Hat", json!({ "Parent": "Workspace.Rig" }));
    let gaps = tool(
        &rig,
        &watch,
        "game.ServerStorage.Hat.Parent = workspace.Rig",
        &Added::default(),
    )
    .gaps;
    assert!(
        gaps.iter().any(|gap| gap.contains("Handle.CFrame")),
        "{gaps:?}"
    );
}

/// The first instances have no children, and are written with the values that they have.
#[test]
fn surprises_are_recorded_for_every_instance_of_a_large_call() {
    let mut surprised = 0;
    for seed in 1..9 {
        let rig = Rig::empty(Options::default());
        rig.person(&format!(
            "for n = 1, 400 do
                local part = Instance.new('Part', game.ServerStorage) part.Locked = n < 300
                if n > 350 then Instance.new('Decal', part) end
            end Headless.set('surprises', {seed})"
        ));
        let before = rig.dump();
        let edit = rig.edit(
            "for _, part in game.ServerStorage:GetChildren() do
                part.Locked, part.Reflectance = true, 0.125 part:SetAttribute('Seen', true)
            end",
        );
        assert_eq!(edit.gaps, [""; 0], "{seed}");
        surprised += usize::from(edit.changes.len() > 901);
        rig.undo(&[&edit]);
        assert_same(&before, &rig.dump(), &format!("seed {seed}"));
    }
    assert!(surprised >= 3, "{surprised}");
}

#[test]
fn surprises_of_a_bridges_tool_are_recorded() {
    let mut surprised = 0;
    for seed in 1..25 {
        let (rig, _) = scene(Options::default());
        rig.person(&format!("Headless.set('surprises', {seed})"));
        let before = rig.dump();
        let watch = properties(
            "Workspace.Rig.Head",
            json!({ "Reflectance": 0.125, "Locked": true }),
        );
        let code = "local head = workspace.Rig.Head head.Reflectance = 0.125 head.Locked = true";
        let receipt = tool(&rig, &watch, code, &Added::default());
        assert_eq!(receipt.gaps, [""; 0], "{seed}");
        surprised += usize::from(receipt.changes.len() > 2);
        rig.undo(&[&receipt]);
        assert_same(&before, &rig.dump(), &format!("seed {seed}"));
    }
    assert!(surprised >= 8, "{surprised}");
}

#[test]
fn a_surprise_of_a_tween_makes_its_record_partial() {
    let code = "local tween = game:GetService('TweenService'):Create(workspace.Rig.Head, TweenInfo.new(0.05), { Reflectance = 1 })
        tween:Play() tween.Completed:Wait()";
    let mut partial = 0;
    for seed in 0..16 {
        let (rig, _) = scene(Options::default());
        rig.person(&format!("Headless.set('surprises', {seed})"));
        let (before, edit) = (rig.dump(), rig.edit(code));
        rig.undo(&[&edit]);
        assert_eq!(edit.gaps.is_empty(), rig.dump() == before, "{seed}");
        partial += usize::from(!edit.gaps.is_empty());
    }
    assert!((1..12).contains(&partial), "{partial}");
}

#[test]
fn a_persons_edit_beside_a_bridges_tool_is_not_taken_for_the_tools() {
    let (rig, _) = scene(Options::default());
    let watch = properties("Workspace.Rig.Head", json!({ "Locked": true }));
    let code = "local head = workspace.Rig.Head head.Locked = true head.Transparency = 1 Instance.new('Decal', head)";
    let receipt = tool(&rig, &watch, code, &Added::default());
    assert_eq!(
        (receipt.changes.len(), receipt.gaps.len()),
        (1, 2),
        "{receipt:?}"
    );
    rig.undo(&[&receipt]);
    let head =
        "local head = workspace.Rig.Head return `{head.Locked} {head.Transparency} {head.Decal}`";
    assert_eq!(rig.person(head), "false 1 Decal");
}

#[test]
fn about_a_third_of_the_members_have_a_surprise_and_seed_0_has_none() {
    let count = "local count = 0
        for _, class in { 'Part', 'Frame', 'TextLabel', 'Sound', 'PointLight', 'Beam', 'Decal', 'Humanoid' } do
            for _, member in { 'Name', 'Parent', 'Archivable' } do
                local it, twin = Instance.new(class), Instance.new(class)
                it[member] = if member == 'Name' then 'x' elseif member == 'Parent' then workspace else false
                local differs = #it:GetChildren() > 0 or next(it:GetAttributes()) ~= nil
                for _, property in game:GetService('ReflectionService'):GetPropertiesOfClass(class) do
                    pcall(function()
                        differs = differs or (property.Serialized and property.Name ~= member and it[property.Name] ~= twin[property.Name])
                    end)
                end
                count += if differs then 1 else 0
            end
        end return count";
    let count = |seed| {
        Rig::empty(surprising(seed))
            .person(count)
            .parse::<u32>()
            .unwrap()
    };
    assert_eq!(count(0), 0);
    let of_240: u32 = (1..11).map(count).sum();
    assert!((55..100).contains(&of_240), "{of_240}");
}
