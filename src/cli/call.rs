//! `placeguard call`

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde_json::json;

use super::bridge::BridgeArgs;
use super::{progress, say};
use crate::config::Config;
use crate::front::once;
use crate::home::Home;
use crate::model::Arguments;
use crate::problem::{Context, Problem, Result};
use crate::rpc::ToolResult;
use crate::studio::BridgeSpec;
use crate::text;

/// The client that these calls are recorded under.
const CLIENT: &str = "cli";

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The tool's name
    tool: String,

    /// Its arguments, as a JSON object
    #[arg(value_name = "JSON", conflicts_with = "args_file")]
    arguments: Option<String>,

    /// Read the arguments from a JSON file
    #[arg(long, value_name = "FILE")]
    args_file: Option<PathBuf>,

    /// Read the `code` argument from a file
    #[arg(long, value_name = "FILE")]
    code_file: Option<PathBuf>,

    /// Read the `source` argument from a file
    #[arg(long, value_name = "FILE")]
    source_file: Option<PathBuf>,

    /// Read the `predicate` argument from a file
    #[arg(long, value_name = "FILE")]
    predicate_file: Option<PathBuf>,

    /// Print the whole result as JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    bridge: BridgeArgs,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let files = [
        ("code", args.code_file),
        ("source", args.source_file),
        ("predicate", args.predicate_file),
    ];
    run_tool(
        &args.tool,
        args.bridge,
        args.json,
        |_, _| Ok(()),
        |limit| {
            let mut arguments = json_object(args.arguments, args.args_file.as_deref(), limit)?;
            for (name, file) in files {
                if let Some(file) = file
                    && arguments
                        .insert(name.to_owned(), read(&file, limit)?.into())
                        .is_some()
                {
                    return Err(Problem::new(format!(
                        "`{name}` is given twice: in the JSON and by --{name}-file."
                    )));
                }
            }
            Ok(arguments)
        },
    )
}

/// Makes one call, if `vet` accepts the bridge, and prints its result. `gather` is given the most
/// bytes that a file may have.
pub(super) fn run_tool(
    tool: &str,
    bridge: BridgeArgs,
    json: bool,
    vet: fn(&Config, &BridgeSpec) -> Result<()>,
    gather: impl FnOnce(usize) -> Result<Arguments>,
) -> Result<ExitCode> {
    let home = Home::locate()?;
    let config = Config::load(&home)?;
    super::policy::in_force(&home, &config)?;
    let arguments = gather(config.limits.message_bytes)?;
    let bridge = bridge.or_last_used(&home, &config)?;
    vet(&config, &bridge)?;
    let call = once::call(&home, bridge, CLIENT, tool, arguments);
    let answer = progress::during("Waiting for the answer", || super::block_on(call))?;
    let failed = ToolResult::reports_error(&answer);
    match (json, &answer) {
        (true, Ok(result)) => say(&text::json(
            &serde_json::from_str(result.get()).context("The result is unreadable")?,
        ))?,
        (true, Err(error)) => say(&text::json(&json!({ "error": error })))?,
        (false, _) => say(&text::escape_lines(&once::plain(&ToolResult::open(
            &answer,
        ))))?,
    }
    Ok(if failed {
        ExitCode::FAILURE
    } else {
        ExitCode::SUCCESS
    })
}

pub(super) fn json_object(
    typed: Option<String>,
    file: Option<&Path>,
    limit: usize,
) -> Result<Arguments> {
    let json = match file {
        Some(file) => read(file, limit)?,
        None => typed.unwrap_or_else(|| "{}".to_owned()),
    };
    serde_json::from_str(&json).map_err(|error| {
        let problem = Problem::new(format!("The arguments are not a JSON object: {error}"));
        match file {
            Some(_) => problem,
            None => problem.hint(
                "If the shell has removed the quotes, put the JSON in a file and use --args-file.",
            ),
        }
    })
}

fn read(file: &Path, limit: usize) -> Result<String> {
    let name = file.display();
    text::read_plain(file, &name, limit)?.ok_or_else(|| {
        Problem::new(format!(
            "Cannot read {name}: it is over the limit of {limit} bytes."
        ))
    })
}
