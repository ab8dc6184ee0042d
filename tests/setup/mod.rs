//! `placeguard setup`, `doctor` and `completions`, run in a user's folder of their own.

mod chrrxs;
mod denials;
mod doctor;
mod entries;
mod files;
#[cfg(unix)]
mod hooks;
mod places;
mod plugins;
#[cfg(unix)]
mod program;
mod removal;
mod script_sync;

use std::ops::Deref;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use crate::scenarios::rig::{Bridge, OFFICIAL, Rig, said};
use crate::support::client::Client;

const PROGRAM: &str = env!("CARGO_BIN_EXE_placeguard");
/// macOS fixes it, and the other systems are told it.
const SUPPORT: &str = "Library/Application Support";

const CURSOR: &str = ".cursor/mcp.json";
const CODEX: &str = ".codex/config.toml";
const CLAUDE: &str = ".claude.json";
const PACKAGE: &str = "@chrrxs/robloxstudio-mcp@latest";

struct Desk(Rig);

impl Deref for Desk {
    type Target = Rig;

    fn deref(&self) -> &Rig {
        &self.0
    }
}

fn direct() -> Value {
    json!({ "command": "npx", "args": ["-y", PACKAGE] })
}

impl Desk {
    fn new() -> Self {
        Self::on(OFFICIAL)
    }

    fn on(bridge: Bridge) -> Self {
        let desk = Self(Rig::new(bridge));
        std::fs::create_dir(desk.file("game")).unwrap();
        desk
    }

    fn placeguard(&self, args: &[&str]) -> Command {
        let mut command = self.command(args);
        command
            .current_dir(self.file("game"))
            .env("USERPROFILE", self.file(""))
            .env("LOCALAPPDATA", self.file("Local"))
            .env("APPDATA", self.file(SUPPORT))
            .env("XDG_CONFIG_HOME", self.file(SUPPORT))
            .env_remove("CLAUDE_CONFIG_DIR")
            .env_remove("CLAUDE_CODE_PLUGIN_CACHE_DIR")
            .env_remove("GEMINI_CLI_HOME")
            .env_remove("CODEX_HOME");
        command
    }

    /// All that it printed, and whether it succeeded.
    fn try_to(&self, args: &[&str]) -> (String, bool) {
        said(&mut self.placeguard(args))
    }

    #[track_caller]
    fn does(&self, args: &[&str]) -> String {
        let (printed, succeeded) = self.try_to(args);
        assert!(succeeded, "{args:?}: {printed}");
        printed
    }

    #[track_caller]
    fn refuses(&self, args: &[&str], saying: &str) -> String {
        let (printed, succeeded) = self.try_to(args);
        assert!(!succeeded && printed.contains(saying), "{printed}");
        printed
    }

    #[track_caller]
    fn set_up(&self) -> String {
        self.does(&["setup", "--yes"])
    }

    #[track_caller]
    fn remove(&self) -> String {
        self.does(&["setup", "--remove", "--yes"])
    }

    fn put(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let file = self.file(name);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(&file, content).unwrap();
        file
    }

    fn put_servers(&self, name: &str, servers: Value) {
        self.put(name, format!("{:#}\n", json!({ "mcpServers": servers })));
    }

    fn text(&self, name: &str) -> String {
        std::fs::read_to_string(self.file(name)).unwrap()
    }

    /// A config by a strict parser, which is not the one that edited it.
    fn config(&self, name: &str) -> Value {
        let text = self.text(name);
        let text = text.trim_start_matches('\u{feff}');
        if name.ends_with(".toml") {
            return toml::from_str(text).unwrap();
        }
        let idle = regex_lite::Regex::new(r"(?m)(^|\s)//.*|/\*.*?\*/").unwrap();
        let last_comma = regex_lite::Regex::new(r",(\s*[\]}])").unwrap();
        let text = idle.replace_all(text, "");
        serde_json::from_str(&last_comma.replace_all(&text, "$1")).unwrap()
    }

    fn servers(&self, name: &str) -> Value {
        self.config(name)["mcpServers"].take()
    }

    fn home(&self) -> &str {
        self.sandbox.home.root().to_str().unwrap()
    }

    /// Starts an entry as a client with none of our environment would.
    fn start(&self, entry: &Value) -> Client {
        let mut command = Command::new(entry["command"].as_str().unwrap());
        let arguments = entry["args"].as_array().into_iter().flatten();
        command.args(arguments.map(|word| word.as_str().unwrap()));
        self.environment(&mut command);
        command.env_remove("PLACEGUARD_HOME").env_remove("PATH");
        for (name, value) in entry["env"].as_object().into_iter().flatten() {
            command.env(name, value.as_str().unwrap());
        }
        Client::start(command, "agent")
    }

    /// What a dry run that denies nothing finds open, as `finding fix`.
    fn not_covered(&self) -> Vec<String> {
        let (report, _) = self.try_to(&["setup", "--dry-run", "--no-deny", "--json"]);
        let report: Value = serde_json::from_str(&report).unwrap();
        let gaps = report["not_covered"].as_array().unwrap().iter();
        let line = |gap: &Value| {
            ["finding", "fix"]
                .map(|key| gap[key].as_str().unwrap())
                .join(" ")
        };
        gaps.map(line).collect()
    }

    /// What `doctor` says with this status of ways around the gate. It tries no client's bridge.
    fn bypasses(&self, status: &str) -> Vec<String> {
        let mut lines = with_status(&self.examine(&["--", "no-such-bridge"], &[]), status);
        lines.retain(|line| line.starts_with("bypass"));
        lines
    }

    /// The checks of `doctor`. Other tests' bridges run beside this one, so a process is left out
    /// unless it is one of `processes`.
    fn examine(&self, args: &[&str], processes: &[u32]) -> Vec<Value> {
        let (printed, succeeded) = self.try_to(&[&["doctor", "--json"], args].concat());
        let report: Value = serde_json::from_str(&printed).unwrap();
        let mut checks = report["checks"].as_array().unwrap().clone();
        assert_eq!(report["failed"], failures(&checks).len());
        assert_eq!(succeeded, report["failed"] == 0);
        checks.retain(|check| {
            let finding = check["finding"].as_str().unwrap();
            let is_ours = |pid| finding.starts_with(&format!("Process {pid} "));
            !finding.starts_with("Process ") || processes.iter().any(is_ours)
        });
        checks
    }
}

/// As `link: finding fix`.
fn with_status(checks: &[Value], status: &str) -> Vec<String> {
    let fitting = checks.iter().filter(|check| check["status"] == status);
    let line = |check: &Value| {
        let [link, finding, fix] =
            ["link", "finding", "fix"].map(|key| check[key].as_str().unwrap_or_default());
        format!("{link}: {finding} {fix}")
    };
    fitting.map(line).collect()
}

fn failures(checks: &[Value]) -> Vec<String> {
    with_status(checks, "failed")
}

/// There is one line for each list of words, in order, and it holds them all.
#[track_caller]
fn lines_hold(lines: &[String], wanted: &[&[&str]]) {
    let holds = |(line, words): (&String, &&[&str])| words.iter().all(|it| line.contains(it));
    assert!(
        lines.len() == wanted.len() && lines.iter().zip(wanted).all(holds),
        "{lines:#?}"
    );
}

#[test]
fn each_shell_completes_the_commands_that_people_use() {
    let desk = Desk::new();
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = desk.does(&["completions", shell]);
        assert!(script.contains("approvals") && script.contains("dry-run"));
        assert!(!script.contains("Started on demand") && !script.contains("__controller"));
    }
}
