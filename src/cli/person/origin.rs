//! Where this command came from: its environment, and the programs above it.

use std::collections::BTreeMap;
use std::env::consts::EXE_SUFFIX;
use std::ffi::{OsStr, OsString};
use std::io::{IsTerminal, stdin};
use std::path::Path;
use std::sync::LazyLock;

use serde::Deserialize;
use sysinfo::{Process, ProcessRefreshKind, UpdateKind};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Known {
    shells: Vec<String>,
    node_launchers: Vec<String>,
    terminals: Vec<String>,
    remote: Vec<String>,
    markers: BTreeMap<String, String>,
}

#[expect(
    clippy::expect_used,
    reason = "the file is embedded, and the tests load it"
)]
static KNOWN: LazyLock<Known> = LazyLock::new(|| {
    toml::from_str(include_str!("../../../policy/person.toml")).expect("a valid list of programs")
});

/// The agent whose marker is in the environment.
pub fn marked_agent() -> Option<&'static str> {
    let is_set = |name: &str| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    // From the last, so that an agent's own marker comes before AI_AGENT.
    let mut markers = KNOWN.markers.iter().rev();
    markers.find_map(|(name, agent)| is_set(name).then_some(agent.as_str()))
}

/// Whether Windows has opened a console for this program alone, which closes when it ends.
pub fn was_double_clicked() -> bool {
    cfg!(windows) && stdin().is_terminal() && Ancestors::of_this_process().begin_with_explorer()
}

struct Program {
    /// Those of its file and of its process, which differ for a script.
    names: [String; 2],
    /// The first two words of its command line.
    words: Vec<String>,
    has_display: bool,
}

impl Program {
    fn of(process: &Process) -> Self {
        let file = process.exe().and_then(Path::file_name);
        let names = [file.unwrap_or(process.name()), process.name()];
        let is_display = |variable: &OsString| {
            let variable = variable.to_string_lossy();
            let pair = variable.split_once('=');
            pair.is_some_and(|(name, value)| crate::desktop::is_display(name, OsStr::new(value)))
        };
        Self {
            names: names.map(|name| name.to_string_lossy().into_owned()),
            words: (process.cmd().iter().take(2))
                .map(|word| word.to_string_lossy().into_owned())
                .collect(),
            has_display: process.environ().iter().any(is_display),
        }
    }

    fn only_starts_others(&self) -> bool {
        let is_launcher = |name: &String| match self.words.as_slice() {
            [title, ..] if title.starts_with(&format!("{name} ")) => true,
            [_, script] => Path::new(script).file_stem() == Some(name.as_ref()),
            _ => false,
        };
        self.is_among(&KNOWN.shells)
            || (self.is_among(&["node".to_owned()]) && KNOWN.node_launchers.iter().any(is_launcher))
    }

    fn is_among(&self, list: &[String]) -> bool {
        self.names.iter().any(|name| {
            let name = name.to_lowercase();
            let name = name.strip_suffix(EXE_SUFFIX).unwrap_or(&name);
            list.iter().any(|known| known == name)
        })
    }
}

/// The programs above this process, its parent first. It ends where the system shows no more.
pub struct Ancestors(Vec<Program>);

impl Ancestors {
    pub fn of_this_process() -> Self {
        let wanted = ProcessRefreshKind::nothing()
            .without_tasks()
            .with_exe(UpdateKind::Always)
            .with_cmd(UpdateKind::Always)
            .with_environ(UpdateKind::Always);
        Self(
            crate::os::ancestry(wanted, Program::of)
                .into_iter()
                .skip(1)
                .collect(),
        )
    }

    fn begin_with_explorer(&self) -> bool {
        (self.0.first()).is_some_and(|parent| parent.is_among(&["explorer".to_owned()]))
    }

    fn beyond_shells(&self) -> impl Iterator<Item = &Program> {
        (self.0.iter()).filter(|program| !program.only_starts_others())
    }

    /// Whether only shells stand between this process and a known terminal program.
    pub fn are_a_terminal(&self) -> bool {
        (self.beyond_shells().next()).is_some_and(|program| program.is_among(&KNOWN.terminals))
    }

    /// An agent may pass less of the environment on than it has.
    pub fn are_on_a_desktop(&self) -> bool {
        match cfg!(any(windows, target_os = "macos")) {
            true => !self.0.iter().any(|it| it.is_among(&KNOWN.remote)),
            false => crate::desktop::is_there() || self.0.iter().any(|it| it.has_display),
        }
    }

    /// It reads like "node, inside Code".
    pub fn describe(&self) -> String {
        let files = self.beyond_shells().map(
            |Program {
                 names: [file, _], ..
             }| file.as_str(),
        );
        let mut files = Vec::from_iter(files);
        files.dedup();
        match files.as_slice() {
            [] => "a program that placeguard cannot see".to_owned(),
            [only] => (*only).to_owned(),
            [nearest, next, ..] => format!("{nearest}, inside {next}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn under(chain: &str) -> Ancestors {
        let program = |line: &str| {
            let (name, script) = line.split_once(':').unwrap_or((line, ""));
            Program {
                names: [format!("{name}{EXE_SUFFIX}"), String::new()],
                words: vec![name.to_owned(), script.to_owned()],
                has_display: false,
            }
        };
        Ancestors(chain.split_whitespace().map(program).collect())
    }

    #[test]
    fn only_shells_may_stand_between_a_terminal_and_the_command() {
        for chain in [
            "pwsh WindowsTerminal explorer",
            "placeguard cmd PowerShell explorer",
            "zsh login",
            "node:bin/placeguard.js cmd node:bin/npx-cli.js pwsh WindowsTerminal",
            "sudo bash gnome-terminal-server systemd",
        ] {
            assert!(under(chain).are_a_terminal(), "{chain}");
        }
        for chain in [
            "",
            "bash bash",
            "pwsh node pwsh WindowsTerminal",
            "pwsh Code Code explorer",
            "zsh tmux",
            "node:bin/placeguard sh node:bin/npx zsh node:bin/gemini zsh login",
            "python:placeguard.py zsh login",
            "bash script bash xterm",
        ] {
            assert!(!under(chain).are_a_terminal(), "{chain}");
        }
    }

    #[test]
    fn a_double_click_has_no_shell_between_explorer_and_the_command() {
        assert!(under("Explorer").begin_with_explorer());
        assert!(!under("powershell explorer").begin_with_explorer());
        assert!(!under("").begin_with_explorer());
    }

    #[test]
    fn a_question_names_the_nearest_programs_that_are_not_shells() {
        let said = under("bash node node zsh Code launchd").describe();
        assert_eq!(said.replace(".exe", ""), "node, inside Code");
    }
}
