//! Large work, and what it adds to the controller's memory. `benches/memory.rs` has the full sizes.

use crate::scenarios::rig::{BRISK, Client, OFFICIAL, Rig, Studio, failed, succeeded, text};

fn start() -> (Rig, Studio, Client) {
    let (rig, studio, mut agent) = Rig::new(OFFICIAL).editing_with(&[BRISK]);
    succeeded(rig.luau(&mut agent, "workspace:SetAttribute('Warm', true)"));
    rig.ok(&["undo"]);
    (rig, studio, agent)
}

/// The most that the controller has held so far, in MB.
fn peak(rig: &Rig) -> u64 {
    let status = format!("/proc/{}/status", rig.sandbox.controller().unwrap());
    let status = std::fs::read_to_string(status).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    let kilobytes = line.unwrap().trim_matches([' ', '\t', 'k', 'B']);
    kilobytes.parse::<u64>().unwrap() / 1000
}

#[track_caller]
fn within(rig: &Rig, megabytes: u64, work: impl FnOnce()) {
    let before = peak(rig);
    work();
    // The kernel keeps this figure loosely, so it can fall a little.
    let added = peak(rig).saturating_sub(before);
    assert!(added <= megabytes, "it took {added} MB");
}

fn nest(levels: usize) -> String {
    format!(
        "local at = workspace
        for _ = 1, {levels} do at = Instance.new('Folder', at) end"
    )
}

#[test]
fn many_changes_far_down_are_recorded_and_undone_in_little_memory() {
    let (rig, mut studio, mut agent) = start();
    let parts = "for x = 1, 400 do Instance.new('Part', at).Position = Vector3.xAxis * x end";
    studio.eval(&format!("{} {parts}", nest(60)));
    let before = studio.dump();
    let recolour = "for _, it in workspace.Folder:GetDescendants() do
        if it:IsA('Part') then it.Color = Color3.new(1, 0, 0) end
    end";
    within(&rig, 30, || {
        succeeded(rig.luau(&mut agent, recolour));
        assert_ne!(studio.dump(), before);
        rig.ok(&["undo"]);
    });
    studio.is(&before);
}

#[test]
fn a_call_whose_paths_are_too_much_for_a_record_is_rolled_back() {
    let (rig, mut studio, mut agent) = start();
    // Too many names in all, and too many of them far down.
    for (depth, folders) in [(101, 2000), (1000, 6)] {
        let leaves = format!("for n = 1, {folders} do Instance.new('Folder', at).Name = n end");
        studio.eval(&format!("{} at.Name = {depth} {leaves}", nest(depth - 2)));
        let each = format!(
            "for _, it in workspace.Folder:FindFirstChild('{depth}', true):GetChildren() do"
        );
        let mark = format!("{each} for n = 1, 20 do it:SetAttribute(`A{{n}}`, 1) end end");
        within(&rig, 10, || {
            failed(&rig.luau(&mut agent, &mark), "Split the work into 2 calls");
        });
        let marked = format!("{each} if next(it:GetAttributes()) then return true end end");
        assert_eq!(
            studio.eval(&format!("{marked} workspace.Folder:Destroy()")),
            "nil"
        );
    }
}

#[test]
fn an_attribute_on_each_of_thousands_of_nested_levels_is_refused_in_little_memory() {
    let (rig, mut studio, mut agent) = start();
    studio.eval(&nest(2000));
    let each = "for _, it in workspace.Folder:GetDescendants() do";
    within(&rig, 10, || {
        let mark = format!("{each} it:SetAttribute('A', 1) end");
        failed(&rig.luau(&mut agent, &mark), "or nest it less deeply");
    });
    let marked = format!("{each} if it:GetAttribute('A') then return true end end return false");
    assert_eq!(studio.eval(&marked), "false");
}

#[test]
fn a_result_too_large_for_any_client_is_cut_in_studio_and_says_so() {
    let (rig, _studio, mut agent) = start();
    within(&rig, 60, || {
        let said = text(&succeeded(
            rig.luau(&mut agent, "return string.rep('x', 5e7)"),
        ));
        assert!(said.len() < 4_001_000 && said.contains("50000000 bytes was cut"));
    });
}

const SCRIPT: &str = "game.ServerScriptService.CoinService";

/// The whole text of one version of a 100 KB script, as Luau.
fn version(number: usize) -> String {
    format!("'-- {number}\\n' .. ('-- a line of a script\\n'):rep(4600)")
}

#[test]
fn many_edits_of_a_long_script_are_undone_in_little_memory() {
    let (rig, mut studio, mut agent) = start();
    studio.eval(&format!("{SCRIPT}.Source = {}", version(0)));
    for number in 1..=40 {
        succeeded(rig.luau(
            &mut agent,
            &format!("{SCRIPT}.Source = {}", version(number)),
        ));
    }
    let undo = ["undo", "--since", "1h", "--yes"];
    let with_a_line = |number| format!("{} .. '-- mine'", version(number));
    let set = |text| format!("{SCRIPT}.Source = {text}");
    // Their texts are 8 MB, and a request that spelled them out would be held several times.
    within(&rig, 12, || {
        studio.eval(&set(with_a_line(40)));
        rig.ok(&[&undo[..], &["--dry-run"]].concat());
    });
    within(&rig, 25, || {
        studio.eval(&set(version(99)));
        let shown = rig.refused(&undo, "the differences are too long to show");
        assert!(shown.contains("+-- 99") && shown.matches("Conflict at").count() == 40);
        studio.eval(&set(with_a_line(40)));
        rig.ok(&undo);
    });
    let is_merged = format!("return {SCRIPT}.Source == {}", with_a_line(0));
    assert_eq!(studio.eval(&is_merged), "true");
}
