//! One first-come, first-served queue of writes for each Studio. Readers that follow each other in it
//! go together, and so do brief writes. Studio keeps those in order.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use tokio::sync::watch;

use crate::model::Place;
use crate::problem::{Problem, Result};
use crate::studio::runtime::Ahead;

pub const MOST_WAITING: usize = 500;
/// Studio keeps the receipts of twice as many, in `plugin/runtime/state.luau`.
const MOST_TOGETHER: usize = 128;

type ByPlace = Arc<Mutex<HashMap<String, VecDeque<Waiter>>>>;

pub(super) enum Role {
    Alone,
    /// With the operation of its trial.
    Reader(String),
    /// It has an operation from when its intent is on its way to the journal.
    Brief {
        fingerprint: Option<String>,
        operation: Option<String>,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Position {
    Waiting,
    /// Only its own kind is ahead.
    Among,
    /// And all of those are on their way.
    Next,
    Head,
}

struct Waiter {
    role: Role,
    position: Position,
    /// Tells its ticket of that.
    signal: watch::Sender<Position>,
    number: u64,
}

#[derive(Default)]
pub struct Queues {
    queues: ByPlace,
    joined: AtomicU64,
}

/// A place in a queue, given up when dropped.
pub struct Ticket {
    queues: ByPlace,
    pub(super) queue: String,
    number: u64,
    position: watch::Receiver<Position>,
}

/// Proof of being at the head of a queue, or of knowing which brief writes are ahead.
pub struct Turn {
    pub(super) ticket: Ticket,
    pub ahead: Option<Ahead>,
}

/// Two bridges give one Studio different ids, so the queue goes by what the place says of itself.
/// Two unpublished places of one name then share a queue, which costs only time.
pub fn queue_of(place: &Place) -> String {
    format!("{} {} {}", place.data_model, place.place_id, place.name)
}

impl Queues {
    pub fn join(&self, queue: String) -> Result<Ticket> {
        self.join_as(queue, Role::Alone)
    }

    pub(super) fn join_as(&self, queue: String, mut role: Role) -> Result<Ticket> {
        let mut queues = self.queues.lock();
        let waiting = queues.entry(queue.clone()).or_default();
        if waiting.len() > MOST_WAITING {
            let cause = format!("Studio is busy: {MOST_WAITING} writes are waiting already.");
            return Err(
                Problem::new(cause).hint("Wait for some to finish, then send this call again.")
            );
        }
        // Whether a call is an accidental repeat depends on how its twin has ended.
        if waiting.iter().any(|other| other.role.is_twin(&role)) {
            role = Role::Alone;
        }
        let (signal, position) = watch::channel(Position::Waiting);
        let number = self.joined.fetch_add(1, Ordering::Relaxed);
        waiting.push_back(Waiter {
            role,
            position: Position::Waiting,
            signal,
            number,
        });
        advance(waiting);
        Ok(Ticket {
            queues: Arc::clone(&self.queues),
            queue,
            number,
            position,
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

impl Role {
    fn operation(&self) -> Option<&String> {
        match self {
            Self::Alone => None,
            Self::Reader(operation) => Some(operation),
            Self::Brief { operation, .. } => operation.as_ref(),
        }
    }

    fn is_twin(&self, other: &Self) -> bool {
        matches!(
            (self, other),
            (Self::Brief { fingerprint: own, .. }, Self::Brief { fingerprint, .. }) if own == fingerprint
        )
    }
}

/// Tells each waiter whose position has changed. It goes in the queue's order, so that they reach
/// Studio in it.
fn advance(waiting: &mut VecDeque<Waiter>) {
    let mut before: Option<&Waiter> = None;
    for (count, waiter) in waiting.iter_mut().enumerate() {
        let position = before.map_or(Position::Head, |before| {
            let most = match (&before.role, &waiter.role) {
                (Role::Reader(_), Role::Reader(_)) => Position::Next,
                (Role::Brief { operation, .. }, Role::Brief { .. }) => {
                    match operation.is_some() && count < MOST_TOGETHER {
                        true => Position::Next,
                        false => Position::Among,
                    }
                }
                _ => Position::Waiting,
            };
            most.min(before.position)
        });
        if position != std::mem::replace(&mut waiter.position, position) {
            waiter.signal.send_replace(position);
        } else if position == Position::Waiting {
            break;
        }
        before = Some(waiter);
    }
}

impl Ticket {
    pub async fn turn(self) -> Turn {
        self.reach(Position::Head).await;
        let (ticket, ahead) = (self, None);
        Turn { ticket, ahead }
    }

    /// The turn of a brief write, as soon as it can follow those ahead.
    pub(super) async fn follow(self) -> Turn {
        self.reach(Position::Next).await;
        let (ahead, ticket) = (self.ahead(), self);
        Turn { ticket, ahead }
    }

    /// It also ends with the ticket.
    pub(super) fn reach(&self, wanted: Position) -> impl Future<Output = ()> + use<> {
        let mut position = self.position.clone();
        async move { drop(position.wait_for(|position| *position >= wanted).await) }
    }

    /// The operations of those ahead, if it is [`Position::Next`].
    pub(super) fn ahead(&self) -> Option<Ahead> {
        self.look(|waiting, own| {
            let operation = |index| waiting.get(index)?.role.operation().cloned();
            Some(Ahead {
                last: operation(own.checked_sub(1)?)?,
                first: operation(0)?,
            })
        })
    }

    pub(super) fn reader(&self) -> Option<String> {
        self.look(|waiting, own| match &waiting.get(own)?.role {
            Role::Reader(operation) => Some(operation.clone()),
            _ => None,
        })
    }

    pub(super) fn is_brief(&self) -> bool {
        let role =
            self.look(|waiting, own| Some(matches!(waiting.get(own)?.role, Role::Brief { .. })));
        role == Some(true)
    }

    /// Lets the next brief write follow, if this is one.
    pub(super) fn lead(&self, own: Option<&String>) {
        self.change(|role| {
            if let Role::Brief { operation, .. } = role {
                *operation = own.cloned();
            }
        });
    }

    /// From now on, all who are behind it wait.
    pub(super) fn stop_sharing(&self) {
        self.change(|role| *role = Role::Alone);
    }

    fn change(&self, change: impl FnOnce(&mut Role)) {
        self.look(|waiting, own| {
            change(&mut waiting.get_mut(own)?.role);
            advance(waiting);
            Some(())
        });
    }

    /// `look` gets the queue, and this ticket's index in it.
    fn look<T>(&self, look: impl FnOnce(&mut VecDeque<Waiter>, usize) -> Option<T>) -> Option<T> {
        let mut queues = self.queues.lock();
        let waiting = queues.get_mut(&self.queue)?;
        let own = waiting.binary_search_by_key(&self.number, |waiter| waiter.number);
        look(waiting, own.ok()?)
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let mut queues = self.queues.lock();
        let Some(waiting) = queues.get_mut(&self.queue) else {
            return;
        };
        waiting.retain(|other| other.number != self.number);
        advance(waiting);
        if waiting.is_empty() {
            queues.remove(&self.queue);
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::Position::{Among, Head, Next, Waiting};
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

    fn position(ticket: &Ticket) -> Position {
        *ticket.position.borrow()
    }

    fn brief(queues: &Queues, fingerprint: &str) -> Ticket {
        let (fingerprint, operation) = (Some(fingerprint.to_owned()), None);
        let role = Role::Brief {
            fingerprint,
            operation,
        };
        queues.join_as("a".into(), role).unwrap()
    }

    #[test]
    fn readers_go_together_and_pass_no_write() {
        let queues = Queues::default();
        let reader = |name: &str| {
            queues
                .join_as("a".into(), Role::Reader(name.into()))
                .unwrap()
        };
        let [first, second, write, last] =
            [reader("1"), reader("2"), brief(&queues, "w"), reader("3")];
        assert_eq!(
            [&first, &second, &write, &last].map(position),
            [Head, Next, Waiting, Waiting]
        );
        assert!(first.ahead().is_none());
        assert_eq!(second.ahead().unwrap().last, "1");
        first.stop_sharing();
        assert_eq!(position(&second), Waiting);

        drop(first);
        assert_eq!([&second, &write].map(position), [Head, Waiting]);
        drop(second);
        write.lead(Some(&"w".into()));
        assert_eq!([&write, &last].map(position), [Head, Waiting]);
        drop(write);
        assert_eq!(position(&last), Head);
    }

    #[test]
    fn a_brief_write_follows_those_that_are_on_their_way_and_never_its_twin() {
        let queues = Queues::default();
        let [a, b, c, twin, last] = ["a", "b", "c", "b", "d"].map(|name| brief(&queues, name));
        assert_eq!([&a, &b, &c].map(position), [Head, Among, Among]);
        a.lead(Some(&"1".into()));
        assert_eq!([&b, &c].map(position), [Next, Among]);
        b.lead(Some(&"2".into()));
        c.lead(Some(&"3".into()));
        let Ahead {
            first,
            last: nearest,
        } = c.ahead().unwrap();
        assert_eq!([first, nearest], ["1", "2"]);
        assert_eq!([&c, &twin, &last].map(position), [Next, Waiting, Waiting]);
    }

    #[test]
    fn no_more_writes_are_under_way_than_studio_keeps_receipts_for() {
        let queues = Queues::default();
        let mut all = Vec::from_iter((0..=MOST_TOGETHER).map(|it| brief(&queues, &it.to_string())));
        let last = all.pop().unwrap();
        all.iter()
            .for_each(|ticket| ticket.lead(Some(&String::new())));
        assert_eq!(position(&last), Among);
        all.remove(0);
        assert_eq!(position(&last), Next);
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
