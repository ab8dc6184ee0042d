//! What the rules make of a call.

use std::time::Duration;

use serde::Serialize;
use serde_json::Value;
use url::Url;

use super::allowance::{Allowance, Allowances, Cause};
use super::condition::{Fallible, texts_at};
use super::protected::{Limit, ProtectedPaths, Source, Zone};
use super::recording::Recording;
use super::rule::{Control, Rule};
use super::scripts::ShowsScript;
use crate::model::{Arguments, Call, Class, Decision, Grant, Scope};
use crate::outside::is_loopback;

/// The rule under which a call is recorded if nobody has classified it.
const UNKNOWN_RULE: &str = "unknown";

/// The rule under which a call is recorded if its code asks to run with no guard.
pub const UNGUARDED_RULE: &str = "unguarded";

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Classification {
    pub class: Class,
    /// For Luau, `session` if it runs in a playtest.
    pub scope: Option<Scope>,
    /// The id of the rule that decides.
    pub rule: String,
    pub reason: String,
    /// What a rule demands whatever the mode.
    pub floor: Decision,
    /// Set whenever a matching rule has one, so an external or unknown call may have one too.
    pub recording: Option<Recording>,
    /// The same: an unknown call that holds Luau must still be guarded once it is approved.
    pub luau: Option<LuauArguments>,
    #[serde(skip)]
    pub shows_script: Option<ShowsScript>,
    /// What it puts in place of all of a script's text.
    #[serde(skip)]
    pub new_script_text: Option<String>,
    /// The local files that the call reads. Their content binds an approval.
    pub files: Vec<String>,
    /// The URLs that it fetches, the local paths that it writes and the assets that it names.
    #[serde(skip)]
    pub urls: Vec<String>,
    #[serde(skip)]
    pub outputs: Vec<String>,
    #[serde(skip)]
    pub assets: Vec<String>,
    /// The URLs on this computer, for a tool that may fetch those. They are not among `urls`.
    #[serde(skip)]
    pub local_urls: Vec<String>,
    /// The arguments of this call that the bridge must list.
    #[serde(skip)]
    pub only_if_listed: Vec<String>,
    #[serde(skip)]
    pub(super) timeout: Option<Timeout>,
    #[serde(skip)]
    pub starts_playtest: bool,
    #[serde(skip)]
    pub(super) control: Option<Control>,
    /// Whether each such call takes an approval of its own.
    #[serde(skip)]
    pub once: bool,
    /// The user's settings, as they were when the call was classified.
    #[serde(skip)]
    pub allowed_hosts: Option<Vec<String>>,
    #[serde(skip)]
    pub ask_before_playing_changed_code: bool,
    /// The id of the user's rule that lifts its ask in Edit mode.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allowed_by: Option<String>,
    /// The kinds of request that the user's rules approve for it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub allowed: Vec<Grant>,
    #[serde(skip)]
    pub protected: ProtectedPaths,
    /// Whether it changes the place in a way that no rule can record.
    #[serde(skip)]
    pub(super) unrecorded: bool,
    /// The rules that [`Self::at`] has yet to apply. Until it has, the call is denied.
    #[serde(skip)]
    pub(super) demands: Vec<Demand>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Timeout {
    /// A built-in rule's, which never shortens the configured one.
    AtLeast(Duration),
    /// The user's.
    Exactly(Duration),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct LuauArguments {
    /// The name of the argument that holds the code.
    pub code: String,
}

/// A rule that fits a call in all but its place.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Demand {
    pub(super) source: Source,
    pub(super) places: Vec<String>,
    pub(super) zones: Vec<Zone>,
    pub(super) limits: Vec<Limit>,
    pub(super) replaces_size: bool,
    pub(super) kinds: Allowances,
}

impl Classification {
    pub(super) fn empty() -> Self {
        Self {
            class: Class::Unknown,
            scope: None,
            rule: UNKNOWN_RULE.to_owned(),
            reason: String::new(),
            floor: Decision::Allow,
            recording: None,
            luau: None,
            shows_script: None,
            new_script_text: None,
            files: Vec::new(),
            urls: Vec::new(),
            outputs: Vec::new(),
            assets: Vec::new(),
            local_urls: Vec::new(),
            only_if_listed: Vec::new(),
            timeout: None,
            starts_playtest: false,
            control: None,
            once: false,
            allowed_hosts: None,
            ask_before_playing_changed_code: false,
            allowed_by: None,
            allowed: Vec::new(),
            protected: ProtectedPaths::default(),
            unrecorded: false,
            demands: Vec::new(),
        }
    }

    /// None for a call that may do more than that, as an unknown one may.
    pub fn control(&self) -> Option<Control> {
        let is_plain = (self.class, self.scope) == (Class::Write, Some(Scope::Session));
        self.control.filter(|_| is_plain)
    }

    /// How long the call may go with no reply and no progress, if any other may for `usual`.
    pub fn timeout(&self, usual: Duration) -> Duration {
        match self.timeout {
            Some(Timeout::AtLeast(own)) => own.max(usual),
            Some(Timeout::Exactly(own)) => own,
            None => usual,
        }
    }

    /// Whether the call can come to a request of this kind. One that `guards` runs guarded code.
    pub fn may_need(&self, kind: &Allowance, guards: bool) -> bool {
        match kind.answers {
            Some(Cause::NewDestination) => self.starts_playtest,
            Some(Cause::FreeAsset) => !self.assets.is_empty(),
            Some(Cause::BigRemoval) => !self.protected.limits.is_empty(),
            None => self.luau.is_some() || (guards && self.control().is_none()),
        }
    }

    /// Whether `rule` matches. If it does, takes what it says about recording, Luau and files.
    pub(super) fn gather(&mut self, rule: &Rule, arguments: &Arguments) -> Fallible<bool> {
        if !rule.applies(arguments)? {
            return Ok(false);
        }
        if let Some(template) = &rule.record {
            self.recording = Some(template.fill(arguments)?);
        }
        if let Some(shows) = rule
            .shows_script
            .as_ref()
            .filter(|it| it.applies(arguments))
        {
            self.shows_script = Some(shows.clone());
        }
        if let Some(replaces) = &rule.replaces_script {
            self.new_script_text = replaces.new_text(arguments);
        }
        if let Some(code) = &rule.code {
            if !arguments.get(code).is_some_and(|code| code.is_string()) {
                return Err(format!("`{code}` must be text"));
            }
            self.luau = Some(LuauArguments { code: code.clone() });
        }
        let texts = |paths: &[String]| texts_at(arguments, paths, false);
        let either = texts(&rule.files_or_urls)?.into_iter();
        let (urls, files): (Vec<_>, Vec<_>) = either.partition(|text| text.contains("://"));
        self.files.extend([texts(&rule.files)?, files].concat());
        let is_local =
            |url: &String| rule.localhost && Url::parse(url).is_ok_and(|url| is_loopback(&url));
        let urls = texts(&rule.urls)?.into_iter().chain(urls);
        let (local, urls): (Vec<_>, Vec<_>) = urls.partition(is_local);
        self.urls.extend(urls);
        self.local_urls.extend(local);
        let is_used = |name: &&String| {
            !matches!(
                arguments.get(*name),
                None | Some(Value::Null | Value::Bool(false))
            )
        };
        (self.only_if_listed).extend(rule.only_if_listed.iter().filter(is_used).cloned());
        // The user's rules come last.
        self.timeout = match (rule.timeout, rule.user_line) {
            (Some(time), Some(_)) => Some(Timeout::Exactly(time)),
            (Some(time), None) => Some(Timeout::AtLeast(time)),
            (None, _) => self.timeout,
        };
        self.outputs.extend(texts(&rule.outputs)?);
        self.assets.extend(texts_at(arguments, &rule.assets, true)?);
        self.once |= rule.once;
        self.starts_playtest |= rule.starts_playtest;
        self.control = rule.control.or(self.control);
        Ok(true)
    }

    pub(super) fn credit(&mut self, rule: &Rule, call: &Call) {
        self.rule = rule.id(call.bridge, &call.tool);
        self.reason.clone_from(&rule.reason);
    }
}
