//! The server's `instructions`: a few lines of ours, and then the bridge's own.

use serde_json::Value;

use crate::model::BridgeKind;
use crate::rpc::text_at;
use crate::studio::Toolbox;

const GATE: &str = "placeguard checks calls to these tools. In Safe mode you can only read, and \
    only the user can switch to Edit mode. Every write is recorded: `history` \
    lists the records and gives the mode, and a result says when the mode has \
    changed.";

const ROLLBACK: &str = "If Luau that edits the place fails, that call's edits are rolled back, \
    and its result says if any were left. Not rolled back: other tools, playtests, `--!unguarded` \
    code, and anything outside the place. `undo` takes back your recorded edits.";

/// Ours come first, since some clients cut long instructions short. `None` is a bridge that has
/// yet to start.
pub(super) fn instructions(toolbox: Option<&Toolbox>) -> Value {
    let catalogue = toolbox.map(|toolbox| &toolbox.catalogue);
    // Roblox's server passes for a generic one only while it lists nothing.
    let is_unguarded =
        catalogue.is_some_and(|it| it.kind == BridgeKind::Generic && !it.tools.is_empty());
    let bridge = catalogue.filter(|it| it.kind != BridgeKind::Native);
    let paragraphs = [
        Some(GATE),
        (!is_unguarded).then_some(ROLLBACK),
        bridge.and_then(|it| text_at(&it.greeting, "instructions")),
    ];
    let paragraphs = Vec::from_iter(paragraphs.into_iter().flatten());
    paragraphs.join("\n\n").into()
}
