//! chrrxs leaves a generated model in ServerStorage. Moving it to Workspace is a write of ours.

use serde_json::json;

use crate::assets::models::{file, inside};
use crate::scenarios::rig::*;

const TOOL: &str = "generate_model";

/// A dump leaves out what chrrxs has named, such as the folder in which the model arrives.
const STORED: &str = "return #game:GetService('ServerStorage'):GetDescendants()";

/// A model that is in the place, while the bridge's reply is held back.
struct Generated {
    agent: Client,
    studio: Studio,
    rig: Rig,
    call: u64,
    before: [String; 2],
    as_it_arrived: String,
}

impl Generated {
    fn with(rules: &str) -> Self {
        let rig = Rig::new(Bridge::Chrrxs);
        rig.sandbox.write("rules.toml", rules);
        let (rig, mut studio, mut agent) = rig.editing();
        let (model, xml) = (rig.file("cart.rbxmx"), inside("Part", "Body", ""));
        std::fs::write(&model, file(&inside("Model", "Cart", &xml))).unwrap();
        studio.eval(&format!("Headless.generated([[{}]])", model.display()));
        let before = [studio.eval(STORED), studio.dump()];
        rig.order("hold-reply", TOOL);
        let call = agent.send_call(TOOL, json!({ "prompt": "a cart", "name": "Cart" }));
        rig.await_hold();
        Self {
            as_it_arrived: studio.dump(),
            agent,
            studio,
            rig,
            call,
            before,
        }
    }

    fn lies_where_it_arrived(&mut self, record: i64) {
        assert_eq!(
            self.rig.await_outcome(record, "applied")["undoable"],
            "full"
        );
        self.studio.is(&self.as_it_arrived);
        let shown = self.rig.ok(&["audit", "show", &record.to_string()]);
        assert!(shown.contains("ServerStorage."), "{shown}");
    }

    fn undo_restores_the_place(mut self) {
        self.rig.ok(&["undo"]);
        self.studio.is(&self.before[1]);
        assert_eq!(self.studio.eval(STORED), self.before[0]);
    }
}

fn arrives_late_in(mode: &str) {
    let mut model =
        Generated::with("[[rule]]\ntool = 'generate_model'\ntimeout = '4s'\nreason = 'Soon.'");
    let result = model.agent.wait(model.call);
    failed(&result, "unknown: do not repeat");
    model.rig.ok(&[mode]);
    model.rig.release("hold-reply");
    model.lies_where_it_arrived(record_id(&result));
    model.undo_restores_the_place();
}

#[test]
#[ignore = "needs Node 22 and the chrrxs bridge"]
fn a_model_whose_reply_comes_late_in_safe_mode_is_recorded_where_it_lies() {
    arrives_late_in("safe");
}

#[test]
#[ignore = "needs Node 22 and the chrrxs bridge"]
fn a_model_whose_reply_comes_late_in_edit_mode_is_recorded_where_it_lies() {
    arrives_late_in("edit");
}

#[test]
#[ignore = "needs Node 22 and the chrrxs bridge"]
fn a_prompt_model_is_moved_to_the_workspace() {
    let mut model = Generated::with("");
    model.rig.release("hold-reply");
    succeeded(model.agent.wait(model.call));
    let body = "return workspace.Cart:FindFirstChild('Body', true) ~= nil";
    assert_eq!(model.studio.eval(body), "true");
    model.undo_restores_the_place();
}

#[test]
#[ignore = "needs Node 22 and the chrrxs bridge"]
fn a_prompt_model_is_not_moved_if_safe_mode_came_on_while_the_bridge_worked() {
    let mut model = Generated::with("");
    model.rig.ok(&["safe"]);
    model.rig.release("hold-reply");
    let result = succeeded(model.agent.wait(model.call));
    model.lies_where_it_arrived(record_id(&result));
    model.undo_restores_the_place();
}
