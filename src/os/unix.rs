//! Linux and macOS.

use std::ffi::OsStr;
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use process_wrap::tokio::{ChildWrapper, CommandWrap, ProcessGroup, ProcessSession};
use tokio::process::{Child, Command};

use super::GRACE;

const SIGTERM: i32 = 15;
/// The time between SIGTERM and SIGKILL.
const LAST_CALL: Duration = Duration::from_secs(1);

/// Nothing is ever written to the keeper's stdin, so `read` returns when this process has gone,
/// however it went. The 0 in `kill` means the keeper's own group.
const KEEPER: &str = r#"trap '' HUP INT TERM; read -r _
command -p sleep "$1"; kill -s TERM 0; command -p sleep "$2"; kill -s KILL 0"#;

/// A process and its descendants, as a process group. A program that is started detached, as
/// Studio is, leaves the group.
///
/// The group's leader is a keeper, a shell that ends the group if we cannot. It is not reaped
/// before the last signal is sent, so the group's id cannot have passed to a stranger.
pub struct Tree {
    keeper: Box<dyn ChildWrapper>,
}

impl Tree {
    pub fn spawn(command: &mut Command) -> io::Result<(Self, Child)> {
        let mut keeper = Command::new("/bin/sh");
        keeper
            .args(["-c", KEEPER, "placeguard-keeper"])
            .args([GRACE, LAST_CALL].map(|time| time.as_secs().to_string()))
            .env_clear()
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let keeper = CommandWrap::from(keeper)
            .wrap(ProcessGroup::leader())
            .spawn()?;
        let group = keeper.id().and_then(|id| i32::try_from(id).ok());
        let group = group.ok_or_else(|| io::Error::other("the keeper has no process id"))?;
        let tree = Self { keeper };
        let root = command.process_group(group).spawn()?;
        Ok((tree, root))
    }

    pub async fn end(self, root: &mut Child) {
        let _ = self.keeper.signal(SIGTERM);
        let _ = tokio::time::timeout(LAST_CALL, root.wait()).await;
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        let _ = self.keeper.start_kill();
    }
}

/// A process with no stdio, in a session of its own, where our terminal's signals do not reach.
pub struct Detached(Box<dyn ChildWrapper>);

impl Detached {
    /// It has our environment, but for the variables that are `withheld`.
    pub fn spawn(program: &Path, arguments: &[&OsStr], withheld: &[&str]) -> io::Result<Self> {
        let mut command = Command::new(program);
        for name in withheld {
            command.env_remove(name);
        }
        command
            .args(arguments)
            .current_dir("/")
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let child = CommandWrap::from(command).wrap(ProcessSession).spawn()?;
        Ok(Self(child))
    }

    /// Until [`Self::status`] has seen it exit.
    pub fn pid(&self) -> u32 {
        self.0.id().unwrap_or_default()
    }

    /// `None` while it runs.
    pub fn status(&mut self) -> io::Result<Option<std::process::ExitStatus>> {
        self.0.inner_mut().try_wait()
    }
}

pub fn is_private(folder: &Path) -> io::Result<bool> {
    Ok(std::fs::metadata(folder)?.permissions().mode() & 0o077 == 0)
}

pub fn make_private(folder: &Path) -> io::Result<()> {
    std::fs::set_permissions(folder, std::fs::Permissions::from_mode(0o700))
}

/// Tells a file from any other, for as long as it is open.
#[derive(Debug, PartialEq, Eq)]
pub struct FileId {
    device: u64,
    inode: u64,
}

/// It opens nothing: closing any descriptor of a database would drop SQLite's locks on it.
pub fn file_id(path: &Path) -> io::Result<FileId> {
    std::fs::metadata(path).map(|file| FileId {
        device: file.dev(),
        inode: file.ino(),
    })
}
