//! Each end against another that is written here from docs/internals/formats.md.

use std::net::{TcpListener, TcpStream};

use hmac::{Hmac, KeyInit, Mac};
use sha2::{Digest, Sha256};
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::{self, Message, WebSocket};

use super::rig::{Installed, value};
use crate::support::client::{WATCHDOG, until};

type Socket = WebSocket<TcpStream>;

const WRONG: &str = "0000000000000000000000000000000000000000000000000000000000000000";

fn mac(key: &str, text: &str) -> String {
    let mac = Hmac::<Sha256>::new_from_slice(key.as_bytes()).unwrap();
    hex::encode(mac.chain_update(text).finalize().into_bytes())
}

/// The next text, or `None` once the other end has hung up.
fn read(socket: &mut Socket) -> Option<String> {
    match socket.read() {
        Ok(Message::Text(text)) => Some(text.to_string()),
        Err(tungstenite::Error::Io(error)) => {
            assert_ne!(error.kind(), std::io::ErrorKind::WouldBlock);
            None
        }
        _ => None,
    }
}

fn dial(port: u16, origin: Option<&str>) -> Result<Socket, String> {
    let stream = until("it listens", || {
        TcpStream::connect(("127.0.0.1", port)).ok()
    });
    stream.set_read_timeout(Some(WATCHDOG)).unwrap();
    let mut request = format!("ws://127.0.0.1:{port}/")
        .into_client_request()
        .unwrap();
    if let Some(origin) = origin {
        request
            .headers_mut()
            .insert("origin", origin.parse().unwrap());
    }
    let opened = tungstenite::client(request, stream);
    opened
        .map(|(socket, _)| socket)
        .map_err(|error| error.to_string())
}

/// Plays the plugin. It gives the socket, the key, and what the controller sent after the proof.
fn as_plugin(port: u16, secret: &str) -> (Socket, String, Option<String>) {
    let mut socket = dial(port, None).unwrap();
    socket.send("placeguard 1 ours".into()).unwrap();
    let nonce = read(&mut socket).unwrap();
    let key = mac(secret, &format!("placeguard 1 ours {nonce}"));
    socket.send(mac(&key, "plugin").into()).unwrap();
    let code = read(&mut socket);
    (socket, key, code)
}

fn frame(key: &str, number: u32, body: &str) -> Message {
    format!("{}{body}", mac(key, &format!("plugin {number} {body}"))).into()
}

fn is_dropped(mut socket: Socket) {
    until("it hangs up", || read(&mut socket).is_none().then_some(()));
}

#[test]
fn the_controller_sends_code_only_to_a_plugin_that_proves_the_secret() {
    let home = Installed::new("");
    let _agent = home.client();
    assert_eq!(as_plugin(home.port, WRONG).2, None);
    let (_socket, key, code) = as_plugin(home.port, &home.secret);
    let code = code.unwrap();
    let (proof, code) = code.split_at(64);
    assert_eq!(proof, mac(&key, &format!("controller {code}")));

    // A proof that was overheard is of no use on another connection.
    let mut socket = dial(home.port, None).unwrap();
    socket.send("placeguard 1 ours".into()).unwrap();
    read(&mut socket).unwrap();
    socket.send(mac(&key, "plugin").into()).unwrap();
    assert_eq!(read(&mut socket), None);
}

#[test]
fn the_plugin_runs_code_only_from_a_controller_that_proves_the_secret() {
    let home = Installed::new("");
    let listener = TcpListener::bind(("127.0.0.1", home.port)).unwrap();
    let mut studio = home.open(&[]);
    let code = "workspace:SetAttribute('Ran', true)
        return function(link)
            local names = {}
            for name in link do table.insert(names, name) end
            table.sort(names)
            link.socket:Send(table.concat(names, ' '))
            return { receive = print, closing = print }
        end";
    let offer = |secret: &str, signed: &str| {
        let mut socket = tungstenite::accept(listener.accept().unwrap().0).unwrap();
        let greeting = read(&mut socket).unwrap();
        assert!(greeting.starts_with("placeguard 1 "), "{greeting}");
        socket.send(WRONG.into()).unwrap();
        let key = mac(secret, &format!("{greeting} {WRONG}"));
        let proved = read(&mut socket).unwrap() == mac(&key, "plugin");
        let proof = mac(&key, &format!("controller {signed}"));
        socket.send(format!("{proof}{code}").into()).unwrap();
        (proved, read(&mut socket))
    };
    assert_eq!(offer(WRONG, code), (false, None));
    assert_eq!(offer(&home.secret, "other code"), (true, None));
    assert_eq!(studio.eval("return workspace:GetAttribute('Ran')"), "nil");

    let link = "close compile kept plugin sign socket".to_owned();
    assert_eq!(offer(&home.secret, code), (true, Some(link)));
    assert_eq!(studio.eval("return workspace:GetAttribute('Ran')"), "true");
}

#[test]
fn a_connection_waits_while_too_many_handshakes_are_open_and_is_then_served() {
    let home = Installed::new("");
    let (_agent, port) = (home.client(), home.port);
    let mut silent = Vec::from_iter((0..32).map(|_| dial(port, None).unwrap()));
    let waiting = std::thread::spawn(move || dial(port, None));
    // A round trip through the controller, in which it would have answered.
    home.ok(&["status"]);
    let is_open = |socket: &mut Socket| {
        socket.send("placeguard 1 ours".into()).is_ok() && read(socket).is_some()
    };
    // On a slow machine the first may have run out of time, and so made room.
    assert!(!waiting.is_finished() || !is_open(&mut silent[0]));
    silent.clear();
    assert!(is_open(&mut waiting.join().unwrap().unwrap()));
}

#[test]
fn any_origin_is_refused() {
    let home = Installed::new("");
    let _agent = home.client();
    let own = format!("http://127.0.0.1:{}", home.port);
    for origin in ["https://example.com", "null", "", &own] {
        let refusal = dial(home.port, Some(origin)).err().unwrap();
        assert!(refusal.contains("403"), "{origin}: {refusal}");
    }
}

#[test]
fn an_oversized_or_forged_frame_ends_that_connection_alone() {
    let home = Installed::new("call_timeout = '1h'\n");
    let (_studio, mut agent) = home.connected(&[]);
    let admitted = || {
        let (mut socket, key, _) = as_plugin(home.port, &home.secret);
        socket
            .send(frame(&key, 1, ".13 place\nother 0 Other"))
            .unwrap();
        (socket, key)
    };
    let huge = format!(".300008 place\nother 0 {}", "x".repeat(300_000));

    let mut stranger = dial(home.port, None).unwrap();
    stranger.send(huge.as_str().into()).ok();
    assert_eq!(read(&mut stranger), None);

    let (mut socket, key) = admitted();
    socket.send(frame(&key, 2, &huge)).ok();
    is_dropped(socket);
    for (key, number) in [(Some(WRONG), 2), (None, 1), (None, 3)] {
        let (mut socket, own) = admitted();
        let press = frame(key.unwrap_or(&own), number, ".4 press\nedit");
        socket.send(press).unwrap();
        is_dropped(socket);
    }
    assert!(home.ok(&["status"]).contains("Mode: Safe"));

    let (mut socket, key) = admitted();
    socket.send(frame(&key, 2, "+4 press\ned")).unwrap();
    socket.send(frame(&key, 3, ".it")).unwrap();
    until("the press arrives", || {
        let status = placeguard::kernel::gate::Modes::in_force(&home.sandbox.home);
        status.any_edit().then_some(())
    });
    socket.send(frame(&key, 4, ".0 bye\n")).unwrap();
    is_dropped(socket);
    home.await_windows(1);
    assert_eq!(value(&mut agent, "return workspace.Door.Name"), "Door");
}

#[test]
fn the_bootstrap_is_the_one_that_users_have_installed() {
    let bootstrap = include_str!("../../plugin/bootstrap/main.luau");
    assert_eq!(
        format!("{:.16}", hex::encode(Sha256::digest(bootstrap))),
        "7a0bfdf4fd089a5a",
        "Installed copies never change. Before you change this one, keep the old file as a \
         fixture, and run these suites with both."
    );
}
