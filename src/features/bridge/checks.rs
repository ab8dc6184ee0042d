//! The user's rules that a bridge's tool is held to afterwards. Guarded Luau meets them inside its
//! call; a tool's change is made before we see it, so rejecting that is an undo.

use futures_util::future::BoxFuture;

use crate::config::Geometry;
use crate::kernel::{Check, Finding, Settled};

/// What an insert is called is known only afterwards, and it may have landed on a protected path.
pub struct ProtectedSubtrees;

pub struct GeometryRules(pub Geometry);

impl Check for ProtectedSubtrees {
    fn run<'a>(&'a self, settled: &'a Settled<'a>) -> BoxFuture<'a, Option<Finding>> {
        Box::pin(async move {
            settled.write.recording.as_ref()?;
            let (zone, change) = settled
                .write
                .protected
                .breach(&settled.settlement.changes)?;
            let ending = match settled.undo().await {
                Ok(undo) => format!("Record {undo} has undone it."),
                Err(problem) => format!("It could not be undone: {}", problem.cause),
            };
            let (target, path, source) = (change.target(), &zone.path, &zone.source);
            Some(Finding::Rejected(format!(
                "Blocked: this call changed {target}, and a rule protects {path}. {} {ending} (Rule: {})",
                source.reason, source.rule
            )))
        })
    }
}

impl Check for GeometryRules {
    fn run<'a>(&'a self, settled: &'a Settled<'a>) -> BoxFuture<'a, Option<Finding>> {
        Box::pin(async move {
            settled.write.recording.as_ref()?;
            let review = match settled.vm.review(&settled.settlement.changes, self.0).await {
                Ok(review) => Some(review).filter(|review| !review.sentences.is_empty())?,
                Err(fault) => {
                    return Some(Finding::Note(format!(
                        "placeguard could not check the geometry rules. {fault}"
                    )));
                }
            };
            let note = format!("placeguard: {}", review.sentences.join(" "));
            if !review.rejected {
                return Some(Finding::Note(note));
            }
            let ending = match settled.undo().await {
                Ok(undo) => format!("so record {undo} has undone it."),
                Err(problem) => format!("but it could not be undone: {}", problem.cause),
            };
            Some(Finding::Rejected(format!(
                "{note} The user's geometry rules reject this edit, {ending}"
            )))
        })
    }
}
