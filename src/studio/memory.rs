//! What is known of a Luau VM between calls.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use super::runtime::{Dialect, Identity, Runtime};

pub struct Memory {
    by_bridge: Runtime,
    /// The same runtime by way of the plugin, which has none of the bridge's limits.
    by_plugin: Runtime,
    plugin_was_last: AtomicBool,
    pub identity: Mutex<Option<Arc<Identity>>>,
}

impl Memory {
    pub fn new(dialect: Dialect) -> Self {
        Self {
            by_bridge: Runtime::new(dialect),
            by_plugin: Runtime::new(dialect),
            plugin_was_last: AtomicBool::default(),
            identity: Mutex::default(),
        }
    }

    pub fn runtime(&self, by_plugin: bool) -> &Runtime {
        self.plugin_was_last.store(by_plugin, Ordering::Relaxed);
        if by_plugin {
            &self.by_plugin
        } else {
            &self.by_bridge
        }
    }

    /// Studio is told with the next request, which most likely goes the way that the last one did.
    pub fn forget(&self, operation: &str) {
        let by_plugin = self.plugin_was_last.load(Ordering::Relaxed);
        self.runtime(by_plugin).forget(operation);
    }
}
