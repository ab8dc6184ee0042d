//! A skill's header and its name.

use placeguard::features::skills::{Name, Skill};

use super::cases;

const SOURCE: &str = "--!strict\n--[[ @description Raises a part.\n@arg path  The part ]]\n\
    -- @permissions transform, http\n-- @arg studs  Default 1\nreturn 1\n-- @permissions datastore\n";

#[test]
fn an_edited_header_is_read_the_same_when_it_is_saved_again_or_names_its_line() {
    cases(2000, |dice| {
        let source = dice.mangle_text(SOURCE);
        let read = Skill::parse(&source);
        let windows = format!("\u{feff}{}", source.replace('\n', "\r\n"));
        assert_eq!(Skill::parse(&windows), read, "{source:?}");
        match read {
            Ok(skill) => assert_eq!(Skill::parse(&skill.source), Ok(skill.clone())),
            Err(problem) => {
                let is_named =
                    problem.cause.starts_with("line ") || problem.cause.contains("empty");
                assert!(
                    is_named && !problem.cause.contains(char::is_control),
                    "{problem}"
                );
            }
        }
    });
}

#[test]
fn a_name_that_is_taken_is_one_plain_file_name() {
    let plain = regex_lite::Regex::new("^[a-z0-9][a-z0-9_-]{0,63}$").unwrap();
    cases(2000, |dice| {
        let name = dice.pick(&["Count_parts", "../config", "nul", "COM1"]);
        if let Ok(name) = dice.mangle_text(name).parse::<Name>() {
            assert!(plain.is_match(name.as_str()), "{name:?}");
            assert!(!["nul", "com1"].contains(&name.as_str()));
        }
    });
}
