//! The request and the keys that `cloud` and `look` share.

use std::io::Write;
use std::time::Duration;

use placeguard::outside::http::{Request, Response};
use placeguard::outside::{self, Address, Failure, Key, Keys, Limits};
use placeguard::problem::Result;

use crate::support::free_port;
use crate::support::service::{Service, reply};

const KEY: &str = "sk-test-Ab3+dE/fGh1jKlMn0pQrStUvWxYz==";
const ROOMY: Limits = Limits {
    time: Duration::from_secs(60),
    reply_bytes: 16,
};

async fn get(url: &str, limits: Limits) -> Result<Response<Vec<u8>>, Failure> {
    outside::get(Request::post(url).body(Vec::new()).unwrap(), limits).await
}

fn key(variable: &str, saved: Option<&[u8]>) -> Result<Key> {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("look.key");
    if let Some(saved) = saved {
        std::fs::write(&file, saved).unwrap();
    }
    let environment = [("PLACEGUARD_LOOK_KEY".to_owned(), variable.to_owned())];
    Keys::among(&environment.into()).get(outside::Service::Look, &file)
}

#[tokio::test]
async fn any_status_comes_back_and_no_redirect_is_followed() {
    for status in [200, 302, 307, 429, 500] {
        let service = Service::start(move |_| reply(status, "location: /next\r\n", "body"));
        let response = get(&service.address, ROOMY).await.unwrap();
        assert_eq!(response.status(), status);
        assert_eq!(response.headers()["location"], "/next");
        assert_eq!(response.body(), b"body");

        let received = service.received();
        let lines: Vec<_> = received.iter().map(|request| &request.line).collect();
        assert_eq!(
            lines,
            ["GET / HTTP/1.1"],
            "with no lease, no other method is sent"
        );

        assert!(!received[0].headers.contains_key("content-length"));
    }
}

#[tokio::test]
async fn a_failure_says_whether_the_request_can_have_been_sent() {
    let closed = format!("http://127.0.0.1:{}", free_port());
    assert!(!get(&closed, ROOMY).await.unwrap_err().may_be_sent);

    let not_tls = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}", not_tls.local_addr().unwrap());
    std::thread::spawn(move || not_tls.accept().unwrap().0.write_all(b"no handshake"));
    assert!(!get(&url, ROOMY).await.unwrap_err().may_be_sent);

    let long = reply(200, "", "seventeen letters");
    for (answer, cause) in [
        (Some(String::new()), "No complete reply"),
        (Some("garbage\r\n\r\n".to_owned()), "No complete reply"),
        (long, "more than 16 bytes"),
    ] {
        let service = Service::start(move |_| answer.clone());
        let failure = get(&service.address, ROOMY).await.unwrap_err();
        assert!(
            failure.may_be_sent && failure.cause.contains(cause),
            "{failure}"
        );
        assert_eq!(service.received().len(), 1);
    }

    let (silent, time) = (Service::start(|_| None), Duration::from_millis(200));
    let failure = get(&silent.address, Limits { time, ..ROOMY }).await;
    assert!(failure.unwrap_err().cause.contains("took too long"));
}

#[test]
fn an_address_is_https_or_on_this_machine() {
    for good in ["https://a.invalid", "http://LOCALHOST:1", "http://[::1]:1"] {
        assert!(good.parse::<Address>().is_ok(), "{good}");
    }
    for bad in [
        "http://a.invalid",
        "http://localhost.a.invalid",
        "http://127.0.0.1@a.invalid",
        "https://me:pw@a.invalid",
        "https://a.invalid/?key=1",
        "ftp://127.0.0.1",
        "a.invalid",
    ] {
        assert!(bad.parse::<Address>().is_err(), "{bad}");
    }
    let address: Address = "https://a.invalid/gateway/".parse().unwrap();
    assert_eq!(address.with("/v1"), "https://a.invalid/gateway/v1");
}

#[test]
fn a_key_is_read_as_people_save_it() {
    for saved in [
        KEY.to_owned(),
        format!("\u{feff}{KEY}\r\n"),
        format!(" \"{KEY}\" \n\n"),
        format!("PLACEGUARD_LOOK_KEY={KEY}\n"),
    ] {
        assert_eq!(key("", Some(saved.as_bytes())).unwrap().header(), KEY);
        assert_eq!(key(&saved, Some(b"the-files-key")).unwrap().header(), KEY);
    }
    let wide: Vec<u8> = KEY.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (saved, cause) in [
        (None, "PLACEGUARD_LOOK_KEY"),
        (Some([b"\xff\xfe", &*wide].concat()), "UTF-16"),
        (Some(b"\r\n".into()), "empty"),
        (Some(format!("{KEY}\n{KEY}").into()), "line break"),
        (Some(KEY.repeat(1000).into()), "too long"),
    ] {
        let problem = key("", saved.as_deref()).unwrap_err().to_string();
        assert!(
            problem.contains(cause) && problem.contains("look.key"),
            "{problem}"
        );
        assert!(!problem.contains(KEY));
    }
}

#[test]
fn a_key_is_scrubbed_however_it_is_echoed() {
    let key = key(KEY, None).unwrap();
    assert_eq!(format!("{key:?} {:?}", key.header()), "[masked] Sensitive");
    for echo in [
        KEY.to_owned(),
        KEY.repeat(2),
        KEY.chars().skip(3).take(16).collect(),
        KEY.replace('/', r"\/").replace('+', r"\u002B"),
        KEY.replace('+', "%2b").replace('=', "%3D"),
    ] {
        let text = format!("é%{echo}é");
        assert_eq!(key.scrub(&text), "é%[masked]é");
        assert!(key.is_in(text.as_bytes()));
    }
    let plain = r"sk-test- é 100% \u00";
    assert_eq!(key.scrub(plain), plain);
    assert!(!key.is_in(plain.as_bytes()));
}
