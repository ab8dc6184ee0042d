//! A home of placeguard's, with its limit on the rate of calls lifted.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::Value;

const CONFIG: &str =
    "require_terminal = false\n[limits]\ncalls_per_second = 1000000\nburst = 1000000\n";

pub struct Home(tempfile::TempDir);

impl Home {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("config.toml"), CONFIG).unwrap();
        Self(folder)
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_placeguard"));
        command.args(arguments).env("PLACEGUARD_HOME", self.path());
        command
    }

    pub fn run(&self, arguments: &[&str]) -> String {
        let output = self.command(arguments).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// Installs our plugin in `folder`, and gives its file.
    pub fn install_plugin(&self, folder: &Path) -> PathBuf {
        let mut setup = self.command(&["setup", "--plugin", folder.to_str().unwrap()]);
        // A binary on the PATH is not copied into the user's folder.
        let built = Path::new(env!("CARGO_BIN_EXE_placeguard"));
        setup.env("PATH", built.parent().unwrap());
        assert!(setup.output().unwrap().status.success());
        folder.read_dir().unwrap().next().unwrap().unwrap().path()
    }

    /// How many writes the journal has as applied.
    pub fn applied(&self) -> usize {
        let journal = self.run(&["audit", "--json", "--limit", "100000"]);
        journal.matches(r#""outcome":"applied""#).count()
    }

    /// How many records the journal holds, once all that has been logged is in it.
    pub fn records(&self) -> u64 {
        let newest = self.run(&["audit", "--json", "--limit", "1"]);
        let newest: Value = serde_json::from_str(&newest).unwrap_or_default();
        newest["id"].as_u64().unwrap_or(0)
    }

    pub fn await_exit(&self) {
        let lock = std::fs::File::create(self.path().join("controller.lock")).unwrap();
        let start = Instant::now();
        while lock.try_lock().is_err() {
            assert!(start.elapsed().as_secs() < 60, "the controller stays");
            std::thread::sleep(Duration::from_millis(20));
        }
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.await_exit();
        }
    }
}
