//! Telling one call from another, for an approval and for a repeat.

use std::path::PathBuf;

use serde_json::json;
use sha2::{Digest, Sha256};

use super::call::CallContext;
use super::target::WriteTarget;
use crate::studio::OPERATION_ID;

/// Equal for two calls that would do the same thing: the same client, tool and arguments, the same
/// content in the files that they name, and the same Studio.
pub(super) async fn fingerprint(call: &CallContext, target: &WriteTarget) -> String {
    let own = call.checked.call();
    let mut arguments = own.arguments.clone();
    // An agent makes a new one for each try.
    arguments.remove(OPERATION_ID);
    // The place stands for it below. A bridge that restarts gives the same Studio a new id.
    arguments.remove(call.studio_argument().unwrap_or_default());
    let mut arguments = serde_json::Value::Object(arguments);
    arguments.sort_all_objects();
    let paths = call.checked.classification().files.iter();
    // A relative path starts where the bridge runs, since the bridge is what opens it.
    let paths: Vec<_> = paths
        .map(|path| call.link().bridge.spec.folder.join(path))
        .collect();
    let files = match paths.is_empty() {
        true => Vec::new(),
        false => tokio::task::spawn_blocking(|| paths.into_iter().map(hash_file).collect())
            .await
            .unwrap_or_default(),
    };
    let identity = json!([
        call.link().bridge.key,
        own.client,
        own.tool,
        arguments,
        files,
        target.identity
    ]);
    hex::encode(Sha256::digest(identity.to_string()))
}

/// Only a regular file is read: a device or a pipe might never end.
fn hash_file(path: PathBuf) -> String {
    let hash = || {
        let file = std::fs::File::open(Some(&path).filter(|path| path.is_file())?).ok()?;
        Some(
            blake3::Hasher::new()
                .update_reader(file)
                .ok()?
                .finalize()
                .to_string(),
        )
    };
    hash().unwrap_or_default()
}
