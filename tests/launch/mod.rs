//! Starting and stopping bridges and the controller. `.ci/windows` runs these under Wine too.

mod commands;
mod home;
#[cfg(windows)]
mod jobs;
mod stored;
mod trees;
#[cfg(windows)]
mod windows;

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::support::client::{Client, until};
use crate::support::controller::{is_held, kill};
use crate::support::sandbox::Sandbox;

/// A user's computer: a home, a profile with an awkward name, and no Studio.
struct Machine {
    sandbox: Sandbox,
    profile: PathBuf,
    folder: tempfile::TempDir,
}

/// One start of the `tree-bridge` double.
struct Start(PathBuf);

impl Machine {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let profile = folder.path().join("Users").join("José A & B");
        std::fs::create_dir_all(&profile).unwrap();
        std::fs::create_dir(folder.path().join("starts")).unwrap();
        Self {
            sandbox: Sandbox::new(),
            profile,
            folder,
        }
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.sandbox.command(arguments);
        command
            .env("MCP_STARTS", self.folder.path().join("starts"))
            .env("HOME", &self.profile)
            .env("LOCALAPPDATA", self.profile.join("AppData").join("Local"))
            .envs(
                ["ProgramFiles", "ProgramFiles(x86)", "ProgramW6432"].map(|n| (n, &self.profile)),
            );
        command
    }

    fn mcp(&self, bridge: &[&str]) -> Command {
        self.command(&[&["mcp", "--"], bridge].concat())
    }

    /// Puts a file under the profile.
    fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.vacancy(name);
        std::fs::write(&path, content).unwrap();
        path
    }

    /// Puts the double under the profile. A link, where one can be made: Linux will not run a copy
    /// that another thread's child still holds open.
    fn install(&self, name: &str) -> PathBuf {
        let path = self.vacancy(name);
        #[cfg(unix)]
        std::os::unix::fs::symlink(double(), &path).unwrap();
        #[cfg(windows)]
        std::fs::copy(double(), &path).unwrap();
        path
    }

    fn vacancy(&self, name: &str) -> PathBuf {
        let path: PathBuf = self.profile.join(name).components().collect();
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    /// Waits for the double's start of this number, counted from 0.
    fn start(&self, number: usize) -> Start {
        let start = Start(self.folder.path().join("starts").join(number.to_string()));
        start.await_birth("bridge");
        start
    }

    fn endpoint(&self) -> Value {
        endpoint(self.sandbox.home.root())
    }
}

impl Drop for Machine {
    /// Sends the doubles away. Windows may not let the whole folder go while they run.
    fn drop(&mut self) {
        for start in std::fs::read_dir(self.folder.path().join("starts")).unwrap() {
            let _ = std::fs::remove_file(start.unwrap().path().join("stay"));
        }
    }
}

impl Start {
    fn report(&self) -> Value {
        serde_json::from_slice(&std::fs::read(self.0.join("report.json")).unwrap()).unwrap()
    }

    fn lives(&self, role: &str) -> bool {
        is_held(&self.0.join(role))
    }

    fn await_birth(&self, role: &str) {
        let born = || self.0.join(role).exists().then_some(());
        until(&format!("the {role} starts"), born);
    }

    fn await_death(&self, role: &str) {
        let dead = || (!self.lives(role)).then_some(());
        until(&format!("the {role} is gone"), dead);
    }
}

fn double() -> String {
    crate::support::example("tree-bridge")
}

fn endpoint(home: &Path) -> Value {
    serde_json::from_slice(&std::fs::read(home.join("controller.json")).unwrap()).unwrap()
}

/// Ends the controller with no chance to tidy up.
fn kill_controller(endpoint: &Value) {
    assert!(kill(&endpoint["pid"].to_string()));
}

/// A client whose bridge has answered.
fn connect(command: Command) -> Client {
    let mut client = Client::start(command, "test");
    client.request("tools/list", json!({}));
    client
}

/// What a client is told of a bridge that cannot start.
fn complaint(command: Command) -> String {
    let mut client = Client::spawn(command);
    let hello = json!({
        "protocolVersion": "2025-11-25",
        "capabilities": {},
        "clientInfo": { "name": "test", "version": "1" },
    });
    let asked = [("initialize", hello), ("tools/list", json!({}))];
    let mut errors = asked.into_iter().filter_map(|(method, params)| {
        let id = client.send(method, params);
        Some(client.response(id)["error"]["message"].as_str()?.to_owned())
    });
    errors.next().unwrap()
}

/// The message of a command that must fail.
fn refusal(mut command: Command) -> String {
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    String::from_utf8(output.stderr).unwrap()
}
