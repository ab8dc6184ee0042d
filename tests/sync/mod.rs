//! `placeguard sync`, and Rojo's scripts. What is in the place is read through that Studio's own
//! command route.

mod projects;
mod pull;
mod push;
mod renames;
mod rojo;

use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use crate::plugin::rig::Installed;
use crate::scenarios::rig::{Client, Studio, said, until};

const CONFIG: &str = "ReplicatedStorage/Config.luau";
const CONFIG_SCRIPT: &str = "game.ReplicatedStorage.Config";

/// The demo place in a Studio that has our plugin, in Safe mode, and an empty folder.
struct Project {
    agent: Client,
    studio: Studio,
    rig: Installed,
}

/// A `sync` that goes on, with what it prints in a file.
struct Watching(Child, PathBuf);

impl Project {
    fn new() -> Self {
        Self::configured("")
    }

    fn configured(config: &str) -> Self {
        let rig = Installed::new(config);
        let (studio, agent) = rig.connected(&[]);
        std::fs::create_dir(rig.file("game")).unwrap();
        Self { agent, studio, rig }
    }

    /// In Edit mode, with the place's scripts in the folder.
    fn pulled() -> Self {
        let project = Self::new();
        project.ok(&["--pull"]);
        project.rig.ok(&["edit"]);
        project
    }

    fn file(&self, name: &str) -> PathBuf {
        self.rig.file("game").join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.file(name).parent().unwrap()).unwrap();
        std::fs::write(self.file(name), content).unwrap();
    }

    #[track_caller]
    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.file(name)).unwrap()
    }

    fn command(&self, flags: &[&str]) -> Command {
        let mut command = self.rig.command(&["sync", "--no-bridge"]);
        command.arg(self.rig.file("game")).args(flags);
        command
    }

    fn once(&self, flags: &[&str]) -> (String, bool) {
        said(self.command(flags).arg("--once"))
    }

    #[track_caller]
    fn ok(&self, flags: &[&str]) -> String {
        let (printed, succeeded) = self.once(flags);
        assert!(succeeded, "{printed}");
        printed
    }

    #[track_caller]
    fn fails(&self, flags: &[&str], sayings: &[&str]) {
        let (printed, succeeded) = self.once(flags);
        assert!(!succeeded, "{printed}");
        for saying in sayings {
            assert!(printed.contains(saying), "{saying:?} is not in: {printed}");
        }
    }

    fn watch(&self, flags: &[&str]) -> Watching {
        let log = self.rig.file("watching.log");
        let mut command = self.command(flags);
        command
            .stdin(Stdio::null())
            .stdout(std::fs::File::create(&log).unwrap());
        let watching = Watching(command.spawn().unwrap(), log);
        watching.await_line("Watching");
        watching
    }

    /// A line for each instance in three services, with what no file shows of it.
    fn tree(&mut self) -> String {
        self.studio.eval(
            "local lines = {}
            for _, name in { 'ReplicatedStorage', 'ServerScriptService', 'StarterGui' } do
                for _, it in game:GetService(name):GetDescendants() do
                    local words = { it:GetFullName(), it.ClassName }
                    if it.ClassName == 'Script' then table.insert(words, it.RunContext.Name) end
                    if it:IsA('BaseScript') and not it.Enabled then table.insert(words, 'off') end
                    for key, value in it:GetAttributes() do table.insert(words, `{key}={value}`) end
                    for _, tag in it:GetTags() do table.insert(words, '#' .. tag) end
                    table.insert(lines, table.concat(words, ' '))
                end
            end
            table.sort(lines)
            return table.concat(lines, '\\n')",
        )
    }

    fn type_in_studio(&mut self, text: &str) {
        self.studio
            .eval(&format!("{CONFIG_SCRIPT}.Source = {text:?}"));
    }

    #[track_caller]
    fn await_config(&mut self, text: &str) {
        until(text, || {
            (self.studio.source(CONFIG_SCRIPT) == text).then_some(())
        });
    }
}

impl Watching {
    #[track_caller]
    fn await_line(&self, words: &str) {
        until(words, || {
            std::fs::read_to_string(&self.1)
                .unwrap()
                .contains(words)
                .then_some(())
        });
    }
}

impl Drop for Watching {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
        eprintln!("{}", std::fs::read_to_string(&self.1).unwrap_or_default());
    }
}
