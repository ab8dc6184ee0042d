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

use super::Machine;
use crate::protocol::rig::{Rig, steps};
use crate::support::client::Client;

#[link(name = "ntdll")]
unsafe extern "system" {
    fn NtResumeProcess(process: HANDLE) -> i32;
}

#[test]
fn a_client_that_ends_its_job_leaves_anothers_write_whole() {
    let rig = Rig::new();
    rig.run(&["edit"]);
    let mut command = rig.bridged(&["mcp"]);
    command.creation_flags(CREATE_SUSPENDED);
    let mut first = Client::spawn(command);
    // With no limits set, it lets no process break away.
    let job = unsafe { CreateJobObjectW(null(), null()) };
    let process = first.child.as_raw_handle();
    assert_ne!(unsafe { AssignProcessToJobObject(job, process) }, 0);
    assert_eq!(unsafe { NtResumeProcess(process) }, 0);
    first.initialize("first", json!({}));
    first.request("tools/list", json!({}));
    let controller = rig.controller().unwrap();

    let mut second = rig.client("second");
    let write = second.send_call("poke", steps(json!([{ "await_file": "go" }])));
    rig.await_received("tools/call", 1);
    assert_ne!(unsafe { TerminateJobObject(job, 1) }, 0);
    assert!(!first.close().success());

    rig.release("go");
    let written = second.wait(write);
    assert_ne!(written["isError"], true, "{written}");
    rig.await_record(|record| record["tool"] == "poke" && record["outcome"] == "done");
    assert_eq!(
        (rig.controller(), rig.processes("started")),
        (Some(controller), 1)
    );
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
