//! The URLs and the local paths that a call names. No approval lifts these checks.

use std::path::Path;

use super::pipeline::CallContext;
use crate::gate::{Refusal, Workspace, check_url};
use crate::problem::{Context, Problem, Result};
use crate::text;

const LONGEST_PATH: usize = 300;

impl CallContext {
    /// A write meets this before a person is asked, and again as it is sent, since a link may have
    /// been put in the way meanwhile.
    pub(super) async fn check_reach(&self) -> Result<(), Box<Refusal>> {
        let rule = self.checked.classification();
        for url in &rule.urls {
            check_url(url, rule.allowed_hosts.as_deref())
                .map_err(|problem| self.checked.refuse_by("assets.url", problem))?;
        }
        if rule.files.is_empty() && rule.outputs.is_empty() {
            return Ok(());
        }
        let checked = Box::pin(self.check_paths()).await;
        checked.map_err(|problem| self.checked.refuse_by("assets.path", problem))
    }

    async fn check_paths(&self) -> Result<()> {
        let (rule, controller) = (self.checked.classification(), &self.controller);
        let root = (controller.config.workspace.as_ref()).or(self.caller.folder.as_ref());
        let root = (root.cloned()).ok_or_else(|| refusal("no workspace is known.".to_owned()))?;
        let home = controller.home.root().to_owned();
        // The bridge is what opens the file.
        let base = self.link().bridge.spec.folder.clone();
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
                    .ok_or_else(|| refuse(name, "is no place for a file"))?;
            }
            Ok(())
        };
        let checked = tokio::task::spawn_blocking(check).await;
        checked.context("its paths cannot be checked")?
    }
}

fn refusal(cause: String) -> Problem {
    Problem::new(cause)
        .hint("Give a full path inside it, or ask the user to set `workspace` in config.toml.")
}
