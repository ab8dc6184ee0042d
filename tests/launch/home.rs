//! The home's rights, and the controller's socket.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Machine, connect, double, refusal};

#[cfg(unix)]
fn is_private(folder: &Path) -> bool {
    use std::os::unix::fs::PermissionsExt;
    folder.metadata().unwrap().permissions().mode() & 0o777 == 0o700
}

#[cfg(unix)]
fn open_to_all(folder: &Path) {
    use std::os::unix::fs::PermissionsExt;
    std::fs::set_permissions(folder, std::fs::Permissions::from_mode(0o755)).unwrap();
}

#[cfg(windows)]
use super::windows::{is_private, open_to_all};

/// A folder that others can read, with these files in it.
fn open_folder(machine: &Machine, files: &[&str]) -> PathBuf {
    let folder = tempfile::tempdir_in(&machine.profile).unwrap().keep();
    for file in files {
        std::fs::write(folder.join(file), "").unwrap();
    }
    open_to_all(&folder);
    assert!(!is_private(&folder));
    folder
}

fn at(home: &Path, mut command: Command) -> Command {
    command.env("PLACEGUARD_HOME", home);
    command
}

#[test]
fn a_new_an_empty_and_a_prepared_home_are_made_private() {
    let machine = Machine::new();
    let new = open_folder(&machine, &[]).join("state").join("placeguard");
    let prepared = open_folder(&machine, &["config.toml", "notes.txt"]);
    for home in [new, open_folder(&machine, &[]), prepared] {
        let output = at(&home, machine.command(&["status"])).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        assert!(is_private(&home), "{home:?}");
    }
}

#[test]
fn a_folder_of_other_files_is_refused_and_left_as_it_was() {
    let machine = Machine::new();
    let project = open_folder(&machine, &["default.project.json"]);
    let said = refusal(at(&project, machine.command(&["status"])));
    assert!(
        said.contains("contains files that are not placeguard's"),
        "{said}"
    );
    assert!(!is_private(&project));
    assert_eq!(std::fs::read_dir(&project).unwrap().count(), 1);
}

#[test]
fn a_home_may_be_relative_and_end_in_a_separator() {
    let machine = Machine::new();
    let home = format!("my home{}", std::path::MAIN_SEPARATOR);
    let mut command = at(Path::new(&home), machine.mcp(&[&double()]));
    command.current_dir(&machine.profile);
    let _client = connect(command);
    assert!(machine.profile.join("my home/controller.json").exists());
}

#[test]
fn a_controller_that_cannot_start_says_why_through_its_front() {
    let machine = Machine::new();
    std::fs::create_dir(machine.sandbox.home.file("controller.lock")).unwrap();
    let said = refusal(machine.mcp(&[&double()]));
    assert!(said.contains("Cannot open the controller's lock"), "{said}");
}

#[cfg(unix)]
#[test]
fn the_socket_is_private_and_tidied_away_however_long_the_home() {
    use super::{endpoint, kill_controller};
    use crate::support::client::until;

    let check = |name: &str| {
        let machine = Machine::new();
        let home = machine.folder.path().join(name);
        let socket = || PathBuf::from(endpoint(&home)["socket"].as_str().unwrap());
        let mut client = connect(at(&home, machine.mcp(&[&double()])));
        let first = socket();
        assert!(first.as_os_str().len() < 104 && first.exists());
        assert!(is_private(first.parent().unwrap()));

        kill_controller(&endpoint(&home));
        machine.start(1);
        let second = socket();
        client.close();
        for socket in [first, second] {
            let own_folder = socket.parent().filter(|folder| *folder != home);
            let trace = own_folder.unwrap_or(&socket);
            until("the socket is gone", || (!trace.exists()).then_some(()));
        }
    };
    std::thread::scope(|scope| {
        scope.spawn(|| check("h"));
        check(&"long".repeat(30));
    });
}

/// macOS and Windows have no such names.
#[cfg(target_os = "linux")]
#[test]
fn status_names_a_home_whose_name_is_not_unicode() {
    use std::os::unix::ffi::OsStrExt;
    let folder = tempfile::tempdir().unwrap();
    let home = folder.path().join(std::ffi::OsStr::from_bytes(b"Jos\xe9"));
    let mut command = at(&home, Command::new(env!("CARGO_BIN_EXE_placeguard")));
    let output = command.args(["status", "--json"]).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let status: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(status["home"].as_str().unwrap().ends_with("Jos\u{fffd}"));
}

/// Only Linux takes its data folder from a variable.
#[cfg(target_os = "linux")]
#[test]
fn a_packaged_apps_copy_is_the_one_home_unless_there_are_two() {
    let machine = Machine::new();
    let run = |arguments: &[&str]| {
        let mut command = machine.command(arguments);
        command
            .env_remove("PLACEGUARD_HOME")
            .env("XDG_DATA_HOME", &machine.profile);
        String::from_utf8(command.output().unwrap().stdout).unwrap()
    };
    let private = "Packages/Claude_x/LocalCache/Local/placeguard";
    machine.write(&format!("{private}/config.toml"), "");
    assert!(run(&["status"]).contains(&format!("{private}\n")));
    assert!(!run(&["doctor"]).contains("There are two homes"));
    assert!(!machine.profile.join("placeguard").exists());

    // As it looks from inside the package.
    let usual = machine.profile.join("placeguard");
    std::os::unix::fs::symlink(machine.profile.join(private), &usual).unwrap();
    assert!(run(&["status"]).contains(&format!("{private}\n")));
    assert!(!run(&["doctor"]).contains("There are two homes"));
    std::fs::remove_file(usual).unwrap();

    machine.write("placeguard/config.toml", "");
    let said = run(&["doctor"]);
    assert!(
        said.contains("There are two homes") && said.contains(private),
        "{said}"
    );
}
