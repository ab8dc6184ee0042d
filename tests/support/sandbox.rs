//! A temporary home, and the binary run in it at a fixed time.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::{Command, Stdio};

use placeguard::home::Home;
use placeguard::journal::{Journal, Retention};

pub const NOW: &str = "2026-12-01T14:05:00Z";

/// A `PATH` with these folders and the built binary, which `setup` then leaves where it is.
pub fn path_with(folders: impl AsRef<OsStr>) -> OsString {
    let built = Path::new(env!("CARGO_BIN_EXE_placeguard")).parent();
    let all = built.map(Path::to_owned).into_iter();
    std::env::join_paths(all.chain(std::env::split_paths(&folders))).unwrap()
}

pub struct Sandbox {
    pub home: Home,
    _folder: tempfile::TempDir,
}

impl Sandbox {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self {
            home: Home::at(folder.path()).unwrap(),
            _folder: folder,
        }
    }

    /// A home whose commands take the test for a person.
    pub fn attended() -> Self {
        let sandbox = Self::new();
        sandbox.write("config.toml", "require_terminal = false\n");
        sandbox
    }

    /// The general mode, as `status` gives it.
    pub fn mode(&self) -> serde_json::Value {
        self.json(&["status", "--json"])[0]["mode"].take()
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.home.file(name), content).unwrap();
    }

    pub fn journal(&self) -> Journal {
        Journal::open(&self.home).unwrap()
    }

    /// The journal's file, by a route that is not the journal's own code.
    pub fn database(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.home.file("journal.db")).unwrap()
    }

    /// Prunes every record so far, and leaves nothing of them in the file.
    pub fn prune(&self) {
        let journal = self.journal();
        let retention = Retention {
            since: Some(jiff::Timestamp::now()),
            bytes: None,
        };
        journal
            .prune(&journal.plan_prune(retention).unwrap())
            .unwrap();
        journal.compact().unwrap();
    }

    /// Copies the journal out as one file. No controller may be running.
    pub fn keep_journal(&self, to: &Path) {
        let fold_in = "PRAGMA wal_checkpoint(TRUNCATE)";
        self.database().query_row(fold_in, [], |_| Ok(())).unwrap();
        std::fs::write(to, std::fs::read(self.home.file("journal.db")).unwrap()).unwrap();
    }

    pub fn take_journal(&self, from: &Path) {
        self.write("journal.db", std::fs::read(from).unwrap());
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_placeguard"));
        command
            .args(args)
            .env("PLACEGUARD_HOME", self.home.root())
            .env("PLACEGUARD_TEST_NOW", NOW)
            .env("TZ", "UTC")
            .env(
                "PATH",
                path_with(std::env::var_os("PATH").unwrap_or_default()),
            )
            // `status` and `doctor` read the MCP clients' configs, which must not be the real user's.
            .envs(["HOME", "USERPROFILE"].map(|name| (name, self.home.file("user"))))
            .env_remove("CLICOLOR_FORCE")
            .env_remove("NO_COLOR")
            .env_remove("DISPLAY")
            .env_remove("WAYLAND_DISPLAY")
            .stdin(Stdio::null());
        command
    }

    /// Stdout, then stderr, then the exit code if it is not 0.
    pub fn run(&self, args: &[&str]) -> String {
        let output = self.command(args).output().unwrap();
        let mut text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        if !output.status.success() {
            text += &format!("[exit {}]\n", output.status.code().unwrap());
        }
        self.without_home(&text)
    }

    pub fn json(&self, args: &[&str]) -> Vec<serde_json::Value> {
        let output = self.command(args).output().unwrap();
        let lines = String::from_utf8(output.stdout).unwrap();
        lines
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    pub fn without_home(&self, text: &str) -> String {
        let home = format!(
            "{}{}",
            self.home.root().display(),
            std::path::MAIN_SEPARATOR
        );
        text.replace(&home, "HOME/")
    }
}
