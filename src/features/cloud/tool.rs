//! The `cloud` tool.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::service::Cloud;
use super::{request, write};
use crate::features::calls::Tool;
use crate::kernel::{CallContext, Caller, Kernel};
use crate::model::Call;
use crate::problem::Result;
use crate::rpc::Answer;

pub struct CloudTool(pub Arc<Cloud>);

impl CloudTool {
    /// Masks the key in a call of `cloud`, which must then be refused. It comes before every other
    /// check, even with the tool off, since a refusal is recorded with its arguments.
    pub fn keep_key_out(&self, caller: &Caller, call: &mut Call) -> Result<()> {
        request::keep_key_out(&self.0, caller, call)
    }
}

impl Tool for CloudTool {
    fn prepare<'a>(&'a self, caller: &'a Caller, call: &'a mut Call) -> BoxFuture<'a, Result<()>> {
        Box::pin(request::prepare(&self.0, caller, call))
    }

    fn answer<'a>(&'a self, kernel: &'a Kernel, call: &'a CallContext) -> BoxFuture<'a, Answer> {
        Box::pin(write::answer(&self.0, kernel, call))
    }
}
