//! Skills as the terminal shows them.

use std::process::ExitCode;

use crate::cli::say;
use crate::cli::stdout::{fields, json_line, print};
use crate::features::skills::{Details, Name, Store, Summary};
use crate::policy::Permission;
use crate::problem::Result;
use crate::{luau, text};

const LONGEST_DESCRIPTION: usize = 60;

pub fn list(store: &Store, json: bool) -> Result<ExitCode> {
    let skills = store.list()?;
    let row = |summary: &Summary| {
        let state = match summary {
            _ if summary.problem.is_some() => "unusable",
            _ if summary.deleted => "deleted",
            _ if summary.built_in => "built in",
            _ if summary.ungranted.is_empty() => "ready",
            _ => "needs a grant",
        };
        let description = text::mask(&summary.skill.description);
        let about = match &summary.problem {
            Some(problem) => problem.replace('\n', " "),
            None => text::shorten(&description, LONGEST_DESCRIPTION).into_owned(),
        };
        let permissions = Permission::list(summary.skill.permissions.clone());
        [summary.name.clone(), state.to_owned(), permissions, about]
    };
    let headers = ["NAME", "STATE", "PERMISSIONS", "DESCRIPTION"];
    print(&match json {
        true => skills.iter().map(json_line).collect::<Result<_>>()?,
        false => text::table(&headers, skills.iter().map(row)),
    })?;
    Ok(ExitCode::SUCCESS)
}

pub fn show(store: &Store, name: &Name, snapshot: Option<u32>, json: bool) -> Result<ExitCode> {
    let details = store.details(name, snapshot)?;
    if json {
        return print(&json_line(&details)?).map(|_| ExitCode::SUCCESS);
    }
    let file = store.file(name)?.filter(|_| !details.summary.built_in);
    let file = file.map(|file| file.display().to_string());
    let mut out = describe(&details) + &fields([("File", file.unwrap_or_default())]);
    let rows = details.snapshots.iter().map(|entry| {
        let deed = format!("{:?}", entry.deed).to_lowercase();
        let (number, when) = (entry.snapshot.to_string(), text::when(entry.time));
        [number, when, entry.by.clone(), deed]
    });
    if !details.snapshots.is_empty() {
        out = out + "\n" + &text::table(&["SNAPSHOT", "WHEN", "BY", "WHAT"], rows);
    }
    let source = details.source.as_deref().unwrap_or("It is deleted.");
    let source = text::mask(source.trim_end());
    say(&format!("{out}\n{}", text::escape_lines(&source))).map(|()| ExitCode::SUCCESS)
}

pub fn describe(details: &Details) -> String {
    let Summary { skill, .. } = &details.summary;
    let declares = match skill.permissions.is_empty() {
        true => "no permission".to_owned(),
        false => Permission::list(skill.permissions.clone()),
    };
    let mut lines = vec![
        ("Name", details.summary.name.clone()),
        ("About", skill.description.clone()),
    ];
    let args = skill.args.iter();
    lines.extend(args.map(|arg| ("Argument", format!("{}  {}", arg.name, arg.description))));
    lines.push(("Declares", declares));
    lines.extend(details.needs.iter().map(|need| {
        let (permission, line) = (need.permission, need.line);
        (
            "Needs",
            format!("{permission}: {}, line {line}", need.member),
        )
    }));
    let problem = details.summary.problem.clone().unwrap_or_default();
    let masked = details.source.as_deref().and_then(luau::masked_line);
    lines.extend(masked.map(|line| {
        let warning = format!("Code on line {line} is shaped like a key, and is shown masked.");
        ("Warning", warning)
    }));
    lines.extend([
        ("Undeclared", Permission::list(details.undeclared.clone())),
        (
            "Ungranted",
            Permission::list(details.summary.ungranted.clone()),
        ),
        ("Unusable", problem.replace('\n', " ")),
    ]);
    fields(lines)
}

pub fn advice(details: &Details) -> Vec<String> {
    let (name, ungranted) = (&details.summary.name, &details.summary.ungranted);
    let mut lines = Vec::new();
    if !details.undeclared.is_empty() {
        let undeclared = Permission::list(details.undeclared.clone());
        lines.push(format!(
            "It seems to need {undeclared}, which it does not declare. See `placeguard skills show {name}`."
        ));
    }
    if !ungranted.is_empty() {
        let ungranted = Permission::list(ungranted.clone());
        lines.push(format!(
            "It declares {ungranted}, and runs only after `placeguard skills grant {name}`."
        ));
    }
    lines
}
