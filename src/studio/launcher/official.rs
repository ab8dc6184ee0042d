//! Finding Studio's program, and the bridge that comes with it.

use std::path::{Path, PathBuf};

use super::names::expand;
use crate::problem::{Problem, Result};
use crate::studio::BridgeSpec;

pub const LAUNCHER: &str = "mcp.bat";
const SERVER: &str = "StudioMCP.exe";
const STUDIO: &str = "RobloxStudioBeta.exe";
const WINDOWS_LAUNCHER: &str = r"%LOCALAPPDATA%\Roblox\mcp.bat";
const MACOS_SERVER: &str = "Applications/RobloxStudio.app/Contents/MacOS/StudioMCP";
const MACOS_STUDIO: &str = "Applications/RobloxStudio.app/Contents/MacOS/RobloxStudio";

/// The command that Roblox documents, if Studio is installed. It names no version, so the bridge
/// stays the same one to us when Studio updates.
pub fn detect(spec: &BridgeSpec) -> Option<Vec<String>> {
    if cfg!(windows) {
        let launcher = PathBuf::from(expand(WINDOWS_LAUNCHER, spec));
        let installed = launcher.is_file() || !servers(&launcher, spec).is_empty();
        return installed.then(|| ["cmd.exe", "/c", WINDOWS_LAUNCHER].map(String::from).into());
    }
    let server = on_macos(MACOS_SERVER, spec)?;
    Some(vec![server.to_str()?.to_owned()])
}

/// Studio's own program; on Windows, that of the newest version.
pub fn studio(spec: &BridgeSpec) -> Option<PathBuf> {
    let own = spec.variable("LOCALAPPDATA");
    let own = own.map(|folder| Path::new(folder).join("Roblox"));
    let newest = studios(own.as_deref(), spec).max_by_key(|studio| installed_at(studio));
    newest.or_else(|| on_macos(MACOS_STUDIO, spec))
}

fn on_macos(program: &str, spec: &BridgeSpec) -> Option<PathBuf> {
    let roots = [Some("/"), spec.variable("HOME")].into_iter().flatten();
    let mut programs = roots.map(|root| Path::new(root).join(program));
    programs.find(|program| program.is_file())
}

/// What to start for `mcp.bat`. Studio's updates leave that file naming a deleted version, and it
/// fails on a space in its path, so its server is started directly.
pub(super) fn behind(launcher: &Path, spec: &BridgeSpec) -> Result<PathBuf> {
    let script = std::fs::read(launcher).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    let named = script.as_deref().ok().and_then(named_server);
    let named = named.map(|path| PathBuf::from(expand(path, spec)));
    let folder = launcher.parent().and_then(Path::file_name);
    let is_studios = folder.is_some_and(|folder| folder.eq_ignore_ascii_case("Roblox"));
    let installed = match named.is_some() || (script.is_err() && is_studios) {
        true => servers(launcher, spec),
        false => Vec::new(),
    };
    // Only the version is compared: the file's code page garbles a name such as José.
    let wanted = named.as_deref().and_then(version);
    let current = installed.iter().find(|server| version(server) == wanted);
    let newest = installed.iter().max_by_key(|server| installed_at(server));
    match (current.or(newest), named, script) {
        (Some(server), ..) => Ok(server.clone()),
        (None, Some(named), _) if named.is_absolute() && !named.is_file() => {
            let (launcher, named) = (launcher.display(), named.display());
            Err(Problem::new(format!(
                "{launcher} starts {named}, which no longer exists, and no other version of \
                 Studio was found."
            ))
            .hint("Open Roblox Studio, or install it again, and turn on its MCP server."))
        }
        (None, _, Ok(_)) => Ok(launcher.to_owned()),
        (None, _, Err(error)) => Err(Problem::new(format!(
            "Cannot read {}: {error}",
            launcher.display()
        ))
        .hint("Open Roblox Studio and turn on its MCP server, which writes that file.")),
    }
}

/// The first path of a server in the script, from its quotation mark or the start of its line.
fn named_server(script: &str) -> Option<&str> {
    let at = script
        .to_ascii_lowercase()
        .find(&SERVER.to_ascii_lowercase())?;
    let start = script.get(..at + SERVER.len())?;
    start.rsplit(['"', '\n', '@']).next().map(str::trim)
}

fn version(server: &Path) -> Option<&std::ffi::OsStr> {
    server.parent()?.file_name()
}

/// Those beside a Studio: an update removes the old Studio, but not a server that was running.
fn servers(launcher: &Path, spec: &BridgeSpec) -> Vec<PathBuf> {
    let servers = studios(launcher.parent(), spec).map(|studio| studio.with_file_name(SERVER));
    servers.filter(|server| server.is_file()).collect()
}

/// Each version on Windows, in the user's `own` Roblox folder or in that for all users.
fn studios(own: Option<&Path>, spec: &BridgeSpec) -> impl Iterator<Item = PathBuf> {
    let for_all_users = ["PROGRAMFILES(X86)", "PROGRAMFILES"]
        .into_iter()
        .filter_map(|name| Some(Path::new(spec.variable(name)?).join("Roblox")));
    let roots = own.map(Path::to_owned).into_iter();
    roots
        .chain(for_all_users)
        .filter_map(|root| std::fs::read_dir(root.join("Versions")).ok())
        .flatten()
        .filter_map(|version| Some(version.ok()?.path().join(STUDIO)))
        .filter(|studio| studio.is_file())
}

/// A version's name is a hash, which has no order.
fn installed_at(server: &Path) -> Option<std::time::SystemTime> {
    server.metadata().and_then(|file| file.modified()).ok()
}
