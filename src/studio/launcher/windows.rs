//! Commands as Windows users write them. `cmd.exe /c` splits an expanded path at a space or an `&`,
//! so wherever it would only start a program, that program is started without it.

use std::path::{Path, PathBuf};

use super::names::{expand, not_found};
use super::official;
use crate::problem::Result;
use crate::studio::BridgeSpec;

/// Not `PATHEXT`: many clients leave it out of a server's environment.
const EXTENSIONS: [&str; 4] = ["com", "exe", "bat", "cmd"];

/// The program to start, and its arguments.
pub fn resolve(
    program: &str,
    arguments: &[String],
    spec: &BridgeSpec,
) -> Result<(PathBuf, Vec<String>)> {
    if let Some(line) = shell_line(program, arguments) {
        if let Some(launcher) = launcher_after_cd(&line.join(" "), spec) {
            return Ok((official::behind(&launcher, spec)?, Vec::new()));
        }
        if let Some((program, arguments)) = line.split_first()
            && !arguments.iter().any(|word| is_operator(word))
            && let Some(program) = find(program, spec)?
        {
            let arguments = arguments.iter().map(|word| expand(word, spec));
            return Ok((program, arguments.collect()));
        }
    }
    let found = find(program, spec)?.ok_or_else(|| not_found(program))?;
    Ok((found, arguments.to_vec()))
}

/// What follows `cmd /c`.
fn shell_line<'a>(program: &str, arguments: &'a [String]) -> Option<&'a [String]> {
    let is_shell = Path::new(program).file_stem()?.eq_ignore_ascii_case("cmd");
    let is_idle = |word: &&String| ["/d", "/s", "/q"].contains(&&*word.to_lowercase());
    let idle = arguments.iter().take_while(is_idle).count();
    let (switch, line) = arguments.get(idle..)?.split_first()?;
    (is_shell && switch.eq_ignore_ascii_case("/c")).then_some(line)
}

/// Studio's own set-up gives `cd /d %LOCALAPPDATA%\Roblox && .\mcp.bat`.
fn launcher_after_cd(line: &str, spec: &BridgeSpec) -> Option<PathBuf> {
    let (cd, program) = unquote(line).split_once("&&")?;
    let (verb, folder) = cd.split_at_checked("cd /d ".len())?;
    let name = unquote(program).trim_start_matches(".\\");
    let fits = verb.eq_ignore_ascii_case("cd /d ") && name.eq_ignore_ascii_case(official::LAUNCHER);
    fits.then(|| spec.folder.join(expand(unquote(folder), spec)).join(name))
}

fn is_operator(word: &str) -> bool {
    ["&", "&&", "|", "||"].contains(&word)
        || word.trim_start_matches(['1', '2']).starts_with(['<', '>'])
}

fn unquote(text: &str) -> &str {
    text.trim().trim_matches('"')
}

fn find(program: &str, spec: &BridgeSpec) -> Result<Option<PathBuf>> {
    let program = PathBuf::from(expand(unquote(program), spec));
    let is_path = program.components().count() > 1;
    let is_launcher = |name: &std::ffi::OsStr| name.eq_ignore_ascii_case(official::LAUNCHER);
    if is_path && program.file_name().is_some_and(is_launcher) {
        return official::behind(&spec.folder.join(program), spec).map(Some);
    }
    // Unlike cmd.exe, a bare name is not sought in the working folder, where an agent can write.
    let folders: Vec<PathBuf> = if is_path {
        vec![spec.folder.clone()]
    } else {
        let system = spec.variable("SYSTEMROOT");
        std::env::split_paths(spec.variable("PATH").unwrap_or_default())
            .chain(system.map(|root| Path::new(root).join("System32")))
            .filter(|folder| folder.is_absolute())
            .collect()
    };
    // Beside `npx.cmd` lies a plain `npx`, a Unix script that Windows cannot start.
    let extension = program.extension().unwrap_or_default();
    let names = match EXTENSIONS.iter().any(|e| extension.eq_ignore_ascii_case(e)) {
        true => vec![program],
        false => EXTENSIONS.map(|e| program.with_added_extension(e)).into(),
    };
    let mut paths = folders
        .iter()
        .flat_map(|folder| names.iter().map(|name| folder.join(name)));
    Ok(paths.find(|path| path.is_file()))
}
