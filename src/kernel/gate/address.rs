//! Which URLs a bridge may be sent to. They are judged by their text: looking a name up would
//! already tell its owner whatever the agent has spelt into it.

use std::net::{Ipv4Addr, Ipv6Addr};

use url::{Host, Url};

use crate::problem::{Problem, Result};
use crate::text;

const LONGEST_SHOWN: usize = 200;

/// The IPv4 blocks that are not the public internet, each with the length of its prefix.
const PRIVATE_BLOCKS: [([u8; 4], u32); 13] = [
    ([0, 0, 0, 0], 8),
    ([10, 0, 0, 0], 8),
    ([100, 64, 0, 0], 10),
    ([127, 0, 0, 0], 8),
    ([169, 254, 0, 0], 16),
    ([172, 16, 0, 0], 12),
    ([192, 0, 0, 0], 24),
    ([192, 0, 2, 0], 24),
    ([192, 168, 0, 0], 16),
    ([198, 18, 0, 0], 15),
    ([198, 51, 100, 0], 24),
    ([203, 0, 113, 0], 24),
    ([224, 0, 0, 0], 3),
];

/// Names that are kept for local networks, and public ones that exist to point into them.
const PRIVATE_DOMAINS: [&str; 13] = [
    "arpa",
    "corp",
    "home",
    "internal",
    "intranet",
    "lan",
    "local",
    "localdomain",
    "localhost",
    "localtest.me",
    "lvh.me",
    "nip.io",
    "sslip.io",
];

/// `hosts` are the only ones that the user allows, if there is such a list. A problem reads on from
/// "Blocked: ".
pub fn check_url(text: &str, hosts: Option<&[String]>) -> Result<()> {
    check(text, hosts, false)
}

/// The same for a tool that may also fetch from this computer, though from no other on its network.
pub fn check_local_url(text: &str, hosts: Option<&[String]>) -> Result<()> {
    check(text, hosts, true)
}

fn check(text: &str, hosts: Option<&[String]>, may_be_local: bool) -> Result<()> {
    let refuse = |why: &str| {
        let shown = text::shorten(&text::mask(text), LONGEST_SHOWN).into_owned();
        Problem::new(format!("the URL {shown:?} {why}."))
    };
    let host = plain_host(text, may_be_local).ok_or_else(|| {
        refuse("is not a plain http or https address")
            .hint("Leave out any user name, backslash or space, and do not escape the host.")
    })?;
    let is_local = match &host {
        Host::Ipv4(address) => address.is_loopback(),
        Host::Ipv6(address) => address.is_loopback(),
        Host::Domain(name) => name == "localhost",
    };
    let (is_public, name) = match host {
        Host::Ipv4(address) => (is_public_v4(address), address.to_string()),
        Host::Ipv6(address) => (is_public_v6(address), address.to_string()),
        Host::Domain(name) => {
            let name = name.trim_end_matches('.').to_owned();
            let is_within = |domain: &&str| name == *domain || is_below(&name, domain);
            let is_private = !name.contains('.') || PRIVATE_DOMAINS.iter().any(is_within);
            (!is_private, name)
        }
    };
    if !(is_public || (is_local && may_be_local)) {
        return Err(refuse("is on this computer or on a private network")
            .hint("Use a public address, or a file in the workspace."));
    }
    let allows = |host: &String| match host.strip_prefix("*.") {
        Some(domain) => is_below(&name, domain),
        None => name == *host,
    };
    match hosts.is_none_or(|hosts| hosts.iter().any(allows)) {
        true => Ok(()),
        false => Err(refuse("is not at a host that the user allows")
            .hint("Only the user can add to `hosts` under [assets] in rules.toml.")),
    }
}

/// The host, unless the bridge's parser could find another one in the same text.
fn plain_host(text: &str, may_be_local: bool) -> Option<Host> {
    let (scheme, rest) = text.split_once("://")?;
    let authority = rest.split(['/', '?', '#']).next()?;
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._:[]".contains(c);
    let is_web = scheme.eq_ignore_ascii_case("http") || scheme.eq_ignore_ascii_case("https");
    let is_clear = !authority.is_empty() && authority.chars().all(is_plain);
    if !is_web || !is_clear || text.contains(char::is_control) {
        return None;
    }
    let host = Url::parse(text).ok()?.host()?.to_owned();
    // Parsers disagree on `010.0.0.1`, and on numbers that are not four decimal ones.
    match host {
        Host::Ipv4(address) if is_public_v4(address) || (may_be_local && address.is_loopback()) => {
            (authority.split(':').next() == Some(&address.to_string())).then_some(host)
        }
        _ => Some(host),
    }
}

fn is_below(name: &str, domain: &str) -> bool {
    name.strip_suffix(domain)
        .is_some_and(|start| start.ends_with('.'))
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    let holds = |&(start, bits): &([u8; 4], u32)| {
        (address.to_bits() ^ u32::from_be_bytes(start)).leading_zeros() >= bits
    };
    !PRIVATE_BLOCKS.iter().any(holds)
}

/// Global unicast, less the blocks that are for documentation or that carry an IPv4 address.
fn is_public_v6(address: Ipv6Addr) -> bool {
    match address.segments() {
        [0x2001, 0..0x200 | 0xdb8, ..] | [0x2002, ..] => false,
        [first, ..] => (0x2000..0x3fff).contains(&first),
    }
}
