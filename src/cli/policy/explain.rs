//! `placeguard policy explain`.

use serde::Serialize;

use crate::cli::stdout::{fields, json_line, print};
use crate::config::Config;
use crate::home::Home;
use crate::kernel::gate;
use crate::model::{Arguments, BridgeKind, Call, Class, Decision, Mode, Scope};
use crate::policy::{
    Catalogue, Classification, Limit, Policy, Recording, SIZE_RULE, Source, StudioSelector, Zone,
    decide,
};
use crate::problem::{Context, Result};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The tool's name
    tool: String,
    /// The call's arguments
    #[arg(value_name = "JSON", default_value = "{}")]
    arguments: String,
    /// Whose tool it is; by default, a bridge that has it
    #[arg(long, ignore_case = true)]
    bridge: Option<BridgeKind>,
    /// For the client that was started with `--as` this name
    #[arg(long, value_name = "NAME")]
    client: Option<String>,
    /// In the place with this id or name
    #[arg(long, value_name = "PLACE")]
    place: Option<String>,
}

#[derive(Serialize)]
struct Explanation<'a> {
    bridge: BridgeKind,
    tool: &'a str,
    #[serde(flatten)]
    found: Classification,
    safe: Decision,
    edit: Decision,
    /// The user's rules that only Studio can apply.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    subtrees: Vec<Zone>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    sizes: Vec<Limit>,
}

pub fn run(home: &Home, args: &Args, json: bool) -> Result<()> {
    let policy = super::in_force(home, &Config::load(home)?)?.policy;
    let mut arguments: Arguments = serde_json::from_str(&args.arguments)
        .context("The arguments are not a JSON object")
        .map_err(|problem| problem.hint(r#"Write them like '{"action": "get"}'."#))?;
    // The controller reads a file or a skill into `code` before any rule is asked.
    let runs_skill = args.tool == "skills" && arguments.get("action").is_some_and(|it| it == "run");
    if runs_skill || (args.tool == "run" && arguments.contains_key("code_file")) {
        arguments.entry("code").or_insert("".into());
    }
    let mut call = Call {
        client: args.client.clone().unwrap_or_default(),
        bridge: BridgeKind::Generic,
        tool: args.tool.clone(),
        arguments,
    };
    // Both bridges have an `execute_luau`. Its arguments tell which one is meant.
    for bridge in candidates(home, &policy, args)? {
        call.bridge = bridge;
        if policy.classify(&call).class != Class::Unknown {
            break;
        }
    }
    let found = gate::classify(&policy, &call, args.client.as_deref());
    if found.awaits_place() && args.place.is_none() {
        eprintln!(
            "warning: Some rules for this call apply only in certain places. To include them, give --place NAME."
        );
    }
    let found = found.at(match (&args.place, call.bridge) {
        (_, BridgeKind::Generic) => StudioSelector::Unknown,
        (None, _) => StudioSelector::Nowhere,
        (Some(name), _) => StudioSelector::Studio {
            id: name,
            name,
            place_id: 0,
        },
    });
    let mut sizes = found.protected.limits.clone();
    sizes.retain(|limit| limit.source.rule != SIZE_RULE);
    let explanation = Explanation {
        bridge: call.bridge,
        tool: &args.tool,
        safe: decide(&found, Mode::Safe),
        edit: decide(&found, Mode::Edit),
        subtrees: found.protected.zones.clone(),
        sizes,
        found,
    };
    print(&if json {
        json_line(&explanation)?
    } else {
        explanation.describe()
    })
    .map(drop)
}

/// The bridges in use that have this tool, or else those whose rules know it.
fn candidates(home: &Home, policy: &Policy, args: &Args) -> Result<Vec<BridgeKind>> {
    if let Some(bridge) = args.bridge {
        return Ok(vec![bridge]);
    }
    let mut saved = Catalogue::all(home)?;
    saved.retain(|catalogue| catalogue.named_tools().any(|(name, _)| name == args.tool));
    let mut kinds = Vec::from_iter(saved.iter().map(|catalogue| catalogue.kind));
    if kinds.is_empty() {
        kinds = vec![
            BridgeKind::Native,
            BridgeKind::Chrrxs,
            BridgeKind::Official,
            BridgeKind::Generic,
        ];
        kinds.retain(|&kind| policy.knows(kind, &args.tool));
    }
    Ok(kinds)
}

impl Explanation<'_> {
    fn describe(&self) -> String {
        let found = &self.found;
        let scope = found
            .scope
            .map(|scope| format!(", {scope}"))
            .unwrap_or_default();
        let verdict = |decision, luau| match (decision, found.class) {
            (Decision::Allow, Class::Luau) => format!("allow, guarded: {luau}"),
            _ => decision.to_string(),
        };
        let in_playtest = found.scope == Some(Scope::Session);
        let rule = |source: &Source, what| format!("{} {what} ({})", source.decision, source.rule);
        let subtrees = self.subtrees.iter().map(|zone| {
            (
                "Protected",
                rule(&zone.source, format!("changes to {}", zone.path)),
            )
        });
        let sizes = self.sizes.iter().map(|limit| {
            let what = format!("if it {} {} instances or more", limit.verb, limit.count);
            ("Size", rule(&limit.source, what))
        });
        let rows = [
            ("Tool", format!("{} ({})", self.tool, self.bridge)),
            ("Class", format!("{}{scope}", found.class)),
            ("Rule", found.rule.clone()),
            ("Reason", found.reason.clone()),
            ("Safe mode", verdict(self.safe, "read-only")),
            (
                "Edit mode",
                verdict(
                    self.edit,
                    if in_playtest { "temporary" } else { "recorded" },
                ),
            ),
            ("Allowed by", found.allowed_by.clone().unwrap_or_default()),
            (
                "Grants",
                Vec::from_iter(found.allowed.iter().map(ToString::to_string)).join(", "),
            ),
            (
                "Records",
                found.recording.as_ref().map(recorded).unwrap_or_default(),
            ),
            ("Reads", found.files.join(", ")),
        ];
        fields(rows.into_iter().chain(subtrees).chain(sizes))
    }
}

fn recorded(recording: &Recording) -> String {
    match recording {
        Recording::Source { path, .. } => format!("the text of {path}"),
        Recording::Sources { under, .. } => {
            format!("the text of each script that it changes in {under}")
        }
        Recording::Properties { path, values } => {
            let names = Vec::from_iter(values.keys().map(String::as_str));
            format!("{} of {path}", names.join(", "))
        }
        Recording::Subtree { path } => format!("{path} and all that is in it"),
        Recording::Insertion { parent, .. } => format!("what it inserts into {parent}"),
        Recording::Itself => "its own changes".to_owned(),
    }
}
