//! A bridge's tool that the kernel lets through as a read.

use crate::features::calls::{Read, read_of};
use crate::kernel::CallContext;
use crate::kernel::gate::ReadPermit;
use crate::rpc::ToolResult;
use crate::studio::Forward;

pub(super) async fn read(call: &CallContext, permit: ReadPermit) -> Read {
    let (link, studio) = (call.link(), call.named_studio());
    let read = async {
        let to = Forward {
            studio: studio.clone(),
        };
        let answer = link.read(permit, to, &call.exchange).await?;
        let picks = link.switching_tool() == Some(&call.checked.call().tool);
        if picks && !ToolResult::reports_error(&answer) {
            *call.caller.chosen.lock() = studio;
        }
        Ok(answer)
    };
    Ok(read_of(call.with_timeout(read).await))
}
