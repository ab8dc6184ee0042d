//! Large work, and what it adds to the controller's memory. `benches/memory.rs` has the full sizes.

use crate::scenarios::rig::{
    BRISK, Client, OFFICIAL, Rig, Studio, failed, succeeded, text, undo_id,
};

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
    let added = peak(rig) - before;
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
    studio.eval(&format!("{} at.Name = 'Last'", nest(500)));
    let last = "local last = workspace:FindFirstChild('Last', true)";
    let mark = &format!("{last} for n = 1, 2000 do last:SetAttribute(`A{{n}}`, 1) end");
    within(&rig, 10, || {
        failed(&rig.luau(&mut agent, mark), "Split the work into 2 calls");
    });
    let is_bare = format!("{last} return next(last:GetAttributes()) == nil");
    assert_eq!(studio.eval(&is_bare), "true");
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

#[test]
fn a_long_range_of_edits_to_scripts_is_undone_exactly_and_keeps_a_persons_line() {
    let (rig, mut studio, mut agent) = start();
    studio.eval(
        r"for _, name in { 'A', 'B' } do
            local script = Instance.new('ModuleScript', game.ServerStorage)
            script.Name, script.Source = name, `--0\n--a\n--b\n--c\n{string.rep('-', 150000)}\n--end`
        end",
    );
    let before = studio.dump();
    let last_line = |from: &str, to: &str| {
        format!(
            "local it = game.ServerStorage.A it.Source = string.gsub(it.Source, '{from}$', '{to}')"
        )
    };
    // The seven oldest are past the size from which edits are taken back as one.
    for round in 1..=13 {
        let code = format!(
            "for _, it in {{ game.ServerStorage.A, game.ServerStorage.B }} do
                it.Source = string.gsub(it.Source, '^%-%-%d+', '--{round}')
                it:SetAttribute('Round', {round})
            end"
        );
        succeeded(rig.luau(&mut agent, &code));
        if round == 3 {
            studio.eval(&last_line("end", "mine"));
        }
    }
    let after = studio.dump();

    let all = ["undo", "--client", "agent", "--yes"];
    let undo = undo_id(&rig.ok(&all)).to_string();
    rig.refused(&all, "nothing to undo");
    assert!(studio.source("game.ServerStorage.A").ends_with("--mine"));
    studio.eval(&last_line("mine", "end"));
    studio.is(&before);

    studio.eval(&last_line("end", "mine"));
    rig.ok(&["undo", &undo]);
    studio.is(&after);
}
