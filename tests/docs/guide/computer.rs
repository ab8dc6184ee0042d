//! The reader's computer: Cursor, Studio and Roblox's own MCP server are installed, and placeguard
//! has never run. The headless Studio and the double of that server stand in for Roblox's programs.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::docs::read;
use crate::scenarios::rig::{IN_AN_EXPERIENCE, Studio, repository};
use crate::support::client::{Client, text, until};
use crate::support::controller::kill;
use crate::support::free_port;
use crate::support::official::{official_double, official_plugin};
use crate::support::terminal::Terminal;

const PROGRAM: &str = env!("CARGO_BIN_EXE_placeguard");
const SERVER: &str = "Applications/RobloxStudio.app/Contents/MacOS/StudioMCP";
const PROJECT: &str = r#"{
  "name": "Town",
  "tree": {
    "$className": "DataModel",
    "ReplicatedStorage": { "$path": "src/shared" },
    "ServerScriptService": { "$path": "src/server" }
  }
}"#;

pub struct Computer {
    user: tempfile::TempDir,
    port: u16,
    /// One in which it is afternoon, so that no date turns while the test runs.
    time_zone: String,
    agent: Option<Client>,
    studio: Option<Studio>,
    /// The id of the agent's call that has no reply yet.
    call: Option<u64>,
    reply: Option<String>,
}

fn luau(name: &str) -> String {
    read(&repository(&format!("fixtures/guide/{name}.luau")))
}

impl Computer {
    pub fn new() -> Self {
        let hour = jiff::Timestamp::now().as_second() / 3600 % 24;
        let computer = Self {
            user: tempfile::tempdir().unwrap(),
            port: free_port(),
            time_zone: format!("LOCAL{}", hour - 14),
            agent: None,
            studio: None,
            call: None,
            reply: None,
        };
        for folder in [".cursor", "town"] {
            std::fs::create_dir(computer.file(folder)).unwrap();
        }
        let (double, port) = (official_double(), computer.port);
        computer.write(
            SERVER,
            &format!("#!/bin/sh\nexec '{}' --port {port}\n", double.display()),
        );
        std::fs::set_permissions(computer.file(SERVER), PermissionsExt::from_mode(0o755)).unwrap();
        computer
    }

    fn file(&self, name: &str) -> PathBuf {
        self.user.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::create_dir_all(self.file(name).parent().unwrap()).unwrap();
        std::fs::write(self.file(name), text).unwrap();
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        // `Terminal` could not copy an `env_clear`.
        for (name, _) in std::env::vars_os() {
            command.env_remove(name);
        }
        let folder = Path::new(PROGRAM).parent().unwrap();
        command
            .env("PATH", format!("{}:/usr/bin:/bin", folder.display()))
            .env("HOME", self.user.path())
            .env("TZ", &self.time_zone)
            .envs([("TERM", "dumb"), ("NO_COLOR", "1")])
            .current_dir(self.file("town"));
        command
    }

    /// With the paths that a reader would have.
    fn as_printed(&self, output: &str) -> String {
        let folder = Path::new(PROGRAM).parent().unwrap();
        let output = output.replace(folder.to_str().unwrap(), "/home/you/.cargo/bin");
        let output = output.replace(self.user.path().to_str().unwrap(), "/home/you");
        let lines = output.trim_end().lines();
        lines.map(|line| format!("{}\n", line.trim_end())).collect()
    }

    pub fn type_in(&self, line: &str) -> (String, bool) {
        assert!(line.starts_with("placeguard"), "{line}");
        let (shown, succeeded) = Terminal::start(&self.command("sh"), line).finish();
        (self.as_printed(&shown), succeeded)
    }

    pub fn reply(&mut self) -> String {
        let reply = self.reply.take().unwrap();
        self.as_printed(&reply)
    }

    /// A script's name is that of a file in `fixtures/guide`.
    pub fn act(&mut self, direction: &str) {
        match direction.split_once(": ").unwrap_or((direction, "")) {
            ("open", "Cursor") => self.open_cursor(),
            ("open", "Studio") => self.open_studio(),
            ("prompt", prompt) => self.prompt(prompt),
            ("agent", script) => self.agent_runs(script, false),
            ("agent is stopped", script) => self.agent_runs(script, true),
            ("agent asks", script) => self.agent_asks(script),
            ("agent finishes", "") => self.await_reply(false),
            ("call ends", "") => self.await_records(),
            ("by hand", script) => drop(self.studio.as_mut().unwrap().eval(&luau(script))),
            ("save", "") => {
                let file = self.file("Town.rbxlx");
                self.studio.as_mut().unwrap().save(&file);
            }
            ("crash", "") => {
                self.studio = None;
                self.await_studios(0);
            }
            ("Rojo project", "") => {
                self.write("town/default.project.json", PROJECT);
                for folder in ["town/src/shared", "town/src/server"] {
                    std::fs::create_dir_all(self.file(folder)).unwrap();
                }
            }
            ("edit", file) => {
                let file = format!("town/{file}");
                self.write(&file, &format!("--!strict\n{}", read(&self.file(&file))));
            }
            _ => panic!("unknown direction: {direction}"),
        }
    }

    /// Starts the entry that `setup` wrote.
    fn open_cursor(&mut self) {
        let config: Value = serde_json::from_str(&read(&self.file(".cursor/mcp.json"))).unwrap();
        let entry = &config["mcpServers"]["Roblox_Studio"];
        let mut command = self.command(entry["command"].as_str().unwrap());
        let arguments = entry["args"].as_array().unwrap().iter();
        command.args(arguments.map(|it| it.as_str().unwrap()));
        self.agent = Some(Client::start(command, "cursor"));
    }

    fn open_studio(&mut self) {
        let mut command = self.command(PROGRAM);
        command.args(["headless", "--stdio", "--fps", "0", "--plugin"]);
        command.arg(official_plugin()).args(IN_AN_EXPERIENCE);
        command.args(["--set", &format!("official_port={}", self.port)]);
        command.args(["--set", "name=Town", "--set", "place_id=1818"]);
        let saved = Some(self.file("Town.rbxlx")).filter(|it| it.exists());
        command.arg(saved.unwrap_or_else(|| repository("fixtures/demo.rbxlx")));
        self.studio = Some(Studio(Client::start(command, "person")));
        self.await_studios(1);
    }

    fn status(&self) -> Value {
        let output = self.command(PROGRAM).args(["status", "--json"]).output();
        let status = serde_json::from_slice::<Value>(&output.unwrap().stdout);
        status.unwrap_or_default()
    }

    fn studios(&self) -> Option<Vec<Value>> {
        self.status()["controller"]["bridges"][0]["studios"]
            .as_array()
            .cloned()
    }

    fn await_studios(&self, count: usize) {
        until("Studio has come or gone", || {
            self.studios().filter(|it| it.len() == count)
        });
    }

    fn await_records(&self) {
        until("no call is under way", || {
            let output = self.command(PROGRAM).args(["audit", "--json"]).output();
            let records = String::from_utf8(output.unwrap().stdout).unwrap();
            (!records.contains(r#""outcome":"pending""#)).then_some(())
        });
    }

    fn prompt(&self, prompt: &str) {
        self.write(
            "prompt.json",
            &json!({ "prompt": prompt, "cwd": self.file("town") }).to_string(),
        );
        let hooks: Value = serde_json::from_str(&read(&self.file(".cursor/hooks.json"))).unwrap();
        let hook = hooks["hooks"]["beforeSubmitPrompt"][0]["command"].as_str();
        let prompts = self.file(".local/share/placeguard/prompts");
        // The hook gives up after a second, which a busy machine can take.
        until("the hook has kept the prompt", || {
            let input = std::fs::File::open(self.file("prompt.json")).unwrap();
            let mut shell = self.command("sh");
            assert!(
                shell
                    .args(["-c", hook.unwrap()])
                    .stdin(input)
                    .status()
                    .unwrap()
                    .success()
            );
            let mut kept = std::fs::read_dir(&prompts).ok()?.flatten();
            kept.find(|it| read(&it.path()).contains(prompt))
        });
    }

    fn agent_runs(&mut self, script: &str, is_stopped: bool) {
        self.agent_sends(script);
        self.await_reply(is_stopped);
    }

    fn agent_asks(&mut self, script: &str) {
        self.agent_sends(script);
        until("the request waits", || {
            (self.status()["waiting"] == 1).then_some(())
        });
    }

    fn agent_sends(&mut self, script: &str) {
        let studio = self.studios().unwrap()[0]["id"].take();
        let arguments =
            json!({ "code": luau(script), "datamodel_type": "Edit", "studio_id": studio });
        self.call = Some(
            self.agent
                .as_mut()
                .unwrap()
                .send_call("execute_luau", arguments),
        );
    }

    fn await_reply(&mut self, is_stopped: bool) {
        let result = self.agent.as_mut().unwrap().wait(self.call.take().unwrap());
        assert_eq!(result["isError"] == true, is_stopped, "{result}");
        self.reply = Some(text(&result));
    }
}

impl Drop for Computer {
    fn drop(&mut self) {
        (self.agent, self.studio) = (None, None);
        if let Some(pid) = self.status()["controller"]["pid"].as_u64() {
            kill(&pid.to_string());
        }
    }
}
