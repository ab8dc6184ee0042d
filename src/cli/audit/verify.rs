//! `placeguard audit verify`.

use std::process::ExitCode;

use serde_json::json;

use crate::cli::progress;
use crate::cli::stdout::{json_line, print};
use crate::home::Home;
use crate::journal::{Account, Damage, Journal, SET_ASIDE, Verdict};
use crate::problem::{Problem, Result};
use crate::text;

pub fn run(home: &Home, expect: Option<&str>, json: bool) -> Result<ExitCode> {
    let expect = expect.map(parse_hash).transpose()?;
    let verdict = match Journal::open(home).and_then(|it| check(&it, expect.as_ref())) {
        // Too damaged to be opened is a verdict as well.
        Err(problem) if problem.hint.as_deref() == Some(SET_ASIDE) => Verdict {
            damage: Some(Damage {
                record: None,
                what: problem.cause,
                in_file: true,
            }),
            ..Verdict::default()
        },
        verdict => verdict?,
    };
    let intact = verdict.damage.is_none();
    print(&match &verdict.damage {
        _ if json => json_line(&json!({
            "intact": intact,
            "records": verdict.records,
            "head": verdict.head,
            "pruned": verdict.pruned,
            "damage": verdict.damage,
        }))?,
        Some(damage) if damage.in_file => {
            format!(
                "{}\nThe journal is damaged. {SET_ASIDE}\n",
                text::escape(&damage.what)
            )
        }
        Some(damage) => format!("{}\n", text::escape(&damage.what)),
        None => format!(
            "The journal is intact: {}.\n{}Head: {}\n",
            text::count(verdict.records.unsigned_abs(), "record"),
            verdict.pruned.as_ref().map(account).unwrap_or_default(),
            verdict.head
        ),
    })?;
    Ok(if intact {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

pub fn check(journal: &Journal, expect: Option<&[u8; 32]>) -> Result<Verdict> {
    progress::during("Checking every record", || journal.verify(expect))
}

/// Always said: a prune that the reader never made is a sign of tampering.
fn account(account: &Account) -> String {
    let Account {
        record,
        through,
        kept,
        ..
    } = account;
    let when = text::when(account.time);
    let but = match kept.len() {
        0 => String::new(),
        count => format!(", except {count} of them"),
    };
    match account.tool.as_str() {
        "reset" => format!("It began with record {record} ({when}), in place of a damaged one.\n"),
        "renew" => format!("It began with record {record} ({when}), in place of a deleted one.\n"),
        _ => format!("Record {record} ({when}) pruned those up to {through}{but}.\n"),
    }
}

fn parse_hash(text: &str) -> Result<[u8; 32]> {
    let mut hash = [0; 32];
    hex::decode_to_slice(text.trim(), &mut hash).map_err(|_| {
        Problem::new("--expect takes a hash of 64 hex digits.")
            .hint("`placeguard audit verify` prints one as \"Head\".")
    })?;
    Ok(hash)
}
