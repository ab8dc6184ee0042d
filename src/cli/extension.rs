//! `placeguard extension`

use std::convert::Infallible;
use std::process::ExitCode;

use tokio::io::{AsyncBufReadExt, BufReader, stdin};

use super::bridge::BridgeArgs;
use super::person::require_person;
use super::say;
use crate::config::Config;
use crate::front::extension::{self, CODE_LIFETIME, Extension, Pairings};
use crate::home::Home;
use crate::problem::Result;
use crate::studio::BridgeSpec;
use crate::text;

const DEFAULT_PORT: u16 = 7448;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The port on 127.0.0.1; use the one that your browser was paired on
    #[arg(long, value_name = "N", default_value_t = DEFAULT_PORT)]
    port: u16,

    /// Forget every paired browser, and exit
    #[arg(long, exclusive = true)]
    unpair: bool,

    #[command(flatten)]
    bridge: BridgeArgs,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let home = Home::locate()?;
    if args.unpair {
        Pairings::forget_all(&home)?;
        say("No browser is paired now.")?;
        return Ok(ExitCode::SUCCESS);
    }
    // Whoever has the code can pair, and then switch to Edit mode.
    require_person(&Config::load(&home)?, "Serving the browser extension")?;
    let (home, _, bridge) = super::mcp::prepare(args.bridge)?;
    match super::block_on(serve(&home, bridge, args.port))? {}
}

async fn serve(home: &Home, bridge: BridgeSpec, port: u16) -> Result<Infallible> {
    let (pairings, folder) = (Pairings::load(home)?, extension::unpack(home)?);
    let (front, serving) = Extension::listen(home, bridge, port).await?;
    say(&format!(
        "Serving the browser extension (experimental) on 127.0.0.1:{}. Press Ctrl+C to stop.\n\
         To install it, turn on Developer mode at chrome://extensions, press \"Load unpacked\", and choose\n  {}",
        front.port,
        text::escape(&folder.to_string_lossy())
    ))?;
    match pairings.is_empty() {
        true => offer(&front)?,
        false => say("A browser is paired. Press Enter for a code to pair another.")?,
    }
    let mut serving = std::pin::pin!(serving);
    let mut typed = BufReader::new(stdin()).lines();
    loop {
        tokio::select! {
            never = &mut serving => return Ok(never),
            () = front.paired() => say("A browser has been paired. If that was not you, run `placeguard extension --unpair`.")?,
            Ok(Some(_)) = typed.next_line() => offer(&front)?,
        }
    }
}

fn offer(front: &Extension) -> Result<()> {
    say(&format!(
        "Paste this code into its popup, and never into a chat:\n  {}\n\
         It works once, within {} minutes. Press Enter for a new one.",
        front.code(),
        CODE_LIFETIME.as_mins()
    ))
}
