//! How an effect asks a person while its write is under way.

use futures_util::future::OptionFuture;
use tokio::sync::{mpsc, oneshot};

use super::gate::{Approval, WritePermit};
use super::question::Question;
use super::queue::{Position, Turn};
use crate::problem::{Problem, Result};

#[derive(Clone)]
pub struct Inquirer(mpsc::UnboundedSender<Inquiry>);

pub(super) struct Inquiry {
    pub question: Question,
    /// Whether it has given up a turn, and so needs another.
    pub had_turn: bool,
    pub reply: oneshot::Sender<(Result<WritePermit<Approval>>, Option<Turn>)>,
}

impl Inquirer {
    pub(super) fn new() -> (Self, mpsc::UnboundedReceiver<Inquiry>) {
        let (sender, receiver) = mpsc::unbounded_channel();
        (Self(sender), receiver)
    }

    /// Gives up `turn` until there is an answer. An error says why the code must end, and not what
    /// became of its edits. Dropping this withdraws the question.
    pub async fn ask(
        &self,
        question: Question,
        turn: &mut Option<Turn>,
    ) -> Result<WritePermit<Approval>> {
        // What a question comes to may depend on the records of the writes that were sent with it.
        OptionFuture::from(turn.as_ref().map(|turn| turn.ticket.reach(Position::Head))).await;
        let (had_turn, (reply, answered)) = (turn.take().is_some(), oneshot::channel());
        let _ = self.0.send(Inquiry {
            question,
            had_turn,
            reply,
        });
        let nobody = |_| Problem::new("Blocked: this needs approval, and nobody can be asked now.");
        let answer;
        (answer, *turn) = answered.await.map_err(nobody)?;
        answer
    }
}
