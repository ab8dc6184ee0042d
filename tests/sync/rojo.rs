//! Scripts that Rojo owns, by a sourcemap that Rojo wrote.

use serde_json::Value;

use super::Project;
use crate::scenarios::rig::{COIN_SERVICE, OFFICIAL, Rig, record_id, repository, succeeded, text};

const SOURCEMAP: &str = include_str!("../../fixtures/rojo/sourcemap.json");

const WARNING: &str = "Rojo owns ServerScriptService.CoinService and will overwrite this change: \
    edit src/ServerScriptService/CoinService.server.luau instead.";

const SCRIPTS: &str = "local function add(class, name, parent)
        local made = Instance.new(class)
        made.Name, made.Parent = name, parent
        return made
    end
    add('Script', 'Open', workspace.Door)
    add('LocalScript', 'Buy', add('Script', 'Shop', workspace))
    local village = add('Folder', 'Village', workspace)
    add('ModuleScript', 'v1.2', add('Folder', 'Houses', village))
    add('Part', 'Well', village)";

#[test]
fn the_note_names_the_file_and_the_journal_keeps_the_text_that_rojo_overwrites() {
    let workspace = tempfile::tempdir().unwrap();
    let sourcemap = workspace.path().join("sourcemap.json");
    std::fs::write(&sourcemap, SOURCEMAP).unwrap();
    let config = format!("workspace = '{}'", workspace.path().display());
    let (rig, mut studio, mut agent) = Rig::with_config(OFFICIAL, &config).editing();

    let edited = succeeded(rig.replace(&mut agent, COIN_SERVICE, "RATE = 1", "RATE = 4711"));
    assert!(text(&edited).contains(WARNING), "{edited}");
    studio.eval(&format!("{COIN_SERVICE}.Source = '-- from disk' {SCRIPTS}"));
    let shown = rig.ok(&["audit", "show", &record_id(&edited).to_string()]);
    assert!(shown.contains("RATE = 4711"), "{shown}");

    let mut run = |code: &str| text(&succeeded(rig.luau(&mut agent, code)));
    for (code, owned) in [
        (
            "workspace.Door.Open.Source ..= ' '",
            Some("edit src/Workspace/Door.model.json"),
        ),
        ("game.ReplicatedStorage.Config.Source ..= ' '", None),
        ("workspace.Village.Well:Destroy()", None),
        ("workspace.Door.Transparency = 0.125", None),
        (
            "local buy = workspace.Shop.Buy buy.Name = 'Sell' buy.Source = '--' buy.Parent = workspace",
            Some(
                "Workspace.Shop.Buy and will overwrite this change: edit src/Workspace/Shop/Buy.client.luau",
            ),
        ),
        (
            "workspace.Village.Houses:Destroy()",
            Some(
                "scripts in Workspace.Village.Houses, and will put them back: change its files instead, such as src/Workspace/Village/Houses/v1.2.luau",
            ),
        ),
        (
            "workspace.Shop.Name = 'Market'",
            Some("edit src/Workspace/Shop/init.server.luau"),
        ),
    ] {
        let note = run(code);
        assert_eq!(
            note.matches("Rojo").count(),
            owned.iter().len(),
            "{code}: {note}"
        );
        assert!(note.contains(owned.unwrap_or("applied")), "{code}: {note}");
    }

    let append = format!("{COIN_SERVICE}.Source ..= ' '");
    // On Windows, Rojo joins a project's own path and the names below it with a backslash.
    let windows = SOURCEMAP.replace("/CoinService", r"\\CoinService");
    let marked = format!("\u{feff}{windows}\r\n");
    let wide = Vec::from_iter(marked.encode_utf16().flat_map(u16::to_le_bytes));
    for saved in [marked.into_bytes(), wide] {
        std::fs::write(&sourcemap, saved).unwrap();
        assert!(run(&append).contains(WARNING));
    }
    std::fs::write(&sourcemap, r#"{"name":"#).unwrap();
    assert!(run(&append).contains("sourcemap.json is not a valid sourcemap"));

    let folder = workspace.path().to_str().unwrap();
    assert!(
        rig.ok(&["sync", "--once", "--pull", folder])
            .contains("pulled ")
    );

    std::fs::remove_file(&sourcemap).unwrap();
    let mut run = |code: &str| text(&succeeded(rig.luau(&mut agent, code)));
    assert!(!run(&append).contains("Rojo"));
    let project = r#"{ "tree": { "$className": "DataModel", "ServerScriptService": { "$path": "ServerScriptService" } } }"#;
    std::fs::write(workspace.path().join("default.project.json"), project).unwrap();
    assert!(run(&append).contains(&WARNING.replace("src/", "")));
    assert!(!run("game.ReplicatedStorage.Config.Source ..= ' '").contains("Rojo"));
}

/// Each script below `node` that has a `.luau` file: the Luau for its instance, its class and that file.
fn scripts(node: &Value, instance: &str) -> Vec<(String, String, String)> {
    let list = |key: &str| node[key].as_array().into_iter().flatten();
    let class = node["className"].as_str().unwrap();
    let own = list("filePaths")
        .filter_map(Value::as_str)
        .filter(|file| file.ends_with(".luau"))
        .map(|file| (instance.to_owned(), class.to_owned(), file.to_owned()));
    let below = list("children")
        .flat_map(|child| scripts(child, &format!("{instance}[{}]", child["name"])));
    own.chain(below).collect()
}

#[test]
fn a_push_makes_the_scripts_that_rojo_makes_of_the_same_files() {
    let scripts = scripts(&serde_json::from_str(SOURCEMAP).unwrap(), "game");
    assert_eq!(scripts.len(), 5);
    let source =
        |file: &str| std::fs::read_to_string(repository("fixtures/rojo").join(file)).unwrap();
    let mut project = Project::pulled();
    for (_, _, file) in &scripts {
        project.write(file.strip_prefix("src/").unwrap(), source(file));
    }
    project.ok(&[]);
    for (instance, class, file) in scripts {
        let made = project.studio.eval(&format!("return {instance}.ClassName"));
        assert_eq!(
            (made, project.studio.source(&instance)),
            (class, source(&file))
        );
    }
}
