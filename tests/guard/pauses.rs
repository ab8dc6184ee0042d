//! Code that waits for a person or for a module, and goes on where it was.

use std::time::Duration;

use placeguard::headless::Options;
use placeguard::model::Grant;
use placeguard::studio::runtime::*;
use serde_json::Value;

use super::editing::returned;
use super::mixed::{EFFECTS, Mixed, ORDER};
use super::rig::{CHRRXS, Request, Rig, Rights, assert_same, bare};

const STORE: &str = "local store = game:GetService('DataStoreService'):GetDataStore('Pay')\n";
const CALL: &str = "call";

#[track_caller]
fn paused(ran: Ran) -> Need {
    match ran.ending {
        Ending::Paused(need) => need,
        other => panic!("{other:?}"),
    }
}

#[track_caller]
fn begin(rig: &Rig, code: &str) -> Ran {
    let code = format!("{STORE}{code}");
    rig.begin(Rig::request(&code, Rights::Edit, CALL)).unwrap()
}

fn effects(rig: &Rig) -> String {
    rig.person(EFFECTS)
}

#[test]
fn each_effect_happens_once_with_the_arguments_that_were_shown() {
    let rig = Rig::scene(Options::default());
    let code = "for _, key in { 'a', 'b', 'c' } do store:IncrementAsync(key, 100) end
        store:SetAsync('time', { at = os.clock() })";
    let mut ran = begin(&rig, code);
    for key in ["a", "b", "c"] {
        assert_eq!(
            paused(ran).what,
            format!("calls Pay:IncrementAsync(\"{key}\", 100)")
        );
        ran = rig.approve(CALL);
    }
    let shown = paused(ran).what;
    let ran = rig.approve(CALL);
    assert_eq!(
        (ran.ending, ran.receipt.gaps.len()),
        (Ending::Returned(None), 4)
    );
    assert_eq!(effects(&rig), "Pay/a Pay/b Pay/c Pay/time");
    let stored = rig.person(&format!(
        "{STORE}return `{{store:GetAsync('a')}} {{store:GetAsync('time').at}}`"
    ));
    let at = stored.strip_prefix("100 ").unwrap();
    assert!(
        shown.contains(&String::from_iter(at.chars().take(8))),
        "{shown} {stored}"
    );
}

#[test]
fn an_argument_that_changes_during_the_wait_is_asked_about_again() {
    let rig = Rig::scene(Options::default());
    let first = paused(begin(&rig, "store:SetAsync('k', workspace.Map.Gate)"));
    rig.person("workspace.Map.Gate.Name = 'Other'");
    assert_ne!(paused(rig.approve(CALL)).what, first.what);
    assert_eq!(effects(&rig), "");
}

#[test]
fn a_denial_rolls_back_its_edits_and_spares_what_others_did_meanwhile() {
    let rig = Rig::scene(Options::default());
    let code = "workspace.Coins:GetChildren()[1]:Destroy() workspace.Map.Gate.Transparency = 0.5
        store:SetAsync('a', 1) store:SetAsync('b', 1)";
    let asked = begin(&rig, code);
    assert_eq!(asked.preview.as_ref().map(Vec::len), Some(2));
    paused(rig.approve(CALL));
    let other = rig.edit("workspace.Map.Floor.Transparency = 0.25");
    rig.person("workspace.Map.Gate.Transparency = 0.75");

    let ran = rig.deny(CALL);
    assert_eq!(
        (
            ran.receipt.changes.len(),
            ran.receipt.gaps.len(),
            other.changes.len()
        ),
        (1, 2, 1)
    );
    let left = "return `{workspace.Coins:GetChildren()[1]:GetAttribute('Worth')} \
        {workspace.Map.Gate.Transparency} {workspace.Map.Floor.Transparency}`";
    assert_eq!(
        (rig.person(left).as_str(), effects(&rig).as_str()),
        ("10 0.75 0.25", "Pay/a")
    );
}

#[test]
fn what_a_person_puts_in_the_calls_own_model_during_the_wait_stays() {
    for is_approved in [false, true] {
        let rig = Rig::scene(Options::default());
        let code = "local shop = Instance.new('Model', workspace) Instance.new('Folder', shop)
            Instance.new('Seat', workspace) store:SetAsync('a', 1)";
        paused(begin(&rig, code));
        rig.person("workspace.Coins.Parent = workspace.Model.Folder");
        let ran = if is_approved {
            rig.approve(CALL)
        } else {
            rig.deny(CALL)
        };
        assert!(
            ran.receipt.gaps[0].starts_with("The call created Workspace.Model"),
            "{ran:?}"
        );
        assert!(rig.conflict(&[&ran.receipt]).contains("Workspace.Model"));
        let left = "return `{#workspace.Model.Folder.Coins:GetChildren()} {workspace:FindFirstChild('Seat') ~= nil}`";
        assert_eq!(rig.person(left), format!("5 {is_approved}"));
    }
}

#[test]
fn an_edit_that_another_call_writes_over_during_the_wait_is_never_lost_from_the_history() {
    for edit in [
        "workspace.Map.Gate.Transparency += 0.25",
        "game.ReplicatedStorage.Tuning.Source ..= '-- more'",
        "workspace.Terrain:FillBlock(CFrame.new(10 + workspace.Terrain:CountCells() * 8, 10, 10), Vector3.one * 4, Enum.Material.Rock)",
    ] {
        for approvals in 0..3 {
            let rig = Rig::scene(Options::default());
            let before = rig.dump();
            let code = format!("{edit} store:SetAsync('a', 1) {edit} store:SetAsync('b', 1)");
            let mut ran = begin(&rig, &code);
            let other = rig.edit(edit);
            let with_both = rig.dump();
            for _ in 0..approvals {
                ran = rig.approve(CALL);
            }
            if approvals == 2 {
                assert!(
                    ran.receipt.gaps[0].contains("what the call did to it before that"),
                    "{ran:?}"
                );
                continue;
            }
            let denied = rig.deny(CALL).receipt;
            assert_same(&with_both, &rig.dump(), edit);
            rig.undo(&[&other, &denied]);
            assert_same(&before, &rig.dump(), edit);
        }
    }
}

#[test]
fn a_denial_spares_an_edit_that_another_call_has_made_too() {
    let rig = Rig::scene(Options::default());
    let edit = "workspace.Map.Gate.Transparency = 1";
    paused(begin(
        &rig,
        &format!("{edit} workspace.Coins:Destroy() store:SetAsync('a', 1)"),
    ));
    rig.edit(edit);
    assert_eq!(rig.deny(CALL).receipt.changes.len(), 1);
    assert_eq!(
        rig.person("return `{workspace.Map.Gate.Transparency} {workspace.Coins}`"),
        "1 Coins"
    );
}

#[test]
fn an_undo_does_not_take_a_paused_calls_removal_for_done() {
    let rig = Rig::scene(Options::default());
    let made = rig.edit("Instance.new('Seat', workspace)");
    paused(begin(
        &rig,
        "workspace.Seat:Destroy() store:SetAsync('a', 1)",
    ));
    assert!(rig.conflict(&[&made]).contains("is waiting for approval"));
    rig.deny(CALL);
    assert_eq!(rig.undo(&[&made]).changes.len(), 1);
}

#[test]
fn a_tween_does_not_make_what_others_do_during_the_wait_the_calls_own() {
    let rig = Rig::scene(Options::default());
    let code = "workspace.Map.Floor.Transparency = 0.25
        game:GetService('TweenService'):Create(workspace.Map.Gate, TweenInfo.new(100), { Transparency = 1 }):Play()
        store:SetAsync('a', 1)";
    paused(begin(&rig, code));
    rig.wait_two_seconds();
    rig.person("workspace.Map.Floor.Transparency = 0.75");
    rig.deny(CALL);
    assert_eq!(
        rig.person("return `{workspace.Map.Floor.Transparency} {workspace.Map.Gate.Transparency}`"),
        "0.75 0"
    );
}

#[test]
fn a_write_that_was_under_way_at_a_pause_is_recorded() {
    let rig = Rig::scene(Options::default());
    let before = rig.dump();
    let code = "local tween = game:GetService('TweenService'):Create(workspace.Map.Gate, TweenInfo.new(1), { Transparency = 1 })
        tween:Play() task.wait(0.2) store:SetAsync('a', 1)";
    paused(begin(&rig, code));
    rig.wait_two_seconds();
    let ran = rig.approve(CALL);
    assert_eq!(rig.person("return workspace.Map.Gate.Transparency"), "1");
    rig.undo(&[&ran.receipt]);
    assert_same(&before, &rig.dump(), "after the undo");
}

/// Each would change the gate, or pay, while the call waits for its person.
const WHILE_PAUSED: [&str; 9] = [
    "task.delay(0.1, harm)",
    "task.defer(harm)",
    "task.spawn(function() task.wait(0.1) harm() end)",
    "game:GetService('RunService').Heartbeat:Connect(harm)",
    "task.spawn(function() game:GetService('RunService').Heartbeat:Wait() harm() end)",
    "local later = coroutine.create(function() coroutine.yield() harm() end) coroutine.resume(later) task.delay(0.1, later)",
    "task.delay(0.1, coroutine.running())",
    "local main = coroutine.running() task.delay(0.1, function() coroutine.resume(main, true) end)",
    "local asker = task.spawn(store.SetAsync, store, 'b', 1) task.spawn(asker, true) coroutine.resume(asker, true) harm()",
];

#[test]
fn no_thread_of_a_paused_call_goes_on_or_gets_past_the_question() {
    for route in WHILE_PAUSED {
        let code = format!(
            "local function harm() workspace.Map.Gate.Transparency = 1 end {route} store:SetAsync('a', 1) task.wait(0.3)"
        );
        let rig = Rig::scene(Options::default());
        let before = rig.dump();
        paused(begin(&rig, &code));
        rig.wait_two_seconds();
        assert_same(&before, &rig.dump(), route);
        rig.deny(CALL);
        rig.wait_two_seconds();
        assert_same(&before, &rig.dump(), route);
        assert_eq!(effects(&rig), "", "{route}");
        let _ = rig.raw(&format!("{STORE}{code}"));
        assert_ne!(effects(&rig), "", "{route}");
    }
}

#[test]
fn a_query_cannot_answer_for_code_that_may_write() {
    let rig = Rig::scene(Options::default());
    paused(begin(&rig, "store:SetAsync('a', 1)"));
    let supply = Query::Supply {
        operation: CALL,
        modules: &[],
    };
    assert!(rig.query::<Value>(supply).is_err());
    assert_eq!(effects(&rig), "");
}

#[test]
fn the_wait_for_a_person_is_not_the_codes_time_and_ends_without_visits() {
    let rig = Rig::scene(Options::default());
    let before = rig.dump();
    let code =
        format!("{STORE}workspace.Coins:Destroy() store:SetAsync('a', 1) store:SetAsync('b', 1)");
    let deadline = Duration::from_secs(2);
    paused(
        rig.begin(Request {
            deadline,
            ..Rig::request(&code, Rights::Edit, CALL)
        })
        .unwrap(),
    );
    for _ in 0..8 {
        rig.wait_two_seconds();
        rig.answer::<Value>(CALL, Resumption::default()).unwrap();
    }
    paused(rig.approve(CALL));
    (0..7).for_each(|_| rig.wait_two_seconds());
    assert_same(&before, &rig.dump(), "after the visits have stopped");
    let (session, operation) = (&rig.session(), CALL);
    let Ok(Kept::Finished(Finished::Ran(ran))) = rig.query(Query::Receipt { session, operation })
    else {
        panic!("no receipt");
    };
    assert!(ran.receipt.gaps[0].contains("SetAsync(\"a\""), "{ran:?}");
    assert_eq!(effects(&rig), "Pay/a");
}

#[test]
fn the_wait_for_a_module_cannot_be_seen() {
    let tuning = "require(game.ReplicatedStorage.Tuning).speed";
    for code in [
        format!(
            "workspace.Coins:GetChildren()[1]:Destroy() return {tuning} + workspace.Coins.Coin:GetAttribute('Worth')"
        ),
        format!(
            "local next = coroutine.wrap(function() coroutine.yield({tuning}) return 1 end) return next() + next()"
        ),
        format!(
            "local said = '' task.spawn(function() said ..= {tuning} end) return said .. 'main'"
        ),
        format!(
            "local said = '' task.defer(function() said ..= 'deferred' end) said ..= {tuning} task.wait() return said"
        ),
        format!(
            "local inner = coroutine.wrap(function() return coroutine.wrap(function() return {tuning} end)() end) return inner()"
        ),
        format!("game:GetService('Selection'):Set({{}}) return {tuning}"),
        "return select(2, pcall(require(game.ReplicatedStorage.Shop).price))".to_owned(),
        format!(
            "local n = 0 local c = game:GetService('RunService').Heartbeat:Connect(function() n += 1 end) local _ = {tuning} c:Disconnect() task.wait() return n"
        ),
        // These cannot wait, and start again.
        format!(
            "return setmetatable({{}}, {{ __index = function() local v task.spawn(function() v = {tuning} end) return v end }}).lazy"
        ),
        format!(
            "workspace.Coins:GetChildren()[1]:Destroy() return setmetatable({{}}, {{ __index = function() return {tuning} + workspace.Coins.Coin:GetAttribute('Worth') end }}).lazy"
        ),
        format!(
            "return setmetatable({{}}, {{ __index = coroutine.wrap(function() return {tuning} end) }}).lazy"
        ),
    ] {
        let scene = || Rig::scene(Options::default()).speaking(CHRRXS);
        let (raw, guarded) = (scene(), scene());
        let value = raw.person(&code);
        assert_eq!(
            guarded.run(&code, Rights::Edit).ending,
            returned(&value),
            "{code}"
        );
        assert_same(&raw.dump(), &guarded.dump(), &code);
    }
}

#[test]
fn there_is_no_limit_on_modules() {
    let setup = "local all = Instance.new('Folder', workspace) all.Name = 'All'
        for n = 1, COUNT do Instance.new('ModuleScript', Instance.new('Folder', all)).Source = `return {n}` end";
    let code = "local sum = 0 for _, it in workspace.All:GetChildren() do sum += require(it.ModuleScript) end return sum";
    for (options, count) in [(Options::default(), 300), (bare(), 40)] {
        let rig = Rig::empty(options);
        rig.person(&setup.replace("COUNT", &count.to_string()));
        let sum = count * (count + 1) / 2;
        assert_eq!(
            rig.run(code, Rights::ReadOnly).ending,
            returned(&sum.to_string())
        );
    }
}

#[test]
fn code_that_cannot_wait_never_starts_again_after_an_effect() {
    let rig = Rig::scene(Options::default());
    let before = rig.dump();
    for (number, late) in [
        "workspace.Map.Sandboxed = true",
        "local _ = setmetatable({}, { __index = function() return require(game.ReplicatedStorage.Tuning) end }).lazy",
    ].into_iter().enumerate() {
        let (code, operation) = (format!("{STORE}workspace.Coins:Destroy() store:SetAsync('{number}', 1) {late}"), number.to_string());
        paused(rig.begin(Rig::request(&code, Rights::Edit, &operation)).unwrap());
        let ran = rig.approve(&operation);
        assert!(matches!(&ran.ending, Ending::Failed(why) if why.contains("must not happen twice")), "{ran:?}");
        assert_eq!(ran.receipt.gaps.len(), 1);
        assert_same(&before, &rig.dump(), late);
    }
    assert_eq!(effects(&rig), "Pay/0 Pay/1");
}

/// Plays the controller and the person. It gives what the code returned, if it came to its end.
fn attend(rig: &Rig, mixed: &mut Mixed, operation: &str) -> Option<Option<String>> {
    let (code, mut grants) = (mixed.code.clone(), Vec::<Grant>::new());
    loop {
        let operation = &format!("{operation} {}", grants.len());
        let request = Request {
            grants: &grants,
            ..Rig::request(&code, Rights::Edit, operation)
        };
        let mut ran = rig.begin(request).unwrap();
        while let Ending::Paused(_) = ran.ending {
            ran = match mixed.approves() {
                true => rig.approve(operation),
                false => rig.deny(operation),
            };
        }
        match ran.ending {
            Ending::Returned(value) => return Some(value),
            Ending::Needs(need) if mixed.approves() => grants.push(need.grant),
            Ending::Needs(_) => return None,
            Ending::Failed(why) if why == "denied" || why.contains("through this bridge") => {
                return None;
            }
            other => panic!("{other:?}\n{code}"),
        }
    }
}

#[test]
fn random_programs_do_what_they_do_raw_or_leave_the_place_as_it_was() {
    for options in [Options::default(), bare()] {
        let (raw, guarded) = (Rig::empty(options.clone()), Rig::empty(options));
        let look = |rig: &Rig| rig.dump() + &rig.person(ORDER);
        let mut finished = 0;
        for seed in 0..30 {
            let mut mixed = Mixed::new(seed);
            let [raw_past, guarded_past] = [&raw, &guarded].map(|rig| {
                rig.person(&mixed.setup);
                effects(rig).len()
            });
            let (before, value) = (look(&guarded), raw.person(&mixed.code));
            let ended = attend(&guarded, &mut mixed, &seed.to_string());
            let (all, done) = (
                effects(&raw).split_off(raw_past),
                effects(&guarded).split_off(guarded_past),
            );
            let context = format!("seed {seed}\n{}", mixed.code);
            assert!(
                all.trim().starts_with(done.trim()),
                "{all}\n{done}\n{context}"
            );
            match ended {
                Some(returned) => {
                    assert_eq!(
                        (returned, done.trim()),
                        (Some(value), all.trim()),
                        "{context}"
                    );
                    assert_same(&look(&raw), &look(&guarded), &context);
                    finished += 1;
                }
                None => assert_same(&before, &look(&guarded), &context),
            }
        }
        assert!((3..28).contains(&finished), "{finished}");
    }
}
