//! The names and the texts that `sync` carries between files and the place.

use std::path::{Component, Path};

use placeguard::features::sync::digest::digest;
use placeguard::project::names::{self, Dialect, Role};
use placeguard::text;

use super::{Runtime, cases, quoted};

#[test]
fn any_instance_has_one_harmless_file_and_any_file_reads_as_one_instance_or_none() {
    let seeds = [
        "",
        "init",
        "Shop.server",
        "a.lua",
        "NUL",
        "GIT~1",
        "%2E%2E",
        "com1 .x",
    ];
    let of_file = |file: &str| names::of_file(file, Dialect::default());
    cases(3000, |dice| {
        let seed = dice.pick(&seeds);
        let name = dice.mangle_text(seed);
        let class = dice.pick(&[Role::Server, Role::Client, Role::Module, Role::Legacy]);
        let (file, folder) = (names::file_for(Some(&name), class), names::escape(&name));
        assert_eq!(of_file(&file), Some((Some(name.clone()), class)));
        assert_eq!(names::unescape(&folder), name);
        assert_eq!(of_file(&folder), None, "{folder:?}");
        for part in [&file, &folder] {
            let parts = Vec::from_iter(Path::new(part).components());
            assert_eq!(parts, [Component::Normal(part.as_ref())]);
            assert!(
                !part.contains(|c: char| c.is_control() || "\\:\"~".contains(c)),
                "{part:?}"
            );
        }
        if let Some((name, class)) = of_file(&dice.mangle_text(&file)) {
            let again = names::file_for(name.as_deref(), class);
            assert_eq!(of_file(&again), Some((name, class)));
        }
    });
}

#[test]
fn both_sides_agree_on_what_any_text_is() {
    let runtime = Runtime::new();
    runtime.run(&format!(
        "_G.sync = loadstring({})()
        Instance.new('ModuleScript', workspace).Name = 'Text'",
        quoted(include_str!("../../../plugin/sync/main.luau"))
    ));
    cases(300, |dice| {
        let saved = dice
            .some(8, |dice| dice.text() + dice.pick(&["", "\r\n"]))
            .concat();
        let reply = runtime.run(&format!(
            "local S = {{ read = function() return {} end }}
            return _G.sync(S, {{ paths = {{ {{ 'Workspace', 'Text' }} }}, texts = true }})",
            quoted(&saved)
        ));
        let row = &reply.parse::<serde_json::Value>().unwrap()["rows"][0];
        let plain = text::plain(&saved);
        assert_eq!(row["text"], plain, "{saved:?}");
        assert_eq!(row["digest"], digest(&plain), "{saved:?}");
    });
}
