//! Files that are renamed, moved or deleted, and folders that gain or lose their `init` file.

use super::Project;

const TEXT: &str = "local a = 1\nlocal b = 2\nlocal c = 3\nprint(a, b, c)\n";

/// With a script `Town.Shop` that has all that no file shows.
fn shop() -> Project {
    let mut project = Project::new();
    project.studio.eval(&format!(
        "local town = Instance.new('Configuration', game.StarterGui) town.Name = 'Town'
        local shop = Instance.new('Script', town)
        shop.Name, shop.Source, shop.Enabled = 'Shop', {TEXT:?}, false
        shop:SetAttribute('Price', 5) shop:AddTag('Open') Instance.new('IntValue', shop)"
    ));
    project.ok(&["--pull"]);
    project.rig.ok(&["edit"]);
    project
}

impl Project {
    fn rename(&self, from: &str, to: &str) {
        std::fs::create_dir_all(self.file(to).parent().unwrap()).unwrap();
        std::fs::rename(self.file(from), self.file(to)).unwrap();
    }

    #[track_caller]
    fn has_in_gui(&mut self, lines: &[&str]) {
        let tree = self.tree();
        let found = Vec::from_iter(
            tree.lines()
                .filter_map(|line| line.strip_prefix("StarterGui.")),
        );
        assert_eq!(found, lines);
    }
}

#[test]
fn a_renamed_file_renames_its_script_even_with_an_error_in_it() {
    let mut project = shop();
    let before = project.studio.dump();
    project.rig.ok(&["safe"]);
    project.rename(
        "StarterGui/Town/Shop.server.luau",
        "StarterGui/Town/Store.server.luau",
    );
    project.fails(
        &[],
        &["failed to rename StarterGui.Town.Shop", "Safe mode is on"],
    );
    project.rig.ok(&["edit"]);
    assert!(
        project
            .ok(&[])
            .starts_with("renamed StarterGui.Town.Shop to StarterGui.Town.Store (record ")
    );

    project.rename(
        "StarterGui/Town/Store.server.luau",
        "StarterGui/Mall.server.luau",
    );
    project.write("StarterGui/Mall.server.luau", format!("{TEXT}if"));
    project.fails(
        &[],
        &["renamed ", "skipped StarterGui/Mall.server.luau: line 5"],
    );
    project.has_in_gui(&[
        "Mall Script Legacy off Price=5 #Open",
        "Mall.Value IntValue",
        "Town Configuration",
    ]);
    assert_eq!(project.studio.source("game.StarterGui.Mall"), TEXT);
    project.rig.ok(&["undo", "--client", "sync", "--yes"]);
    project.studio.is(&before);
}

#[test]
fn a_script_is_not_removed_while_its_new_file_may_be_unusable_and_a_stranger_inherits_nothing() {
    let mut project = Project::pulled();
    project
        .studio
        .eval("game.ServerScriptService.CoinService.Enabled = false");
    project.rename(
        "ServerScriptService/CoinService.server.luau",
        "StarterGui/Other.server.luau",
    );
    project.write("StarterGui/Other.server.luau", "if");
    project.fails(
        &[],
        &["kept ServerScriptService.CoinService: its file is gone"],
    );
    project.write("StarterGui/Other.server.luau", "print('other')");
    assert!(
        project
            .ok(&[])
            .contains("removed ServerScriptService.CoinService")
    );
    project.has_in_gui(&["Other Script Legacy"]);
}

#[test]
fn a_renamed_folder_renames_its_instance_and_a_new_suffix_changes_the_class() {
    let mut project = shop();
    project.rename("StarterGui/Town", "StarterGui/City");
    assert_eq!(project.ok(&[]).lines().count(), 1);
    project.rename(
        "StarterGui/City/Shop.server.luau",
        "StarterGui/City/Shop.client.luau",
    );
    assert!(project.ok(&[]).contains("(now a LocalScript)"));
    project.has_in_gui(&[
        "City Configuration",
        "City.Shop LocalScript off Price=5 #Open",
        "City.Shop.Value IntValue",
    ]);
    assert_eq!(project.studio.source("game.StarterGui.City.Shop"), TEXT);
}

#[test]
fn a_folder_gains_and_loses_its_init_file() {
    let mut project = Project::pulled();
    project.write("StarterGui/Kit/Part.luau", "return 1");
    project.ok(&[]);
    project
        .studio
        .eval("game.StarterGui.Kit:SetAttribute('Mine', true)");
    let before = project.studio.dump();
    project.write("StarterGui/Kit/init.luau", "return 2");
    project.ok(&[]);
    project.has_in_gui(&["Kit ModuleScript Mine=true", "Kit.Part ModuleScript"]);
    std::fs::remove_file(project.file("StarterGui/Kit/init.luau")).unwrap();
    project.ok(&[]);
    project.has_in_gui(&["Kit Folder Mine=true", "Kit.Part ModuleScript"]);
    assert_eq!(project.ok(&[]), "Nothing to copy.\n");
    project.rig.ok(&["undo"]);
    project.rig.ok(&["undo"]);
    project.studio.is(&before);
}

#[test]
fn a_folder_that_is_moved_away_removes_nothing_until_a_person_says_so() {
    let mut project = Project::pulled();
    for number in 0..11 {
        project.write(
            &format!("StarterGui/M{number}.luau"),
            format!("return {number}"),
        );
    }
    project.ok(&[]);
    let before = project.studio.dump();
    let watching = project.watch(&[]);
    project.rename("StarterGui", ".away");
    watching.await_line("held 11 scripts: their files are gone");
    drop(watching);
    project.fails(&[], &["--once --yes"]);
    project.studio.is(&before);
    assert_eq!(project.ok(&["--yes"]).lines().count(), 11);
    project.has_in_gui(&[]);
}

#[test]
fn a_script_that_leaves_its_holder_does_not_take_that_along() {
    let mut project = shop();
    project.rename("StarterGui/Town", "ReplicatedStorage/Systems");
    project.ok(&[]);
    project.has_in_gui(&["Town Configuration"]);
    assert!(
        project
            .tree()
            .contains("ReplicatedStorage.Systems.Shop Script Legacy off Price=5")
    );
}

#[test]
fn scripts_follow_files_that_take_each_others_names_and_not_a_copy() {
    let mut project = shop();
    let [shop, new, old] =
        ["Shop", "New", "Old"].map(|name| format!("StarterGui/Town/{name}.server.luau"));
    project.write(&new, "print('new')");
    project.ok(&[]);
    project.rename(&shop, &old);
    project.rename(&new, &shop);
    project.ok(&[]);
    project.has_in_gui(&[
        "Town Configuration",
        "Town.Old Script Legacy off Price=5 #Open",
        "Town.Old.Value IntValue",
        "Town.Shop Script Legacy",
    ]);

    for (from, to) in [(&shop, &new), (&old, &shop), (&new, &old)] {
        project.rename(from, to);
    }
    project.ok(&[]);
    project.write(&new, TEXT);
    project.write(&shop, "print('edited')");
    project.ok(&[]);
    project.has_in_gui(&[
        "Town Configuration",
        "Town.New Script Legacy",
        "Town.Old Script Legacy",
        "Town.Shop Script Legacy off Price=5 #Open",
        "Town.Shop.Value IntValue",
    ]);
    assert_eq!(
        project.studio.source("game.StarterGui.Town.Old"),
        "print('new')"
    );
}

#[test]
fn a_script_moves_into_a_folder_of_its_name_and_out_again_and_leaves_its_children_their_files() {
    let mut project = shop();
    let file = |name: &str| format!("StarterGui/Town/{name}.server.luau");
    project.rename(&file("Shop"), &file("Shop/Main"));
    project.write(&file("Shop/Kid"), "print('kid')");
    project.ok(&[]);
    assert!(
        project
            .tree()
            .contains("Town.Shop.Main Script Legacy off Price=5 #Open")
    );
    project
        .studio
        .eval("game.StarterGui.Town.Shop.Kid.Enabled = false");
    project.rename(&file("Shop/Main"), &file("Shop/init"));
    project.ok(&[]);
    assert!(
        project
            .tree()
            .contains("Town.Shop Script Legacy off Price=5 #Open")
    );
    project.rename(&file("Shop/init"), &file("Store"));
    project.ok(&[]);
    project.has_in_gui(&[
        "Town Configuration",
        "Town.Shop Folder",
        "Town.Shop.Kid Script Legacy off",
        "Town.Store Script Legacy off Price=5 #Open",
        "Town.Store.Value IntValue",
    ]);
}

#[test]
fn a_rename_that_cannot_be_made_removes_nothing_and_holds_up_nothing_else() {
    let mut project = Project::pulled();
    let coins = "ServerScriptService/CoinService.server.luau";
    project.rename(coins, "Workspace/Door.server.luau");
    project.fails(
        &[],
        &[
            "it is a Part in the place",
            "kept ServerScriptService.CoinService",
        ],
    );

    project
        .rig
        .ok(&["protect", "ServerScriptService.CoinService"]);
    project.rename(
        "Workspace/Door.server.luau",
        "ServerScriptService/Coins.server.luau",
    );
    project.write(super::CONFIG, "return 2");
    project.fails(
        &[],
        &["failed to rename", "pushed ReplicatedStorage/Config.luau"],
    );
    assert!(
        project
            .tree()
            .ends_with("ServerScriptService.CoinService Script Legacy")
    );
}
