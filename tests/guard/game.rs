//! What guarded code can do with the game's own values, which live in another Luau VM.

use placeguard::headless::{DataModel, Options};
use placeguard::studio::runtime::Ending;

use super::editing::returned;
use super::rig::{Rig, Rights};

const GAME: &str = "local round = require(game.ReplicatedStorage.Tuning)
    local Score = {}
    Score.__index = Score
    function Score.new(n) return setmetatable({ n = n }, Score) end
    function Score:double() return Score.new(self.n * 2) end
    function Score.__add(a, b) return Score.new(a.n + b) end
    function Score.__lt(a, b) return a.n < b.n end
    function Score:__call(...) return select('#', ...) end
    function Score:__tostring() return `Score {self.n}` end
    round.Score, round.byPart, round.list = Score, { [workspace.Coins] = 'coins', 7 }, { 3, 1, 2 }
    round.changed = workspace.Changed
    round.alive = setmetatable({}, { __mode = 'k' })
    function round.apply(work, ...) return work(...) end
    function round.slow(...) task.wait(0.1) return ... end
    function round.throw() error({ code = 7 }) end
    function round.hasPluginRights() return (pcall(function() return script.Source end)) end
    function round.make() local made = {} round.alive[made] = true return made end
    function round.begin() task.delay(1, function() workspace:SetAttribute('Late', true) end) end
    _G.round, shared.mode = round, 'duel'";

fn playing() -> Rig {
    let rig = Rig::scene(Options {
        data_model: DataModel::Server,
        ..Options::default()
    });
    rig.game_script(GAME);
    rig
}

fn run(rig: &Rig, code: &str) -> Ending {
    let code = format!("local round = require(game.ReplicatedStorage.Tuning) {code}");
    rig.run(&code, Rights::Edit).ending
}

#[test]
fn the_games_values_act_as_they_do_for_its_own_scripts() {
    let rig = playing();
    for body in [
        "return _G.round == round, shared.mode, round.Score.new == round.Score.new",
        "local score = round.Score.new(2):double() + 1 return score, score < score + 1, score(nil, nil)",
        "return round.byPart[workspace.Coins], round.byPart[1], rawget(round, 'none'), rawlen(round.list)",
        "local list = table.clone(round.list) table.insert(list, 0) table.sort(list, function(a, b) return a > b end)
         return table.concat(list), #list, table.find(list, 2), unpack(list)",
        "local sum = 0 for _, n in ipairs(round.list) do sum += n end for _, n in round.list do sum += n end
         for _, n in next, round.list do sum += n end return sum",
        "local own = { 1, [workspace] = round, x = { true } } own.own = own round.given = own
         return round.given.own == round.given, round.given[workspace] == round, round.given[1], round.given.x[1]",
        "return round.slow(1, nil, Vector3.one, workspace, '\\0', nil)",
        "return round.apply(function(n) task.wait() return round.slow(n + 1) end, 1)",
        "local own = function() end return round.slow(own) == own, round.slow(coroutine.running()) == coroutine.running()",
        "return game:GetService('HttpService'):JSONEncode({ round.list, round.Score.new(4) })",
        "local chain = {} for _ = 1, 300 do chain = { chain } end chain = round.slow(chain)
         local links = 0 while chain[1] do chain, links = chain[1], links + 1 end return links",
        "return select(2, pcall(round.throw)).code, round.hasPluginRights()",
        "local connection = round.changed:Connect(print) connection:Disconnect() return connection.Connected",
    ] {
        let code = format!(
            "local values = table.pack((function() {body} end)())
            for at = 1, values.n do values[at] = string.format('%q', tostring(values[at])) end
            local text = table.concat(values, ' ')"
        );
        rig.game_script(&format!(
            "workspace:SetAttribute('Raw', nil) local round = _G.round {code} workspace:SetAttribute('Raw', text)"
        ));
        rig.wait_two_seconds();
        let raw = rig.person("return assert(workspace:GetAttribute('Raw'))");
        assert_eq!(run(&rig, &format!("{code} return text")), returned(&raw), "{body}");
    }
}

#[test]
fn a_table_of_the_games_can_be_returned() {
    let rig = playing();
    let code = "round.list[4] = round.Score.new(5) return round.list";
    assert_eq!(run(&rig, code), returned(r#"[3,1,2,{"n":5}]"#));
}

#[test]
fn a_module_that_the_game_has_not_loaded_runs_once_and_as_the_games() {
    let rig = playing();
    rig.person(
        "local module = Instance.new('ModuleScript', workspace)
        module.Source = '_G.loads = (_G.loads or 0) + 1 return (pcall(function() return script.Source end))'",
    );
    let code = "return `{require(workspace.ModuleScript)} {_G.loads}`";
    assert_eq!(
        [run(&rig, code), run(&rig, code)],
        [returned("false 1"), returned("false 1")]
    );
    rig.game_script("require(workspace.ModuleScript)");
    assert_eq!(
        rig.person("return `{Headless.gameTables().loads} {_G.loads}`"),
        "1 nil"
    );
}

#[test]
fn what_the_game_starts_outlasts_the_call_and_the_codes_callbacks_do_not() {
    let rig = playing();
    let code =
        "round.begin() round.hook = function() workspace.Coins:Destroy() return 1 end return 1";
    assert_eq!(run(&rig, code), returned("1"));
    rig.game_script("workspace:SetAttribute('Results', select('#', _G.round.hook()))");
    rig.wait_two_seconds();
    let look = "return `{workspace:GetAttribute('Late')} {workspace:GetAttribute('Results')} {workspace.Coins}`";
    assert_eq!(rig.person(look), "true 0 Coins");
}

#[test]
fn what_the_code_has_dropped_is_let_go_and_what_it_holds_is_not() {
    let rig = playing();
    let channel = include_str!("../../plugin/runtime/guard/channel.luau");
    rig.person(&format!(
        "local channel = Instance.new('ModuleScript', workspace) channel.Source = [==[{channel}]==]
        for _ = 1, 2 do Instance.new('BindableFunction', channel) end
        require(channel)(1, {{}}, function(...) shared.make, shared.isAlive = ... end)"
    ));
    rig.game_script(
        "require(workspace.ModuleScript)(2, { 'table', 'function' })(_G.round.make, function(it) return _G.round.alive[it] end)",
    );
    let churn = "local held = shared.make()
        for _ = 1, 100 do for _ = 1, 200 do shared.make() end task.wait() end
        local alive = 0 for _ in Headless.gameTables().round.alive do alive += 1 end
        return `{shared.isAlive(held)} {alive < 15000 or alive}`";
    assert_eq!(rig.person(churn), "true true");
}

#[test]
fn the_helper_comes_only_when_needed_and_guarded_code_cannot_hold_it() {
    let rig = playing();
    let helpers = "return #game:GetService('RunService'):GetDescendants()";
    rig.run("local shared = 1 return shared", Rights::Edit);
    for rights in [Rights::ReadOnly, Rights::DryRun] {
        assert_eq!(
            rig.run("return _G.round == nil", rights).ending,
            returned("true")
        );
        let required = rig.run("require(game.ReplicatedStorage.Tuning)", rights);
        assert!(matches!(required.ending, Ending::Refused { .. }));
    }
    assert_eq!(rig.person(helpers), "0");

    let watch = "local seen = {}
        game.DescendantAdded:Connect(function(it) table.insert(seen, it.ClassName) end)
        require(game.ReplicatedStorage.Tuning) task.wait()
        for _, it in game:GetService('RunService'):GetDescendants() do table.insert(seen, it.ClassName) end
        return table.concat(seen, ' ')";
    assert_eq!(
        rig.run(watch, Rights::Edit).ending,
        returned(&["Folder"; 8].join(" "))
    );
    assert_eq!(run(&rig, "return 1"), returned("1"));
    assert_eq!(rig.person(helpers), "1");
}

#[test]
fn where_no_helper_can_run_the_call_fails_and_no_module_runs_again() {
    for obstacle in [
        "Headless.set('source_writes', false)",
        "Instance.new('Folder', game:GetService('RunService')).Name = 'PlaceguardHelper'",
        "Headless.set('sandbox', true)",
        "Headless.set('sandbox_hides_source', true) Headless.set('sandbox', true)",
    ] {
        let rig = playing();
        rig.person(&format!(
            "Instance.new('ModuleScript', workspace).Source = 'workspace.Coins:Destroy() return 1' {obstacle}"
        ));
        for code in [
            "pcall(require, workspace.ModuleScript)",
            "return shared.mode",
        ] {
            let ending = format!("{:?}", rig.run(code, Rights::Edit).ending);
            assert!(
                ending.contains("must run a Script in the playtest"),
                "{obstacle}: {ending}"
            );
        }
        assert_eq!(
            rig.run("return workspace.Coins.Name", Rights::Edit).ending,
            returned("Coins")
        );
    }
}
