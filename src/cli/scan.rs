//! `placeguard scan`

use std::path::PathBuf;
use std::process::ExitCode;

use super::{progress, stdout};
use crate::problem::{Context, Problem, Result};
use crate::scan::{self, Finding};
use crate::{headless, luau, text};

const LARGEST_FILE: u64 = 1 << 30;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A place or a model: .rbxl, .rbxlx, .rbxm or .rbxmx
    file: PathBuf,

    /// Print one JSON object for each finding
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let doing = format!("Cannot open {}", args.file.display());
    let file = std::fs::metadata(&args.file).context(&doing)?;
    if !file.is_file() || file.len() > LARGEST_FILE {
        return Err(
            Problem::new(format!("{doing}: it is not a file of at most 1 GiB."))
                .hint("Give a file that Studio saved: .rbxl, .rbxlx, .rbxm or .rbxmx."),
        );
    }
    // The XML reader recurses once for each level of the tree.
    let read = || Ok(headless::read(&args.file).map(|dom| scan::tree_of(&dom)));
    let nodes = progress::during("Reading the file", || luau::on_deep_stack(read));
    let nodes = nodes.context(&doing)??;
    let findings = progress::during("Checking its scripts", || scan::scan(&nodes))?;
    let printed = match args.json {
        true => findings
            .iter()
            .map(stdout::json_line)
            .collect::<Result<_>>()?,
        false => report(&findings, nodes.len()),
    };
    stdout::print(&printed)?;
    Ok(match findings.iter().any(Finding::is_suspicious) {
        true => ExitCode::FAILURE,
        false => ExitCode::SUCCESS,
    })
}

fn report(findings: &[Finding], instances: usize) -> String {
    let (suspicious, rest): (Vec<_>, Vec<_>) = findings.iter().partition(|it| it.is_suspicious());
    let mut out = String::new();
    if !rest.is_empty() {
        let row =
            |it: &&Finding| [&it.pattern, &it.location(), &it.detail].map(|cell| text::shown(cell));
        out += &text::table(&["INFORMATION", "WHERE", "DETAIL"], rest.iter().map(row));
        out.push('\n');
    }
    // Last, where a terminal leaves them in view.
    for finding in &suspicious {
        let heading = format!("suspicious: {} at {}", finding.pattern, finding.location());
        out += &format!("{}\n", text::shown(&heading));
        for line in [&finding.detail, &finding.reason] {
            out.extend((!line.is_empty()).then(|| format!("  {}\n", text::shown(line))));
        }
        out.push('\n');
    }
    let number = |pattern| findings.iter().filter(|it| it.pattern == pattern).count() as u64;
    let verdict = match suspicious.len() {
        0 => "Nothing suspicious was found, which does not prove it safe".to_owned(),
        some => text::count(some as u64, "suspicious finding"),
    };
    format!(
        "{out}{}, {}, {}. {verdict}.\n",
        text::count(instances as u64, "instance"),
        text::count(number("script"), "script"),
        text::count(number("package-link"), "package link"),
    )
}
