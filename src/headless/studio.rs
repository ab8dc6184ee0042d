//! One open place.

use std::cell::Cell;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use mlua::{BString, FromLuaMulti, IntoLuaMulti, Table, VmState};

use super::data_models::{DataModels, EDIT, ENGINE_FAULT, Engine};
use super::nodes::{self, Purpose};
use super::{Options, dump, file};
use crate::model::fresh_id;
use crate::problem::{Context, Result};

/// How long the functions given to `BindToClose` may take: 30 s.
const CLOSING_FRAMES: usize = 30 * 60;

/// The pace at `fps` 0 while a playtest runs by the real clock.
const PLAY_FRAME: Duration = Duration::from_millis(4);

/// What a command gave.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Evaluated {
    /// The first value that it returned, through `tostring`. `None` for nil.
    pub value: Option<String>,
    /// What it printed and warned, a line each.
    pub output: Vec<String>,
}

/// A command that has begun, and may have yielded.
pub(super) struct Command(Table, Rc<Engine>);

/// A command that has ended.
pub(super) struct Ended {
    pub value: Result<Option<String>, String>,
    pub output: Vec<String>,
}

pub struct Studio {
    data_models: DataModels,
    fps: u32,
    last_frame: Cell<Instant>,
}

impl Studio {
    /// Opens a place, or a new place with a model's content in Workspace.
    pub fn open(path: &Path, mut options: Options) -> Result<Self> {
        let dom = file::read(path)?;
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        options.name.get_or_insert(name.into_owned());
        let studio = Self::boot(&options)?;
        let nodes = nodes::from_dom(&studio.data_models.edit.lua, &dom).context(ENGINE_FAULT)?;
        let is_model = matches!(file::extension(path).as_str(), "rbxm" | "rbxmx");
        studio.call::<()>("open", (nodes, is_model))?;
        Ok(studio)
    }

    pub fn empty(options: Options) -> Result<Self> {
        let studio = Self::boot(&options)?;
        studio.call::<()>("open", Vec::<Table>::new())?;
        Ok(studio)
    }

    fn boot(options: &Options) -> Result<Self> {
        Ok(Self {
            data_models: DataModels::start(options)?,
            fps: options.fps,
            last_frame: Cell::new(Instant::now()),
        })
    }

    fn call<R: FromLuaMulti>(&self, name: &str, arguments: impl IntoLuaMulti) -> Result<R> {
        self.data_models.edit.call(name, arguments)
    }

    /// Runs code as the command bar does, and steps frames until it ends.
    pub fn evaluate(&self, code: &str) -> Result<Evaluated, String> {
        self.evaluate_in(EDIT, code)
    }

    /// The same in `edit`, `server` or `client-N`.
    pub fn evaluate_in(&self, data_model: &str, code: &str) -> Result<Evaluated, String> {
        let command = self.begin(data_model, code).map_err(|it| it.cause)?;
        loop {
            if let Some(Ended { value, output }) = self.ending(&command).map_err(|it| it.cause)? {
                return value.map(|value| Evaluated { value, output });
            }
            let hurried = self.hurries_for(&command);
            std::thread::sleep(self.until_next_frame(hurried));
            self.frame(hurried).map_err(|problem| problem.cause)?;
        }
    }

    pub(super) fn begin(&self, data_model: &str, code: &str) -> Result<Command> {
        let engine = self.data_models.named(data_model)?;
        Ok(Command(engine.call("begin", code)?, engine))
    }

    /// Whether the clock may jump while this waits. A playtest keeps real time unless it is what is asked.
    pub(super) fn hurries_for(&self, command: &Command) -> bool {
        self.fps == 0 && (command.1.name != EDIT || !self.data_models.is_playing())
    }

    pub(super) fn ending(&self, command: &Command) -> Result<Option<Ended>> {
        type Ending = (bool, Option<BString>, Option<BString>, Option<Vec<BString>>);
        let (ended, value, error, output): Ending = command.1.call("ending", &command.0)?;
        let value = match error {
            Some(error) => Err(error.to_string()),
            None => value
                .map(|value| String::from_utf8(value.into()))
                .transpose()
                .map_err(|_| "The result is not UTF-8. Encode it before you return it.".to_owned()),
        };
        let output = output.iter().flatten().map(BString::to_string).collect();
        Ok(ended.then_some(Ended { value, output }))
    }

    /// From now on, adds one to `work` at each call, return and turn of a loop in the edit DataModel's
    /// Luau, the engine's own included. Unlike time, that does not depend on the machine.
    pub fn count_work(&self, work: Arc<AtomicU64>) {
        self.data_models.edit.lua.set_interrupt(move |_| {
            work.fetch_add(1, Ordering::Relaxed);
            Ok(VmState::Continue)
        });
    }

    /// Runs one frame, at once.
    pub fn step(&self) {
        if let Err(problem) = self.frame(self.fps == 0) {
            eprintln!("{problem}");
        }
    }

    /// With `skip`, the engine's clock jumps ahead by the time that a frame takes.
    pub(super) fn frame(&self, skip: bool) -> Result<()> {
        self.last_frame.set(Instant::now());
        self.data_models.frame(skip)
    }

    pub(super) fn until_next_frame(&self, hurried: bool) -> Duration {
        let length = match Duration::from_secs(1).checked_div(self.fps) {
            Some(length) => length,
            None if !hurried && self.data_models.is_playing() => PLAY_FRAME,
            None => Duration::ZERO,
        };
        length.saturating_sub(self.last_frame.get().elapsed())
    }

    /// Starts a plugin: a model file, or one script.
    pub fn load_plugin(&self, path: &Path) -> Result<()> {
        let name = path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        if matches!(file::extension(path).as_str(), "lua" | "luau") {
            let source = std::fs::read(path).context(format!("Cannot open {}", path.display()))?;
            let source = source.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(&source);
            return self.call("loadScript", (name, BString::from(source)));
        }
        let nodes = nodes::from_dom(&self.data_models.edit.lua, &file::read(path)?)
            .context(ENGINE_FAULT)?;
        self.call("loadPlugin", (name, nodes))
    }

    /// Tells plugins that Studio is closing.
    pub(super) fn close(&self) -> Result<()> {
        self.call::<()>("beginClosing", ())?;
        for _ in 0..CLOSING_FRAMES {
            if !self.call("isClosing", ())? {
                break;
            }
            self.frame(true)?;
        }
        self.call("close", ())
    }

    /// What plugins and scripts printed since the last call.
    pub(super) fn take_log(&self) -> Result<Vec<String>> {
        self.data_models.take_log()
    }

    /// A number that grows whenever the place may have changed.
    pub(super) fn revision(&self) -> Result<f64> {
        self.call("revision", ())
    }

    /// Saves as XML when the path ends in `.rbxlx`, and as binary otherwise.
    pub fn save(&self, path: &Path) -> Result<()> {
        let services = self.call("services", ())?;
        file::write(
            path,
            nodes::to_dom(services, Purpose::Place).context(ENGINE_FAULT)?,
        )
    }

    /// Every saved property, attribute and tag, as text. Equal places give equal text.
    pub fn dump(&self) -> String {
        let game = self.data_models.edit.main.raw_get("game");
        match game.and_then(|game| nodes::to_dom(vec![game], Purpose::Dump)) {
            Ok(dom) => dump::dump(&dom),
            // Two failures must not pass for two equal places.
            Err(error) => format!("{ENGINE_FAULT} ({}): {error}", fresh_id()),
        }
    }
}
