//! The place into files, and `--commit`.

use std::process::Command;

use placeguard::project::names::{self, Dialect, Role};

use super::{CONFIG, CONFIG_SCRIPT, Project};
use crate::scenarios::rig::until;

#[test]
fn every_name_is_one_harmless_file_name_and_reads_back() {
    let pieces = [
        "", ".", "/", "\\", "%", "41", " ", "é", "\n", ":", "init", "NUL", ".server", ".lua",
        ".local",
    ];
    for (a, b, c) in pieces
        .iter()
        .flat_map(|a| pieces.iter().flat_map(move |b| pieces.map(|c| (a, b, c))))
    {
        let name = format!("{a}{b}{c}");
        let part = names::escape(&name);
        assert!(
            !part.is_empty() && !part.starts_with('.') && !part.ends_with(['.', ' ']),
            "{part:?}"
        );
        assert!(!part.contains(['/', '\\', ':', '\n']), "{part:?}");
        assert_ne!(part.split('.').next().unwrap().trim_end(), "NUL");
        for class in [Role::Server, Role::Client, Role::Module, Role::Local] {
            let file = names::file_for(Some(&name), class);
            assert_eq!(
                names::of_file(&file, Dialect::default()),
                Some((Some(name.clone()), class)),
                "{file:?}"
            );
        }
    }
}

#[test]
fn a_pull_in_safe_mode_writes_rojos_names_and_stays_in_its_root() {
    let mut project = Project::new();
    project.studio.eval(
        "local function add(class, name, parent)
            local made = Instance.new(class)
            made.Name, made.Parent = name, parent
            if class ~= 'Folder' then made.Source = `-- {name}` end
            return made
        end
        add('LocalScript', 'Buy', add('Script', 'Shop', workspace))
        add('ModuleScript', '../../out', add('Folder', '..', workspace))
        for _, name in { 'Twin', 'Twin', 'Case', 'case' } do add('ModuleScript', name, workspace) end",
    );
    let before = project.studio.dump();
    project.fails(
        &["--pull"],
        &["Workspace.Twin: several siblings", "Workspace.case: a name"],
    );
    assert_eq!(project.read("Workspace/Shop/init.server.luau"), "-- Shop");
    assert_eq!(project.read("Workspace/Shop/Buy.client.luau"), "-- Buy");
    assert_eq!(
        project.read("Workspace/%2E%2E/%2E.%2F..%2Fout.luau"),
        "-- ../../out"
    );
    assert_eq!(project.read("Workspace/Case.luau"), "-- Case");
    assert_eq!(project.read(CONFIG), project.studio.source(CONFIG_SCRIPT));
    assert_eq!(project.ok(&[]), "Nothing to copy.\n");
    project.studio.is(&before);
}

#[cfg(unix)]
#[test]
fn a_link_is_followed_in_neither_direction() {
    let mut project = Project::pulled();
    let outside = project.rig.file("outside");
    std::fs::rename(project.file("ReplicatedStorage"), &outside).unwrap();
    std::os::unix::fs::symlink(&outside, project.file("ReplicatedStorage")).unwrap();
    std::fs::write(outside.join("Secret.luau"), "return 'secret'").unwrap();
    std::os::unix::fs::symlink(
        outside.join("Secret.luau"),
        project.file("ServerScriptService/Secret.luau"),
    )
    .unwrap();
    let (before, saved) = (project.studio.dump(), project.read(CONFIG));
    project.fails(
        &[],
        &[
            "ReplicatedStorage: placeguard does not follow symbolic links",
            "Secret.luau: placeguard does not follow symbolic links",
        ],
    );
    project.studio.is(&before);
    project.type_in_studio("return 2");
    project.fails(&["--pull"], &["symbolic link"]);
    assert_eq!(project.read(CONFIG), saved);
}

#[test]
fn the_text_that_a_pull_replaces_is_kept() {
    let mut project = Project::pulled();
    let old = project.read(CONFIG);
    project.type_in_studio("return 2");
    project.ok(&["--pull"]);
    assert_eq!(project.read(CONFIG), "return 2");
    let kept = std::fs::read_dir(project.rig.sandbox.home.file("sync/replaced")).unwrap();
    let kept = kept.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap());
    assert_eq!(Vec::from_iter(kept), [old]);
}

#[test]
fn watching_the_place_keeps_a_files_style_and_never_deletes_it() {
    let mut project = Project::pulled();
    project.write(
        CONFIG,
        format!("\u{feff}{}", project.read(CONFIG).replace('\n', "\r\n")),
    );
    project
        .studio
        .eval("game.ServerScriptService.CoinService:Destroy()");
    let watching = project.watch(&["--pull"]);
    watching.await_line("its script is gone from the place");
    project.type_in_studio("return {\n}\n");
    until("the file follows", || {
        let saved = std::fs::read_to_string(project.file(CONFIG)).ok()?;
        (saved == "\u{feff}return {\r\n}\r\n").then_some(())
    });
    assert!(
        project
            .file("ServerScriptService/CoinService.server.luau")
            .exists()
    );
}

#[test]
fn a_commit_holds_only_what_was_pulled_and_waits_for_an_empty_index() {
    let mut project = Project::new();
    let (root, home) = (project.rig.file("game"), project.rig.file(""));
    let git = |arguments: &[&str]| {
        let mut command = Command::new("git");
        command
            .env("HOME", &home)
            .current_dir(&root)
            .args(arguments);
        let output = command.output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    git(&["init", "--quiet"]);
    git(&["config", "user.name", "Test"]);
    git(&["config", "user.email", "test@example.invalid"]);
    project.write("notes.txt", "mine");
    project.write("Workspace/Mine.luau", "return");
    project.ok(&["--pull", "--commit"]);
    let committed = git(&["show", "--name-only", "--format=%s"]);
    assert_eq!(
        committed,
        format!(
            "Pull 2 scripts from Studio\n\n{CONFIG}\nServerScriptService/CoinService.server.luau\n"
        )
    );

    let saved = project.read(CONFIG);
    project.type_in_studio("return 2");
    git(&["add", "notes.txt"]);
    project.fails(&["--pull", "--commit"], &["Something is staged"]);
    assert_eq!(project.read(CONFIG), saved);
    assert_eq!(
        git(&["status", "--porcelain"]),
        "A  notes.txt\n?? Workspace/\n"
    );
}

#[test]
fn looking_again_at_a_place_that_is_as_it_was_adds_nothing_to_the_journal() {
    let mut project = Project::pulled();
    let entries = |project: &Project| {
        project.ok(&["--pull"]);
        project.rig.sandbox.journal().last_entry().unwrap()
    };
    let before = entries(&project);
    assert_eq!(entries(&project), before);
    project.rig.ok(&["safe"]);
    let before = entries(&project);
    assert_eq!(entries(&project), before);

    project.type_in_studio("return 2");
    assert!(entries(&project) > before);
    assert_eq!(project.read(CONFIG), "return 2");
}

#[test]
fn an_agent_s_repeated_reads_are_all_recorded_whatever_it_calls_them() {
    let mut project = Project::new();
    let records = |project: &Project| project.rig.ok(&["audit", "--json", "--tool", "run"]);
    for _ in 0..3 {
        let poll = serde_json::json!({ "code": "return 'again'", "args": { "poll": true } });
        project.agent.call("run", poll);
    }
    until("three records", || {
        (records(&project).matches("again").count() == 3).then_some(())
    });
}
