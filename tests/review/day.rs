//! A day's work on a small town, through the real chrrxs bridge, and taking parts of it back.

use insta::assert_snapshot;
use serde_json::json;

use crate::scenarios::rig::{
    Bridge, COIN_SERVICE, Client, Rig, Studio, record_id, repository, succeeded,
};
use crate::tasks::feed;

pub const PROMPTS: [&str; 5] = [
    "Pave the plaza with marble and put up street lamps",
    "Add a day and night cycle",
    "Build a shop next to the plaza",
    "Coins pay out far too much, fix it",
    "Clear the clutter from the plaza",
];

const KIT: &str = "
local function make(class, name, parent, properties)
    local it = Instance.new(class)
    it.Name = name
    for key, value in properties or {} do it[key] = value end
    it.Parent = parent
    return it
end
local function block(name, parent, size, at, colour)
    return make('Part', name, parent, { Anchored = true, Size = size, Position = at, Color = Color3.fromHex(colour) })
end
local V, scripts, lighting = Vector3.new, game:GetService('ServerScriptService'), game:GetService('Lighting')
";

/// What the person had built before.
const TOWN: &str = "
local plaza = make('Folder', 'Plaza', workspace)
local paving = make('Model', 'Paving', plaza)
for n = 0, 29 do
    block(`Tile{n + 1}`, paving, V(8, 1, 8), V(40 + n % 6 * 8, 0.5, n // 6 * 8), 'a39e93')
end
local fountain = make('Model', 'Fountain', plaza)
for n = 1, 8 do
    local rim = block(`Rim{n}`, fountain, V(3, 2, 1), V(), '8d8f94')
    rim.CFrame = CFrame.new(60, 2, 16) * CFrame.Angles(0, n * math.pi / 4, 0) * CFrame.new(0, 0, 5)
end
fountain.PrimaryPart = block('Column', fountain, V(2, 7, 2), V(60, 4.5, 16), '6fb7e0')
make('Script', 'Splash', fountain, { Source = 'script.Parent.Column.Transparency = 0.3\\n' })
local bench = make('Model', 'Bench', plaza)
block('Seat', bench, V(6, 1, 2), V(48, 2.5, 28), '8a5a33')
for side = -1, 1, 2 do block('Leg', bench, V(1, 1, 2), V(48 + 2 * side, 1.5, 28), '3b3b3b') end
local cart = make('Model', 'Cart', plaza)
block('Bed', cart, V(6, 2, 4), V(72, 3, 4), 'b5793f')
for side = -1, 1, 2 do block('Wheel', cart, V(3, 3, 1), V(72, 2.5, 4 + 2.5 * side), '3b3b3b') end
local houses = make('Folder', 'Houses', workspace)
for n, colour in { 'e8c39e', 'c9dbb2', 'f2b5a7' } do
    local house = make('Model', `House{n}`, houses)
    block('Walls', house, V(12, 10, 12), V(28 + 16 * n, 5, -14), colour)
    block('Roof', house, V(14, 2, 14), V(28 + 16 * n, 11, -14), '7a3b2e')
end
-- As in a place that Studio has saved.
for _, it in workspace:GetDescendants() do
    if it:IsA('Model') then it.WorldPivot = it:GetPivot() end
end
";

const MARBLE: &str = "for _, tile in workspace.Plaza.Paving:GetChildren() do tile.Material = Enum.Material.Marble end";

const LAMPS: &str = "
local lamps = make('Folder', 'Lamps', workspace.Plaza)
for n = 0, 3 do
    local lamp, x, z = make('Model', `Lamp{n + 1}`, lamps), 38 + n % 2 * 44, -2 + n // 2 * 36
    block('Post', lamp, V(1, 9, 1), V(x, 5.5, z), '2b2b2b')
    make('PointLight', 'Glow', block('Bulb', lamp, V(2, 2, 2), V(x, 11, z), 'ffe08a'), { Range = 24 })
end
workspace.Plaza.Bench:PivotTo(workspace.Plaza.Bench:GetPivot() + V(0, 0, 4))
";

/// One call makes this and the next.
const CYCLE_SCRIPTS: &str = "
make('Script', 'DayNight', scripts, { Source = [[
local Lighting = game:GetService(\"Lighting\")
local Config = require(game:GetService(\"ReplicatedStorage\").Config)

while true do
\tLighting.ClockTime += 24 * task.wait() / Config.DaySeconds
end
]] })
local config = game:GetService('ReplicatedStorage').Config
config.Source = config.Source:gsub('}', '\\tDaySeconds = 600,\\n}')
";

const CYCLE_LIGHTING: &str = "
lighting.Brightness, lighting.FogEnd, lighting.Ambient = 0.5, 150, Color3.fromHex('301860')
make('Atmosphere', 'Haze', lighting, { Density = 0.5 })
";

const SHOP: &str = "
local shop = make('Model', 'Shop', workspace)
block('Floor', shop, V(14, 1, 14), V(96, 0.5, 16), 'b5793f')
block('Back', shop, V(1, 9, 14), V(102.5, 5.5, 16), 'f4e3c1')
block('Awning', shop, V(16, 1, 16), V(96, 10.5, 16), 'd9483b')
make('ProximityPrompt', 'Buy', block('Counter', shop, V(2, 3, 10), V(91, 2.5, 16), '8a5a33'))
";

const SHOP_SCRIPTS: &str = "
local folder = make('Folder', 'Shop', scripts)
make('IntValue', 'Price', folder, { Value = 25 })
make('Script', 'Checkout', folder, { Source = [[
workspace.Shop.Counter.Buy.Triggered:Connect(function(player)
\tlocal left = (player:GetAttribute(\"Coins\") or 0) - script.Parent.Price.Value
\tif left >= 0 then
\t\tplayer:SetAttribute(\"Coins\", left)
\tend
end)
]] })
";

const BY_HAND: &str = "workspace.Houses.House2.Roof.Color = Color3.fromHex('2f5d8a')
block('Mailbox', workspace.Houses.House2, V(1, 3, 1), V(64, 1.5, -6), 'd9483b')";

const CLEAR: &str =
    "for _, name in { 'Fountain', 'Bench', 'Cart' } do workspace.Plaza[name]:Destroy() end";

/// The town at the end of the day, with its agent still connected and Edit mode on.
pub struct Day {
    _agent: Client,
    pub studio: Studio,
    pub rig: Rig,
    /// The records of each of [`PROMPTS`]. The first is its task's number.
    pub tasks: [Vec<i64>; 5],
}

impl Day {
    /// The checkpoint `before-shop` comes before the third prompt, and the person's own edit after
    /// it. The fourth prompt edits a line of `CoinService` that the third has written.
    pub fn work() -> Self {
        let (rig, mut studio, mut agent) = Rig::new(Bridge::Chrrxs).editing_with(&["name=Town"]);
        studio.eval(&format!("{KIT}{TOWN}"));
        let luau = |code: &str| rig.luau_call(&format!("{KIT}{code}"));
        let rate = |old, new| rig.replace_call(COIN_SERVICE, old, new);
        let mut ask = |prompt: &str, calls: Vec<(&str, serde_json::Value)>| {
            let input = json!({ "hook_event_name": "UserPromptSubmit", "prompt": prompt });
            feed(rig.command(&["hook", "--as", "agent"]), input.to_string());
            let results = calls.into_iter().map(|(tool, it)| agent.call(tool, it));
            Vec::from_iter(results.map(|result| record_id(&succeeded(result))))
        };

        let paving = ask(PROMPTS[0], vec![luau(MARBLE), luau(LAMPS)]);
        let cycle = [CYCLE_SCRIPTS, CYCLE_LIGHTING].concat();
        let cycle = ask(PROMPTS[1], vec![luau(&cycle)]);
        rig.ok(&["checkpoint", "before-shop"]);
        let dearer = rate("RATE = 1", "RATE = 50");
        let shop = ask(PROMPTS[2], vec![luau(SHOP), luau(SHOP_SCRIPTS), dearer]);
        studio.eval(&format!("{KIT}{BY_HAND}"));
        let fix = ask(PROMPTS[3], vec![rate("RATE = 50", "RATE = 2")]);
        let clearing = ask(PROMPTS[4], vec![luau(CLEAR)]);
        Self {
            tasks: [paving, cycle, shop, fix, clearing],
            _agent: agent,
            studio,
            rig,
        }
    }

    /// The engine's dump, without the services that hold only what the bridge's plugin has put there.
    pub fn dump(&mut self) -> String {
        let dump = self.studio.dump();
        let theirs = [
            "  CoreGui \"CoreGui\"\n      .Archivable = Bool(false)\n",
            "  ServerStorage \"ServerStorage\"\n",
        ];
        theirs.iter().fold(dump, |dump, it| dump.replace(it, ""))
    }

    /// The engine's dump of a town in which only what is worth keeping was ever done, by hand: no
    /// lighting and no shop, but the fix, and the fountain still there.
    pub fn wanted(&self) -> String {
        let mut twin =
            self.rig
                .studio_with(&[], &repository("fixtures/demo.rbxlx"), &["name=Town"]);
        let rest =
            "scripts.CoinService.Source = scripts.CoinService.Source:gsub('RATE = 1', 'RATE = 2')
            workspace.Plaza.Bench:Destroy() workspace.Plaza.Cart:Destroy()";
        for code in [TOWN, MARBLE, LAMPS, CYCLE_SCRIPTS, BY_HAND, rest] {
            twin.eval(&format!("{KIT}{code}"));
        }
        twin.dump()
    }
}

#[test]
#[ignore = "needs Node 22 and the chrrxs bridge"]
fn a_person_reviews_the_day_and_keeps_what_was_good() {
    let mut day = Day::work();
    let tasks = day.rig.rows(&["log", "--json"]);
    let listed = tasks
        .iter()
        .rev()
        .map(|it| json!([it["title"], it["records"]]));
    let asked = PROMPTS.iter().zip(&day.tasks).map(|it| json!(it));
    assert_eq!(Vec::from_iter(listed), Vec::from_iter(asked));
    let [_, cycle, shop, fix, clearing] = day.tasks.each_ref().map(|it| it[0].to_string());
    let (rig, since) = (&day.rig, ["diff", "before-shop", "--stat"]);
    let changes = |args: &[&str]| rig.ok(args).split_once("): ").unwrap().1.to_owned();
    assert_snapshot!(changes(&since), @r"
    3 tasks, 5 writes

    + ServerScriptService.Shop (Folder, 2 instances)
    + Workspace.Shop (Model, 5 instances)
    - Workspace.Plaza.Fountain (Model, 10 instances)
    - Workspace.Plaza.Bench (Model, 3 parts)
    - Workspace.Plaza.Cart (Model, 3 parts)
    ~ ServerScriptService.CoinService +1 −1
    ");

    rig.ok(&["undo", "--task", &cycle, "--only", "Lighting", "--yes"]);
    let shown = rig.ok(&["diff", "--task", &cycle]);
    assert!(
        shown.contains(&format!("partly undone since: record {cycle}.")),
        "{shown}"
    );

    let (before, no_shop) = (day.studio.dump(), ["undo", "--task", &shop, "--yes"]);
    rig.refused(&no_shop, &format!("add --also {fix}."));
    day.studio.is(&before);
    rig.run(&[&no_shop[..], &["--partial"]].concat());

    rig.ok(&[
        "undo",
        "--task",
        &clearing,
        "--only",
        "Workspace.Plaza.Fountain",
        "--yes",
    ]);
    let left = changes(&since);
    assert!(
        !left.contains("Shop") && !left.contains("Fountain"),
        "{left}"
    );
    let tasks = rig.rows(&["log", "--json"]);
    let marks = Vec::from_iter(tasks.iter().rev().take(5).map(|it| it["undone"].as_str()));
    let partly = Some("partly undone");
    assert_eq!(marks, [None, partly, partly, None, partly]);

    let (dump, wanted) = (day.dump(), day.wanted());
    assert!(dump == wanted, "{}", diffy::create_patch(&wanted, &dump));
}
