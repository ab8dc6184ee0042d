//! One first-come, first-served queue of writes for each Studio.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::model::Place;
use crate::problem::{Problem, Result};

pub const MOST_WAITING: usize = 500;

/// Each ticket in a queue is known by the signal that wakes it.
type Waiting = Arc<Mutex<HashMap<String, VecDeque<Arc<Notify>>>>>;

#[derive(Default)]
pub struct Queues {
    queues: Waiting,
}

/// A place in a queue, given up when dropped.
pub struct Ticket {
    queues: Waiting,
    queue: String,
    signal: Arc<Notify>,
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
        let mut queues = self.queues.lock();
        let waiting = queues.entry(queue.clone()).or_default();
        if waiting.len() > MOST_WAITING {
            let cause = format!("Studio is busy: {MOST_WAITING} writes are waiting already.");
            return Err(
                Problem::new(cause).hint("Wait for some to finish, then send this call again.")
            );
        }
        let signal = Arc::new(Notify::new());
        if waiting.is_empty() {
            signal.notify_one();
        }
        waiting.push_back(Arc::clone(&signal));
        let queues = Arc::clone(&self.queues);
        Ok(Ticket {
            queues,
            queue,
            signal,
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
        self.signal.notified().await;
        Turn { _ticket: self }
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let mut queues = self.queues.lock();
        let Some(waiting) = queues.get_mut(&self.queue) else {
            return;
        };
        waiting.retain(|other| !Arc::ptr_eq(other, &self.signal));
        match waiting.front() {
            // Waking the head again is harmless: it waits for its signal only once.
            Some(head) => head.notify_one(),
            None => drop(queues.remove(&self.queue)),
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
