//! `run {code_file}`: the file is read once, before the gate, and from then on the call is as if its
//! text had been sent as `code`. So that text is what is checked, journalled and approved.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::home::Home;
use crate::kernel::Caller;
use crate::kernel::gate::Workspace;
use crate::luau::MAX_SOURCE;
use crate::model::Call;
use crate::problem::{Context, Problem, Result};
use crate::text;

const EXTENSIONS: [&str; 2] = ["luau", "lua"];

pub(super) async fn prepare(home: &Home, caller: &Caller, call: &mut Call) -> Result<()> {
    // Some clients send an empty string for an argument that they do not use.
    let given = |name| {
        let text = call.arguments.get(name).and_then(Value::as_str);
        text.filter(|text| !text.is_empty())
    };
    let name = match (given("code"), given("code_file")) {
        (Some(_), None) => return Ok(()),
        (None, Some(name)) => PathBuf::from(name),
        _ => return Err(Problem::new("run takes either `code` or `code_file`.")),
    };
    let root = caller.workspace.clone().ok_or_else(|| {
        Problem::new("placeguard does not know this client's workspace folder.")
            .hint("Send the text as `code`.")
    })?;
    let home = home.root().to_owned();
    let code = tokio::task::spawn_blocking(move || read(&locate(&root, &home, &name)?)).await;
    let code = code.context("`code_file` cannot be read")??;
    call.arguments.insert("code".to_owned(), code.into());
    Ok(())
}

/// The real path of `name`, if that is a Luau file inside `root` and outside `home`.
fn locate(root: &Path, home: &Path, name: &Path) -> Result<PathBuf> {
    // One answer for all, so that it does not tell what exists outside the workspace.
    let missing = || {
        let root = root.display();
        Problem::new(format!(
            "`code_file` is not a file in the workspace folder, {root}."
        ))
        .hint("Send the text as `code`, or ask the user to set `workspace` in config.toml.")
    };
    let base = root;
    let file = Workspace { root, home, base }.file(name);
    let file = file.ok_or_else(missing)?;
    // What is read goes into the journal, and a workspace also holds keys.
    let extension = file.extension().unwrap_or_default();
    if !EXTENSIONS
        .iter()
        .any(|it| extension.eq_ignore_ascii_case(it))
    {
        return Err(Problem::new("`code_file` must be a .luau or .lua file."));
    }
    Ok(file)
}

fn read(file: &Path) -> Result<String> {
    let too_long = || Problem::new(format!("`code_file` is over {} MiB.", MAX_SOURCE >> 20));
    text::read_plain(file, "`code_file`", MAX_SOURCE)?.ok_or_else(too_long)
}
