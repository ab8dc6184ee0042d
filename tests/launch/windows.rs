//! Batch files, `cmd.exe /c`, and Studio's `mcp.bat`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use serde_json::json;

use super::{Machine, complaint, connect};

const ROBLOX: &str = "AppData/Local/Roblox";
const DOCUMENTED: [&str; 3] = ["cmd.exe", "/c", r"%LOCALAPPDATA%\Roblox\mcp.bat"];

/// Wine keeps a folder's access list as its Unix mode, and has no working `icacls`.
fn under_wine(script: &str, folder: &Path) -> Option<String> {
    let prefix = std::env::var("WINEPREFIX").ok()?;
    let (drive, path) = folder.to_str().unwrap().split_at(2);
    let path = path.replace('\\', "/");
    let path = format!("{prefix}/dosdevices/{}{path}", drive.to_lowercase());
    // Wine starts a Unix program, but cannot wait for it or read its output.
    let script = format!(r#"{script} > "$0.draft"; /bin/mv "$0.draft" "$0.answer""#);
    let _ = Command::new(r"Z:\bin\sh")
        .args(["-c", &script, &path])
        .status();
    let answer = folder.with_added_extension("answer");
    let read = || std::fs::read_to_string(&answer).ok();
    let said = crate::support::client::until("the shell answers", read);
    std::fs::remove_file(answer).unwrap();
    Some(said)
}

fn icacls(folder: &Path, arguments: &[&str]) -> String {
    let output = Command::new("icacls")
        .arg(folder)
        .args(arguments)
        .output()
        .unwrap();
    assert!(output.status.success());
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// On Windows itself: two entries, the user's and the system's, and none inherited.
pub fn is_private(folder: &Path) -> bool {
    match under_wine(r#"/usr/bin/stat -c %a "$0""#, folder) {
        Some(mode) => mode.trim().ends_with('0'),
        None => {
            let list = icacls(folder, &[]);
            list.matches(":(").count() == 2 && !list.contains("(I)")
        }
    }
}

pub fn open_to_all(folder: &Path) {
    under_wine(r#"/bin/chmod 755 "$0""#, folder)
        .unwrap_or_else(|| icacls(folder, &["/grant", "*S-1-1-0:(OI)(CI)R"]));
}

#[test]
fn npx_starts_however_it_is_spelled_and_its_arguments_stay_text() {
    let machine = Machine::new();
    machine.install("nodejs/node.exe");
    machine.write("nodejs/npx", "#!/bin/sh\n");
    let script = machine.write("nodejs/npx.cmd", "@ECHO OFF\r\n\"%~dp0node.exe\" %*\r\n");
    let spellings: [&[&str]; 5] = [
        &["npx"],
        &["NPX.cmd"],
        &[script.to_str().unwrap()],
        &["cmd", "/c", "npx"],
        &["cmd.exe", "/d", "/s", "/C", r"%HOME%\nodejs\npx.cmd"],
    ];
    let arguments = ["-y", "@scope/bridge@latest", "a b", "x&y", "p|q", "é"];
    let mut clients = Vec::new();
    for (number, spelling) in spellings.into_iter().enumerate() {
        let mut command = machine.mcp(&[spelling, &arguments].concat());
        command
            .env("Path", script.parent().unwrap())
            .env_remove("PATHEXT");
        clients.push(connect(command));
        let given = &machine.start(number).report()["arguments"];
        assert_eq!(given, &json!(arguments), "{spelling:?}");
    }
}

#[test]
fn a_line_that_needs_a_shell_is_left_to_it() {
    let machine = Machine::new();
    let program = machine.install("bin/bridge.exe");
    let line = ["cmd", "/c", "bridge", "one", "2>nul", "&&", "exit"];
    let mut command = machine.mcp(&line);
    command.env("PATH", program.parent().unwrap());
    let _client = connect(command);
    assert_eq!(machine.start(0).report()["arguments"], json!(["one"]));
}

fn install_version(machine: &Machine, name: &str, days_old: u64, with_studio: bool) -> PathBuf {
    let folder = format!("{ROBLOX}/Versions/{name}");
    if with_studio {
        machine.write(&format!("{folder}/RobloxStudioBeta.exe"), "");
    }
    let server = machine.install(&format!("{folder}/StudioMCP.exe"));
    let time = SystemTime::now() - Duration::from_secs(days_old * 86_400);
    let file = std::fs::File::options().write(true).open(&server).unwrap();
    file.set_modified(time).unwrap();
    server
}

/// In a Western code page, so that the profile's name is not valid UTF-8.
fn write_launcher(machine: &Machine, version: &str) -> PathBuf {
    let profile = machine.profile.display();
    let server = format!(r"{profile}\AppData\Local\Roblox\Versions\{version}\StudioMCP.exe");
    let script = format!("@echo off\r\nif exist \"{server}\" ( \"{server}\" %* )\r\n");
    let bytes: Vec<u8> = script.chars().map(|letter| letter as u8).collect();
    machine.write(&format!("{ROBLOX}/mcp.bat"), bytes)
}

#[test]
fn the_official_launcher_starts_the_version_that_it_names_however_it_is_spelled() {
    let machine = Machine::new();
    let named = install_version(&machine, "version-a", 9, true);
    install_version(&machine, "version-b", 1, true);
    let launcher = write_launcher(&machine, "version-a");
    let spellings: [&[&str]; 5] = [
        &DOCUMENTED,
        &["cmd.exe", "/c", launcher.to_str().unwrap()],
        &["cmd.exe", "/c", r"cd /d %LOCALAPPDATA%\Roblox && .\mcp.bat"],
        &[r"%LocalAppData%\Roblox\mcp.bat"],
        &[launcher.to_str().unwrap()],
    ];
    let mut clients = Vec::new();
    for (number, spelling) in spellings.into_iter().enumerate() {
        clients.push(connect(machine.mcp(spelling)));
        let program = &machine.start(number).report()["program"];
        assert_eq!(program, &json!(named), "{spelling:?}");
    }
}

#[test]
fn a_stale_launcher_gives_way_to_the_newest_server_beside_a_studio() {
    let machine = Machine::new();
    install_version(&machine, "version-a", 9, true);
    let newest = install_version(&machine, "version-b", 5, true);
    install_version(&machine, "version-c", 7, true);
    install_version(&machine, "version-d", 1, false);
    write_launcher(&machine, "version-gone");
    let _client = connect(machine.mcp(&DOCUMENTED));
    assert_eq!(machine.start(0).report()["program"], json!(newest));
}

#[test]
fn a_stale_or_missing_launcher_with_no_studio_is_named() {
    let machine = Machine::new();
    write_launcher(&machine, "version-gone");
    let said = complaint(machine.mcp(&DOCUMENTED));
    assert!(said.contains(r"Roblox\mcp.bat starts "), "{said}");
    assert!(
        said.contains(r"version-gone\StudioMCP.exe, which no longer exists"),
        "{said}"
    );

    let said = complaint(Machine::new().mcp(&DOCUMENTED));
    assert!(
        said.contains("Cannot read") && said.contains(r"Roblox\mcp.bat"),
        "{said}"
    );
}

#[test]
fn a_launcher_that_the_user_wrote_is_run_as_it_is() {
    let machine = Machine::new();
    install_version(&machine, "version-a", 1, true);
    machine.install(&format!("{ROBLOX}/own.exe"));
    machine.write(&format!("{ROBLOX}/mcp.bat"), "@\"%~dp0own.exe\" mine\r\n");
    let _client = connect(machine.mcp(&DOCUMENTED));
    assert_eq!(machine.start(0).report()["arguments"], json!(["mine"]));
}
