//! The switches. Most stand for a fact about Studio that is disputed, or that varies by user.

use serde::{Deserialize, Serialize};

use crate::problem::{Problem, Result};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DataModel {
    #[default]
    Edit,
    Server,
    Client,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// Frames a second. At 0 nothing sleeps, and each frame moves the clock on by 1/60 s.
    pub fps: u32,
    /// Seconds, by the engine's clock, that `evaluate` waits for code that keeps yielding.
    pub timeout: u32,
    /// `game.Name`; the file's name when absent.
    pub name: Option<String>,
    pub place_id: u64,
    pub game_id: u64,
    /// The group that owns the experience. With 0, the signed-in user does.
    pub group_id: u64,
    pub data_model: DataModel,
    /// When off, `loadstring` throws.
    pub loadstring: bool,
    /// When off, `getfenv` and `setfenv` are nil.
    pub fenv: bool,
    /// When off, `_G` is nil.
    pub global_table: bool,
    /// When off, `shared` is nil.
    pub shared: bool,
    /// Runs commands in Roblox's capability sandbox. Plugins keep their rights.
    pub sandbox: bool,
    /// The sandbox also withholds `Source` and `SerializationService`.
    pub sandbox_hides_source: bool,
    /// One child of `game` throws on any use, as some of Studio's do.
    pub unreadable_service: bool,
    /// Among 21 children or more, the last takes the place of one that leaves. When off, the gap closes.
    pub last_fills_gap: bool,
    /// When off, an attribute cannot point at an instance, as in older Studios.
    pub instance_attributes: bool,
    /// Seeds side effects that no policy file lists. With 0 there are none.
    pub surprises: u64,
    /// `WorldPivot` is the identity until it is set. When off, it is the pivot that follows the parts.
    pub unset_pivot_reads_identity: bool,
    /// A model that loses its primary part stores a pivot. When off, the older pivot shows again.
    pub primary_part_sets_pivot: bool,
    /// A script's edit inside a package marks it modified.
    pub edits_mark_packages: bool,
    /// A model's generation ends at once.
    pub generation_ends: bool,
    /// A place with no id cannot open a DataStore, as in Studio.
    pub stores_need_id: bool,
    pub deferred_signals: bool,
    /// The engine's errors begin with the caller's chunk and line.
    pub error_positions: bool,
    pub history_reverts_source: bool,
    pub history_reverts_tags: bool,
    pub history_reverts_terrain: bool,
    /// `UpdateSourceAsync` runs its callback twice.
    pub repeat_update_callback: bool,
    /// `UpdateSourceAsync` throws on a carriage return.
    pub live_scripting: bool,
    /// When off, `GetSetting` gives nil for every key.
    pub plugin_settings: bool,
    /// Plugins are in the DataModel, under PluginDebugService.
    pub plugin_debugging: bool,
    /// Studio's `LoadUserPluginsInRunModes`.
    pub plugins_in_play: bool,
    /// When off, `CreateVirtualInput` gives nil.
    pub virtual_input: bool,
    /// `EndTest` does nothing.
    pub stuck_test: bool,
    /// `EndTest(nil)` does nothing.
    pub end_test_needs_value: bool,
    pub socket_cap: u32,
    /// When off, the Script Injection permission is denied.
    pub source_writes: bool,
    /// `CaptureScreenshot` gives a fixed picture. When off it never answers.
    pub test_card: bool,
    /// Where a connection to the chrrxs bridge's default port really goes.
    pub chrrxs_port: Option<u16>,
    /// The port of the official bridge's test double, for that double's plugin.
    pub official_port: Option<u16>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            fps: 0,
            timeout: 600,
            name: None,
            place_id: 0,
            game_id: 0,
            group_id: 0,
            data_model: DataModel::Edit,
            loadstring: true,
            fenv: true,
            global_table: true,
            shared: true,
            sandbox: false,
            sandbox_hides_source: false,
            unreadable_service: false,
            last_fills_gap: true,
            instance_attributes: true,
            surprises: 0,
            unset_pivot_reads_identity: true,
            primary_part_sets_pivot: true,
            edits_mark_packages: true,
            generation_ends: true,
            deferred_signals: true,
            error_positions: true,
            stores_need_id: false,
            history_reverts_source: false,
            history_reverts_tags: true,
            history_reverts_terrain: true,
            repeat_update_callback: false,
            live_scripting: false,
            plugin_settings: true,
            plugin_debugging: false,
            plugins_in_play: true,
            virtual_input: true,
            stuck_test: false,
            end_test_needs_value: true,
            socket_cap: 4,
            source_writes: true,
            test_card: false,
            chrrxs_port: None,
            official_port: None,
        }
    }
}

impl Options {
    /// Applies one `KEY=VALUE`. The value is JSON, or else a bare string.
    pub fn with(&self, setting: &str) -> Result<Self> {
        let refuse = |why: String| {
            Problem::new(format!("Cannot set {setting:?}: {why}"))
                .hint("Write KEY=VALUE, as in `--set sandbox=true`.")
        };
        let (key, value) = setting
            .split_once('=')
            .ok_or_else(|| refuse("it has no `=`".to_owned()))?;
        let value = serde_json::from_str(value).unwrap_or_else(|_| serde_json::json!(value));
        let mut all = serde_json::json!(self);
        if let Some(all) = all.as_object_mut() {
            all.insert(key.to_owned(), value);
        }
        serde_json::from_value(all).map_err(|error| refuse(error.to_string()))
    }
}
