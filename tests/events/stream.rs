//! The stream by itself.

use std::sync::Arc;

use placeguard::events::{Cursor, Event, EventKind, Events, Filter, KEPT_PER_LANE};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

const KINDS: [EventKind; 4] = [
    EventKind::Log,
    EventKind::Error,
    EventKind::Job,
    EventKind::Mode,
];

fn filter(kinds: &[EventKind]) -> Filter {
    Filter {
        kinds: kinds.to_vec(),
        ..Filter::default()
    }
}

#[test]
fn a_flood_of_lines_frees_the_oldest_and_crowds_out_no_other_kind() {
    let events = Events::default();
    events.emit(Event::new(EventKind::Assertion, "failed"));
    events.emit(Event::new(EventKind::Log, "first"));
    let first = events.read(&mut events.beginning(), &filter(&[EventKind::Log]));
    let first = Arc::downgrade(&{ first }.events.remove(0));
    assert!(first.upgrade().is_some());
    for line in 1..=100_000 {
        events.emit(Event::new(EventKind::Log, line.to_string()));
    }
    assert!(first.upgrade().is_none());

    let usual = events.read(&mut events.beginning(), &Filter::default());
    assert_eq!((usual.missed, usual.events.len()), (0, 1));
    let lines = events.read(&mut events.beginning(), &filter(&[EventKind::Log]));
    assert_eq!((lines.missed, lines.events.len()), (99_001, KEPT_PER_LANE));
    assert_eq!(lines.events[KEPT_PER_LANE - 1].seq, 100_002);
}

#[test]
fn an_event_is_cut_to_size() {
    let event = Event::new(EventKind::Error, "é".repeat(1 << 20)).with(json!("x".repeat(1 << 20)));
    assert!(json!(event).to_string().len() < 2200);
    assert_eq!(event.data, json!({ "omitted_bytes": (1 << 20) + 2 }));
}

#[test]
fn a_cursor_of_another_controller_says_so_and_starts_again() {
    let (old, new) = (Events::default(), Events::default());
    new.emit(Event::new(EventKind::Mode, "new"));
    let ahead = new.beginning().to_string().replace("-0-0-0", "-0-0-2");
    for mut cursor in [old.now(), ahead.parse().unwrap()] {
        let page = new.read(&mut cursor, &Filter::default());
        assert_eq!((page.restarted, page.events.len()), (true, 1));
        assert_eq!(cursor, new.now());
    }
    for bad in ["", "7", "ab-1-2", "ab-1-2-3-4", "xy-1-2-3", "ab-1--2-3"] {
        assert!(bad.parse::<Cursor>().is_err(), "{bad}");
    }
}

proptest! {
    #![proptest_config(Config { cases: 24, rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..Config::default() })]

    #[test]
    fn every_event_is_read_once_in_order_or_counted(
        steps in prop::collection::vec((0..4_usize, 0..700_u32, 0..5_u32, 1..400_usize), 1..12),
    ) {
        let events = Events::default();
        let (mut cursor, mut made, mut missed, mut read) = (events.beginning(), 0, 0, Vec::new());
        let mut turn = |most| {
            cursor = cursor.to_string().parse().unwrap();
            let page = events.read(&mut cursor, &Filter { most, ..filter(&KINDS) });
            missed += page.missed;
            read.extend(page.events.iter().map(|event| (event.seq, event.message.clone())));
            page.more
        };
        for (kind, count, skipped, most) in steps {
            for _ in 0..count {
                made += 1;
                events.emit(Event::new(KINDS[kind], made.to_string()));
            }
            made += u64::from(skipped);
            events.skip(KINDS[kind], skipped);
            turn(most);
        }
        while turn(300) {}
        prop_assert_eq!(missed + read.len() as u64, made);
        prop_assert!(read.is_sorted_by(|a, b| a.0 < b.0));
        prop_assert!(read.iter().all(|(seq, message)| seq.to_string() == *message));
    }
}
