//! The panel, pressed through the engine, and kept from guarded code.

use serde_json::json;

use super::rig::{Installed, run, value};
use crate::scenarios::rig::{QUICK, Studio, failed, record_id, request_id, succeeded, until};

const PANEL: &str = "game:GetService('PluginGuiService').placeguard.Panel";

/// Waits until a label holds this text, and gives all of it.
fn shows(studio: &mut Studio, label: &str, wanted: &str) -> String {
    let code = format!("return select(2, pcall(function() return {PANEL}.{label}.Text end))");
    until(wanted, || {
        Some(studio.eval(&code)).filter(|shown| shown.contains(wanted))
    })
}

/// Takes a moment to look, as a person does, and then clicks.
fn press(studio: &mut Studio, button: &str) {
    studio.eval(&format!("task.wait(1) Headless.click({PANEL}.{button})"));
}

fn deeds(home: &Installed) -> Vec<String> {
    let records = home.records().into_iter().rev();
    let own = records.filter(|record| record["client"] == "(person)");
    own.map(|record| record["tool"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn a_person_switches_the_mode_and_undoes_and_the_journal_says_so() {
    let home = Installed::new("");
    let (mut studio, mut agent) = home.connected(&[]);
    let (before, edit) = (studio.dump(), "workspace.Door.Transparency = 0.5");
    shows(&mut studio, "Status", "Safe mode");
    press(&mut studio, "Buttons.Edit");
    shows(&mut studio, "Status", "Edit mode");
    let id = record_id(&succeeded(run(&mut agent, edit)));
    assert!(shows(&mut studio, "Recent1.Words", "Door").starts_with(&format!("{id} ")));

    press(&mut studio, "Buttons.Safe");
    shows(&mut studio, "Status", "Safe mode");
    failed(
        &run(&mut agent, "workspace.Door.Name = 'X'"),
        "Safe mode is on",
    );
    press(&mut studio, "Recent1.Buttons.Undo");
    shows(&mut studio, "Recent2.Words", "undone by");
    studio.is(&before);
    assert_eq!(deeds(&home), ["setup", "edit", "safe", "undo"]);

    press(&mut studio, "Recent1.Buttons.Undo");
    shows(&mut studio, "Recent2.Words", "(person): undo");
    studio.eval("workspace.Door.Transparency = 0.25");
    press(&mut studio, "Recent3.Buttons.Undo");
    shows(&mut studio, "Notice", "Cannot undo");
    assert_eq!(studio.eval("return workspace.Door.Transparency"), "0.25");

    home.crash(agent);
    shows(&mut studio, "Status", "Not connected");
    let _agent = home.client();
    shows(&mut studio, "Status", "Connected to");
}

#[test]
fn a_person_reads_a_request_as_plain_text_and_answers_it() {
    let home = Installed::new(QUICK);
    home.ok(&["edit"]);
    let (mut studio, mut agent) = home.connected(&[]);
    let code = "--!unguarded\nworkspace.Door.Name = '<b>Gate</b>' -- \u{202e}";
    let id = request_id(&run(&mut agent, code));
    let shown = shows(&mut studio, "Waiting1.Words", "agent calls run");
    assert!(
        shown.contains("\n| workspace.Door.Name = '<b>Gate</b>'"),
        "{shown}"
    );
    assert!(shown.contains("without the guard") && !shown.contains('\u{202e}'));
    let rich = format!("return #{PANEL}:QueryDescendants('TextLabel[RichText = true]')");
    assert_eq!(studio.eval(&rich), "0");

    press(&mut studio, "Waiting1.Buttons.Deny");
    home.await_outcome(id, "denied");
    let id = request_id(&run(&mut agent, code));
    shows(
        &mut studio,
        "Waiting1.Words",
        &format!("{id} needs your approval"),
    );
    assert_eq!(studio.eval("return workspace.Door.Name"), "Door");
    press(&mut studio, "Waiting1.Buttons.Approve");
    home.await_outcome(id, "approved");
    succeeded(run(&mut agent, code));
    assert_eq!(
        studio.eval("return workspace['<b>Gate</b>'].ClassName"),
        "Part"
    );
    assert_eq!(deeds(&home), ["setup", "edit", "deny", "approve"]);

    // What cannot be shown whole cannot be approved here.
    let long = format!("--!unguarded\n{}game:ClearAllChildren()", "\n".repeat(3000));
    run(&mut agent, &long);
    shows(&mut studio, "Waiting1.Words", "too long to show in full");
    let click = json!({ "code": format!("Headless.click({PANEL}.Waiting1.Buttons.Approve)") });
    failed(
        &studio.0.call("headless_evaluate", click),
        "no button on show",
    );
}

#[test]
fn a_person_allows_the_rest_of_a_call_and_is_told_that_it_goes_on() {
    let home = Installed::new(QUICK);
    home.ok(&["edit"]);
    let (mut studio, mut agent) = home.connected(&[]);
    let code = "local store = game:GetService('DataStoreService'):GetDataStore('S')
        for key = 1, 3 do store:SetAsync(`{key}`, 1) end";
    let earlier = studio.effects();
    let id = request_id(&run(&mut agent, code));
    let shown = shows(&mut studio, "Waiting1.Words", "is paused there");
    let offer = r#"With "Rest of call", this call can use DataStore:SetAsync on "S""#;
    assert!(shown.contains(offer), "{shown}");
    press(&mut studio, "Waiting1.Buttons['Rest of call']");
    shows(&mut studio, "Notice", "The call now continues.");
    home.await_outcome(id, "done");
    succeeded(run(&mut agent, code));
    assert_eq!(studio.effects(), earlier + 3);

    request_id(&run(&mut agent, "--!unguarded\nreturn 1"));
    shows(&mut studio, "Waiting1.Words", "unguarded");
    let offered = format!("return {PANEL}.Waiting1.Buttons['Rest of call'].Visible");
    assert_eq!(studio.eval(&offered), "false");
}

#[test]
fn a_press_on_a_row_that_has_just_changed_does_nothing() {
    let home = Installed::new(QUICK);
    home.ok(&["edit"]);
    let (mut studio, mut agent) = home.connected(&[]);
    shows(&mut studio, "Status", "Edit mode");
    studio.eval(&format!(
        "local row = {PANEL}.Waiting1
        row.Words:GetPropertyChangedSignal('Text'):Once(function() Headless.click(row.Buttons.Approve) end)"
    ));
    let id = request_id(&run(&mut agent, "--!unguarded\nreturn 1"));
    shows(&mut studio, "Notice", "changed just as you clicked");
    assert_eq!(home.record(id)["outcome"], "waiting");

    // Safe takes back an approval that has not been used.
    press(&mut studio, "Waiting1.Buttons.Approve");
    home.await_outcome(id, "approved");
    press(&mut studio, "Buttons.Safe");
    home.await_outcome(id, "cancelled");
}

#[test]
fn all_its_text_stands_out_in_either_theme() {
    let home = Installed::new("");
    let (mut studio, _agent) = home.connected(&[]);
    let survey = format!(
        "local function light(colour)
            return 0.2126 * colour.R ^ 2.2 + 0.7152 * colour.G ^ 2.2 + 0.0722 * colour.B ^ 2.2 + 0.05
        end
        local least = math.huge
        for _, it in {PANEL}:QueryDescendants('TextLabel, TextButton') do
            local behind = it
            while behind.BackgroundTransparency == 1 do behind = behind.Parent end
            local ratio = light(it.TextColor3) / light(behind.BackgroundColor3)
            least = math.min(least, math.max(ratio, 1 / ratio))
        end
        return `light={{{PANEL}.BackgroundColor3.R > 0.5}} legible={{least > 4.5 and least < 22}}`"
    );
    shows(&mut studio, "Status", "Safe mode");
    assert_eq!(studio.eval(&survey), "light=false legible=true");
    studio.eval(
        "local theme = Instance.new('Folder') theme.Name = 'Light' settings().Studio.Theme = theme",
    );
    home.ok(&["edit"]);
    shows(&mut studio, "Status", "Edit mode");
    assert_eq!(studio.eval(&survey), "light=true legible=true");
}

/// Gathers every name, text, value and source that code can find.
const SEARCH: &str = "local found = { tostring(plugin), tostring(script), tostring(shared.placeguard1), tostring(_G.placeguard1) }
    local env = getfenv()
    table.insert(found, tostring(env.plugin) .. tostring(env.script))
    for _, instance in game:GetDescendants() do
        for _, name in { 'Name', 'Text', 'Value', 'Source' } do
            local ok, value = pcall(function() return instance[name] end)
            table.insert(found, if ok then tostring(value) else '')
        end
    end
    local all = table.concat(found, ' ')
    return `{found[1]} {found[2]} {found[3]} {found[4]} {found[5]} `
        .. `bootstrap={all:find('The installed plugin') ~= nil} panel={all:find('Connected to') ~= nil} `
        .. `secret={all:find(string.rep('%x', 64)) ~= nil}`";

#[test]
fn guarded_code_reaches_neither_the_panel_nor_the_secret() {
    let home = Installed::new(QUICK);
    // With this setting of Studio's, every plugin's scripts are in the DataModel.
    let (mut studio, mut agent) = home.connected(&["--set", "plugin_debugging=true"]);
    shows(&mut studio, "Status", "Connected to");
    let raw = studio.eval(SEARCH);
    assert!(
        raw.ends_with("bootstrap=true panel=true secret=false"),
        "{raw}"
    );

    let service = "game:GetService('PluginGuiService')";
    let attempts = [
        format!("{service}.placeguard.Enabled = false"),
        format!("{service}:FindFirstChild('Approve', true).Text = 'Deny'"),
        format!("{service}:GetChildren()[1]:Destroy()"),
        format!("{service}:ClearAllChildren()"),
        format!("Instance.new('TextLabel').Parent = {service}.placeguard"),
        "for _, it in game:QueryDescendants('TextButton') do it.Parent = workspace end".to_owned(),
    ];
    let panel = format!(
        "local all = {{ tostring({PANEL}.Parent.Enabled) }}
        for _, it in {service}:GetDescendants() do
            table.insert(all, it:GetFullName() .. (if it:IsA('TextButton') then it.Text else ''))
        end
        return table.concat(all, ' ')"
    );
    let before = studio.eval(&panel);
    for mode in ["safe", "edit"] {
        home.ok(&[mode]);
        assert_eq!(
            value(&mut agent, SEARCH),
            "nil nil nil nil nilnil bootstrap=true panel=false secret=false"
        );
        for attempt in &attempts {
            run(&mut agent, attempt);
            assert_eq!(studio.eval(&panel), before, "{attempt}");
        }
    }
}
