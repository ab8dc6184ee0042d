//! No query writes. Each is given something to look at, and the engine's dump is the judge.

use std::collections::BTreeSet;
use std::time::Duration;

use placeguard::config::Geometry;
use placeguard::headless::{DataModel, Options};
use placeguard::model::{BridgeKind, Call, Change, Receipt};
use placeguard::policy::StudioSelector;
use placeguard::policy::{Policy, ProtectedPaths};
use placeguard::studio::runtime::*;
use placeguard::toml_file::TomlFile;
use serde_json::{Value, json};

use super::protocol::{assert_declared, handlers};
use super::rig::{Rig, Rights, assert_same, both_engines, operation, replayed, steps};

const READS: &str =
    "return #workspace.Coins:GetChildren() + require(game.ReplicatedStorage.Tuning).speed";
const WRITES: &str = "workspace.Map.Gate.Transparency = 1";
const STAGES: &str = "local folder = Instance.new('Folder', game:GetService('ServerStorage'))
    folder.Name = 'Staging' Instance.new('Model', folder).Name = 'Tree'";

/// Whether a reply shows that the query got as far as what it was given to look at.
///
/// A new query needs an arm here, and a case in `no_query_changes_the_place`.
fn has_looked(query: &Query<'_>, reply: &Value) -> bool {
    let filled = |pointer: &str| {
        let list = reply.pointer(pointer).and_then(Value::as_array);
        list.is_some_and(|list| !list.is_empty())
    };
    match query {
        Query::Identify => reply["abilities"]["serialize"] == true,
        Query::Capture { .. } => filled("/pre_state/fields") || filled("/pre_state/census"),
        Query::Roots { .. } => reply["list"] == json!([2]),
        Query::ReadBack { .. } => filled("/changes"),
        Query::Plan { .. } => {
            let fits = reply["fits"][0].as_array().unwrap();
            fits.len() > 3 && fits.iter().all(|fit| fit["kind"] == "fits")
        }
        Query::Receipt { .. } => filled("/ran/receipt/changes") || reply["status"] == "unknown",
        Query::Observe { .. } => reply["seen"].is_object(),
        Query::Nearby { .. } => reply["rows"].as_str().is_some_and(|rows| !rows.is_empty()),
        Query::Review { .. } => reply["rejected"] == true,
        Query::Experience => reply["universe"] == 7,
        Query::Tree { .. } => filled("/list"),
        Query::Scripts { .. } => filled("/texts"),
        Query::Listing { .. } => reply["name"] == "Asset 5",
        Query::Survey { .. } => reply["list"][0]["count"] == 1,
        Query::Replay { .. } => reply["records"][0]["lasting"] == json!([true, true, true]),
        Query::Shoot => reply["picture"].is_string(),
        Query::Develop { .. } => reply["width"] == 64,
        Query::Run(run) if run.code == READS => reply["ending"]["returned"] == "21",
        Query::Run(_) => reply["ending"]["refused"].is_object(),
        Query::Trial { after: Some(_), .. } => reply["trial"] == "behind",
        Query::Trial { run, .. } if run.code == WRITES => reply["trial"] == "needs_turn",
        Query::Trial { .. } => reply["ran"]["ending"]["returned"] == "1",
        // The runtime is sent it on the way, when read-only code requires a module.
        Query::Supply { .. } => false,
        Query::PlaytestState => reply["running"] == false,
        Query::Pack { .. } => reply["model"].is_string(),
        Query::Hello => reply["players"].is_number(),
        Query::Errors => filled("/errors"),
    }
}

/// A place under watch, and the queries that have been put to it.
struct Watched<'a> {
    rig: &'a Rig,
    before: String,
    asked: BTreeSet<String>,
}

/// The dump, and how often the engine has reached outside. What was put off has had time to happen.
fn snapshot(rig: &Rig) -> String {
    rig.wait_two_seconds();
    rig.dump() + &rig.person("return #Headless.effects()")
}

impl<'a> Watched<'a> {
    fn new(rig: &'a Rig) -> Self {
        rig.person(include_str!("witness.luau"));
        Self {
            rig,
            before: snapshot(rig),
            asked: BTreeSet::new(),
        }
    }

    #[track_caller]
    fn ask(&mut self, query: Query<'_>) -> Value {
        let sent = serde_json::to_value(query).unwrap();
        let name = sent["query"].as_str().unwrap();
        let reply: Value = self.rig.query(query).unwrap();
        assert_same(&self.before, &snapshot(self.rig), name);
        assert!(has_looked(&query, &reply), "{name}: {reply}");
        assert_declared(&sent);
        self.asked.insert(name.to_owned());
        reply
    }

    fn observe(&mut self, arguments: &Value) -> Value {
        let arguments = arguments.as_object().unwrap();
        self.ask(Query::Observe { arguments })
    }

    /// Under a bridge's Luau tool, and under ours.
    fn run_read_only(&mut self, code: &str) {
        for bridge in [BridgeKind::Chrrxs, BridgeKind::Native] {
            self.ask(Query::Run(&run(bridge, code)));
        }
    }
}

pub fn run(bridge: BridgeKind, code: &str) -> Run {
    let call = Call {
        client: "agent".to_owned(),
        bridge,
        tool: "run".to_owned(),
        arguments: serde_json::Map::new(),
    };
    let deadline = Duration::from_secs(120);
    Run::of(&call, code, &operation(), None, deadline, Geometry::Off).unwrap()
}

fn protecting_the_doors() -> ProtectedPaths {
    let rules = TomlFile {
        name: "rules.toml".to_owned(),
        text: crate::policy::rules("subtree = 'Workspace.Map.Door'; decision = 'deny'"),
    };
    let studio = StudioSelector::Studio {
        id: "a1",
        name: "Scene",
        place_id: 0,
    };
    Policy::with_user_rules(&rules).unwrap().zones(studio)
}

fn insertion(model: Option<String>) -> Watch {
    let parent = "ServerStorage".to_owned();
    Watch::Insertion { parent, model }
}

fn moving(path: &str) -> Watch {
    let values = json!({"Parent": "Lighting", "Name": "Moved"});
    Watch::Properties {
        path: path.to_owned(),
        names: vec!["Parent".to_owned(), "Name".to_owned()],
        values: values.as_object().unwrap().clone(),
    }
}

fn subtree(path: &str) -> Watch {
    let path = path.to_owned();
    Watch::Subtree { path }
}

fn staged_tree() -> Added {
    Added {
        paths: vec!["ServerStorage.Staging.Tree".to_owned()],
        ..Added::default()
    }
}

/// Captures, and then does as a bridge's tool would. It gives the pre-state.
fn before_tool(rig: &Rig, operation: &str, watch: &Watch, code: &str) -> Value {
    let mut reply: Value = rig
        .query(Query::Capture {
            operation,
            watch,
            grants: &[],
            protected: &ProtectedPaths::default(),
        })
        .unwrap();
    rig.person(code);
    reply["pre_state"].take()
}

fn ask_around_tools(rig: &Rig) -> BTreeSet<String> {
    let tools = [
        ("insert", insertion(None), STAGES, staged_tree()),
        (
            "move",
            moving("Workspace.Cart.Wheel"),
            "workspace.Cart.Wheel.Parent = game:GetService('Lighting')",
            Added::default(),
        ),
        (
            "rewrite",
            subtree("StarterGui.Hud"),
            "game.StarterGui.Hud.Panel.Score:Destroy()",
            Added::default(),
        ),
    ]
    .map(|(name, watch, code, added)| (name, before_tool(rig, name, &watch, code), added));
    // A copy leaves this out, unless it is made archivable for the moment.
    rig.person("workspace.Map.Gate.Lamp.Archivable = false");

    let mut place = Watched::new(rig);
    for (operation, pre_state, added) in &tools {
        place.ask(Query::ReadBack {
            operation,
            pre_state,
            added,
        });
    }
    let paths = &["Workspace.Map.Gate".to_owned()];
    let packed = place.ask(Query::Pack { paths });
    let protected = &protecting_the_doors();
    place.ask(Query::Roots { protected });
    for watch in [
        Watch::Source {
            path: "ServerScriptService.Spawner".to_owned(),
            may_create: true,
        },
        Watch::Sources {
            under: "ReplicatedStorage".to_owned(),
            matching: None,
        },
        moving("Workspace.Cart.Body"),
        subtree("Workspace.Map.Gate"),
        subtree("ReplicatedStorage"),
        insertion(packed["model"].as_str().map(str::to_owned)),
    ] {
        place.ask(Query::Capture {
            operation: &operation(),
            watch: &watch,
            grants: &[],
            protected,
        });
    }
    place.asked
}

fn ask_about_records(rig: &Rig) -> BTreeSet<String> {
    let (session, operation) = (&rig.session(), &operation());
    let code = "local crate = workspace.Map.Gate:Clone()
        crate.Name, crate.Parent = 'Crate', workspace
        crate.CFrame += Vector3.new(1, 0, 0)
        workspace.Coins:Destroy()
        workspace.Cart:PivotTo(CFrame.new(0, 200, 0))
        game.ReplicatedStorage.Motto.Parent = workspace
        game.ServerScriptService.Spawner.Source = 'return'";
    let kept = rig
        .send(Rig::request(code, Rights::Edit, operation))
        .receipt;
    let undone = rig.edit(
        "Instance.new('Folder', workspace).Name = 'Shop'
        workspace.Map.Floor.Transparency = 1
        game.StarterGui.Hud:Destroy()",
    );
    rig.undo(&[&undone]);
    let records: [Receipt; 2] = [kept, undone];
    let changes = &Vec::from_iter(&records[0].changes);
    let targets = &Vec::from_iter(records[0].changes.iter().map(Change::target));
    let deeds = &[Deed {
        target: targets[0].clone(),
        from: None,
    }];

    let mut place = Watched::new(rig);
    place.ask(Query::Receipt { session, operation });
    place.ask(Query::Plan {
        session,
        steps: &[&steps(&[&records[0]])[0]],
        force: true,
        effect: true,
        forwards: &[records[0].forward.as_deref()],
    });
    place.ask(Query::Survey {
        session,
        closed: &[replayed(&records)],
        open: &[],
        older: false,
        seconds: None,
    });
    place.ask(Query::Replay {
        session,
        records: &replayed(&records[1..]),
    });
    place.ask(Query::Review {
        changes,
        rule: Geometry::Reject,
    });
    place.ask(Query::Nearby {
        session,
        arguments: &Wanted {
            subtrees: targets.iter().map(|&it| it.clone()).collect(),
            spots: vec![[0.0; 3]],
            most_parts: 100,
            most_neighbours: 100,
            ..Wanted::default()
        },
    });
    place.ask(Query::Tree {
        session,
        roots: targets,
    });
    place.ask(Query::Scripts {
        deeds,
        edits: targets,
    });
    place.asked
}

fn ask_about_the_place(rig: &Rig, keeps_state: bool) -> BTreeSet<String> {
    rig.person("Headless.asset(5, 'tree.rbxm') task.spawn(error, 'A script has failed')");
    let mut place = Watched::new(rig);
    for query in [
        Query::Identify,
        Query::Experience,
        Query::Listing { asset: 5 },
        Query::PlaytestState,
        Query::Hello,
        Query::Errors,
    ] {
        place.ask(query);
    }
    for arguments in [
        json!({"what": "status"}),
        json!({"what": "tree", "depth": 9}),
        json!({"what": "props", "path": "Workspace.Map.Gate"}),
        json!({"what": "find", "tag": "Coin"}),
        json!({"what": "script", "path": "ServerScriptService.Spawner"}),
        json!({"what": "grep", "text": "speed"}),
        json!({"what": "logs"}),
        json!({"what": "stats"}),
        json!({"what": "selection"}),
        json!({"what": "geometry", "path": "Workspace.Map"}),
    ] {
        place.observe(&arguments);
    }
    if keeps_state {
        let first = place.observe(&json!({"what": "diff"}));
        place.observe(&json!({"what": "diff", "cursor": first["seen"]["cursor"]}));
    }
    let exposure = &serde_json::from_value(place.ask(Query::Shoot)).unwrap();
    place.ask(Query::Develop {
        exposure,
        longest: 64,
    });
    place.run_read_only(READS);
    place.run_read_only(WRITES);
    place.run_read_only("require(game.ReplicatedStorage.Vandal)");
    for (code, after) in [
        ("return 1", None),
        (WRITES, None),
        ("return 1", Some("none")),
    ] {
        let run = &run(BridgeKind::Native, code);
        place.ask(Query::Trial { run, after });
    }
    let supply = Query::Supply {
        operation: "none",
        modules: &[],
    };
    assert_declared(&serde_json::to_value(supply).unwrap());
    assert!(rig.query::<Value>(supply).is_err());
    place.asked.insert("supply".to_owned());
    place.asked
}

#[test]
fn no_query_changes_the_place() {
    for options in both_engines() {
        let scene = || {
            Rig::scene(Options {
                game_id: 7,
                test_card: true,
                ..options.clone()
            })
        };
        let mut asked = ask_around_tools(&scene());
        asked.extend(ask_about_records(&scene()));
        asked.extend(ask_about_the_place(&scene(), options.shared));
        assert_eq!(asked, handlers("Queries"));
    }
}

#[test]
fn no_query_changes_a_playtest() {
    let rig = Rig::scene(Options {
        data_model: DataModel::Server,
        ..Options::default()
    });
    rig.line().playtest = true;
    rig.person("task.spawn(error, 'A script has failed')");
    let mut place = Watched::new(&rig);
    place.ask(Query::Hello);
    place.ask(Query::Errors);
    place.observe(&json!({"what": "player"}));
    place.run_read_only(WRITES);
}

#[test]
fn the_comparison_notices_a_mutation_even_if_it_is_rolled_back() {
    let writing = |dry_run| Mutation::Run {
        run: run(BridgeKind::Chrrxs, WRITES),
        dry_run,
    };
    for options in both_engines() {
        let rig = Rig::scene(options);
        let unstage = Mutation::Unstage {
            operation: "insert".to_owned(),
            pre_state: before_tool(&rig, "insert", &insertion(None), STAGES),
            added: staged_tree(),
        };
        let path = "Workspace.Map".to_owned();
        let mut before = Watched::new(&rig).before;
        for mutation in [
            writing(true),
            writing(false),
            unstage,
            Mutation::Frame { path },
        ] {
            assert_same(&before, &snapshot(&rig), "with no mutation");
            rig.mutate::<Value>(&mutation).unwrap();
            let after = snapshot(&rig);
            assert!(before != after, "{mutation:?}");
            before = after;
        }
    }
}
