//! The controller, each bridge behind it, the Studios behind those, and their plugins.

use super::{Checks, Link, Status};
use crate::controller::Probe;
use crate::front::client::ask;
use crate::front::daemon::Running;
use crate::front::socket::Purpose;
use crate::home::Home;
use crate::model::{BridgeKind, VERSION};
use crate::problem::Result;
use crate::rpc::text_at;
use crate::setup::chrrxs;
use crate::setup::entry::{Entry, behind_the_gate};
use crate::setup::machine::Machine;
use crate::studio::plugin::Install;
use crate::studio::{BridgeSpec, Launch};
use crate::text;

/// Which bridges to try.
pub enum Bridges {
    /// This one alone.
    Named(BridgeSpec),
    /// Those of the clients' entries. This is the one that a bare `placeguard mcp` starts.
    OfClients(Result<BridgeSpec>),
}

const INSTALL_PLUGIN: &str = "Run `placeguard setup --plugin`, then restart Studio.";
const INSTALL_CHRRXS: &str = "Run `placeguard setup --chrrxs`, then restart Studio.";

/// Each bridge once: those of the entries, and those that clients are using now.
fn to_try(
    home: &Home,
    bridges: Bridges,
    entries: Option<Vec<Entry>>,
    running: &Running,
) -> Vec<Result<BridgeSpec>> {
    let mut specs = match (bridges, entries) {
        (Bridges::Named(spec), _) => return vec![Ok(spec)],
        (Bridges::OfClients(default), None) => vec![default],
        (Bridges::OfClients(default), Some(entries)) => {
            Vec::from_iter(entries.iter().map(|entry| spec_of(entry, &default)))
        }
    };
    let in_use = running.bridges.iter();
    let in_use = in_use.map(|bridge| BridgeSpec::recall(home, &bridge.key));
    specs.extend(in_use.filter(Result::is_ok));
    let mut keys = std::collections::HashSet::new();
    specs.retain(|spec| keys.insert(spec.as_ref().ok().map(BridgeSpec::key)));
    specs
}

/// As near as can be to what the client would start.
fn spec_of(entry: &Entry, default: &Result<BridgeSpec>) -> Result<BridgeSpec> {
    let words = entry.words();
    let mut spec = match behind_the_gate(&words) {
        Some(command) => BridgeSpec::here(Launch::Command(command.to_vec()))?,
        None if words.iter().any(|word| word == "--no-bridge") => BridgeSpec::plugin()?,
        None => default.clone()?,
    };
    if spec.launch == Launch::Plugin {
        return Ok(spec);
    }
    let is_literal = |text: &str| !text.contains("${");
    for (name, value) in entry.variables().filter(|(_, value)| is_literal(value)) {
        let name = match cfg!(windows) {
            true => name.to_ascii_uppercase(),
            false => name.clone(),
        };
        spec.environment.insert(name, value);
    }
    let folders = [entry.project(), text_at(&entry.value, "cwd")];
    let folders = folders.into_iter().flatten().filter(|it| is_literal(it));
    spec.folder.extend(folders);
    Ok(spec)
}

/// Gives the controller's process id, if it answers.
pub(super) async fn check(
    home: &Home,
    machine: &Machine,
    bridges: Bridges,
    entries: Option<Vec<Entry>>,
    checks: &mut Checks,
) -> Option<u32> {
    check_our_plugin(home, checks);
    let running = ask::<Running>(home, &Purpose::Status).await;
    let fix = "Run `placeguard controller` to see why.";
    let running = running.map_err(|problem| checks.fail(Link::Controller, problem, fix));
    let running = running.ok()?;
    let (pid, version) = (running.pid, &running.version);
    if version != VERSION {
        let finding =
            format!("placeguard's background process (pid {pid}) is still version {version}.");
        let fix = "Run `placeguard setup` with the newer of the two.";
        checks.advise(Link::Controller, Status::Failed, finding, fix);
        return Some(pid);
    }
    let finding = format!("placeguard's background process answers (pid {pid}).");
    checks.add(Link::Controller, Status::Ok, finding);

    let specs = to_try(home, bridges, entries, &running);
    let probes = specs.into_iter().map(|spec| async {
        // It may lack a secret that the client would give it, so a client does not inherit it.
        let spec = BridgeSpec {
            recalled: true,
            ..spec?
        };
        let probe = ask::<Probe>(home, &Purpose::Probe(spec.clone())).await?;
        Result::<_>::Ok((spec, probe))
    });
    for probed in futures_util::future::join_all(probes).await {
        match probed {
            Ok((spec, probe)) => check_bridge(machine, &spec, &probe, checks),
            Err(problem) => {
                let fix = "Correct the bridge's command in the client's config.";
                checks.fail(Link::Bridge, problem, fix);
            }
        }
    }
    Some(pid)
}

fn check_bridge(machine: &Machine, spec: &BridgeSpec, probe: &Probe, checks: &mut Checks) {
    let status = &probe.status;
    let label = &status.command;
    let finding = match spec.launch {
        Launch::Command(_) => {
            let tools = text::count(probe.tools as u64, "tool");
            format!("`{label}` starts, and lists {tools}.")
        }
        _ => format!("No bridge is needed for {label}."),
    };
    checks.add(Link::Bridge, Status::Ok, finding);
    if status.kind == BridgeKind::Generic && probe.tools > 0 {
        let finding =
            format!("placeguard cannot ask `{label}` for its Studios, nor undo its writes.");
        let fix = "Use Roblox's own server or chrrxs.";
        return checks.advise(Link::Studio, Status::Warning, finding, fix);
    }
    if status.kind == BridgeKind::Chrrxs {
        check_chrrxs_plugin(machine, spec, probe, checks);
    }
    if status.studios.is_empty() {
        let why = status.problem.as_deref().unwrap_or_default();
        let finding = format!("No Studio is connected to `{label}`. {why}");
        let fix = match status.kind {
            BridgeKind::Chrrxs | BridgeKind::Native => {
                "Open a place in Studio. Studio must have been started after the plugin was installed."
            }
            // With no Studio, Roblox's server lists no tools to be known by.
            BridgeKind::Official | BridgeKind::Generic => {
                "Open a place in Studio, and turn on \"Enable Studio as MCP server\" in the Assistant's settings."
            }
        };
        checks.advise(Link::Studio, Status::Failed, finding.trim_end(), fix);
    }
    for studio in &status.studios {
        let name = text::escape(&studio.name);
        let finding = format!("\"{name}\" is connected to `{label}`.");
        checks.add(Link::Studio, Status::Ok, finding);
        for shortfall in &studio.shortfalls {
            let finding = format!("In \"{name}\": {}", text::escape(shortfall));
            let fix = "`placeguard doctor --studio` tests it further.";
            checks.advise(Link::Studio, Status::Warning, finding, fix);
        }
    }
}

/// chrrxs 3 turns away a plugin of any version but its own.
fn check_chrrxs_plugin(machine: &Machine, spec: &BridgeSpec, probe: &Probe, checks: &mut Checks) {
    let file = chrrxs::plugin_file(machine, spec.variable(chrrxs::PLUGINS_VARIABLE));
    let (path, server) = (
        file.display(),
        probe.version.as_deref().unwrap_or("unknown"),
    );
    match chrrxs::plugin_version(&file) {
        Some(plugin) if plugin == server => {
            let finding = format!("chrrxs's plugin and its server are both {server}.");
            checks.add(Link::Plugin, Status::Ok, finding);
        }
        Some(plugin) => {
            let finding =
                format!("chrrxs's plugin {path} is {plugin}, and its server is {server}.");
            checks.advise(Link::Plugin, Status::Failed, finding, INSTALL_CHRRXS);
        }
        None if probe.status.studios.is_empty() => {
            let finding = format!("chrrxs's plugin is not at {path}.");
            checks.advise(Link::Plugin, Status::Failed, finding, INSTALL_CHRRXS);
        }
        None => {
            let finding = format!("chrrxs's plugin connects, but from elsewhere than {path}.");
            checks.add(Link::Plugin, Status::Skipped, finding);
        }
    }
    if server != chrrxs::VERSION {
        let tested = chrrxs::VERSION;
        let finding = format!("chrrxs is {server}, and placeguard is tested with {tested}.");
        checks.advise(Link::Bridge, Status::Warning, finding, INSTALL_CHRRXS);
    }
}

fn check_our_plugin(home: &Home, checks: &mut Checks) {
    let install = match Install::load(home) {
        Ok(Some(install)) => install,
        Ok(None) => {
            let finding = "placeguard's own plugin, which is optional, is not installed.";
            return checks.add(Link::Plugin, Status::Skipped, finding);
        }
        Err(problem) => {
            return checks.advise(Link::Plugin, Status::Failed, problem.cause, INSTALL_PLUGIN);
        }
    };
    let (status, what) = match install.is_current() {
        true => (Status::Ok, "is what this program installs"),
        // The file only dials the controller, which sends the rest, so an older one still works.
        false if install.file.is_file() => (Status::Warning, "is of another version, or altered"),
        false => (Status::Failed, "is gone"),
    };
    let finding = format!("placeguard's plugin {} {what}.", install.file.display());
    let fix = (status != Status::Ok).then(|| INSTALL_PLUGIN.to_owned());
    checks.push(Link::Plugin, status, finding, fix);
}
