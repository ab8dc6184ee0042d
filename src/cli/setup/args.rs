//! What `placeguard setup` is asked to do.

use std::path::PathBuf;

use clap::builder::PossibleValuesParser;

use crate::setup::clients::known;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Only this client, even if it does not seem to be installed; may be repeated
    #[arg(long, value_name = "NAME", ignore_case = true, value_parser = client_names())]
    pub(super) client: Vec<String>,

    /// Install or update the chrrxs bridge and its plugin, and have the clients use it
    #[arg(long, conflicts_with = "remove")]
    pub(super) chrrxs: bool,

    /// Install placeguard's Studio plugin. On its own, this changes no client [default DIR: Studio's plugins folder]
    #[arg(long, value_name = "DIR")]
    pub(super) plugin: Option<Option<PathBuf>>,

    /// Leave on the Studio servers that placeguard cannot guard, such as a client plugin's
    #[arg(long, conflicts_with = "remove")]
    pub(super) no_deny: bool,

    /// Also add the hook that titles each task with the first line of your prompt
    #[arg(long, conflicts_with = "remove")]
    pub(super) hook: bool,

    /// Take back all that setup did. Your history stays
    #[arg(long)]
    pub(super) remove: bool,

    /// Show the changes, and make none
    #[arg(long)]
    pub(super) dry_run: bool,

    /// Do not ask first
    #[arg(long)]
    pub(super) yes: bool,

    /// Print the result as JSON
    #[arg(long)]
    pub(super) json: bool,
}

fn client_names() -> PossibleValuesParser {
    PossibleValuesParser::new(known().clients.iter().map(|client| client.id.as_str()))
}

impl Args {
    pub(super) fn touches_clients(&self) -> bool {
        self.plugin.is_none() || self.chrrxs || self.hook || !self.client.is_empty()
    }

    pub(super) fn includes(&self, client: &str) -> bool {
        let is_named = self.client.iter().any(|it| it.eq_ignore_ascii_case(client));
        self.touches_clients() && (is_named || self.client.is_empty())
    }

    /// Whether all that setup has ever done is to be taken back.
    pub(super) fn removes_all(&self) -> bool {
        self.remove && self.client.is_empty() && self.plugin.is_none()
    }
}
