//! The URLs and the local paths that a call names. No approval lifts these checks.

use std::path::Path;

use super::call::CallContext;
use super::gate::{Refusal, Workspace, check_local_url, check_url};
use crate::home::Home;
use crate::problem::{Context, Problem, Result};
use crate::text;

const LONGEST_PATH: usize = 300;

/// A write meets this before a person is asked, and again as it is sent, since a link may have
/// been put in the way meanwhile.
pub(super) async fn check(home: &Home, call: &CallContext) -> Result<(), Box<Refusal>> {
    let rule = call.checked.classification();
    let hosts = rule.allowed_hosts.as_deref();
    let public = rule.urls.iter().map(|url| check_url(url, hosts));
    let local = rule
        .local_urls
        .iter()
        .map(|url| check_local_url(url, hosts));
    let urls: Result<()> = public.chain(local).collect();
    urls.map_err(|problem| call.checked.refuse_by("assets.url", problem))?;
    if rule.files.is_empty() && rule.outputs.is_empty() {
        return Ok(());
    }
    let checked = Box::pin(check_paths(home, call)).await;
    checked.map_err(|problem| call.checked.refuse_by("assets.path", problem))
}

async fn check_paths(home: &Home, call: &CallContext) -> Result<()> {
    let rule = call.checked.classification();
    let root = call.caller.workspace.clone().ok_or_else(|| {
        refusal("this client has no workspace (the folder whose files it may use).".to_owned())
    })?;
    let home = home.root().to_owned();
    // The bridge is what opens the file.
    let base = call.link().bridge.spec.folder.clone();
    let (files, outputs) = (rule.files.clone(), rule.outputs.clone());
    let check = move || {
        let (root, home, base) = (root.as_path(), home.as_path(), base.as_path());
        let workspace = Workspace { root, home, base };
        // One answer for all, so that it does not tell what exists outside the workspace.
        let refuse = |name: &str, what: &str| {
            let (name, root) = (text::shorten(name, LONGEST_PATH), root.display());
            refusal(format!("`{name}` {what} in the workspace, {root}."))
        };
        for name in &files {
            (workspace.file(Path::new(name))).ok_or_else(|| refuse(name, "names no file"))?;
        }
        for name in &outputs {
            (workspace.output(Path::new(name)))
                .ok_or_else(|| refuse(name, "cannot be written as a file"))?;
        }
        Ok(())
    };
    let checked = tokio::task::spawn_blocking(check).await;
    checked.context("its paths cannot be checked")?
}

fn refusal(cause: String) -> Problem {
    Problem::new(cause).hint(
        "Give a full path inside the workspace, or ask the user to set `workspace` in config.toml.",
    )
}
