//! Sits between a plugin and its controller, where it can hold bytes back, repeat them, or cut the line.

use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::Value;

use super::rig::Installed;
use crate::support::client::until;
use crate::support::free_port;

/// What to do, once, with the first bytes for Studio that hold a mark.
#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    CutBefore,
    /// Delivers them, and cuts the line in place of the reply.
    CutReply,
    Repeat,
    /// Reads no more from the controller, and tells Studio nothing until the controller hangs up.
    Stall,
}

#[derive(Default)]
struct State {
    order: Option<(Order, &'static str)>,
    connections: usize,
    /// The latest connection to the controller.
    controller: Option<TcpStream>,
    is_unplugged: bool,
    /// Frames towards Studio are not masked, so their text can be searched.
    to_studio: Vec<u8>,
}

#[derive(Clone)]
pub struct Tap(Arc<Mutex<State>>);

impl Tap {
    /// Takes the plugin's port, and moves the controller to another.
    pub fn new(home: &Installed) -> Self {
        let listener = TcpListener::bind(("127.0.0.1", home.port)).unwrap();
        let behind = SocketAddr::from(([127, 0, 0, 1], free_port()));
        let pairing = std::fs::read(home.sandbox.home.file("plugin.json")).unwrap();
        let mut pairing: Value = serde_json::from_slice(&pairing).unwrap();
        pairing["port"] = behind.port().into();
        home.sandbox.write("plugin.json", pairing.to_string());

        let tap = Self(Arc::default());
        let shared = tap.clone();
        std::thread::spawn(move || {
            for studio in listener.incoming().flatten() {
                while shared.0.lock().unwrap().is_unplugged {
                    std::thread::sleep(Duration::from_millis(5));
                }
                if let Ok(controller) = TcpStream::connect(behind) {
                    let mut state = shared.0.lock().unwrap();
                    state.connections += 1;
                    state.controller = controller.try_clone().ok();
                    let tap = shared.clone();
                    std::thread::spawn(move || tap.relay(&studio, &controller));
                }
            }
        });
        tap
    }

    pub fn order(&self, order: Order, mark: &'static str) {
        self.0.lock().unwrap().order = Some((order, mark));
    }

    /// Cuts the line, and keeps the plugin's next connection waiting until [`Self::plug_in`].
    pub fn unplug(&self) {
        let mut state = self.0.lock().unwrap();
        state.is_unplugged = true;
        let controller = state.controller.take().unwrap();
        controller.shutdown(Shutdown::Both).unwrap();
    }

    pub fn plug_in(&self) {
        self.0.lock().unwrap().is_unplugged = false;
    }

    pub fn connections(&self) -> usize {
        self.0.lock().unwrap().connections
    }

    pub fn await_connections(&self, count: usize) {
        until("the plugin connects", || {
            (self.connections() >= count).then_some(())
        });
    }

    /// How often the controller has sent this text.
    pub fn sent(&self, text: &str) -> usize {
        memchr::memmem::find_iter(&self.0.lock().unwrap().to_studio, text).count()
    }

    /// The same, but for what the panel is given to show, which may quote a call.
    pub fn sent_to_run(&self, text: &str) -> usize {
        let sent = String::from_utf8_lossy(&self.0.lock().unwrap().to_studio).into_owned();
        let lines = Vec::from_iter(sent.split('\n'));
        let texts = lines.windows(2).filter(|pair| !pair[0].ends_with(" view"));
        texts.map(|pair| pair[1].matches(text).count()).sum()
    }

    fn relay(&self, studio: &TcpStream, controller: &TcpStream) {
        let cut = || [studio, controller].map(|end| end.shutdown(Shutdown::Both).is_ok());
        let taken = Mutex::new(None);
        let is = |order| *taken.lock().unwrap() == Some(order);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                copy(studio, controller, |_| (!is(Order::CutReply)).then_some(1));
                cut();
            });
            copy(controller, studio, |bytes| {
                let mut state = self.0.lock().unwrap();
                state.to_studio.extend(bytes);
                let marked = |(_, mark): &mut (_, &str)| {
                    memchr::memmem::find(bytes, mark.as_bytes()).is_some()
                };
                let Some((order, _)) = state.order.take_if(marked) else {
                    return Some(1);
                };
                *taken.lock().unwrap() = Some(order);
                match order {
                    Order::CutBefore | Order::Stall => None,
                    Order::CutReply => Some(1),
                    Order::Repeat => Some(2),
                }
            });
            // Pongs that nobody asked for mean nothing, but sending fails once the controller has gone.
            while is(Order::Stall) && { controller }.write_all(&[0x8A, 0x80, 0, 0, 0, 0]).is_ok() {
                std::thread::sleep(Duration::from_millis(50));
            }
            cut();
        });
    }
}

/// Passes on each piece as often as `times` says, until that says to stop.
fn copy(mut from: &TcpStream, mut to: &TcpStream, mut times: impl FnMut(&[u8]) -> Option<usize>) {
    to.set_nodelay(true).ok();
    let mut buffer = vec![0; 1 << 20];
    while let Ok(count @ 1..) = from.read(&mut buffer) {
        let bytes = &buffer[..count];
        if times(bytes).is_none_or(|times| to.write_all(&bytes.repeat(times)).is_err()) {
            return;
        }
    }
}
