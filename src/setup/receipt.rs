//! What setup did to one file, kept in the home so that exactly that can be taken back.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::home::Home;
use crate::problem::{Context, Problem, Result};

const FOLDER: &str = "setup";

/// Not `Debug`: a config may hold keys.
#[derive(Clone, Serialize, Deserialize)]
pub struct Receipt {
    pub client: String,
    pub file: PathBuf,
    /// The file without any change of ours; `None` if we created it.
    pub before: Option<String>,
    /// The file as we left it.
    pub after: String,
    /// The folders that we created for it, innermost first.
    pub folders: Vec<PathBuf>,
}

impl Receipt {
    pub fn of(home: &Home, file: &Path) -> Result<Option<Self>> {
        let path = home.file(&name(file));
        path.exists().then(|| read(&path)).transpose()
    }

    pub fn all(home: &Home) -> Vec<Result<Self>> {
        let entries = std::fs::read_dir(home.file(FOLDER)).into_iter().flatten();
        let mut paths = Vec::from_iter(entries.flatten().map(|entry| entry.path()));
        paths.retain(|path| path.extension().is_some_and(|it| it == "json"));
        let mut all = Vec::from_iter(paths.iter().map(|path| read(path)));
        all.sort_by_key(|it| it.as_ref().ok().map(|it| it.file.clone()));
        all
    }

    /// Keeps this as the file's receipt, or with `None` keeps none.
    pub fn store(home: &Home, file: &Path, receipt: Option<&Self>) -> Result<()> {
        let doing = format!("Cannot note the change to {}", file.display());
        match receipt {
            Some(receipt) => home.write(&name(file), &serde_json::to_vec(receipt).context(doing)?),
            None => match std::fs::remove_file(home.file(&name(file))) {
                Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
                removed => removed.context(doing),
            },
        }
    }
}

pub fn short_hash(bytes: &[u8]) -> String {
    format!("{:.12}", hex::encode(Sha256::digest(bytes)))
}

fn name(file: &Path) -> String {
    let hash = short_hash(file.as_os_str().as_encoded_bytes());
    format!("{FOLDER}/{hash}.json")
}

fn read(path: &Path) -> Result<Receipt> {
    let doing = format!("Cannot read {}", path.display());
    serde_json::from_slice(&std::fs::read(path).context(&doing)?).map_err(|_| {
        Problem::new(format!("{doing}: it is damaged."))
            .hint("Delete it. The `backups` folder beside its own holds each config as it was.")
    })
}
