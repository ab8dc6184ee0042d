//! A process that runs Studio's program, as the system describes it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use super::lock::{Lock, is_place_file};
use crate::problem::{Problem, Result};

/// On Windows, and on macOS.
const PROGRAMS: [&str; 2] = ["RobloxStudioBeta.exe", "RobloxStudio"];

const EXIT_LIMIT: Duration = Duration::from_secs(30);
const EXIT_POLL: Duration = Duration::from_millis(50);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Process {
    pub pid: u32,
    /// In seconds since 1970. It tells this process from a later one with the same pid.
    pub started: u64,
    /// The place file on its command line, if that file's lock named it when it was found.
    pub file: Option<PathBuf>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Vitals {
    Gone,
    /// By a signal or a debugger. Windows does not say.
    Suspended,
    /// With the processor time that it has used so far.
    Running(Duration),
}

impl PartialEq for Process {
    fn eq(&self, other: &Self) -> bool {
        (self.pid, self.started) == (other.pid, other.started)
    }
}

fn look_up<T>(pid: u32, read: impl FnOnce(&sysinfo::Process) -> Option<T>) -> Option<T> {
    let (pid, mut system) = (Pid::from_u32(pid), System::new());
    let wanted = ProcessRefreshKind::nothing()
        .without_tasks()
        .with_cpu()
        .with_exe(UpdateKind::Always)
        .with_cmd(UpdateKind::Always)
        .with_cwd(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, wanted);
    let found = system.process(pid)?;
    let has_ended = matches!(found.status(), ProcessStatus::Zombie | ProcessStatus::Dead);
    (!has_ended && is_studio(found.exe()?, found.cmd())).then(|| read(found))?
}

impl Process {
    /// `None` unless that pid runs Studio's program now.
    pub fn find(pid: u32) -> Option<Self> {
        look_up(pid, |found| {
            let mut process = Self {
                pid,
                started: found.start_time(),
                file: None,
            };
            let folder = found.cwd().unwrap_or(Path::new(""));
            let mut files = found.cmd().iter().skip(1).map(|word| folder.join(word));
            let is_plain = |file: &Path| file.is_absolute() && file.to_str().is_some();
            process.file =
                files.find(|file| is_place_file(file) && is_plain(file) && process.holds(file));
            // Windows gives 0 for a process that it will not describe.
            (process.started != 0).then_some(process)
        })
    }

    /// Whether the lock of that place file is this process's, be it alive or not.
    pub fn holds(&self, file: &Path) -> bool {
        Lock::read(file).is_ok_and(|lock| self.has(&lock))
    }

    pub(super) fn has(&self, lock: &Lock) -> bool {
        lock.is_of(self.pid, self.started)
    }

    fn with<T>(&self, read: impl FnOnce(&sysinfo::Process) -> T) -> Option<T> {
        look_up(self.pid, |found| {
            (found.start_time() == self.started).then(|| read(found))
        })
    }

    pub fn vitals(&self) -> Vitals {
        let vitals = self.with(|found| match found.status() {
            ProcessStatus::Stop | ProcessStatus::Tracing => Vitals::Suspended,
            _ => Vitals::Running(Duration::from_millis(found.accumulated_cpu_time())),
        });
        vitals.unwrap_or(Vitals::Gone)
    }

    /// Kills it if its pid still has its start time and runs Studio's program, and waits until it
    /// has gone. Says whether there was anything to kill.
    pub async fn end(&self) -> Result<bool> {
        let pid = self.pid;
        match self.with(sysinfo::Process::kill) {
            None => return Ok(false),
            Some(false) if self.vitals() != Vitals::Gone => {
                let cause = format!(
                    "The system does not let placeguard close that Studio (process {pid})."
                );
                return Err(Problem::new(cause).hint("Close it yourself."));
            }
            Some(_) => {}
        }
        let gone = async {
            while self.vitals() != Vitals::Gone {
                tokio::time::sleep(EXIT_POLL).await;
            }
            true
        };
        tokio::time::timeout(EXIT_LIMIT, gone).await.map_err(|_| {
            Problem::new(format!(
                "Studio (process {pid}) was told to close, but is still running."
            ))
            .hint("When it has closed, open the place again.")
        })
    }
}

fn is_wine(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    matches!(name.trim_end_matches("-preloader"), "wine" | "wine64")
}

/// By its program alone, which is cheaper to learn than its command line.
pub(super) fn may_be_studio(file: &Path) -> bool {
    is_wine(file) || is_studio(file, &[])
}

/// On Linux, Studio runs in Wine, whose loader names it first on its command line.
fn is_studio(file: &Path, words: &[OsString]) -> bool {
    let path = match words.first() {
        Some(word) if is_wine(file) => word.to_string_lossy(),
        _ => file.file_name().unwrap_or_default().to_string_lossy(),
    };
    let name = path.rsplit(['/', '\\']).next().unwrap_or_default();
    PROGRAMS.iter().any(|own| own.eq_ignore_ascii_case(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_studios_own_program_counts() {
        let is = |file: &str, word: &str| is_studio(Path::new(file), &[word.into()]);
        let studio = r"C:\Roblox\Versions\version-1\RobloxStudioBeta.exe";
        assert!(is("/Versions/version-1/robloxstudiobeta.EXE", ""));
        assert!(is("/RobloxStudio.app/Contents/MacOS/RobloxStudio", ""));
        assert!(is("/usr/lib/wine/wine64-preloader", studio));
        assert!(!is("/usr/lib/wine/wine64-preloader", r"C:\notepad.exe"));
        assert!(!is("/usr/bin/firefox", studio));
        assert!(!is("/RobloxStudio.app/Contents/MacOS/StudioMCP", ""));
        assert!(!is("/Downloads/RobloxStudioInstaller.exe", ""));
    }
}
