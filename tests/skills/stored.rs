//! A release's skills, for `trust::formats`.

use std::path::Path;

use placeguard::features::skills::{By, Name, Store};
use serde_json::Value;

use crate::scenarios::rig::{OFFICIAL, Rig, repository};
use crate::support::copy_all;
use crate::support::sandbox::Sandbox;

const FOLDER: &str = "skills";
const HEIGHT: &str =
    "-- @description Says how high a part is.\nreturn S.get(args.path).Position.Y\n";

pub fn with_store_of(release: &Path) -> Sandbox {
    let sandbox = Sandbox::new();
    copy_all(&release.join(FOLDER), &sandbox.home.file(FOLDER));
    sandbox
}

pub fn make(folder: &Path) {
    let rig = Rig::new(OFFICIAL);
    for (name, source) in [
        ("raise", HEIGHT),
        ("old_fog", "return game.Lighting.FogEnd\n"),
    ] {
        let file = rig.file(&format!("{name}.luau"));
        std::fs::write(&file, source).unwrap();
        rig.ok(&["skills", "save", file.to_str().unwrap()]);
    }
    let edited = repository("fixtures/formats/0.1.0/skills/raise.luau");
    copy_all(&edited, &rig.sandbox.home.file("skills/raise.luau"));
    rig.ok(&["skills", "snapshot", "raise"]);
    rig.ok(&["skills", "grant", "raise", "--yes"]);
    rig.ok(&["skills", "delete", "old_fog"]);
    copy_all(&rig.sandbox.home.file(FOLDER), &folder.join(FOLDER));
}

pub fn check(release: &Path) {
    let sandbox = with_store_of(release);
    let store = Store::of(&sandbox.home);
    let (raise, fog): (Name, Name) = ("raise".parse().unwrap(), "old_fog".parse().unwrap());
    assert_eq!(
        store.runnable(&raise).unwrap().description,
        "Raises a part."
    );
    assert_eq!(
        store
            .roll_back(&raise, None, By::Agent("agent"))
            .unwrap()
            .number,
        3
    );
    assert_eq!(
        store.skill(&raise).unwrap().description,
        "Says how high a part is."
    );
    store.roll_back(&fog, None, By::Agent("agent")).unwrap();
    assert_eq!(
        store.source(&fog).unwrap().unwrap(),
        "return game.Lighting.FogEnd\n"
    );

    let keys = |file: &str| {
        let snapshot: Value =
            serde_json::from_slice(&std::fs::read(sandbox.home.file(file)).unwrap()).unwrap();
        Vec::from_iter(snapshot.as_object().unwrap().keys().cloned())
    };
    assert_eq!(
        keys("skills/snapshots/raise/3.json"),
        keys("skills/snapshots/raise/1.json")
    );
}
