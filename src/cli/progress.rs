//! A line on stderr that shows a person that long work is going on.
//!
//! Printing to the terminal through `stdout`, and asking a question, both take it away first.

use std::io::{IsTerminal, stderr, stdout};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use parking_lot::Mutex;

/// Work that ends sooner shows nothing.
const DELAY: Duration = Duration::from_millis(600);
const FRAME: Duration = Duration::from_millis(120);

/// All in ASCII, which the old Windows console has too.
const SPINNER: &str = "{spinner} {msg}... {elapsed}";
const BAR: &str = "{msg} [{bar:24}] {human_pos}/{human_len}";

static CURRENT: Mutex<Option<ProgressBar>> = Mutex::new(None);
static IS_OFF: AtomicBool = AtomicBool::new(false);

/// Shows a spinner while `work` runs. `label` reads like "Undoing".
pub fn during<T>(label: &str, work: impl FnOnce() -> T) -> T {
    let _progress = Progress::spinner(label);
    work()
}

/// For a command whose output a program reads.
pub fn turn_off() {
    IS_OFF.store(true, Ordering::Relaxed);
}

/// Takes the line away, and keeps it from coming back.
pub fn clear() {
    CURRENT.lock().take().iter().for_each(end);
}

/// It is shown until it is dropped, or another takes its place.
#[must_use]
pub struct Progress(ProgressBar);

impl Progress {
    pub fn spinner(label: &str) -> Self {
        Self::start(label, SPINNER, None)
    }

    /// For work of `total` steps.
    pub fn bar(label: &str, total: usize) -> Self {
        Self::start(label, BAR, Some(total as u64))
    }

    pub fn step(&self) {
        self.0.inc(1);
    }

    fn start(label: &str, template: &str, total: Option<u64>) -> Self {
        let style = ProgressStyle::with_template(template);
        let style = style.unwrap_or_else(|_| ProgressStyle::default_spinner());
        let bar = ProgressBar::with_draw_target(total, ProgressDrawTarget::hidden())
            .with_style(style.tick_chars(r"|/-\ ").progress_chars("=> "))
            .with_message(label.to_owned());
        clear();
        if is_watched() {
            *CURRENT.lock() = Some(bar.clone());
            let late = bar.clone();
            let _ = std::thread::Builder::new().spawn(move || show_later(&late));
        }
        Self(bar)
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        let _turn = CURRENT.lock();
        end(&self.0);
    }
}

fn end(bar: &ProgressBar) {
    if !bar.is_finished() {
        bar.finish_and_clear();
    }
}

fn show_later(bar: &ProgressBar) {
    std::thread::sleep(DELAY);
    let _turn = CURRENT.lock();
    if !bar.is_finished() {
        bar.set_draw_target(ProgressDrawTarget::stderr());
        bar.enable_steady_tick(FRAME);
    }
}

/// Not beside a pipe, whose reader may be drawing on the same terminal.
fn is_watched() -> bool {
    !IS_OFF.load(Ordering::Relaxed)
        && stderr().is_terminal()
        && (stdout().is_terminal() || stdout_is_a_file())
}

#[cfg(unix)]
fn stdout_is_a_file() -> bool {
    let copy = std::os::fd::AsFd::as_fd(&stdout()).try_clone_to_owned();
    let found = copy.and_then(|copy| std::fs::File::from(copy).metadata());
    found.is_ok_and(|found| found.is_file())
}

/// There a pipe passes for a file.
#[cfg(windows)]
fn stdout_is_a_file() -> bool {
    false
}
