//! What the suites share.

pub mod client;
pub mod controller;
pub mod official;
pub mod person;
pub mod sandbox;
pub mod service;
#[cfg(target_os = "linux")]
pub mod terminal;

use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU16, Ordering};

/// A port for a process that binds it later. No other test gets it, and it lies below those that the
/// system or `placeguard setup` hands out meanwhile.
pub fn free_port() -> u16 {
    static NEXT: LazyLock<AtomicU16> = LazyLock::new(|| rand::random_range(0..10_000).into());
    let next = || 10_000 + NEXT.fetch_add(1, Ordering::Relaxed) % 10_000;
    let is_free = |port: &u16| TcpListener::bind(("127.0.0.1", *port)).is_ok();
    std::iter::repeat_with(next).find(is_free).unwrap()
}

/// One of the test doubles, which Cargo builds as examples.
pub fn example(name: &str) -> String {
    let binary = std::path::absolute(env!("CARGO_BIN_EXE_placeguard")).unwrap();
    let file = format!("{name}{}", std::env::consts::EXE_SUFFIX);
    let path = binary.with_file_name("examples").join(file);
    assert!(path.exists(), "run `cargo build --examples` first");
    path.to_str().unwrap().to_owned()
}

/// Copies a file, or a folder with all that it holds but its locks. The copies can be written to.
pub fn copy_all(from: &std::path::Path, to: &std::path::Path) {
    if let Ok(entries) = std::fs::read_dir(from) {
        for name in entries.map(|entry| entry.unwrap().file_name()) {
            copy_all(&from.join(&name), &to.join(&name));
        }
    } else if !from.to_string_lossy().ends_with(".lock") {
        std::fs::create_dir_all(to.parent().unwrap()).unwrap();
        std::fs::write(
            to,
            std::fs::read(from).unwrap_or_else(|error| panic!("{}: {error}", from.display())),
        )
        .unwrap();
    }
}

/// The folder of places and models saved by real Studio (rojo-rbx/rbx-test-files).
pub fn studio_files() -> PathBuf {
    required_folder("PLACEGUARD_TEST_FILES")
}

/// The folder whose `node_modules` holds Node 22, the chrrxs bridge and the MCP SDK.
pub fn node_tools() -> PathBuf {
    required_folder("PLACEGUARD_TEST_NODE")
}

fn required_folder(variable: &str) -> PathBuf {
    let folder = std::env::var_os(variable).map(PathBuf::from);
    assert!(
        folder.as_ref().is_some_and(|folder| folder.is_dir()),
        "{variable} must name a folder; `.ci/run` sets it"
    );
    folder.unwrap()
}

/// Why `placeguard LINE` is not a valid command, if it is not. Its words need no quotes.
pub fn usage_error(line: &str) -> Option<String> {
    let words = line.split_whitespace().map(|word| match word {
        "ID" | "N" => "1",
        word => word,
    });
    let parsed =
        placeguard::cli::command().try_get_matches_from(["placeguard"].into_iter().chain(words));
    let error = parsed.err().filter(clap::Error::use_stderr)?;
    Some(format!("placeguard {line}: {error}"))
}

/// A file's bytes, for a search for what must not be in it. A journal's reads are unpacked too.
pub fn read_unpacked(path: &std::path::Path) -> std::io::Result<Vec<u8>> {
    let mut bytes = std::fs::read(path)?;
    if path.ends_with("journal.db") {
        let database = rusqlite::Connection::open(path).unwrap();
        let mut select = database.prepare("SELECT data FROM read_blocks").unwrap();
        for data in select
            .query_map([], |row| row.get::<_, Vec<u8>>(0))
            .unwrap()
        {
            bytes.extend(zstd::decode_all(data.unwrap().as_slice())?);
        }
    }
    Ok(bytes)
}
