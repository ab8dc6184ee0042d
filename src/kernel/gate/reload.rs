//! Notices that the user's rules have been saved, or confirmed.

use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::Mutex;

use crate::config::Config;
use crate::home::Home;
use crate::model::Intent;
use crate::policy::{InForce, KEPT_FILE, Policy, USER_FILE};
use crate::problem::Result;

/// A file's size and time.
type Stamp = Option<(u64, SystemTime)>;

pub(super) struct Rules {
    home: Home,
    config: Config,
    loaded: Mutex<Loaded>,
}

struct Loaded {
    in_force: InForce,
    /// Of the user's file and of the copy in force, from just before they were read.
    stamps: [Stamp; 2],
    news: Vec<Intent>,
}

impl Rules {
    pub fn load(home: &Home, config: &Config) -> Result<Self> {
        let stamps = [USER_FILE, KEPT_FILE].map(|name| stamp(home, name));
        let (in_force, news) = InForce::load_with_news(home, config)?;
        in_force.may_start()?;
        let loaded = Loaded {
            in_force,
            stamps,
            news: Vec::from_iter(news),
        };
        Ok(Self {
            home: home.clone(),
            config: config.clone(),
            loaded: Mutex::new(loaded),
        })
    }

    pub fn policy(&self) -> Arc<Policy> {
        Arc::clone(&self.current().in_force.policy)
    }

    pub fn news(&self) -> Vec<Intent> {
        std::mem::take(&mut self.current().news)
    }

    fn current(&self) -> parking_lot::MutexGuard<'_, Loaded> {
        let mut loaded = self.loaded.lock();
        let [saved, kept] = loaded.stamps;
        // This is on every call's path, and the copy matters only while the file is not in force.
        let held = loaded.in_force.hold.is_some();
        if saved != stamp(&self.home, USER_FILE) || (held && kept != stamp(&self.home, KEPT_FILE)) {
            loaded.stamps = [USER_FILE, KEPT_FILE].map(|name| stamp(&self.home, name));
            match InForce::load_with_news(&self.home, &self.config) {
                Ok((in_force, news)) => {
                    loaded.in_force = in_force;
                    loaded.news.extend(news);
                }
                Err(problem) => tracing::warn!("The earlier rules stay in force. {problem}"),
            }
        }
        loaded
    }
}

fn stamp(home: &Home, name: &str) -> Stamp {
    let file = std::fs::metadata(home.file(name)).ok()?;
    Some((file.len(), file.modified().ok()?))
}
