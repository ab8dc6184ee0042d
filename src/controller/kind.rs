//! Which calls are of one kind, and so which standing approvals a call runs under.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::pipeline::CallContext;
use super::write::WriteTarget;
use crate::gate::{TimedApproval, UNGUARDED_RULE};
use crate::model::{ApprovalScope, Class};

impl CallContext {
    /// The calls for which the same rule asks. There is none where placeguard cannot tell what
    /// they do: an unknown tool may run any code.
    pub(super) fn rule_kind(&self, site: &WriteTarget) -> Option<ApprovalScope> {
        let (call, rule) = (self.checked.call(), self.checked.classification());
        if rule.once || rule.class == Class::Unknown || rule.rule == UNGUARDED_RULE {
            return None;
        }
        let mut hosts = BTreeSet::new();
        if rule.luau.is_none() {
            let arguments = call.arguments.values();
            arguments.for_each(|value| gather_hosts(value, &mut hosts));
        }
        let hosts = Vec::from_iter(hosts);
        let arguments = match hosts.is_empty() {
            true => "with any arguments".to_owned(),
            false => format!(
                "with any arguments whose URLs are at {}",
                hosts.join(" and ")
            ),
        };
        let (tool, id) = (&call.tool, &rule.rule);
        Some(ApprovalScope {
            key: self.kind_key(
                site,
                &json!([id, rule.reason, rule.class, rule.scope, hosts]),
            ),
            member: None,
            words: format!(
                "{} calls {tool} under rule {id}, {arguments}",
                self.who(site)
            ),
        })
    }

    /// The uses of one engine member in guarded code. `member` is in the guard's words.
    pub(super) fn member_kind(&self, site: &WriteTarget, member: &str) -> ApprovalScope {
        let (who, tool) = (self.who(site), &self.checked.call().tool);
        ApprovalScope {
            key: self.kind_key(site, &Value::Null),
            member: Some(member.to_owned()),
            words: format!("{who} calls {member} from {tool}, as often as it likes, with any data"),
        }
    }

    /// The calls of one tool with some assets. `assets` reads like "free assets of any owner".
    pub(super) fn asset_kind(&self, site: &WriteTarget, assets: &str) -> ApprovalScope {
        let (who, tool) = (self.who(site), &self.checked.call().tool);
        ApprovalScope {
            words: format!("{who} calls {tool} with {assets}"),
            ..self.member_kind(site, assets)
        }
    }

    /// The standing approvals that bear on this call. `asks` says that its rule asks for one.
    pub(super) fn standing(&self, site: &WriteTarget, asks: bool) -> Vec<TimedApproval> {
        let rule = self.checked.classification();
        let guards = rule.luau.is_some() || self.native().is_some_and(|tool| tool.guards);
        let has_members = guards || !rule.assets.is_empty();
        if !asks && !has_members {
            return Vec::new();
        }
        let mut standing = TimedApproval::all(&self.controller.home);
        if !standing.is_empty() {
            let by_rule = asks.then(|| self.rule_kind(site)).flatten();
            let by_member = has_members.then(|| self.kind_key(site, &Value::Null));
            let keys = [by_rule.map(|kind| kind.key), by_member];
            standing.retain(|one| keys.iter().flatten().any(|key| *key == one.kind.key));
        }
        standing
    }

    /// The declared name is in it only to narrow it: the entry, or else the connection, is what
    /// another client cannot claim.
    fn kind_key(&self, site: &WriteTarget, rule: &Value) -> String {
        let call = self.checked.call();
        let identity = json!([
            self.caller
                .entry
                .as_ref()
                .unwrap_or(&self.caller.connection),
            call.client,
            self.link().bridge.key,
            site.key(),
            site.place.as_ref().map(|place| &place.data_model),
            call.tool,
            rule
        ]);
        hex::encode(Sha256::digest(identity.to_string()))
    }

    fn who(&self, site: &WriteTarget) -> String {
        let client = &self.checked.call().client;
        match &site.place {
            Some(place) if place.data_model == "edit" => format!("{client} in {}", place.name),
            Some(place) => format!("{client} in a playtest of {}", place.name),
            None => client.clone(),
        }
    }
}

impl WriteTarget {
    /// The same for as long as its place stays open. A bridge that restarts gives the same Studio
    /// a new id, so that id is the second choice. Open Cloud goes by the experience alone.
    pub(super) fn key(&self) -> Value {
        match (self.experience, &self.place) {
            (Some(experience), _) => json!([experience.universe, experience.place]),
            (None, Some(place)) if !place.session.is_empty() => json!(place.session),
            (None, place) => json!(place.as_ref().map(|place| &place.studio)),
        }
    }
}

fn gather_hosts(value: &Value, hosts: &mut BTreeSet<String>) {
    match value {
        Value::String(text) => {
            let origin = url::Url::parse(text).ok().map(|url| url.origin());
            let origin = origin.filter(url::Origin::is_tuple);
            hosts.extend(origin.map(|origin| origin.ascii_serialization()));
        }
        Value::Array(items) => items.iter().for_each(|item| gather_hosts(item, hosts)),
        Value::Object(fields) => fields.values().for_each(|item| gather_hosts(item, hosts)),
        _ => {}
    }
}
