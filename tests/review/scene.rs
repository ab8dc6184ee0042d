//! The scene in a report, held to the engine's dumps.

use std::collections::BTreeSet;

use serde_json::Value;

use super::dump;
use crate::scenarios::rig::*;
use crate::support::studio_files;

pub const PARTS: &str = "
local function part(name, parent, at, size, class)
    local it = Instance.new(class or 'Part')
    it.Name, it.Anchored, it.Size = name, true, size or Vector3.new(4, 4, 4)
    it.CFrame = if typeof(at) == 'CFrame' then at else CFrame.new(at)
    it.Parent = parent
    return it
end
local function model(name, parent)
    local it = Instance.new('Model')
    it.Name, it.Parent = name, parent
    return it
end
local V = Vector3.new
";

/// Runs `diff --html`, and gives the data that the page holds.
pub fn report(rig: &Rig, arguments: &[&str]) -> Value {
    let file = rig.file("report.html");
    rig.ok(&[&["diff", "--html", file.to_str().unwrap()], arguments].concat());
    let page = std::fs::read_to_string(file).unwrap();
    let (_, data) = page.split_once(r#"id="data">"#).unwrap();
    serde_json::from_str(data.split_once("</script>").unwrap().0).unwrap()
}

fn scene(rig: &Rig, arguments: &[&str]) -> Value {
    report(rig, arguments)["places"][0]["scene"].take()
}

fn spelled(shape: &str, numbers: impl Iterator<Item = f64>) -> String {
    let numbers = numbers.map(|it| (it * 100.0).round() / 100.0 + 0.0);
    format!("{shape} {:?}", Vec::from_iter(numbers))
}

/// Each figure of that role: its path, and its shape, size and CFrame.
fn drawn(scene: &Value, role: &str) -> BTreeSet<(String, String)> {
    let mut figures = BTreeSet::new();
    let layers = scene["layers"].as_array().unwrap().iter();
    for layer in layers.filter(|it| it["role"] == role) {
        let column = |name: &str, width| layer[name].as_array().unwrap().chunks(width);
        for (at, (size, frame)) in column("sizes", 3).zip(column("frames", 12)).enumerate() {
            let owner = layer["owners"][at].as_u64();
            let path = owner.map_or("", |it| scene["paths"][it as usize].as_str().unwrap());
            let numbers = size.iter().chain(frame).map(|it| it.as_f64().unwrap());
            let figure = spelled(layer["shape"].as_str().unwrap_or("marker"), numbers);
            assert!(figures.insert((path.to_owned(), figure)), "{path} twice");
        }
    }
    figures
}

/// The same of the parts in a dump whose paths begin so.
fn dumped(dump: &str, roots: &[&str]) -> BTreeSet<(String, String)> {
    let mut parts = dump::parts(dump);
    parts.retain(|path, (class, _)| {
        class != "Terrain" && roots.iter().any(|root| path.starts_with(root))
    });
    assert!(parts.len() >= roots.len(), "{roots:?}");
    let each = parts.into_iter().map(|(path, (class, values))| {
        let shape = match (&*class, values.get("Shape").map_or(1, |it| it[0] as u8)) {
            ("MeshPart", _) => "bounds",
            ("WedgePart", _) | (_, 3) => "wedge",
            ("CornerWedgePart", _) | (_, 4) => "corner_wedge",
            (_, 0) => "ball",
            (_, 2) => "cylinder",
            _ => "block",
        };
        let numbers = values["Size"].iter().chain(&values["CFrame"]);
        (path, spelled(shape, numbers.copied()))
    });
    each.collect()
}

fn under(path: &str, figures: BTreeSet<(String, String)>) -> BTreeSet<(String, String)> {
    let each = figures.into_iter().map(|(_, it)| (path.to_owned(), it));
    each.collect()
}

fn notes(scene: &Value) -> String {
    scene["notes"].to_string()
}

const STREET: &str = "
for _, old in workspace:GetChildren() do
    if not old:IsA('Terrain') and not old:IsA('Camera') then old:Destroy() end
end
part('Floor', workspace, V(0, -8, 0), V(2048, 16, 2048))
part('Far', workspace, V(900, 2, 900))
part('Trigger', workspace, V(0, 9, 0)).Transparency = 1
part('Door', workspace, CFrame.new(5, 4, 1) * CFrame.Angles(0, 0.5, 0), V(4, 7, 1))
part('Orb', workspace, V(-9, 3, 4)).Shape = 'Ball'
local row, fountain = model('Row', workspace), model('Fountain', workspace)
for n = 1, 4 do part('Brick', row, V(n * 5, 1, 12), V(n, 2, 3)) end
part('Bowl', fountain, V(-20, 1, 0), V(2, 8, 8)).Shape = 'Cylinder'
part('Spout', fountain, CFrame.new(-20, 4, 0) * CFrame.Angles(1, 2, 3), nil, 'WedgePart')
part('Wheel', model('Cart', game.ServerStorage), V(3, 2, -30), V(1, 3, 3))";

const WORK: &str = "
local shop = model('Shop', workspace)
for n, shape in Enum.PartType:GetEnumItems() do
    part('Sample', shop, CFrame.new(n * 6, 2, -12) * CFrame.Angles(n, 0.2, 0)).Shape = shape
end
part('Roof', shop, V(9, 9, -12), V(3, 4, 5), 'CornerWedgePart')
part('Statue', shop, V(9, 15, -12), V(1, 2, 3), 'MeshPart')
part('Template', game.ServerStorage, V(1, 1, 1))
workspace.Fountain:Destroy()
workspace.Door.CFrame += V(0, 4, 0)
workspace.Orb.Size = V(6, 6, 6)
workspace.Row:GetChildren()[3].Material = 'Marble'
game.ServerStorage.Cart.Parent = workspace
workspace.Terrain:FillBall(V(30, 30, -30), 6, Enum.Material.Rock)";

fn a_scene_is_true_of_the_place(bridge: Bridge) {
    let (rig, mut studio, mut agent) = Rig::new(bridge).editing();
    studio.eval(&format!("{PARTS}{STREET}"));
    let before = studio.dump();
    succeeded(rig.luau(&mut agent, &format!("{PARTS}{WORK}")));
    let after = studio.dump();
    let (door, orb) = ("Workspace.Door", "Workspace.Orb");
    let mut changed = dumped(&after, &["Workspace.Row.Brick#3"]);
    changed.extend(under("Workspace.Cart", dumped(&after, &["Workspace.Cart"])));
    let require_copies = |scene: &Value| {
        assert_eq!(drawn(scene, "added"), dumped(&after, &["Workspace.Shop"]));
        let removed = dumped(&before, &["Workspace.Fountain"]);
        assert_eq!(drawn(scene, "removed"), removed);
        let cubes = Vec::from_iter(drawn(scene, "terrain"));
        assert!(cubes.len() == 1 && cubes[0].1.contains("[64.0, 64.0, 64.0, 32.0, 32.0, -32.0,"));
    };

    // The third brick is now the second, and is known all the same.
    studio.eval("workspace.Row.Brick:Destroy()");
    let now = studio.dump();
    let live = scene(&rig, &[]);
    studio.is(&now);
    require_copies(&live);
    assert_eq!(drawn(&live, "moved"), dumped(&after, &[door, orb]));
    assert_eq!(drawn(&live, "former"), dumped(&before, &[door, orb]));
    assert_eq!(drawn(&live, "changed"), changed);
    let others = ["Floor", "Row.Brick#1", "Row.Brick#3"].map(|it| format!("Workspace.{it}"));
    let others = dumped(&now, &others.each_ref().map(String::as_str));
    assert_eq!(drawn(&live, "neighbour"), under("", others));
    assert!(notes(&live).contains("as they are now"), "{}", notes(&live));
    assert!(notes(&live).contains("Not drawn: 1 part outside Workspace."));

    rig.crash(agent);
    let messages = rig.received().len();
    let alone = scene(&rig, &[]);
    assert_eq!(rig.received().len(), messages);
    require_copies(&alone);
    let markers = Vec::from_iter(drawn(&alone, "moved"));
    assert!(
        markers.len() == 1
            && markers[0]
                .1
                .starts_with("marker [0.0, 0.0, 0.0, 5.0, 8.0, 1.0,")
    );
    assert!(drawn(&alone, "changed").is_empty() && drawn(&alone, "neighbour").is_empty());
    for words in [
        "only what placeguard recorded",
        "2 parts with no known position, 1 model with no known parts",
    ] {
        assert!(notes(&alone).contains(words), "{}", notes(&alone));
    }
}

#[test]
fn a_scene_is_true_of_the_place_over_the_official_bridge() {
    a_scene_is_true_of_the_place(OFFICIAL);
}

#[test]
#[ignore = "needs Node 22"]
fn a_scene_is_true_of_the_place_over_chrrxs() {
    a_scene_is_true_of_the_place(Bridge::Chrrxs);
}

#[test]
fn a_model_that_is_made_anew_shows_what_differs() {
    let (rig, mut studio, mut agent) = Rig::new(OFFICIAL).editing();
    let build = |height: u8| {
        format!(
            "{PARTS} local hut = model('Hut', workspace)
            part('Wall', hut, V(3000, 1, 0), V(1, 2, 3))
            part('Roof', hut, V(3000, {height}, 0), V(4, 5, 6)).Shape = 'Wedge'"
        )
    };
    studio.eval(&build(5));
    let before = studio.dump();
    succeeded(rig.luau(&mut agent, &format!("workspace.Hut:Destroy() {}", build(9))));
    let (after, scene, roof) = (studio.dump(), scene(&rig, &[]), ["Workspace.Hut.Roof"]);
    assert_eq!(drawn(&scene, "former"), dumped(&before, &roof));
    assert_eq!(drawn(&scene, "moved"), dumped(&after, &roof));
    let wall = under("", dumped(&after, &["Workspace.Hut.Wall"]));
    assert_eq!(drawn(&scene, "neighbour"), wall);
}

#[test]
fn only_the_nearest_neighbours_are_read() {
    let (rig, mut studio, mut agent) = Rig::new(OFFICIAL).editing_with(&[BRISK]);
    let field = "for x = -29, 30 do for z = -29, 30 do
        part('Tile', workspace, V(1024 + x * 2, 1, z * 2), V(1, 1, 1))
    end end";
    studio.eval(&format!("{PARTS}{field}"));
    let mut work = |code: &str| {
        let id = record_id(&succeeded(rig.luau(&mut agent, &format!("{PARTS}{code}"))));
        scene(&rig, &[&id.to_string()])
    };
    let flag = work("part('Flag', workspace, V(1024, 5, 0))");
    let frames = flag["layers"][1]["frames"].as_array().unwrap().chunks(12);
    let far = |it: &[Value]| (it[0].as_f64().unwrap() - 1024.0).hypot(it[2].as_f64().unwrap());
    assert_eq!(frames.len(), 3000);
    // A circle of that many tiles, less what lies beyond the field. Its corners are 85 studs away.
    assert!(frames.map(far).all(|studs| studs < 66.0));
    assert!(notes(&flag).contains("Only the nearest 3000"));

    let stored = work("part('Template', game.ServerStorage, V(1024, 5, 0))");
    assert_eq!(drawn(&stored, "added").len(), 1);
    assert!(drawn(&stored, "neighbour").is_empty());
    let lost = work("part('Lost', workspace, V(1, 1, 1)).CFrame = CFrame.new(0 / 0, 0, 0)");
    assert!(notes(&lost).contains("1 part with no known position"));
    assert!(work("game.Lighting.ClockTime = 3").is_null());
}

#[test]
#[ignore = "needs places saved by Studio"]
fn a_place_that_studio_saved_is_drawn_after_a_reopening() {
    let rig = Rig::new(OFFICIAL);
    let place = rig.file("baseplate.rbxl");
    std::fs::copy(studio_files().join("baseplate-566.rbxl"), &place).unwrap();
    let (mut studio, mut agent) = (rig.studio_on(&place, &[]), rig.agent("agent"));
    rig.await_studios(&mut agent, 1);
    rig.ok(&["edit"]);
    let before = studio.dump();
    succeeded(rig.luau(
        &mut agent,
        "workspace.SpawnLocation.CFrame += Vector3.new(20, 0, 0)",
    ));
    let mut studio = rig.reopen(studio, &mut agent, &[]);
    let scene = scene(&rig, &[]);
    let (after, spawn) = (studio.dump(), ["Workspace.SpawnLocation"]);
    assert_eq!(drawn(&scene, "former"), dumped(&before, &spawn));
    assert_eq!(drawn(&scene, "moved"), dumped(&after, &spawn));
    let baseplate = under("", dumped(&after, &["Workspace.Baseplate"]));
    assert_eq!(drawn(&scene, "neighbour"), baseplate);
}
