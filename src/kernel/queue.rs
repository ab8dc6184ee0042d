//! One first-come, first-served queue of writes for each Studio. Readers that follow each other in it
//! go together.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::model::Place;
use crate::problem::{Problem, Result};

pub const MOST_WAITING: usize = 500;

type Waiting = Arc<Mutex<HashMap<String, VecDeque<Arc<Waiter>>>>>;

struct Waiter {
    /// Has it look again whether it may go.
    signal: Notify,
    /// Its name, for as long as it needs no turn of its own.
    reader: Mutex<Option<Arc<str>>>,
}

#[derive(Default)]
pub struct Queues {
    queues: Waiting,
}

/// A place in a queue, given up when dropped.
pub struct Ticket {
    queues: Waiting,
    queue: String,
    waiter: Arc<Waiter>,
}

/// Proof of being at the head of a queue.
pub struct Turn {
    _ticket: Ticket,
}

/// Two bridges give one Studio different ids, so the queue goes by what the place says of itself.
/// Two unpublished places of one name then share a queue, which costs only time.
pub fn queue_of(place: &Place) -> String {
    format!("{} {} {}", place.data_model, place.place_id, place.name)
}

impl Queues {
    pub fn join(&self, queue: String) -> Result<Ticket> {
        self.join_as(queue, None)
    }

    /// With a `reader`'s name, it holds up no other reader.
    pub(super) fn join_as(&self, queue: String, reader: Option<Arc<str>>) -> Result<Ticket> {
        let mut queues = self.queues.lock();
        let waiting = queues.entry(queue.clone()).or_default();
        if waiting.len() > MOST_WAITING {
            let cause = format!("Studio is busy: {MOST_WAITING} writes are waiting already.");
            return Err(
                Problem::new(cause).hint("Wait for some to finish, then send this call again.")
            );
        }
        let (signal, reader) = (Notify::new(), Mutex::new(reader));
        let waiter = Arc::new(Waiter { signal, reader });
        waiting.push_back(Arc::clone(&waiter));
        let queues = Arc::clone(&self.queues);
        Ok(Ticket {
            queues,
            queue,
            waiter,
        })
    }

    /// Waits for every write that is in a queue now. Later ones wait until the turns are dropped.
    pub async fn drain(&self) -> Result<Vec<Turn>> {
        let queues: Vec<_> = self.queues.lock().keys().cloned().collect();
        let tickets = queues
            .into_iter()
            .map(|queue| self.join(queue))
            .collect::<Result<Vec<_>>>()?;
        Ok(futures_util::future::join_all(tickets.into_iter().map(Ticket::turn)).await)
    }
}

impl Ticket {
    pub async fn turn(self) -> Turn {
        self.reach_head().await;
        Turn { _ticket: self }
    }

    pub(super) async fn reach_head(&self) {
        while self.readers_ahead() != Some(None) {
            self.waiter.signal.notified().await;
        }
    }

    pub(super) fn reader(&self) -> Option<Arc<str>> {
        self.waiter.reader.lock().clone()
    }

    /// Waits until only readers are ahead, and names the nearest.
    pub(super) async fn share(&self) -> Option<Arc<str>> {
        loop {
            match self.readers_ahead() {
                Some(nearest) => return nearest,
                None => self.waiter.signal.notified().await,
            }
        }
    }

    /// From now on, all who are behind it wait.
    pub(super) fn stop_sharing(&self) {
        *self.waiter.reader.lock() = None;
    }

    /// `None` if a write is ahead, and otherwise the nearest reader, if there is one.
    fn readers_ahead(&self) -> Option<Option<Arc<str>>> {
        let queues = self.queues.lock();
        let waiting = queues.get(&self.queue)?.iter();
        let mut ahead = waiting.take_while(|other| !Arc::ptr_eq(other, &self.waiter));
        ahead.try_fold(None, |_, other| other.reader.lock().clone().map(Some))
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let mut queues = self.queues.lock();
        let Some(waiting) = queues.get_mut(&self.queue) else {
            return;
        };
        waiting.retain(|other| !Arc::ptr_eq(other, &self.waiter));
        // In the queue's order, so that readers reach Studio in it.
        for other in &*waiting {
            other.signal.notify_one();
            if other.reader.lock().is_none() {
                break;
            }
        }
        if waiting.is_empty() {
            queues.remove(&self.queue);
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn a_queue_is_served_in_order_and_skips_those_who_left() {
        let queues = Queues::default();
        let join = |queue: &str| queues.join(queue.to_owned()).unwrap();
        let first = join("a").turn().now_or_never().unwrap();
        let (second, mut third) = (join("a"), Box::pin(join("a").turn()));
        assert!(join("b").turn().now_or_never().is_some());
        drop(second);
        assert!((&mut third).now_or_never().is_none());
        drop(first);
        assert!(third.now_or_never().is_some());
    }

    #[test]
    fn readers_go_together_and_pass_no_write() {
        let queues = Queues::default();
        let join = |name: Option<&str>| queues.join_as("a".into(), name.map(Arc::from)).unwrap();
        let [first, second, write, last] = [Some("1"), Some("2"), None, Some("3")].map(join);
        assert_eq!(first.share().now_or_never(), Some(None));
        assert_eq!(second.share().now_or_never(), Some(Some("1".into())));
        first.stop_sharing();
        assert_eq!(second.share().now_or_never(), None);

        let (mut write, mut last) = (Box::pin(write.turn()), Box::pin(last.share()));
        drop(first);
        assert!((&mut write).now_or_never().is_none());
        drop(second);
        let turn = write.now_or_never().unwrap();
        assert_eq!((&mut last).now_or_never(), None);
        drop(turn);
        assert_eq!(last.now_or_never(), Some(None));
    }

    #[test]
    fn busy_comes_with_five_hundred_waiting_behind_the_one_that_runs() {
        let queues = Queues::default();
        let held: Vec<_> = (0..501)
            .map(|_| queues.join("a".to_owned()).unwrap())
            .collect();
        assert!(
            queues
                .join("a".to_owned())
                .err()
                .unwrap()
                .cause
                .contains("busy")
        );
        drop(held);
        assert!(queues.join("a".to_owned()).is_ok());
    }
}
