//! placeguard beside its peers: `benches/run gate [PART]…`. `docs/internals/benchmarks.md` has the method.

#![expect(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    reason = "a benchmark that fails has no figures"
)]

mod chrrxs;
mod client;
#[path = "../common/mod.rs"]
mod common;
mod echo;
mod figures;
mod gated;
mod reads;
mod routes;

use std::path::Path;

use routes::Route;

type Part<T> = (&'static str, fn(&T));

const READS: [Part<[Route]>; 3] = [
    ("latency", reads::small),
    ("clients", reads::crowd),
    ("image", reads::image),
];

const BESIDE_CHRRXS: [Part<Path>; 4] = [
    ("writes", chrrxs::writes),
    ("start", chrrxs::start),
    ("memory", chrrxs::memory),
    ("definitions", chrrxs::definitions),
];

fn main() {
    let mut named: Vec<_> = std::env::args().skip(1).collect();
    named.retain(|argument| argument != "--bench");
    if named == ["echo"] {
        return echo::serve();
    }
    let known = [&READS.map(|it| it.0)[..], &BESIDE_CHRRXS.map(|it| it.0)].concat();
    assert!(
        named.iter().all(|name| known.contains(&name.as_str())),
        "the parts are {known:?}"
    );
    let wanted = |part: &str| named.is_empty() || named.iter().any(|name| name == part);
    let scratch = tempfile::tempdir().unwrap();
    let mut routes = None;
    for (_, run) in READS.iter().filter(|(part, _)| wanted(part)) {
        run(routes.get_or_insert_with(|| Route::all(scratch.path())));
    }
    drop(routes);
    for (_, run) in BESIDE_CHRRXS.iter().filter(|(part, _)| wanted(part)) {
        run(scratch.path());
    }
}
