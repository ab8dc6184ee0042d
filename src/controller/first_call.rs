//! Holds the first calls to a chrrxs bridge until Studio has found it. A client starts the bridge
//! and calls at once, while the plugin looks for one only every few seconds. Roblox's bridge waits
//! by itself.

use crate::kernel::{CallContext, Kernel};
use crate::model::BridgeKind;

pub(super) async fn await_first_studio(kernel: &Kernel, call: &CallContext) {
    let attachment = &call.caller.attachment;
    let is_held = call.link().kind() == BridgeKind::Chrrxs
        && is_for_a_studio(call)
        && !attachment.is_past_first_wait();
    if is_held && kernel.gate.refusal_anywhere(&call.checked).is_none() {
        let needs_all = || call.named_studio().is_some() || kernel.gate.may_write(&call.checked);
        let waiting = Box::pin(attachment.await_first_studio(needs_all));
        call.exchange.cancel.run_until_cancelled(waiting).await;
    }
}

fn is_for_a_studio(call: &CallContext) -> bool {
    let name = call.checked.call().tool.as_str();
    if call.is_native() {
        // An undo waits for the Studio of its records by itself.
        return !call.routing.placeless && name != "undo";
    }
    let (Ok(adapter), Some(tool)) = (call.link().adapter(), &call.tool) else {
        return false;
    };
    let takes_one = tool.input.declares(adapter.studio_argument());
    adapter.listing_tool() == Some(name) || (takes_one && !adapter.manages_studios(name))
}
