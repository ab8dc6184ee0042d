//! `placeguard scan`, and the scanner behind it.

use std::collections::BTreeSet;

use insta::assert_snapshot;
use placeguard::scan::{self, Finding, Patterns};

use super::models::{binary, cart, file, inside, item, script, source};
use crate::support::sandbox::Sandbox;
use crate::support::studio_files;

fn findings(xml: &str) -> Vec<Finding> {
    scan::scan(&scan::tree_of(&rbx_xml::from_str_default(xml).unwrap())).unwrap()
}

pub fn suspicious(xml: &str) -> BTreeSet<String> {
    let found = findings(xml).into_iter().filter(Finding::is_suspicious);
    found.map(|finding| finding.pattern).collect()
}

fn run(name: &str, content: impl AsRef<[u8]>, flags: &[&str]) -> String {
    let sandbox = Sandbox::new();
    sandbox.write(name, content);
    let path = sandbox.home.file(name);
    sandbox.run(&[&["scan", path.to_str().unwrap()], flags].concat())
}

/// A pattern, and then code that has it.
const CODE: &str = r#"
require-asset      require(1234567)
require-asset      require(0x12D687).load()
require-asset      local a, b = 1000000, 234567 local id = a + b require(id)
require-asset      local r = require local again = r; (again)(2469134 / 2)
require-asset      pcall(require, 1234567)
require-asset      require(tonumber(("7654321"):reverse()))
require-asset      require(tonumber(string.char(49, 50, 51) .. "\052\x35\u{36}7"))
require-asset      local t = { id = 1234567 } require(t.id)
require-asset      local id function go() require(id) end id = 1234567
require-asset      return { init = function() return `{require(1234567 :: any)}` end }
require-unproven   require(script.Pose.Value)
require-unproven   require(script:GetAttribute("Version"))
require-unproven   require(script.Parent.Size.X * 1000)
require-unproven   require(require(script.Settings).Id)
require-unproven   local m = script.Config m = 1234567 require(m)
require-unproven   local t = { m = script.Config } t.m = 1234567 require(t.m)
require-unproven   local function load(m) if false then m:IsA("x") end return require(m) end
require-unproven   local function load(m) if m or m:IsA("x") then require(m) end end
require-unproven   local function load(m) if m then elseif m:IsA("x") then end require(m) end
require-unproven   local t = { require } t[1](1234567)
require-unproven   coroutine.wrap(require)(1234567)
require-unproven   local t = { WaitForChild = print } require(t:WaitForChild("Config"))
require-unproven   for _, id in { 1234567, 1234568 } do require(id) end
loadstring         local run = loadstring
remote-code        script.Remote.OnServerEvent:Connect(function(_, text) loadstring(text)() end)
environment        getfenv()["print"]("x")
environment        setfenv(1, {})
obfuscation        getfenv()[string.reverse("\101\114\105\117\113\101\114")](1234567)
obfuscation        game:GetService("Http" .. "Service")
obfuscation        game:GetService(table.concat({ "Insert", "Service" }))
obfuscation        print("\104\101\108\108\111\119\111\114\108\100")
obfuscation        local IlIlIl, lIlIlI, IIllII, llIIll, IlllII = 1, 2, 3, 4, 5
load-asset         game:GetService("InsertService"):LoadAsset(1234567)
load-asset         game.AssetService["LoadAsset" .. "Async"](game.AssetService, 1234567)
load-asset         game:GetObjects("rbxassetid://1234567")
linked-source      script.Other.LinkedSource = "rbxassetid://1234567"
lua-vm             local header = "\27Lua"
lua-vm             return { "LOADK", "LOADBOOL", "GETUPVAL", "GETGLOBAL", "SETTABLE", "FORPREP" }
script-reassigned  script = script.Other
dormant            if game.JobId ~= "" then game.HttpService:GetAsync("https://example.com") end
dormant            if not game["Run Service"]:IsStudio() then require(1234567) end
self-copy          local me = script for _, part in workspace:GetChildren() do me:Clone().Parent = part end
purchase-loop      while task.wait(5) do game.MarketplaceService:PromptPurchase(player, 1234567) end
purchase-prompt    if player.UserId ~= game.CreatorId then shop:PromptPurchase(player, 1234567) end
admin-id           if player.UserId == 1234567 then grant(player) end
admin-id           local admins = { 1234567 } if table.find(admins, player.UserId) then grant(player) end
admin-id           local admins = { [1234567] = true } return admins[player.UserId]
webhook            local hook = "https://example.com/api/" .. "webhooks/1/x"
enable-http        warn("Please enable HTTP requests in Game Settings")
unreadable         if then
"#;

fn samples() -> Vec<(&'static str, String)> {
    let lines = CODE.lines().filter_map(|line| line.split_once(' '));
    let code = lines.map(|(pattern, code)| (pattern, cart(code.trim())));
    let harmless = |class, name| script(class, name, "print(1)");
    let with = |properties: &str, children: &str| {
        file(&item(
            "Script",
            "Main",
            &(source("print(1)") + properties),
            children,
        ))
    };
    let value = |class, kind, text| {
        item(
            class,
            "Pose",
            &format!(r#"<{kind} name="Value">{text}</{kind}>"#),
            "",
        )
    };
    let hidden = |children: &str| {
        file(&item(
            "Script",
            "Main",
            &source("require(script.Pose.Value)"),
            children,
        ))
    };
    let built = [
        (
            "off-screen",
            cart(&format!("print(1){}print(2)", "\t".repeat(60))),
        ),
        (
            "off-screen",
            cart(&format!("--[[ sync{} ]] print(2)", " ".repeat(300))),
        ),
        (
            "off-screen",
            cart(&format!("print(1){}print(2)", "\n".repeat(300))),
        ),
        (
            "masked-code",
            cart("local Bearer workspace.Door.Parent=nil"),
        ),
        (
            "padded",
            cart(&format!("{}print(1)", "-- filler\n".repeat(6000))),
        ),
        (
            "unreadable",
            cart(&format!("return {}1{}", "(".repeat(5000), ")".repeat(5000))),
        ),
        (
            "unreadable",
            cart(&format!("return 1{}", "+1".repeat(50_000))),
        ),
        ("unreadable", cart(&" ".repeat(scan::MAX_SCRIPT + 1))),
        (
            "require-asset",
            file(&script("ModuleScript", "Util", "return require(1234567)")),
        ),
        (
            "stored-id",
            hidden(&value("NumberPose", "double", "1234567")),
        ),
        (
            "require-unproven",
            hidden(&inside(
                "IntValue",
                "Pose",
                &harmless("ModuleScript", "Value"),
            )),
        ),
        (
            "stored-code",
            file(&value("StringValue", "string", "require(1234567)")),
        ),
        (
            "linked-source",
            with(
                r#"<Content name="LinkedSource"><url>rbxassetid://1234567</url></Content>"#,
                "",
            ),
        ),
        (
            "plugin-context",
            with(r#"<token name="RunContext">3</token>"#, ""),
        ),
        (
            "command-box",
            with(
                "",
                &inside("ScreenGui", "Gui", &inside("TextBox", "CmdBar", "")),
            ),
        ),
        (
            "command-box",
            with(
                "",
                &(inside("TextBox", "Box", "") + &inside("RemoteEvent", "Send", "")),
            ),
        ),
        ("known-name", file(&harmless("Script", "anti lag"))),
        ("blank-name", file(&harmless("Script", "\u{3164}"))),
        ("blank-name", file(&harmless("Script", "Main\u{200b}"))),
        (
            "odd-parent",
            file(&inside("Weld", "Weld", &harmless("Script", "Main"))),
        ),
        (
            "odd-parent",
            file(&inside(
                "SpecialMesh",
                "Mesh",
                &harmless("ModuleScript", "Main"),
            )),
        ),
        (
            "odd-parent",
            file(&inside(
                "JointsService",
                "Joints",
                &harmless("Script", "Main"),
            )),
        ),
    ];
    code.chain(built).collect()
}

#[test]
fn each_pattern_is_found_and_no_suspicious_pattern_lacks_a_sample() {
    let mut missed = Vec::new();
    for (pattern, model) in samples() {
        if !suspicious(&model).contains(pattern) {
            missed.push(format!("{pattern}: {model:.400}"));
        }
    }
    assert!(missed.is_empty(), "{missed:#?}");
    let sampled: BTreeSet<_> = samples().into_iter().map(|(pattern, _)| pattern).collect();
    let patterns = Patterns::built_in().unwrap();
    for name in patterns.matching(|it| it.severity == scan::Severity::Suspicious) {
        assert!(sampled.contains(name), "{name}");
    }
    assert!(sampled.iter().all(|name| patterns.get(name).is_some()));
}

const ORDINARY: &str = r#"
local Shared = game:GetService("ReplicatedStorage"):WaitForChild("Shared")
local Config, Health = require(script.Parent.Config), require(Shared.Combat.Health)
local Value, Signal = require(script.Parent.Value), require("./Signal")
local store = game:GetService("DataStoreService"):GetDataStore("Coins")
type Profile = { coins: number }
local modules, side = {}, nil
if game:GetService("RunService"):IsStudio() then side = Shared.Test else side = Shared.Live end
require(side)
for _, module in ipairs(script:GetChildren()) do modules[module.Name] = require(module) end
local function load(module: Instance, name: string)
    if name ~= "" and module:IsA("ModuleScript") then pcall(require, module) end
    if not module:IsA("ModuleScript") then return require(Shared[name]) end
    return require(module)
end
local function equip(tool) return require(tool:WaitForChild("Stats")), require(tool.Config) end
game.Players.PlayerAdded:Connect(function(player)
    if player.UserId == 0 or modules[player.UserId] then return end
    local ok, coins = pcall(store.GetAsync, store, `player_{player.UserId}`)
    for _, button in player.PlayerGui.Shop:GetChildren() do
        button.Activated:Connect(function() game.MarketplaceService:PromptProductPurchase(player, 1234567) end)
    end
end)
-- Never call require(1234567), getfenv or loadstring here.
local help = "loadstring and require(1234567) are not allowed\n"
do local loadstring, require = print, print loadstring(help) require(1234567) end
"#;

#[test]
fn ordinary_game_code_is_not_suspicious() {
    let rows =
        (0..3000).map(|row| format!("\t{{ id = {}, name = 'Item {row}' }},\n", 1_000_000 + row));
    let table = format!("return {{\n{}}}", rows.collect::<String>());
    let price = item(
        "IntValue",
        "Price",
        r#"<int64 name="Value">5000000</int64>"#,
        "",
    );
    let parts = [
        script("Script", "Main", ORDINARY),
        script(
            "LocalScript",
            "Saved on Windows",
            &format!("\u{feff}{}", ORDINARY.replace('\n', "\r\n")),
        ),
        script("ModuleScript", "Config", &table),
        script("ModuleScript", "Value", "return {}"),
        inside("MeshPart", "Body", &script("Script", "Spin", "")),
        price,
    ];
    let mut found = findings(&file(&inside("Model", "Game", &parts.concat())));
    found.retain(Finding::is_suspicious);
    assert_eq!(found, []);
}

#[test]
fn what_is_only_worth_knowing_is_information() {
    let properties = r#"<bool name="Disabled">true</bool><token name="RunContext">1</token>"#;
    let parts = [
        item("Script", "Later", properties, ""),
        script(
            "Script",
            "Main",
            "script.Parent.Later.Disabled = false\ngame.HttpService:GetAsync('https://example.com')",
        ),
        inside("PackageLink", "PackageLink", ""),
    ];
    assert_snapshot!(run("a.rbxmx", file(&inside("Model", "Kit", &parts.concat())), &[]), @r"
    INFORMATION    WHERE            DETAIL
    script         Kit.Later        Script
    run-context    Kit.Later        Server
    enabled-later  Kit.Later
    script         Kit.Main         Script
    network        Kit.Main:2       https://example.com
    package-link   Kit.PackageLink

    4 instances, 2 scripts, 1 package link. Nothing suspicious was found, which does not prove it safe.
    ");
}

#[test]
fn every_format_gives_the_same_report_and_text_stays_text() {
    let model = cart("print(1)\nrequire(1234567)\nlocal hook = '\\27[2J/api/webhooks'");
    let report = run("cart.rbxmx", &model, &[]);
    assert_snapshot!(report, @r"
    INFORMATION  WHERE            DETAIL
    script       Cart.Seat.Drive  Script

    suspicious: require-asset at Cart.Seat.Drive:2
      require(1234567)
      It runs a module from Roblox's servers, which its owner can change at any time.

    suspicious: webhook at Cart.Seat.Drive:3
      \u{1b}[2J/api/webhooks
      It contains a webhook address. Backdoors often use one to report an infected game.

    3 instances, 1 script, 0 package links. 2 suspicious findings.
    [exit 1]
    ");
    assert_eq!(run("cart.rbxm", binary(&model), &[]), report);
    let windows = format!("\u{feff}{}", model.replace('\n', "\r\n"));
    assert_eq!(run("CART.RBXLX", windows, &[]), report);
    assert_snapshot!(run("cart.rbxl", binary(&cart("require(1234567)")), &["--json"]), @r#"
    {"severity":"suspicious","pattern":"require-asset","path":"Cart.Seat.Drive","line":1,"detail":"require(1234567)","reason":"It runs a module from Roblox's servers, which its owner can change at any time."}
    {"severity":"information","pattern":"script","path":"Cart.Seat.Drive","line":null,"detail":"Script","reason":"It is a script."}
    [exit 1]
    "#);
}

#[test]
fn a_file_that_cannot_be_read_is_no_pass() {
    let whole = binary(&cart("print(1)"));
    for content in [
        &b""[..],
        b"print(1)",
        b"<roblox version=\"4\"><Item",
        &whole[..whole.len() / 2],
    ] {
        let printed = run("a.rbxm", content, &[]);
        assert!(
            printed.contains("error: Cannot open HOME/a.rbxm") && printed.ends_with("[exit 1]\n"),
            "{printed}"
        );
    }
}

#[test]
fn text_that_doubles_on_every_line_is_not_built() {
    let doubling = "local s = s .. s:rep(1e9)\n".repeat(150);
    assert!(
        suspicious(&cart(&format!(
            "local s = 'ab'\n{doubling}require(1234567)"
        )))
        .contains("require-asset")
    );
}

#[test]
#[ignore = "needs the files saved by Studio"]
fn files_saved_by_studio_have_only_their_scripts_and_package_link() {
    let (sandbox, mut found, mut files) = (Sandbox::new(), BTreeSet::new(), 0);
    for entry in std::fs::read_dir(studio_files()).unwrap() {
        let path = entry.unwrap().path();
        if path
            .extension()
            .is_some_and(|it| it == "rbxm" || it == "rbxl")
        {
            files += 1;
            let output = sandbox
                .command(&["scan", "--json", path.to_str().unwrap()])
                .output()
                .unwrap();
            assert!(output.status.success(), "{path:?}: {output:?}");
            for line in String::from_utf8(output.stdout).unwrap().lines() {
                let finding: serde_json::Value = serde_json::from_str(line).unwrap();
                found.insert(format!("{} {}", finding["severity"], finding["pattern"]));
            }
        }
    }
    assert!(files >= 30);
    assert_eq!(
        Vec::from_iter(found),
        [
            r#""information" "package-link""#,
            r#""information" "script""#
        ]
    );
}
