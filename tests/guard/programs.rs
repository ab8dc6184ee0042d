//! Reading and rewriting a caller's code.

use placeguard::headless::Options;
use placeguard::luau::{MAX_SOURCE, check, prepare};
use placeguard::studio::runtime::Ending;

use super::rig::{Rig, Rights};

#[test]
fn a_syntax_error_has_its_line() {
    assert_eq!(check("\u{feff}local a = 1\r\nreturn a\r\n"), Ok(()));
    let error = check("if true then\n\tprint(1)\n").unwrap_err();
    assert_eq!(error.line, 3);
    assert!(error.message.starts_with("Expected 'end'"), "{error}");
    assert!(
        check(&" ".repeat(MAX_SOURCE + 1))
            .unwrap_err()
            .message
            .contains("16 MiB")
    );
}

#[test]
fn deep_nesting_is_an_error_or_a_program_and_never_a_crash() {
    for (open, middle, close) in [
        ("(", "1", ")"),
        ("{", "", "}"),
        ("-", "1", " "),
        ("not ", "1", ""),
        ("1+", "1", ""),
        ("1 ..", "1", ""),
        ("", "a", ".b"),
        ("", "a", "()"),
        ("f(", "", ")"),
        ("function() return ", "1", " end"),
        ("if a then 1 else ", "1", ""),
        ("`{", "1", "}`"),
        ("(1 :: {", "a", "})"),
    ] {
        let open = open.replace('-', "- ");
        for depth in [20, 300, 990, 100_000] {
            let code = format!(
                "return {}{middle}{}",
                open.repeat(depth),
                close.repeat(depth)
            );
            let prepared = prepare(&code);
            assert!(depth < 100_000 || prepared.is_err(), "{open}");
            assert!(
                depth > 20 || prepared.is_ok() == check(&code).is_ok(),
                "{open}: {prepared:?}"
            );
        }
    }
}

#[test]
fn rewriting_keeps_the_meaning() {
    let rig = Rig::empty(Options::default());
    for code in [
        "\u{feff}-- é\r\nreturn 'é' .. `é{math.abs(-1)}é`\r\n",
        "x = 1 x += 1 local y = x local x = x + 1 return x + y",
        "t = { a = {} } function t.a:get() return self == t.a end return t.a:get()",
        "local function f(): (number, string) (print)() return 1, 'a' end return f()",
        "local f = function<T...>(...: T...): () -> { [string]: number? } end return f()",
        "type function id(t)\nreturn types.unionof(t, t)\nend export type A = number return 1",
        "@native function f() for i = 1, 2 do end return i end return f()",
        "local n = 0 repeat local m = n n += 1 until (function() return m end)() > 2 return m or n",
        "return if a then b elseif ... then c else 1 // 1",
    ] {
        let raw = rig.raw(code.trim_start_matches('\u{feff}')).unwrap().value;
        let rig = Rig::empty(Options::default()).speaking(super::rig::CHRRXS);
        assert_eq!(
            rig.run(code, Rights::ReadOnly).ending,
            Ending::Returned(raw),
            "{code}"
        );
    }
}
