//! Small records to store.

use placeguard::journal::Journal;
use placeguard::model::{
    Change, Class, Decision, Evidence, EvidenceSource, Field, Intent, Outcome, Scope, Segment,
    SegmentData, Settlement, Subtree, Target, Undoable, Value,
};

pub fn target(path: &str, class: &str) -> Target {
    let segment = |name: &str| {
        Segment::from(SegmentData {
            name: name.to_owned(),
            class: class.to_owned(),
            index: 1,
            count: 1,
            ..SegmentData::default()
        })
    };
    Target {
        path: path.split('.').map(segment).collect(),
        handle: None,
    }
}

pub fn edit(path: &str, before: &str, after: &str) -> Change {
    Change::Set {
        target: target(path, "Script"),
        field: Field::Source,
        before: Value::string(before),
        after: Value::string(after),
    }
}

pub fn set(path: &str, field: Field, kind: &str, before: &str, after: &str) -> Change {
    let value = |text: &str| Value {
        kind: kind.to_owned(),
        ..Value::string(text)
    };
    Change::Set {
        target: target(path, "Part"),
        field,
        before: value(before),
        after: value(after),
    }
}

pub fn create(path: &str, count: u64) -> Change {
    let state = [("data".to_owned(), "cGFja2Vk".into())]
        .into_iter()
        .collect();
    Change::Create {
        target: target(path, if count == 1 { "Part" } else { "Model" }),
        subtree: Subtree { count, state },
    }
}

pub fn write(tool: &str) -> Intent {
    Intent {
        scope: Some(Scope::Place),
        ..Intent::new(
            "claude-code",
            tool,
            Class::Write,
            Decision::Allow,
            &format!("chrrxs.{tool}"),
        )
    }
}

pub fn read(tool: &str) -> Intent {
    Intent::new(
        "cursor",
        tool,
        Class::Read,
        Decision::Allow,
        &format!("chrrxs.{tool}"),
    )
}

pub fn upload(fingerprint: &str) -> Intent {
    Intent {
        scope: Some(Scope::External),
        reason: Some("Uploads a local file to Roblox.".to_owned()),
        fingerprint: Some(fingerprint.to_owned()),
        ..Intent::new(
            "cursor",
            "upload_asset",
            Class::Write,
            Decision::Ask,
            "chrrxs.upload_asset",
        )
    }
}

pub fn applied(changes: Vec<Change>) -> Settlement {
    Settlement {
        undoable: Undoable::Full,
        changes,
        evidence: Some(Evidence {
            source: EvidenceSource::ReadBack,
            late: false,
        }),
        ..Settlement::bare(Outcome::Applied)
    }
}

/// A write as the controller records one: in two entries.
pub fn store(journal: &Journal, intent: &Intent, settlement: &Settlement) -> i64 {
    let id = journal.begin(intent).unwrap().id();
    journal.settle(id, settlement).unwrap();
    id
}

/// The lines of a script of about 50 bytes each, which compress no better than real code.
pub fn script_lines(count: u64) -> Vec<String> {
    let line = |n: u64| {
        let noise = n
            .wrapping_mul(0x9E37_79B9_7F4A_7C15)
            .rotate_left(23)
            .wrapping_mul(n | 1);
        format!("local value{n:04} = find(\"{noise:016x}\", {n:04})\n")
    };
    (0..count).map(line).collect()
}
