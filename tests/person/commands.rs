//! Each row of the table in `docs/reference/person.md`.

use std::time::Duration;

use super::screen::{ALLOW, DO_NOT_ALLOW, Screen};
use super::shell::{MARKERS, Shell, program};
use crate::scenarios::rig::*;
use crate::support::client::until;
use crate::support::sandbox::Sandbox;

/// It is no display's name, so nothing is dialled.
const NO_SCREEN: (&str, &str) = ("DISPLAY", "none");
const NO_WINDOW: &str = "no window could be shown";

#[test]
#[ignore = "needs script"]
fn an_agents_marker_is_refused_although_its_shell_has_a_terminal() {
    let sandbox = Sandbox::new();
    for marker in MARKERS {
        let said = Shell::start(&sandbox, &[(marker, "1")], "edit").fails("this shell belongs to");
        assert!(!said.contains(marker), "{said}");
    }
    Shell::start(&sandbox, &[("GEMINI_CLI", "1")], "approve 1").fails("belongs to Gemini CLI");
    assert_eq!(sandbox.mode(), "safe");

    Shell::start(&sandbox, &[("GEMINI_CLI", "1")], "safe").succeeds();
    sandbox.write("config.toml", "require_terminal = false");
    Shell::start(&sandbox, &[("GEMINI_CLI", "1"), NO_SCREEN], "edit").succeeds();
    assert_eq!(sandbox.mode(), "edit");
}

#[test]
#[ignore = "needs script"]
fn with_no_desktop_a_terminal_is_enough() {
    let sandbox = Sandbox::new();
    // In a session of its own, since whatever runs the tests may be on a desktop.
    let mut orphan = program(&sandbox, "setsid");
    orphan.args([
        "--fork",
        "sh",
        "-c",
        r#"sleep 1; script -qc '"$PLACEGUARD" edit' /dev/null"#,
    ]);
    orphan.env("CLAUDECODE", "1").output().unwrap();
    assert_eq!(sandbox.mode(), "edit");
}

#[test]
#[ignore = "needs script"]
fn a_shell_that_is_not_told_of_the_desktop_is_still_on_it() {
    let sandbox = Sandbox::new();
    Shell::line(
        &sandbox,
        &[NO_SCREEN],
        r#"env -u DISPLAY "$PLACEGUARD" edit"#,
    )
    .fails(NO_WINDOW);
    assert_eq!(sandbox.mode(), "safe");
}

#[test]
#[ignore = "needs Xvfb and xterm"]
fn a_person_in_an_ordinary_terminal_gets_no_window() {
    let (sandbox, screen) = (Sandbox::new(), Screen::new());
    let mut xterm = program(&sandbox, "xterm");
    xterm.args([
        "-e",
        "sh",
        "-c",
        r#"bash -c '"$PLACEGUARD" edit; true'; true"#,
    ]);
    xterm.env("DISPLAY", &screen.display).output().unwrap();
    assert_eq!(sandbox.mode(), "edit");
}

#[test]
#[ignore = "needs Xvfb, xterm and npx"]
fn npx_and_our_launcher_only_start_a_persons_command_and_another_script_does_not() {
    let (sandbox, screen) = (Sandbox::new(), Screen::new());
    let launcher = "#!/usr/bin/env node
        require('child_process').spawnSync(process.env.PLACEGUARD, ['edit'], { stdio: 'inherit' })";
    sandbox.write("launcher", launcher);
    let npx = |name: &str| {
        let line =
            format!("install -D launcher node_modules/.bin/{name}; npx --offline {name}; true");
        let mut xterm = program(&sandbox, "xterm");
        xterm
            .args(["-e", "sh", "-c", &line])
            .current_dir(sandbox.home.root());
        xterm.env("DISPLAY", &screen.display).spawn().unwrap()
    };
    let mut agent = npx("agent");
    screen.click(DO_NOT_ALLOW);
    agent.wait().unwrap();
    assert_eq!(sandbox.mode(), "safe");
    npx("placeguard").wait().unwrap();
    assert_eq!(sandbox.mode(), "edit");
}

#[test]
#[ignore = "needs Xvfb, xterm and xdotool"]
fn a_program_with_a_terminal_of_its_own_gets_nowhere_by_typing() {
    let (sandbox, screen) = (Sandbox::new(), Screen::new());
    let line = r#"while echo y; do sleep 1; done | script -qec '"$PLACEGUARD" edit' "$HOME/said""#;
    let mut xterm = program(&sandbox, "xterm");
    xterm
        .args(["-e", "sh", "-c", line])
        .env("DISPLAY", &screen.display);
    let mut xterm = xterm.spawn().unwrap();
    screen.await_window();
    xterm.wait().unwrap();
    let said = std::fs::read_to_string(sandbox.home.file("said")).unwrap();
    assert!(said.contains("nobody answered the window"));
    assert_eq!((sandbox.mode(), screen.windows()), ("safe".into(), vec![]));
}

#[test]
#[ignore = "needs Xvfb and xdotool"]
fn only_a_click_on_allow_lets_a_command_run() {
    let (sandbox, screen) = (Sandbox::new(), Screen::new());
    let edit = || Shell::start(&sandbox, &[("DISPLAY", &screen.display)], "edit");
    let shell = edit();
    screen.click(DO_NOT_ALLOW);
    shell.fails("the answer in the window was no");
    for keys in ["y space Tab space Right Return", "Escape"] {
        let shell = edit();
        screen.type_keys(ALLOW, keys);
        shell.fails("the answer in the window was no");
    }
    assert_eq!(sandbox.mode(), "safe");

    let shell = edit();
    screen.click(ALLOW);
    shell.succeeds();
    assert_eq!(sandbox.mode(), "edit");
}

#[test]
#[ignore = "needs Xvfb and xdotool"]
fn clicks_and_keys_that_come_as_the_window_appears_are_ignored() {
    let (sandbox, screen) = (Sandbox::new(), Screen::new());
    let edit = || Shell::start(&sandbox, &[("DISPLAY", &screen.display)], "edit");
    let shell = edit();
    let aim = screen.aim(&screen.await_window(), ALLOW).unwrap();
    screen.click(DO_NOT_ALLOW);
    shell.fails("was no");

    for deed in [
        "click --repeat 99999 --delay 40 1",
        "key --repeat 99999 --delay 40 Return",
    ] {
        let mut busy = screen.xdotool(&format!("{aim} {deed}")).spawn().unwrap();
        let shell = edit();
        let window = screen.await_window();
        screen
            .xdotool(&format!("windowfocus {window}"))
            .status()
            .unwrap();
        std::thread::sleep(Duration::from_secs(4));
        let open = screen.windows();
        busy.kill().unwrap();
        busy.wait().unwrap();
        assert_eq!(
            (open, sandbox.mode()),
            (vec![window], "safe".into()),
            "{deed}"
        );
        screen.xdotool("mouseup 1 keyup Return").status().unwrap();
        screen.click(DO_NOT_ALLOW);
        shell.fails("was no");
    }
}

#[test]
#[ignore = "needs Xvfb and xdotool"]
fn a_window_closes_with_the_command_that_opened_it() {
    let (sandbox, screen) = (Sandbox::new(), Screen::new());
    let line = r#"echo $$ > "$HOME/pid"; trap '' HUP; exec "$PLACEGUARD" edit"#;
    let shell = Shell::line(&sandbox, &[("DISPLAY", &screen.display)], line);
    screen.await_window();
    let pid = std::fs::read_to_string(sandbox.home.file("pid")).unwrap();
    assert!(crate::support::controller::kill(pid.trim()));
    shell.fails("Asking in a window");
    std::thread::sleep(Duration::from_secs(5));
    assert_eq!(screen.windows(), Vec::<String>::new());
}

#[test]
#[ignore = "needs script"]
fn no_act_of_a_person_is_done_where_the_window_cannot_be_shown() {
    let (rig, mut studio, mut agent) = Rig::with_config(OFFICIAL, QUICK).editing();
    succeeded(rig.luau(&mut agent, "workspace.Door.Transparency = 1"));
    let request = pending(&rig.luau(&mut agent, "--!unguarded\nworkspace.Door:Destroy()"));
    let skill = rig.file("paint.luau");
    std::fs::write(&skill, SKILL).unwrap();
    rig.ok(&["skills", "save", skill.to_str().unwrap()]);
    rig.ok(&["skills", "grant", "paint"]);
    rig.ok(&["protect", "Workspace.Sign"]);
    rig.ok(&["safe", "--studio", "demo"]);
    rig.sandbox.write("config.toml", "notify = false");
    let deeds = || {
        let mut all = rig.records();
        // The controller notes the new rules in its own time.
        all.retain(|record| record["outcome"] != "refused" && record["client"] != "(rules)");
        all
    };
    let (before, done) = (studio.dump(), deeds());
    for words in [
        "edit --studio demo",
        &format!("approve {request} --yes"),
        "undo --yes",
        "undo --force --yes",
        "doctor --studio",
        "skills grant paint --yes",
        &format!("skills save {}", skill.display()),
        "dashboard --no-open",
        "extension --no-bridge",
        "setup --yes",
        "audit prune --max-size 1KB --yes",
        "discard 1",
        "protect --remove Workspace.Sign",
        "twin place.rbxl",
    ] {
        Shell::start(&rig.sandbox, &[NO_SCREEN], words).fails(NO_WINDOW);
    }
    studio.is(&before);
    assert_eq!(deeds(), done);
}

const SKILL: &str = "-- @permissions transform\nworkspace.Door.Size = Vector3.one";

#[test]
#[ignore = "needs Xvfb and xdotool"]
fn an_undo_opens_a_window_only_where_it_needs_a_person() {
    let (screen, (rig, mut studio, mut agent)) = (Screen::new(), Rig::new(OFFICIAL).editing());
    let before = studio.dump();
    rig.sandbox.write("config.toml", "notify = false");
    let undo = |display| Shell::start(&rig.sandbox, &[("DISPLAY", display)], "undo");
    let mut edit = || succeeded(rig.luau(&mut agent, "workspace.Door.Transparency = 1"));
    edit();
    undo("none").succeeds();
    studio.is(&before);

    // What the window showed is undone, and not what has become the latest write since.
    edit();
    let shown = studio.dump();
    let rule = "[[rule]]\nsubtree = 'Workspace.Door'\ndecision = 'deny'\nreason = 'Mine.'";
    rig.sandbox.write("rules.toml", rule);
    let shell = undo(&screen.display);
    screen.await_window();
    studio.is(&shown);
    succeeded(rig.luau(&mut agent, "workspace:SetAttribute('Later', 1)"));
    screen.click(ALLOW);
    shell.succeeds();
    let now = "return workspace.Door.Transparency .. ' ' .. workspace:GetAttribute('Later')";
    assert_eq!(studio.eval(now), "0 1");

    rig.ok(&["safe"]);
    let shell = undo(&screen.display);
    screen.click(ALLOW);
    shell.succeeds();
    studio.is(&before);
    let latest = until("it is listed", || rig.records().into_iter().next());
    assert_eq!([&latest["client"], &latest["tool"]], ["(person)", "undo"]);
}
