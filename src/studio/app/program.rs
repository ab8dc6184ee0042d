//! Starting Studio on a place.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use super::Process;
use super::lock::is_place_file;
use super::vacancy::require_free;
use crate::config::{self, Config};
use crate::os::Detached;
use crate::outside::Service;
use crate::problem::{Context, Problem, Result};
use crate::studio::launcher::official;
use crate::studio::{BridgeSpec, Launch};

const IN_BUNDLE: &str = "Contents/MacOS/RobloxStudio";

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Opening {
    /// Absolute, so Studio cannot take it for an option.
    File(PathBuf),
    Place {
        id: u64,
        universe: u64,
    },
}

pub struct Program(PathBuf);

/// A Studio that goes on when this is dropped.
pub struct Started(Detached);

impl Opening {
    /// `leaving` is a Studio that may have it open, since it is about to be ended.
    pub fn file(file: &Path, leaving: Option<&Process>) -> Result<Self> {
        let name = file.display();
        if !is_place_file(file) {
            return Err(Problem::new(format!("{name} is not a place file."))
                .hint("Studio opens places from .rbxl and .rbxlx files."));
        }
        let doing = format!("Cannot open {name}");
        if !file.metadata().context(&doing)?.is_file() {
            return Err(Problem::new(format!("{doing}: it is not a file.")));
        }
        std::fs::File::open(file).context(&doing)?;
        if file.to_str().is_none() {
            return Err(Problem::new(format!("{doing}: its name is not Unicode.")));
        }
        let file = std::path::absolute(file).context(&doing)?;
        require_free(&file, leaving)?;
        // A link's target may be open under its own name.
        require_free(&file.canonicalize().context(&doing)?, leaving)?;
        Ok(Self::File(file))
    }

    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::File(file) => Some(file),
            Self::Place { .. } => None,
        }
    }

    fn arguments(&self) -> Vec<OsString> {
        match self {
            Self::File(file) => {
                let start = ["--task", "EditFile", "--localPlaceFile"].map(OsString::from);
                start.into_iter().chain([file.into()]).collect()
            }
            Self::Place { id, universe } => {
                let line = format!("--task EditPlace --placeId {id} --universeId {universe}");
                line.split(' ').map(OsString::from).collect()
            }
        }
    }
}

impl fmt::Display for Opening {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(file) => write!(f, "{}", file.display()),
            Self::Place { id, .. } => write!(f, "place {id}"),
        }
    }
}

impl Program {
    /// The one that the config names, or else the one that is installed.
    pub fn find(config: &Config) -> Result<Self> {
        let file = config::FILE;
        let Some(named) = &config.studio else {
            let installed = official::studio(&BridgeSpec::here(Launch::Plugin)?);
            return installed.map(Self).ok_or_else(|| {
                Problem::new("Roblox Studio is not installed in any of its usual folders.").hint(
                    format!("Set `studio` in {file} to the path of its program."),
                )
            });
        };
        let mut programs = [named.clone(), named.join(IN_BUNDLE)].into_iter();
        programs.find(|it| it.is_file()).map(Self).ok_or_else(|| {
            let named = named.display();
            Problem::new(format!(
                "`studio` in {file} is {named}, which is not a program."
            ))
            .hint("Correct it, or remove it. On Windows each update moves Studio's program.")
        })
    }

    pub fn start(&self, opening: &Opening) -> Result<Started> {
        let arguments = opening.arguments();
        let arguments: Vec<&OsStr> = arguments.iter().map(OsString::as_os_str).collect();
        let started = Detached::spawn(&self.0, &arguments, &Service::VARIABLES);
        started
            .map(Started)
            .context(format!("Cannot start {}", self.0.display()))
    }
}

impl Started {
    /// It passes to no other process for as long as this is held and has not seen it exit.
    pub fn pid(&self) -> u32 {
        self.0.pid()
    }

    pub fn exit(&mut self) -> Result<Option<ExitStatus>> {
        self.0.status().context("Cannot watch Studio's process")
    }
}
