//! Watching: what is sent, and all that ends it.

use image::{Rgb, RgbImage};
use placeguard::features::look::Glance;
use placeguard::studio::screen::Picture;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use super::{ALLOW, KEY, Scene};
use crate::events::Reader;
use crate::scenarios::rig::{number_after, succeeded, text, until};

impl Scene {
    fn watch(&mut self, mut arguments: Value) -> Reader {
        let mut reader = Reader::of(&mut self.agent, &["look"]);
        reader.events.clear();
        let given = arguments.as_object_mut().unwrap();
        given.extend([
            ("action".into(), json!("watch")),
            ("every".into(), json!(0.1)),
        ]);
        given.entry("question").or_insert(json!("Colour?"));
        given.entry("seconds").or_insert(json!(3600));
        succeeded(self.agent.call("look", arguments));
        reader
    }

    fn watches(&mut self) -> Value {
        let status = succeeded(self.agent.call("look", json!({ "action": "status" })));
        status["structuredContent"]["watches"].clone()
    }

    fn await_frames(&mut self, more: u64) {
        let mut frames = || self.watches()[0]["frames"].as_u64().unwrap();
        let wanted = frames() + more;
        until("pictures are taken", || (frames() >= wanted).then_some(()));
    }

    fn light(&mut self, brightness: u32) {
        let code = format!("game:GetService('Lighting').Brightness = {brightness}");
        self.studio.eval(&code);
    }
}

#[test]
fn only_a_changed_picture_is_paid_for_and_each_is_recorded() {
    let mut scene = Scene::new("");
    let mut events = scene.watch(json!({ "calls": 3 }));
    scene.await_frames(2);
    assert_eq!(scene.calls(), 1);

    scene.light(0);
    let event = events.until(&mut scene.agent, "Black.");
    assert!(event["data"]["state"] == "answer" && event["data"]["calls"] == 2);
    scene.await_frames(2);
    assert_eq!(scene.calls(), 2);

    scene.light(2);
    events.until(&mut scene.agent, "reached its limit of `calls`");
    assert_eq!(events.messages()[..3], ["White.", "Black.", "White."]);
    assert_eq!((scene.calls(), scene.watches()), (3, json!([])));
    let records = scene.records();
    assert_eq!(records[0]["id"], event["data"]["watch"]);
    assert_eq!(
        Vec::from_iter(records.iter().map(|it| &it["outcome"])),
        ["done"; 3]
    );
}

#[test]
fn a_watch_ends_with_safe_mode_a_rule_or_a_stop() {
    let mut scene = Scene::new("");
    let mut events = scene.watch(json!({}));
    scene.rig.ok(&["safe"]);
    scene.light(0);
    events.until(&mut scene.agent, "Safe mode came on");
    assert_eq!(scene.calls(), 1);

    scene.rig.ok(&["edit"]);
    scene.watch(json!({}));
    let mut events = scene.watch(json!({}));
    events.until(&mut scene.agent, "It was stopped");
    let stopped = succeeded(scene.agent.call("look", json!({ "action": "stop" })));
    assert_eq!(
        stopped["structuredContent"]["stopped"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
    assert_eq!(scene.watches(), json!([]));

    let mut events = scene.watch(json!({}));
    let deny = "[[rule]]\ntool = 'look'\ndecision = 'deny'\nreason = 'No more.'";
    scene
        .rig
        .sandbox
        .write("rules.toml", format!("{ALLOW}{deny}"));
    scene.light(2);
    events.until(&mut scene.agent, "rules for this call have changed");
    assert_eq!(scene.calls(), 4);
}

#[test]
fn a_watch_ends_with_its_standing_approval() {
    let mut scene = Scene::with("approval_wait = '0s'", "", "");
    scene.rig.sandbox.write("rules.toml", "");
    // The call that was put to the person, and then another of its kind.
    for question in ["Colour?", "Shade?"] {
        let watch =
            json!({ "action": "watch", "question": "Colour?", "every": 0.1, "seconds": 3600 });
        let pending = scene.agent.call("look", watch);
        let id = number_after(&text(&pending), "placeguard approve ").to_string();
        scene.rig.ok(&["approve", &id, "--for", "10m"]);
        let mut events = scene.watch(json!({ "question": question }));
        scene.rig.ok(&["deny", &id]);
        events.until(&mut scene.agent, "standing approval has ended");
    }
    assert_eq!(scene.calls(), 2);
}

#[test]
fn a_watch_ends_with_its_time_a_failed_call_or_its_studio() {
    let mut scene = Scene::new("");
    let mut events = scene.watch(json!({ "seconds": 1 }));
    events.until(&mut scene.agent, "Its time is up");

    let mut events = scene.watch(json!({ "question": "429 in the dark" }));
    scene.light(0);
    events.until(&mut scene.agent, "answered 429: [masked]");
    assert_eq!(scene.calls(), 3);
    assert_eq!(scene.records()[2]["outcome"], "failed");
    assert!(!scene.has_stored(KEY.as_bytes()));

    let mut events = scene.watch(json!({}));
    scene.studio.0.close();
    events.until(&mut scene.agent, "has ended");
}

#[test]
fn a_watch_does_not_keep_the_controller_for_nobody() {
    let mut scene = Scene::new("");
    scene.watch(json!({}));
    scene.agent.close();
    scene.rig.sandbox.await_no_controller();
}

#[tokio::test]
async fn noise_is_no_change_and_a_small_thing_is() {
    let mut random = StdRng::seed_from_u64(1);
    let scene = RgbImage::from_fn(100, 60, |x, y| match (x / 5 + y / 3) % 2 {
        0 => Rgb([40, 90 + y as u8, 30]),
        _ => Rgb([110, 60, 100 + x as u8]),
    });
    let glance = async |image| {
        Glance::of(&Picture::of(image, 100).await.unwrap())
            .await
            .unwrap()
    };
    let before = glance(scene.clone()).await;
    for _ in 0..10 {
        let mut noisy = scene.clone();
        for colour in noisy.iter_mut() {
            *colour = colour.saturating_add_signed(random.random_range(-12..=12));
        }
        assert!(glance(noisy).await.is_like(&before));

        let (left, top) = (random.random_range(0..94), random.random_range(0..54));
        let mut marked = scene.clone();
        for at in 0..36 {
            marked.put_pixel(left + at % 6, top + at / 6, Rgb([255, 255, 0]));
        }
        assert!(!glance(marked).await.is_like(&before));
    }
    assert!(
        !glance(RgbImage::new(50, 60))
            .await
            .is_like(&glance(RgbImage::new(100, 60)).await)
    );
}
