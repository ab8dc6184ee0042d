use crate::support::sandbox::Sandbox;

#[test]
fn the_demo_tells_the_story_and_leaves_the_users_home_alone() {
    let sandbox = Sandbox::new();
    let told = sandbox.run(&["demo"]);
    let mut rest = told.as_str();
    let story = [
        "3 coins, RATE = 1",
        "Blocked: Safe mode is on, and line 2 sets Workspace.Door.Anchored",
        "2 coins, RATE = 5",
        "- Workspace.Coins.Coin1",
        "Undid part of record",
        "3 coins, RATE = 5",
        "$ placeguard diff start",
        "+local RATE = 5",
    ];
    for part in story {
        rest = rest
            .split_once(part)
            .unwrap_or_else(|| panic!("no {part:?} in:\n{told}"))
            .1;
    }
    let last = told.rsplit_once("$ placeguard").unwrap().1;
    assert!(
        !last.contains("~ Workspace") && !last.contains("Coin1"),
        "{last}"
    );
    assert_eq!(std::fs::read_dir(sandbox.home.root()).unwrap().count(), 0);
}
