//! The game's live modules, `_G` and `shared`, by our plugin and over both bridges.

use serde_json::{Value, json};

use super::{GAME, Game, data};
use crate::scenarios::rig::{Bridge, Client, OFFICIAL, Rig, Studio, failed, repository, succeeded};

/// A module, and on each side a script that changes it and then reports what others have done to it.
const ROUND: &str = "local function add(class, parent, source)
        local it = Instance.new(class) it.Name, it.Source, it.Parent = 'Round', source, parent
    end
    add('ModuleScript', game.ReplicatedStorage, [[
        local round = { state = 'lobby' }
        function round:hasPluginRights() return (pcall(function() return script.Source end)) end
        return round]])
    local source = [[
        local round = require(game.ReplicatedStorage:WaitForChild('Round'))
        round.state, _G.side, shared.side = 'SIDE ended', 'SIDE', 'SIDE'
        while task.wait() do script:SetAttribute('Seen', round.mark) _G.seen = round.mark end]]
    add('Script', game.ServerScriptService, source:gsub('SIDE', 'server'))
    add('LocalScript', game.ReplicatedFirst, source:gsub('SIDE', 'client'))";

const LOOK: &str = "local round = require(game.ReplicatedStorage.Round)
    while not _G.side do task.wait() end
    round.mark = args.mark
    while _G.seen ~= args.mark do task.wait() end
    local seen = `{round.state}, {_G.side}, {shared.side}, {round:hasPluginRights()}`";

fn seen_by(dm: &str) -> Value {
    json!(format!("{dm} ended, {dm}, {dm}, false"))
}

fn every_kind_of_code_meets_the_game(studio: &mut Studio, agent: &mut Client) {
    studio.eval(ROUND);
    let before = studio.dump();
    let mut call = |tool, arguments| data(succeeded(agent.call(tool, arguments)));
    let code = format!("{LOOK} return seen");
    for dm in ["server", "client"] {
        let test = json!({ "action": "test", "dm": dm, "code": code, "args": { "mark": "test" } });
        assert_eq!(call("playtest", test)["value"], seen_by(dm));
    }
    call("playtest", json!({ "action": "start" }));
    for dm in ["server", "client"] {
        let predicate = format!("require(game.ReplicatedStorage.Round).state == '{dm} ended'");
        let wait =
            json!({ "action": "run_until", "dm": dm, "predicate": predicate, "timeout": 30 });
        assert_eq!(call("playtest", wait)["met"], true);

        let run = json!({ "dm": dm, "code": code, "args": { "mark": "run" } });
        assert_eq!(call("run", run)["value"], seen_by(dm));

        let script = format!("{LOOK} ctx.milestone(seen) ctx.done()");
        let installed = call(
            "playtest",
            json!({ "action": "install", "name": "look", "dm": dm, "code": script, "args": { "mark": "script" } }),
        );
        let next = json!({ "cursor": installed["cursor"], "kinds": ["milestone"], "wait": 30 });
        assert_eq!(call("events", next)["events"][0]["message"], seen_by(dm));
    }
    let mark = "return game.ServerScriptService.Round:GetAttribute('Seen')";
    assert_eq!(studio.eval_in("server", mark), "script");
    call("playtest", json!({ "action": "stop" }));
    studio.is(&before);
    assert_eq!(
        studio.eval("return #game:GetService('RunService'):GetChildren()"),
        "0"
    );
}

fn over_a_bridge(bridge: Bridge) -> (Rig, Studio, Client) {
    let rig = Rig::with_config(bridge, "native_tools = true\n");
    let (studio, mut agent) = (rig.studio_on(&repository(GAME), &[]), rig.agent("agent"));
    rig.await_studios(&mut agent, 1);
    rig.ok(&["edit"]);
    (rig, studio, agent)
}

#[test]
fn our_plugin_reaches_the_games_live_modules() {
    let mut game = Game::open("", &[]);
    every_kind_of_code_meets_the_game(&mut game.studio, &mut game.agent);
}

#[test]
fn the_official_bridge_reaches_the_games_live_modules() {
    let (_rig, mut studio, mut agent) = over_a_bridge(OFFICIAL);
    every_kind_of_code_meets_the_game(&mut studio, &mut agent);
}

#[test]
#[ignore = "needs Node 22 and the chrrxs bridge"]
fn chrrxs_reaches_the_games_live_modules_by_each_of_its_tools() {
    let (_rig, mut studio, mut agent) = over_a_bridge(Bridge::Chrrxs);
    every_kind_of_code_meets_the_game(&mut studio, &mut agent);

    succeeded(agent.call("playtest", json!({ "action": "start" })));
    for (tool, dm) in [
        ("eval_server_runtime", "server"),
        ("eval_client_runtime", "client"),
    ] {
        let code = format!("local args = {{ mark = 'eval' }} {LOOK} return seen");
        assert_eq!(
            data(succeeded(agent.call(tool, json!({ "code": code }))))["result"],
            seen_by(dm)
        );
    }
}

#[test]
fn the_official_bridges_sandbox_says_that_it_cannot() {
    let (_rig, mut studio, mut agent) = over_a_bridge(Bridge::Official(&["--sandbox"]));
    studio.eval(ROUND);
    let test =
        json!({ "action": "test", "code": "return require(game.ReplicatedStorage.Round).state" });
    failed(
        &agent.call("playtest", test),
        "must run a Script in the playtest",
    );
}

#[test]
fn safe_mode_starts_no_helper_and_a_scripts_shared_is_not_its_board() {
    let (rig, mut studio, mut agent) = over_a_bridge(OFFICIAL);
    studio.eval(ROUND);
    succeeded(agent.call("playtest", json!({ "action": "start", "mode": "run" })));
    rig.ok(&["safe"]);
    let run =
        json!({ "dm": "server", "code": "return require(game.ReplicatedStorage.Round).state" });
    failed(&agent.call("run", run), "Safe mode is on");
    let helpers = "return #game:GetService('RunService'):GetChildren()";
    assert_eq!(studio.eval_in("server", helpers), "0");

    rig.ok(&["edit"]);
    let keys = "local keys = {} for key in shared do table.insert(keys, key) end return keys";
    let met = agent.call(
        "playtest",
        json!({ "action": "run_until", "predicate": keys }),
    );
    assert_eq!(data(succeeded(met))["value"], json!(["side"]));
    assert_eq!(
        studio.eval_in("server", "return next(shared)"),
        "placeguardPrograms"
    );
}
