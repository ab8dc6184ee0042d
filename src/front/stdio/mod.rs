//! `placeguard mcp`: a thin relay between a client's stdio and the controller, which outlives the
//! controller's death.
//!
//! Each direction has a thread that blocks on stdio, so a message wakes one thread on its way, and
//! a client that writes much before it reads cannot deadlock with us.

mod owed;

use std::io::{Read, Write};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context as Task, Poll};
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::OptionFuture;
use parking_lot::{Condvar, Mutex};
use tokio::io::{AsyncRead, AsyncWriteExt, ReadBuf};
use tokio::runtime::Runtime;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio::time::sleep_until;

use super::socket::{Channel, Purpose};
use crate::home::Home;
use crate::os::{self, SocketReader, SocketWriter};
use crate::problem::{Context, Problem, Result};
use crate::rpc::{Lines, Message};
use owed::{Owed, REPEAT_ID};

/// After stdin closes, how long the answers still owed are waited for.
const DRAIN_TIME: Duration = Duration::from_secs(5);

/// A controller that dies this often with no word to the client will not do better next time.
const MOST_SILENT_DEATHS: u32 = 5;

/// What a line of this many bytes took goes back to the system, once none has come for that long.
const LONG_LINE: usize = 1 << 20;
const RELEASE_TIME: Duration = Duration::from_secs(2);

struct Relay {
    runtime: Runtime,
    /// `None` while there is no controller. A line is noted and sent under this lock, so that no
    /// controller gets it twice.
    uplink: Mutex<Option<SocketWriter>>,
    connected: Condvar,
    owed: Mutex<Owed>,
}

/// The thread that writes stdout.
struct Downward {
    relay: Arc<Relay>,
    /// The front's own answers. It closes with stdin.
    refusals: UnboundedReceiver<Message>,
    /// When to leave, once stdin has closed.
    leave_by: Option<Instant>,
    silent_deaths: u32,
    release_at: Option<Instant>,
}

pub fn run(runtime: Runtime, home: &Home, purpose: &Purpose, message_limit: usize) -> Result<()> {
    // Parsing the command line and checking the rules took more than relaying ever will.
    os::release_memory();
    let relay = Arc::new(Relay {
        runtime,
        uplink: Mutex::default(),
        connected: Condvar::new(),
        owed: Mutex::default(),
    });
    let (refuse, refusals) = mpsc::unbounded_channel();
    let upward = Arc::clone(&relay);
    std::thread::Builder::new()
        .spawn(move || upward.pass_up(message_limit, &refuse))
        .context("Cannot start")?;
    let mut downward = Downward {
        relay,
        refusals,
        leave_by: None,
        silent_deaths: 0,
        release_at: None,
    };
    while downward.leave_by.is_none() {
        if downward.silent_deaths >= MOST_SILENT_DEATHS {
            return Err(
                Problem::new("placeguard's background process keeps stopping.").hint(format!(
                    "See {}.",
                    home.file("logs").join("controller.log").display()
                )),
            );
        }
        downward.silent_deaths += 1;
        if let Some(lines) = downward.relay.connect(home, purpose)? {
            downward.pass_down(lines);
            downward.relay.disconnect().iter().for_each(tell);
        }
    }
    Ok(())
}

impl Relay {
    /// `None` if the controller went away at once.
    fn connect(&self, home: &Home, purpose: &Purpose) -> Result<Option<Lines<SocketReader>>> {
        self.runtime.block_on(async {
            let mut channel = Channel::to_controller(home).await?;
            let recap = self.owed.lock().recap();
            if channel.ask::<()>(purpose).await.is_err()
                || channel.writer.write_all(&recap).await.is_err()
            {
                return Ok(None);
            }
            *self.uplink.lock() = Some(channel.writer);
            self.connected.notify_one();
            Ok(Some(channel.lines))
        })
    }

    fn disconnect(&self) -> Vec<Message> {
        *self.uplink.lock() = None;
        self.owed.lock().fail_calls()
    }

    fn pass_up(&self, message_limit: usize, refuse: &UnboundedSender<Message>) {
        let mut client = Lines::new(BlockingStdin, message_limit);
        while let Some(line) = client.next().now_or_never().flatten() {
            match line.bytes() {
                Ok(line) => self.send(line),
                Err(refusal) => drop(refuse.send(*refusal)),
            }
        }
    }

    fn send(&self, mut line: Vec<u8>) {
        line.push(b'\n');
        let mut uplink = self.uplink.lock();
        loop {
            let Some(writer) = uplink.as_mut() else {
                self.connected.wait(&mut uplink);
                continue;
            };
            let call = self.owed.lock().note(&line);
            if self.runtime.block_on(writer.write_all(&line)).is_ok() {
                return;
            }
            *uplink = None;
            // A call that no controller has had whole is for the next. The recap has the rest.
            let Some(id) = call else { return };
            self.owed.lock().forget(&id);
        }
    }
}

impl Downward {
    /// Relays until the controller goes, or the client has gone and been answered.
    fn pass_down(&mut self, mut lines: Lines<SocketReader>) {
        let (relay, start) = (Arc::clone(&self.relay), Instant::now());
        while let Some(mut line) = relay.runtime.block_on(self.next(&mut lines)) {
            match Message::answered_id(&line) {
                Some(id) if id == REPEAT_ID => continue,
                Some(id) => {
                    relay.owed.lock().forget(&id);
                    self.silent_deaths = 0;
                }
                None => {}
            }
            line.push(b'\n');
            print(&line);
            if line.len() >= LONG_LINE {
                self.release_at = Some(Instant::now() + RELEASE_TIME);
            }
        }
        if start.elapsed() >= DRAIN_TIME {
            self.silent_deaths = 0;
        }
    }

    async fn next(&mut self, lines: &mut Lines<SocketReader>) -> Option<Vec<u8>> {
        let line = loop {
            match self.leave_by {
                None => tokio::select! {
                    line = lines.next() => break line,
                    Some(()) = OptionFuture::from(self.release_at.map(|it| sleep_until(it.into()))) => {
                        self.release_at = None;
                        os::release_memory();
                    }
                    refusal = self.refusals.recv() => match refusal {
                        Some(refusal) => return Some(refusal.encode().into_bytes()),
                        None => self.leave_by = Some(Instant::now() + DRAIN_TIME),
                    },
                },
                Some(_) if self.relay.owed.lock().is_empty() => return None,
                Some(time) => {
                    break tokio::time::timeout_at(time.into(), lines.next())
                        .await
                        .ok()?;
                }
            }
        };
        // Half a reply, from a controller that died as it wrote, is no reply.
        line.filter(|_| !lines.has_ended())?.bytes().ok()
    }
}

fn tell(message: &Message) {
    let mut line = Vec::new();
    message.write_line(&mut line);
    print(&line);
}

/// A client that has closed stdout is left to close stdin.
fn print(line: &[u8]) {
    let _ = std::io::stdout().write_all(line);
}

/// Stdin for a thread that has nothing else to do: it blocks, and so is always ready.
struct BlockingStdin;

impl AsyncRead for BlockingStdin {
    fn poll_read(
        self: Pin<&mut Self>,
        _: &mut Task<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<std::io::Result<()>> {
        let count = std::io::stdin().read(buffer.initialize_unfilled());
        Poll::Ready(count.map(|count| buffer.advance(count)))
    }
}
