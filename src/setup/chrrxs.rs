//! A copy of the chrrxs bridge in the home, and that bridge's plugin in Studio's folder.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

use super::clients::plain;
use super::machine::{Machine, System, as_text};
use crate::home::Home;
use crate::os;
use crate::outside::Service;
use crate::problem::{Context, Problem, Result};
use crate::rpc::text_at;

pub const PACKAGE: &str = "@chrrxs/robloxstudio-mcp";
/// The one that placeguard's rules and tests are written for.
pub const VERSION: &str = "3.1.5";
pub const PLUGINS_VARIABLE: &str = "MCP_PLUGINS_DIR";

const OLDEST_NODE: u32 = 22;
const PLUGIN: &str = "MCPPlugin.rbxmx";
/// Its read-only edition, which its installer deletes.
const OTHER_PLUGIN: &str = "MCPInspectorPlugin.rbxmx";
const FOLDER: &str = "chrrxs";
/// In [`FOLDER`]: the plugins that Studio had before, and the path of the one that took their place.
const EARLIER: &str = "earlier-plugins";
const INSTALLED: &str = "plugin-path.txt";
const LAST_LINES: usize = 8;

pub struct Chrrxs {
    node: PathBuf,
    folder: PathBuf,
    plugin: PathBuf,
}

impl Chrrxs {
    /// Checks that it could be installed, and changes nothing.
    pub fn prepare(home: &Home, machine: &Machine) -> Result<Self> {
        let node = find("node")?;
        let version = run(Command::new(&node).arg("--version"), "Cannot run Node")?;
        let version = version.trim().trim_start_matches('v');
        let major = version.split('.').next();
        if major.and_then(|major| major.parse().ok()) < Some(OLDEST_NODE) {
            let cause = format!("{} is Node {version}.", node.display());
            return Err(needs_node(cause));
        }
        let chosen = std::env::var(PLUGINS_VARIABLE).ok();
        Ok(Self {
            node,
            folder: folder(home),
            plugin: plugin_file(machine, chosen.as_deref()),
        })
    }

    /// By absolute paths, so that it starts at once, with no `PATH` and no network.
    pub fn command(&self) -> Result<Vec<String>> {
        Ok(vec![as_text(&self.node)?, as_text(&self.script())?])
    }

    /// What [`Self::install`] would do, in words.
    pub fn missing(&self) -> Vec<String> {
        let (folder, plugin) = (self.folder.display(), self.plugin.display());
        let package = format!("Download {PACKAGE}@{VERSION} into {folder}, with npm.");
        let plugin = format!("Install chrrxs's Studio plugin as {plugin}.");
        let steps = [(self.has_package(), package), (self.has_plugin(), plugin)];
        let steps = steps.into_iter().filter(|(done, _)| !done);
        steps.map(|(_, step)| step).collect()
    }

    pub fn install(&self) -> Result<()> {
        const DOING: &str = "Cannot install chrrxs";
        if !self.has_package() {
            std::fs::create_dir_all(&self.folder).context(DOING)?;
            let mut npm = Command::new(find("npm")?);
            // No package needs an install script, so none may run one.
            npm.args(["install", "--ignore-scripts", "--save-exact"])
                .args(["--no-audit", "--no-fund", "--prefix"])
                .arg(&self.folder)
                .arg(format!("{PACKAGE}@{VERSION}"));
            run(npm.current_dir(&self.folder), DOING)?;
        }
        if !self.has_plugin() {
            let kept = self.keep_earlier_plugins();
            kept.context("Cannot back up chrrxs's plugin")?;
            // Unlike `--install-plugin`, this never falls back to a download.
            let mut installer = Command::new(&self.node);
            installer.arg(self.script()).arg("--install-bundled-plugin");
            run(&mut installer, "Cannot install chrrxs's plugin")?;
        }
        Ok(())
    }

    /// Only the first time: after that, the plugin is one that setup installed.
    fn keep_earlier_plugins(&self) -> io::Result<()> {
        if self.folder.join(INSTALLED).exists() {
            return Ok(());
        }
        std::fs::create_dir_all(self.folder.join(EARLIER))?;
        copy_plugins(&self.plugin, &self.folder.join(EARLIER).join(PLUGIN))?;
        let path = self.plugin.to_string_lossy();
        os::replace_file(&self.folder.join(INSTALLED), path.as_bytes())
    }

    fn package(&self) -> PathBuf {
        let mut package = self.folder.join("node_modules");
        package.extend(PACKAGE.split('/'));
        package
    }

    fn script(&self) -> PathBuf {
        self.package().join("dist").join("index.js")
    }

    fn has_package(&self) -> bool {
        let manifest = std::fs::read(self.package().join("package.json")).unwrap_or_default();
        let manifest: Value = serde_json::from_slice(&manifest).unwrap_or_default();
        text_at(&manifest, "version") == Some(VERSION) && self.script().is_file()
    }

    fn has_plugin(&self) -> bool {
        plugin_version(&self.plugin).as_deref() == Some(VERSION)
    }
}

pub fn folder(home: &Home) -> PathBuf {
    home.file(FOLDER)
}

/// Deletes the copy, and gives Studio back the plugins that it had. One that has been updated since stays.
pub fn remove(home: &Home) -> Result<()> {
    const DOING: &str = "Cannot remove chrrxs";
    let folder = folder(home);
    let plugin = std::fs::read_to_string(folder.join(INSTALLED)).map(PathBuf::from);
    if let Ok(plugin) = plugin
        && plugin_version(&plugin).as_deref() == Some(VERSION)
    {
        os::remove_file(&plugin).context(DOING)?;
        copy_plugins(&folder.join(EARLIER).join(PLUGIN), &plugin).context(DOING)?;
    }
    std::fs::remove_dir_all(folder).context(DOING)
}

/// Each edition that is beside `from` goes beside `to`.
fn copy_plugins(from: &Path, to: &Path) -> io::Result<()> {
    for name in [PLUGIN, OTHER_PLUGIN] {
        if from.with_file_name(name).exists() {
            std::fs::copy(from.with_file_name(name), to.with_file_name(name))?;
        }
    }
    Ok(())
}

/// What follows the package in a command that starts chrrxs. Its read-only "inspector" edition and
/// a checkout of its source are the user's choice, and are not taken for it.
pub(super) fn options(words: &[String]) -> Option<&[String]> {
    let is_package = |word: &String| {
        plain(word).split_once(PACKAGE).is_some_and(|(_, rest)| {
            let is_version = rest.starts_with('@') && !rest.contains(' ');
            is_version || ["", "/dist/index.js"].contains(&rest)
        })
    };
    words.get(words.iter().position(is_package)? + 1..)
}

/// Where chrrxs's installer puts it, given the value of [`PLUGINS_VARIABLE`].
pub fn plugin_file(machine: &Machine, chosen: Option<&str>) -> PathBuf {
    let usual = machine.expand(match machine.system {
        System::Windows => "$LOCALAPPDATA/Roblox/Plugins",
        System::Macos | System::Linux => "~/Documents/Roblox/Plugins",
    });
    let chosen = chosen.filter(|it| !it.is_empty()).map(PathBuf::from);
    let folder = chosen.or(usual.into_iter().next());
    folder.unwrap_or_default().join(PLUGIN)
}

pub(super) fn plugin_version(file: &Path) -> Option<String> {
    let model = std::fs::read_to_string(file).ok()?;
    let (_, rest) = model.split_once("local CURRENT_VERSION = \"")?;
    Some(rest.split_once('"')?.0.to_owned())
}

fn find(program: &str) -> Result<PathBuf> {
    let found = which::which(program).ok().filter(|it| it.is_absolute());
    found.ok_or_else(|| needs_node(format!("Cannot find `{program}`.")))
}

fn needs_node(cause: String) -> Problem {
    Problem::new(cause).hint(format!(
        "chrrxs needs Node {OLDEST_NODE} or later, with npm. Install it from nodejs.org, then run this command again."
    ))
}

/// Its output, or the end of its complaint.
fn run(command: &mut Command, doing: &str) -> Result<String> {
    Service::withhold_keys(command);
    let output = command.stdin(Stdio::null()).output().context(doing)?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
    }
    let complaint = String::from_utf8_lossy(&output.stderr);
    let skipped = complaint.lines().count().saturating_sub(LAST_LINES);
    let lines = complaint.lines().skip(skipped);
    let lines = String::from_iter(lines.map(|line| format!("\n  {line}")));
    Err(Problem::new(format!("{doing} ({}).{lines}", output.status)))
}
