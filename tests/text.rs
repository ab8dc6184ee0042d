//! What is shown is escaped, masked and bounded.

use insta::assert_snapshot;
use placeguard::features::undo::{Report, Status};
use placeguard::luau::masked_line;
use placeguard::model::{Change, Field};
use placeguard::text;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::journal::samples::{create, edit, script_lines, set, target};

#[test]
fn nothing_that_steers_a_terminal_gets_through() {
    let hostile = "a\u{1b}[2J\u{9b}\r\n\u{202e}\u{2066}\u{7f}\u{e0041}é漢";
    assert_eq!(
        text::escape(hostile),
        r"a\u{1b}[2J\u{9b}\r\n\u{202e}\u{2066}\u{7f}\u{e0041}é漢"
    );
    let line = text::json(&json!(hostile));
    assert!(
        line.chars()
            .all(|c| c.is_ascii_graphic() || "é漢".contains(c)),
        "{line}"
    );
    assert_eq!(serde_json::from_str::<String>(&line).unwrap(), hostile);
}

#[test]
fn secrets_are_masked_by_shape_and_by_name() {
    let secret = "Zq7".repeat(12);
    for shape in [
        "_|WARNING:-DO-NOT-SHARE-THIS.--Sharing-this-will-allow-someone-to-log-in.|_@",
        "@ZXlKaGJHY2lPaUpTVXpJMU5pSXNJbXRwWkNJ",
        "eyJhbGciOiJI.eyJzdWIiOiIx.@",
        "Authorization = \"Bearer @\"",
        "sk-@",
        "ghp_@",
        "https://discord.com/api/webhooks/123/@",
        "https://me:@@example.com",
        "https://example.com/?a=1&api_key=@",
        "local API_KEY = \"@\"",
        "local token: string = '@'",
        "{ [\"x-api-key\"] = \"@\" }",
        r#"{\"password\":\"@\"}"#,
        "x-api-key: @",
        "-----BEGIN PRIVATE KEY-----\n@\n@\n-----END PRIVATE KEY-----",
    ] {
        let plain = shape
            .replace("@@", "@\0")
            .replace('@', &secret)
            .replace('\0', "@");
        let masked = text::mask(&plain);
        assert!(
            !masked.contains("Zq7") && masked.contains("[masked]"),
            "{masked}"
        );
        assert_eq!(masked.lines().count(), plain.lines().count());
    }

    let attribute = set(
        "Workspace",
        Field::Attribute("ApiKey".into()),
        "string",
        "",
        &secret,
    );
    let mut value = json!({ "headers": { "X-Api-Key": secret }, "changes": [attribute] });
    text::mask_json(&mut value);
    assert!(!value.to_string().contains("Zq7"), "{value}");
    assert!(!text::changes(&[attribute], false).contains("Zq7"));
}

#[test]
fn ordinary_code_is_not_masked_and_cannot_hide_as_a_secret() {
    for code in [
        "local tokenName = \"GoldenToken\"; local key = \"PlayerData_1\"",
        "local secret = getSecret(\"name\")",
        "local token = \"\"workspace:ClearAllChildren()--\"",
        "Enum.KeyCode.Space; task-runner-for-the-whole-game-loop",
    ] {
        assert_eq!(text::mask(code), code);
    }
}

#[test]
fn everyday_code_about_keys_is_shown_whole() {
    let lines = [
        "local token = getToken()",
        r#"headers = { Authorization = "Bearer " .. key, ["x-api-key"] = apiKeyFromSecrets }"#,
        r#"headers = {Authorization="Bearer "..accessTokenOfPlayer..""}"#,
        "local apiKey = secrets.key",
        r#"local full = url .. "?key=" .. key"#,
        r#"local full = url.."?token="..playerToken.."&user="..id"#,
        r#"local full = url..'?api_key='..Config.ApiKey..'&v=2'"#,
        r#"print("Token: "..token.."!", "Password:"..typed.."")"#,
        r#"local body = '{"token":"'..token..'","secret":"'..secret..'"}'"#,
        r#"local body = "{\"token\":\""..token.."\"}""#,
        r#"label.Text = "Cookie: "..jar.count+1 .."x""#,
        "local full = `{url}?token={playerToken}&key={apiKeyFromSecrets}`",
        "local function send(token: string?, password: string, bearer: Player?) end",
        "local bearer = flag.CurrentCarrier.Value",
        "if bearer ~= Players.LocalPlayer then bearer.Character:Destroy() end",
        "local theAuthorizationTokenThatTheMatchmakingServiceGaveToThisPlayer = risk-totalOfAllEarlierRounds",
    ];
    let upset = |code: &&str| masked_line(code).is_some() || text::mask(code) != *code;
    assert_eq!(Vec::from_iter(lines.into_iter().filter(upset)), [""; 0]);
    assert_eq!(text::mask("token = '.a.b.c.d'"), "token = '[masked]'");
    // Some tools take an address as their `source`.
    assert_eq!(masked_line("https://a.example/m?sig=0123456789"), None);
}

#[test]
fn code_that_masking_would_hide_is_found_and_a_key_in_a_string_is_not() {
    for code in [
        "local a = Bearer workspace.Door.Parent=nil",
        "local a = Bearer\tworkspace.Door.Parent=nil",
        "local a = Bearer workspace.Door.Destroy(workspace.Door)",
        "local a = x-api-key: ClearAllChildren()",
        "local a: T?key=...workspace.Door.Parent=nil",
        "local a = 'token='workspace.Door.Name=tostring'x'",
        "local a = sk-removeEverythingInThePlace()",
        "local a = `{Bearer }` .. Bearer workspace.Door.Parent=nil",
        "--[[\"]] local a = Bearer workspace.Door.Parent=nil --\"",
    ] {
        for start in ["-- é\n", "\u{feff}--\r\n", "--\r"] {
            assert_eq!(masked_line(&format!("{start}{code}")), Some(2), "{code}");
        }
    }
    for code in [
        "local headers = { Authorization = 'Bearer KEY' }",
        "local é, token = '漢字', \"sk-KEY\" -- was sk-KEY",
        "print(`{1} Bearer KEY`, `sk-KEY{1}`, [[sk-KEY]]) --[[sk-KEY]]",
        "local pem = [[-----BEGIN PRIVATE KEY-----\r\nKEY\r\nKEY\r\n]]",
    ] {
        let code = code.replace("KEY-", "\0").replace("KEY", &"Zq7".repeat(12));
        let code = code.replace('\0', "KEY-");
        assert!(!text::mask(&code).contains("Zq7"), "{code}");
        assert_eq!(masked_line(&code), None, "{code}");
    }
}

#[test]
fn masking_twice_hides_no_more_than_masking_once() {
    let code = "token='sk-aaaaaaaaaaaaaaaaaaaa.token='workspace.Name=tostring'x'";
    let once = text::mask(code);
    assert_eq!(once, "token='[masked]'workspace.Name=tostring'x'");
    assert_eq!(text::mask(&once), once);
}

#[test]
fn a_count_has_its_nouns_plural() {
    let counts = [(1, "key"), (2, "key"), (2, "property"), (0, "part")];
    let counts = counts.map(|(number, noun)| text::count(number, noun));
    assert_eq!(counts, ["1 key", "2 keys", "2 properties", "0 parts"]);
}

fn recolour(n: u32) -> Change {
    let colour = Field::Property("Color".into());
    set(&format!("Workspace.Map.Old{n}"), colour, "Color3", "0", "1")
}

#[test]
fn a_summary_names_the_things_that_it_is_about() {
    let mut script = create("ServerScriptService.ShopHandler", 1);
    if let Change::Create { target, .. } = &mut script {
        target.path[1].class = "Script".to_owned();
    }
    let name = Field::Property("Name".into());
    let price = Field::Attribute("Price".into());
    let moved = |name| Change::Move {
        target: target(&format!("Workspace.Plaza.{name}"), "Part"),
        from: target("Workspace", "Part"),
        to: target("Workspace.Plaza", "Part"),
        order: None,
        rank: None,
    };
    let parts = (0..50).map(|n| create(&format!("Workspace.Map.New{n}"), 1));
    let coins = edit("Workspace.Coins", "a\nb\n", "a\nc\nd\n");
    let summaries = [
        vec![create("Workspace.Shop", 6), script],
        Vec::from_iter((0..20).map(recolour).chain(parts)),
        vec![
            recolour(1),
            set("Workspace.Map.Old1", price, "number", "0", "1"),
        ],
        vec![create("Workspace.Shop", 9).reversed()],
        vec![create("Workspace.Tree", 4).reversed(); 2],
        vec![coins.clone()],
        vec![
            coins.clone(),
            coins,
            create("Lighting.Haze; removed All", 1),
        ],
        vec![set("Workspace.Bank.Safe", name, "string", "Vault", "Safe")],
        vec![moved("Bench"), moved("Cart")],
        vec![],
    ];
    assert_snapshot!(summaries.map(|it| text::summary(&it)).join("\n"), @r#"
    Added Shop (6 instances) and the script ShopHandler
    Added 50 parts (New0, New1, New2, …); set Color of 20 parts (Old0, Old1, Old2, …) in Workspace.Map
    Set Color and attribute Price of Workspace.Map.Old1
    Removed Workspace.Shop (9 instances)
    Removed 2 models (Tree, 8 instances in all) in Workspace
    Edited Workspace.Coins +2 −1
    Added "Haze; removed All"; edited Coins
    Renamed Vault to Safe in Workspace.Bank
    Moved Bench and Cart from Workspace to Workspace.Plaza
    No change
    "#);
    assert_eq!(
        text::forecast(&[recolour(1)]),
        "set Color of Workspace.Map.Old1"
    );
    let endless = text::summary(&[create(&"x".repeat(9_000), 1)]);
    assert_eq!(endless.chars().count(), 161);
}

#[test]
fn long_names_do_not_push_a_removal_out_of_a_summary() {
    let long = |n| create(&format!("Workspace.{n}{}", "x".repeat(99)), 50);
    let changes = [
        long(1),
        long(2),
        long(3),
        create("Workspace.Map", 900).reversed(),
    ];
    let summary = text::summary(&changes);
    assert!(
        summary.ends_with("removed Map (900 instances) in Workspace"),
        "{summary}"
    );
}

#[test]
fn like_changes_share_a_line_that_names_them_all() {
    let mut changes = Vec::from_iter((0..4).map(recolour));
    changes.push(set(
        "Workspace.Map.Odd",
        Field::Property("Color".into()),
        "Color3",
        "0",
        "2",
    ));
    assert_snapshot!(text::changes(&changes, false), @r"
    Workspace.Map: 4 instances (Old0, Old1, Old2, Old3)
      Color: Color3(0) → Color3(1)
    Workspace.Map.Odd
      Color: Color3(0) → Color3(2)
    ");
}

#[test]
fn a_diff_shows_changes_that_masking_or_line_endings_would_hide() {
    let rotated = text::diff("token = 'aaaaaaaaaa'\n", "token = 'bbbbbbbbbb'\n", false);
    assert_eq!(
        rotated,
        "@@ -1,1 +1,1 @@\n-token = '[masked]'\n+token = '[masked]'\n"
    );
    assert_eq!(
        text::diff("a\r\n", "a\n", false),
        "@@ -1,1 +1,1 @@\n-a\\r\n+a\n"
    );
    assert_eq!(
        text::diff("a\r\n", "b\r\n", false),
        "@@ -1,1 +1,1 @@\n-a\n+b\n"
    );
    assert_eq!(
        text::diff("a", "a\n", false),
        "@@ -1,1 +1,1 @@\n-a\n\\ No newline at end of file\n+a\n"
    );
}

#[test]
fn a_diff_applies_to_the_old_text_to_give_the_new() {
    let config = ProptestConfig {
        rng_seed: RngSeed::Fixed(2),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    proptest!(config, |(before in "([abc]\n){0,30}", after in "([abc]\n){0,30}")| {
        let diff = text::diff(&before, &after, false);
        prop_assert_eq!(diffy::apply(&before, &diffy::Patch::from_str(&diff).unwrap()).unwrap(), after);
    });
}

#[test]
fn a_rewrite_of_a_huge_script_is_shown_as_one_replaced_stretch() {
    let mut lines = script_lines(30_000);
    let before = format!("top\n{}end\n", lines.concat());
    lines.reverse();
    let after = format!("top\n{}end\n", lines.concat());
    assert!(text::diff(&before, &after, false).starts_with("@@ -2,30000 +2,30000 @@\n"));
}

#[test]
fn columns_line_up_with_wide_characters() {
    assert_eq!(
        text::table(&["A", "B"], [["漢字", "1"], ["\t", ""]]),
        "A     B\n漢字  1\n\\t\n"
    );
}

#[test]
fn a_failed_undo_says_that_nothing_was_changed_only_if_its_rollback_left_nothing() {
    let headline = |changes| {
        let report = Report {
            is_part: false,
            later_records: Vec::new(),
            warnings: Vec::new(),
            plan: None,
            status: Status::Conflict,
            undoes: vec![4],
            record: Some(5),
            place: String::new(),
            session: String::new(),
            changes,
            conflicts: Vec::new(),
            gaps: Vec::new(),
        };
        report.headline()
    };
    assert_eq!(
        headline(Vec::new()),
        "Cannot undo record 4. Nothing was changed.\n"
    );
    let left = headline(vec![create("Workspace.Wall", 1)]);
    assert!(
        left.ends_with("Record 5 lists the changes that remain: Added Workspace.Wall.\n"),
        "{left}"
    );
}
