//! Which binary a terminal starts for the word `placeguard`, and how to make that ours.

use std::path::{Path, PathBuf};

use super::binary::version_of;
use super::machine::{Machine, System, same_file};
use crate::model::this_version;

/// In the order in which a shell tries them. npx adds a folder of its own, for one command only.
pub(super) fn programs() -> Vec<PathBuf> {
    let found = which::which_all("placeguard").into_iter().flatten();
    let is_npx = |path: &Path| path.iter().any(|part| part == "node_modules");
    found.filter(|it| it.is_absolute() && !is_npx(it)).collect()
}

/// What the person must do before typing `placeguard` starts this release, if anything.
pub fn advice(machine: &Machine) -> Option<String> {
    let Some(first) = programs().into_iter().next() else {
        let shell = std::env::var("SHELL").unwrap_or_default();
        let (terminal, line) = extension(machine.system, &shell);
        return Some(format!(
            "So that you can type `placeguard` anywhere, run this{terminal} and open a new terminal:\n{line}"
        ));
    };
    if same_file(&first, Path::new(&machine.program)) {
        return None;
    }
    let other = version_of(&first).filter(|it| *it != this_version())?;
    let first = first.display();
    Some(format!(
        "Typing `placeguard` starts {first}, which is version {other}. Update or uninstall that one."
    ))
}

/// Where to type it, and the line that adds `program::usual_place` to the `PATH` for good.
fn extension(system: System, shell: &str) -> (&'static str, String) {
    let append = |file| format!(r#"echo 'export PATH="$HOME/.local/bin:$PATH"' >> ~/{file}"#);
    let line = match (system, shell.rsplit('/').next().unwrap_or_default()) {
        (System::Windows, _) => {
            let line = r#"[Environment]::SetEnvironmentVariable('Path', "$env:USERPROFILE\.local\bin;" + [Environment]::GetEnvironmentVariable('Path', 'User'), 'User')"#;
            return (" in PowerShell", line.to_owned());
        }
        (_, "fish") => "fish_add_path ~/.local/bin".to_owned(),
        (_, "zsh") => append(".zshrc"),
        (System::Macos, "bash") => append(".bash_profile"),
        (_, "bash") => append(".bashrc"),
        _ => append(".profile"),
    };
    ("", line)
}
