//! The folder that holds all of placeguard's state.

use std::fs::{File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};

use file_rotate::compression::Compression;
use file_rotate::suffix::AppendCount;
use file_rotate::{ContentLimit, FileRotate};

use crate::os;
use crate::problem::{Context, Problem, Result};

/// Names the home; without it, the platform's data folder is used.
pub const HOME_VARIABLE: &str = "PLACEGUARD_HOME";

const NAME: &str = "placeguard";

/// A controller holds this file locked for as long as it runs.
pub const CONTROLLER_LOCK: &str = "controller.lock";

/// A folder that holds one of these is a home already, or was prepared as one.
const MARKS: [&str; 4] = ["config.toml", "rules.toml", "journal.db", CONTROLLER_LOCK];

/// A state folder that exists and that only its user can read.
#[derive(Debug, Clone)]
pub struct Home {
    root: PathBuf,
}

impl Home {
    /// Opens the home that the environment names.
    pub fn locate() -> Result<Self> {
        let root = chosen_home()
            .or_else(|| {
                // Inside a package, only making it shows where it really is.
                let _ = std::fs::create_dir_all(default_homes().first()?);
                default_homes().into_iter().next()
            })
            .ok_or_else(|| {
                Problem::new("placeguard cannot find a folder to keep its data in.")
                    .hint(format!("Set {HOME_VARIABLE} to a folder."))
            })?;
        Self::at(&root)
    }

    pub fn at(root: &Path) -> Result<Self> {
        let doing = format!("Cannot use {} as placeguard's home", root.display());
        let root = std::path::absolute(root).context(&doing)?;
        std::fs::create_dir_all(&root).context(&doing)?;
        // Asked before the folder's rights: another process may be closing and filling it now.
        let ours = is_ours(&root).context(&doing)?;
        if ours && !os::is_private(&root).context(&doing)? {
            os::make_private(&root).context(&doing)?;
        }
        if !os::is_private(&root).context(&doing)? {
            let why = match ours {
                true => "its disk does not support private folders",
                false => "other users can open it, and it contains files that are not placeguard's",
            };
            return Err(Problem::new(format!("{doing}: {why}.")).hint(format!(
                "Set {HOME_VARIABLE} to a new folder on this computer's own disk."
            )));
        }
        Ok(Self { root })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    /// Whether a controller runs for it. A lock is given up even by a process that is killed.
    pub fn has_controller(&self) -> bool {
        File::open(self.file(CONTROLLER_LOCK)).is_ok_and(|lock| {
            let probe = lock.try_lock_shared();
            // Closing is not enough while a child that is being started has a copy of the descriptor.
            let _ = lock.unlock();
            matches!(probe, Err(TryLockError::WouldBlock))
        })
    }

    /// Replaces a file whole, so that a reader or a crash never meets half of it.
    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        // If it has been deleted, it must not come back open to other users.
        if !self.root.exists() {
            Self::at(&self.root)?;
        }
        let path = self.file(name);
        std::fs::create_dir_all(path.parent().unwrap_or(&self.root))
            .and_then(|()| os::replace_file(&path, bytes))
            .context(format!("Cannot write {}", path.display()))
    }

    /// As [`Self::write`], but spares the disk when the file holds these bytes already.
    pub fn update(&self, name: &str, bytes: &[u8]) -> Result<()> {
        if std::fs::read(self.file(name)).is_ok_and(|old| old == bytes) {
            return Ok(());
        }
        self.write(name, bytes)
    }

    /// A log under `logs/` that keeps its last four megabytes.
    pub fn log(&self, name: &str) -> impl Write + Send + use<> {
        let folder = self.file("logs");
        // `FileRotate` panics where it cannot make its folder, and a log is not worth that.
        let log: Box<dyn Write + Send> = match std::fs::create_dir_all(&folder) {
            Ok(()) => Box::new(FileRotate::new(
                folder.join(name),
                AppendCount::new(3),
                ContentLimit::BytesSurpassed(1024 * 1024),
                Compression::None,
                None,
            )),
            Err(_) => Box::new(std::io::sink()),
        };
        log
    }
}

/// The folder that the environment names, if any.
pub fn chosen_home() -> Option<PathBuf> {
    let root = std::env::var_os(HOME_VARIABLE);
    root.filter(|root| !root.is_empty()).map(PathBuf::from)
}

/// The default homes that are in use, or else the one to make. The first is ours.
pub fn default_homes() -> Vec<PathBuf> {
    dirs::data_local_dir()
        .map(|data| homes_in(&data))
        .unwrap_or_default()
}

/// A packaged Windows app, as Claude Desktop is, has the new folders of its programs made in a
/// private copy of the data folder. If it was first, the home is there for everyone.
fn homes_in(data: &Path) -> Vec<PathBuf> {
    let usual = data.join(NAME);
    let packages = std::fs::read_dir(data.join("Packages"))
        .into_iter()
        .flatten()
        .flatten();
    let mut homes =
        Vec::from_iter(packages.map(|it| it.path().join("LocalCache").join("Local").join(NAME)));
    homes.sort();
    // The controller may run outside the package, where the usual path means another folder.
    let real = usual.canonicalize().ok();
    let own = homes
        .iter()
        .position(|home| real.is_some() && home.canonicalize().ok() == real);
    let usual = own.map_or(usual, |own| homes.remove(own));
    homes.insert(0, usual.clone());
    homes.retain(|home| is_marked(home));
    if homes.is_empty() {
        homes.push(usual);
    }
    homes
}

fn is_marked(folder: &Path) -> bool {
    MARKS.iter().any(|mark| folder.join(mark).exists())
}

/// Whether its rights are ours to change. Those of a project or a shared folder are not.
fn is_ours(folder: &Path) -> std::io::Result<bool> {
    let is_litter = |entry: std::fs::DirEntry| entry.file_name() == ".DS_Store";
    Ok(is_marked(folder) || std::fs::read_dir(folder)?.all(|entry| entry.is_ok_and(is_litter)))
}
