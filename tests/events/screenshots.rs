//! The engine's own picture, which is what is left where the system shows no window of Studio.

use base64::Engine as _;
use image::RgbImage;
use serde_json::{Value, json};

use super::{Reader, connected};
use crate::plugin::rig::Installed;
use crate::scenarios::rig::{Client, OFFICIAL, Rig, failed, repository, succeeded, text, until};

pub const RED: [u8; 3] = [255, 0, 0];
pub const GREEN: [u8; 3] = [0, 255, 0];
pub const BLUE: [u8; 3] = [0, 0, 255];
pub const WHITE: [u8; 3] = [255; 3];

/// So that no Studio on the desktop of whoever runs the tests is looked at.
const NO_WINDOWS: &str =
    "[[rule]]\nplace = 'Live'\ntool = 'observe'\ndecision = 'deny'\nreason = 'Private.'\n";

pub fn shoot(agent: &mut Client, mut arguments: Value) -> Value {
    arguments["what"] = json!("screenshot");
    agent.call("observe", arguments)
}

/// What a result says of its picture, and the picture.
#[track_caller]
pub fn open(result: Value) -> (Value, RgbImage) {
    let result = succeeded(result);
    let block = &result["content"][1];
    assert_eq!(
        [&block["type"], &block["mimeType"]],
        ["image", "image/jpeg"]
    );
    let bytes = base64::engine::general_purpose::STANDARD.decode(block["data"].as_str().unwrap());
    let image = image::load_from_memory_with_format(&bytes.unwrap(), image::ImageFormat::Jpeg);
    let about = serde_json::from_str(&text(&result)).unwrap();
    (about, image.unwrap().into_rgb8())
}

/// The colour near the outer corner of each quarter, in reading order, with JPEG's noise taken out.
pub fn quarters(image: &RgbImage) -> [[u8; 3]; 4] {
    [(1, 1), (15, 1), (1, 15), (15, 15)].map(|(x, y)| {
        let pixel = image.get_pixel(image.width() * x / 16, image.height() * y / 16);
        pixel.0.map(|value| match value {
            0..24 => 0,
            232.. => 255,
            between => between,
        })
    })
}

#[test]
fn the_camera_moves_only_in_edit_mode_and_is_put_back_exactly() {
    let rig = Installed::new("");
    rig.sandbox.write("rules.toml", NO_WINDOWS);
    let (mut studio, mut agent) = connected(&rig, &["test_card=true"]);
    studio.eval(
        "local camera = workspace.CurrentCamera
        camera.CFrame = CFrame.new(100.1, 7.3, -0.7) * CFrame.Angles(0.3, 1.1, 0)
        shared.views = {}
        camera:GetPropertyChangedSignal('CFrame'):Connect(function() table.insert(shared.views, camera.CFrame) end)",
    );
    let before = studio.dump();
    let (about, image) = open(shoot(&mut agent, json!({ "max_size": 160, "frame": "" })));
    assert_eq!(
        (&about["source"], image.dimensions()),
        (&json!("engine"), (160, 90))
    );
    assert_eq!(quarters(&image), [RED, GREEN, BLUE, WHITE]);

    let framed = json!({ "max_size": 64, "frame": "Workspace.Door" });
    failed(&shoot(&mut agent, framed.clone()), "Safe mode is on");
    assert_eq!(studio.eval("return #shared.views"), "0");
    rig.ok(&["edit"]);
    failed(
        &shoot(&mut agent, json!({ "frame": "Lighting" })),
        "nothing to point at",
    );
    failed(
        &shoot(&mut agent, json!({ "frame": "Workspace.Nil" })),
        "no child",
    );

    // Two at once must not take each other's view for the person's.
    let mut twice = framed;
    twice["what"] = json!("screenshot");
    for call in [(); 2].map(|()| agent.send_call("observe", twice.clone())) {
        open(agent.wait(call));
    }
    let aim = "local view = shared.views[1]
        return (workspace.Door.Position - view.Position).Unit:Dot(view.LookVector) > 0.999";
    assert_eq!(studio.eval(aim), "true");
    studio.is(&before);

    studio.eval("Headless.play('solo')");
    Reader::of(&mut agent, &["peer"]).until(&mut agent, "client:1 joined");
    let (_, image) = open(shoot(
        &mut agent,
        json!({ "max_size": 160, "dm": "client" }),
    ));
    assert_eq!(quarters(&image), [RED, GREEN, BLUE, WHITE]);
    let framed = json!({ "frame": "Workspace.Door", "dm": "client" });
    failed(
        &shoot(&mut agent, framed),
        "camera cannot be moved in a playtest",
    );
}

#[test]
fn a_capture_that_never_answers_ends_with_the_reason_and_the_camera_back() {
    let rig = Installed::new("");
    rig.sandbox.write("rules.toml", NO_WINDOWS);
    let (mut studio, mut agent) = rig.connected(&[]);
    rig.ok(&["edit"]);
    let before = studio.dump();
    let result = shoot(&mut agent, json!({ "frame": "Workspace.Door" }));
    failed(&result, "Check that it is not minimised");
    studio.is(&before);

    let mut command = rig.command(&["mcp", "--place"]);
    command.arg(repository("fixtures/demo.rbxlx"));
    let result = shoot(&mut Client::start(command, "agent"), json!({}));
    failed(&result, "has no window to take a screenshot of");
}

#[test]
fn a_picture_fits_through_the_official_bridge() {
    let rig = Rig::with_config(OFFICIAL, "native_tools = true");
    rig.sandbox.write("rules.toml", NO_WINDOWS);
    let (_studio, mut agent) = (rig.studio(&["test_card=true"]), rig.agent("agent"));
    rig.await_studios(&mut agent, 1);
    let (_, image) = open(shoot(&mut agent, json!({ "max_size": 320 })));
    assert_eq!(quarters(&image), [RED, GREEN, BLUE, WHITE]);
}

#[test]
fn a_shot_that_waits_for_the_camera_leaves_it_alone_once_safe_mode_is_on() {
    let rig = Rig::with_config(OFFICIAL, "native_tools = true");
    rig.sandbox.write("rules.toml", NO_WINDOWS);
    let (_studio, mut agent) = (rig.studio(&["test_card=true"]), rig.agent("agent"));
    rig.await_studios(&mut agent, 1);
    rig.ok(&["edit"]);
    let framed = json!({ "what": "screenshot", "max_size": 64, "frame": "Workspace.Door" });
    rig.order("hold-call", "s5;querys5;shoot");
    let first = agent.send_call("observe", framed.clone());
    rig.await_hold();
    let second = agent.send_call("observe", framed);
    until("both are recorded", || {
        let history = text(&agent.call("history", json!({})));
        (history.matches("pending").count() == 2).then_some(())
    });
    // A trip to the bridge and back, by which time the gate has had its last look at the second.
    rig.await_studios(&mut agent, 1);
    rig.ok(&["safe"]);
    rig.release("hold-call");
    open(agent.wait(first));
    failed(&agent.wait(second), "came on");
    let sent = json!(rig.calls_of("execute_luau")).to_string();
    assert_eq!(sent.matches("s8;mutations5;frame").count(), 1);
}
