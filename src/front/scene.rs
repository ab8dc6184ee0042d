//! The scene of a diff, for the dashboard and for `diff --html`.

use super::client;
use super::socket::Purpose;
use crate::controller::nearby::Request;
use crate::features::review::scene::{Live, Scene, Sketch};
use crate::home::Home;

/// Adds what the open place can tell. This starts no controller and no bridge.
pub async fn complete(home: &Home, sketch: Sketch) -> Option<Scene> {
    let Some((place, wanted)) = sketch.question() else {
        return sketch.finish(Ok(None));
    };
    let purpose = Purpose::Nearby(Box::new(Request { place, wanted }));
    let live = client::ask_running::<Option<Live>>(home, &purpose).await;
    sketch.finish(live.map(Option::flatten))
}
