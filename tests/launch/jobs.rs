//! Windows as some clients have it: a job that ends with the client, and a scanner that holds files open.

#![expect(unsafe_code, reason = "std has no job objects")]

use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::AsRawHandle;
use std::os::windows::process::CommandExt;
use std::ptr::null;
use std::time::Duration;

use serde_json::json;
use windows_sys::Win32::Foundation::HANDLE;
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, TerminateJobObject,
};
use windows_sys::Win32::System::Threading::CREATE_SUSPENDED;

use super::{Machine, connect};
use crate::support::client::{Client, text, until};

#[link(name = "ntdll")]
unsafe extern "system" {
    fn NtResumeProcess(process: HANDLE) -> i32;
}

#[test]
fn a_client_that_ends_its_job_leaves_anothers_write_whole() {
    let machine = Machine::new();
    machine
        .sandbox
        .write("config.toml", "require_terminal = false\nnotify = false");
    let place = machine.write("demo.rbxlx", include_str!("../../fixtures/demo.rbxlx"));
    let front = || machine.command(&["mcp", "--place", place.to_str().unwrap()]);
    assert!(
        machine
            .command(&["edit"])
            .output()
            .unwrap()
            .status
            .success()
    );

    let mut command = front();
    command.creation_flags(CREATE_SUSPENDED);
    let mut first = Client::spawn(command);
    // With no limits set, it lets no process break away.
    let job = unsafe { CreateJobObjectW(null(), null()) };
    let process = first.child.as_raw_handle();
    assert_ne!(unsafe { AssignProcessToJobObject(job, process) }, 0);
    assert_eq!(unsafe { NtResumeProcess(process) }, 0);
    first.initialize("first", json!({}));
    first.request("tools/list", json!({}));
    let controller = machine.endpoint();

    let mut second = connect(front());
    let code = "workspace.Door.Name = 'Half' local began = os.clock()
        while os.clock() - began < 8 do end workspace.Half.Name = 'Whole'";
    let write = second.send_call("run", json!({ "code": code }));
    until("the write is under way", || {
        machine
            .sandbox
            .run(&["audit"])
            .contains("pending")
            .then_some(())
    });
    assert_ne!(unsafe { TerminateJobObject(job, 1) }, 0);
    assert!(!first.close().success());

    let written = text(&second.wait(write));
    assert!(written.contains(", applied: "), "{written}");
    let name = second.call("run", json!({ "code": "return workspace.Whole.Name" }));
    assert!(
        text(&name).contains("Whole") && name["isError"] != true,
        "{name}"
    );
    assert_eq!(machine.endpoint(), controller);
}

#[test]
fn a_file_that_a_scanner_holds_open_is_replaced_once_it_lets_go() {
    const SHARE_READ: u32 = 1;
    let machine = Machine::new();
    let home = &machine.sandbox.home;
    home.write("held", b"old").unwrap();
    home.write("other", b"other").unwrap();
    let scanner = std::fs::File::options()
        .read(true)
        .share_mode(SHARE_READ)
        .open(home.file("held"))
        .unwrap();
    assert!(std::fs::rename(home.file("other"), home.file("held")).is_err());
    std::thread::spawn(move || {
        std::thread::sleep(Duration::from_millis(200));
        drop(scanner);
    });
    home.write("held", b"new").unwrap();
    assert_eq!(std::fs::read(home.file("held")).unwrap(), b"new");
}
