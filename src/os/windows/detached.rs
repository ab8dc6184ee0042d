//! A process that owes nothing to the one that started it.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::windows::ffi::OsStrExt;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::os::windows::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;
use std::ptr::{null, null_mut};

use sysinfo::{ProcessRefreshKind, UpdateKind};
use windows_sys::Win32::Foundation::{FALSE, HANDLE, STILL_ACTIVE};
use windows_sys::Win32::System::JobObjects::IsProcessInJob;
use windows_sys::Win32::System::Threading::{
    CREATE_BREAKAWAY_FROM_JOB, CREATE_NO_WINDOW, CREATE_SUSPENDED, CREATE_UNICODE_ENVIRONMENT,
    CreateProcessW, DeleteProcThreadAttributeList, EXTENDED_STARTUPINFO_PRESENT,
    GetExitCodeProcess, InitializeProcThreadAttributeList, OpenProcess,
    PROC_THREAD_ATTRIBUTE_PARENT_PROCESS, PROCESS_CREATE_PROCESS, PROCESS_INFORMATION,
    PROCESS_QUERY_INFORMATION, ResumeThread, STARTF_USESTDHANDLES, STARTUPINFOEXW, STARTUPINFOW,
    TerminateProcess, UpdateProcThreadAttribute,
};

use super::{check, own, wide};
use crate::os::ancestry;

/// It has a hidden console of its own: closing ours does not end it, and its children, which share
/// that console, open no window.
///
/// It inherits no handle. With `std::process::Command` it would hold our stdout open, and any copy
/// of it that a launcher leaked to us, and our client would wait for ever for the end of our output.
pub struct Detached(OwnedHandle, u32);

impl Detached {
    /// An argument must hold no quotation mark, and no path does. It has our environment, but for
    /// the variables that are `withheld`.
    pub fn spawn(program: &Path, arguments: &[&OsStr], withheld: &[&str]) -> io::Result<Self> {
        let mut line = OsString::new();
        for word in [program.as_os_str()].iter().chain(arguments) {
            // Backslashes before a quotation mark are read as escapes, unless they are doubled.
            let backwards = word.as_encoded_bytes().iter().rev();
            let trailing = backwards.take_while(|byte| **byte == b'\\').count();
            line.push("\"");
            line.push(word);
            line.push("\\".repeat(trailing) + "\" ");
        }
        let mut variables: Vec<u16> = Vec::new();
        for (name, value) in std::env::vars_os() {
            if !withheld.iter().any(|it| name.eq_ignore_ascii_case(it)) {
                variables.extend(name.encode_wide().chain([u16::from(b'=')]));
                variables.extend(value.encode_wide().chain([0]));
            }
        }
        variables.extend([0, 0]);
        let create = |flags, parent| Suspended::create(program, &line, &variables, flags, parent);
        let own = create(CREATE_BREAKAWAY_FROM_JOB, None).or_else(|_| create(0, None))?;
        // A client may hold us in a job that it ends as it exits, and that lets no process leave.
        // A new process is in its parent's jobs, so it is given a parent that is in none.
        let parent = is_in_job(&own.process).then(ancestor_in_no_job).flatten();
        match parent.as_ref().map(|parent| create(0, Some(parent))) {
            Some(Ok(free)) => {
                own.discard();
                free.resume()
            }
            _ => own.resume(),
        }
    }

    pub fn pid(&self) -> u32 {
        self.1
    }

    /// `None` while it runs.
    pub fn status(&mut self) -> io::Result<Option<ExitStatus>> {
        let mut code = 0;
        // SAFETY: the handle is open.
        check(unsafe { GetExitCodeProcess(self.0.as_raw_handle(), &mut code) })?;
        Ok((code != STILL_ACTIVE as u32).then(|| ExitStatus::from_raw(code)))
    }
}

/// A new process that has not begun to run.
struct Suspended {
    process: OwnedHandle,
    thread: OwnedHandle,
    id: u32,
}

impl Suspended {
    fn create(
        program: &Path,
        line: &OsStr,
        variables: &[u16],
        flags: u32,
        parent: Option<&OwnedHandle>,
    ) -> io::Result<Self> {
        // A working folder cannot be deleted or renamed, so it is the root of the drive.
        let folder = wide(program.ancestors().last().unwrap_or(program))?;
        let (program, mut line) = (wide(program)?, wide(line)?);
        let parent: Option<HANDLE> = parent.map(AsRawHandle::as_raw_handle);
        let mut attributes = Attributes::new()?;
        if let Some(parent) = &parent {
            // SAFETY: the list is initialised, and `parent` outlives it.
            check(unsafe {
                UpdateProcThreadAttribute(
                    attributes.0.as_mut_ptr().cast(),
                    0,
                    PROC_THREAD_ATTRIBUTE_PARENT_PROCESS as usize,
                    std::ptr::from_ref(parent).cast(),
                    size_of::<HANDLE>(),
                    null_mut(),
                    null(),
                )
            })?;
        }
        let startup = STARTUPINFOEXW {
            StartupInfo: STARTUPINFOW {
                cb: size_of::<STARTUPINFOEXW>() as u32,
                // Null handles, given outright: with none named, copies of ours can be passed on.
                dwFlags: STARTF_USESTDHANDLES,
                ..STARTUPINFOW::default()
            },
            lpAttributeList: attributes.0.as_mut_ptr().cast(),
        };
        let always = CREATE_SUSPENDED
            | CREATE_NO_WINDOW
            | CREATE_UNICODE_ENVIRONMENT
            | EXTENDED_STARTUPINFO_PRESENT;
        let mut started = PROCESS_INFORMATION::default();
        // SAFETY: the strings end in NUL, the variables in two, all outlive the call, and `line`
        // may be written to.
        check(unsafe {
            CreateProcessW(
                program.as_ptr(),
                line.as_mut_ptr(),
                null(),
                null(),
                FALSE,
                always | flags,
                variables.as_ptr().cast(),
                folder.as_ptr(),
                (&raw const startup).cast(),
                &mut started,
            )
        })?;
        // SAFETY: the call gave us both handles.
        let (process, thread) = unsafe { (own(started.hProcess)?, own(started.hThread)?) };
        let id = started.dwProcessId;
        Ok(Self {
            process,
            thread,
            id,
        })
    }

    fn resume(self) -> io::Result<Detached> {
        // SAFETY: the handle is open.
        match unsafe { ResumeThread(self.thread.as_raw_handle()) } {
            u32::MAX => {
                let error = io::Error::last_os_error();
                self.discard();
                Err(error)
            }
            _ => Ok(Detached(self.process, self.id)),
        }
    }

    fn discard(self) {
        // SAFETY: the handle is open.
        unsafe { TerminateProcess(self.process.as_raw_handle(), 1) };
    }
}

/// An initialised list with room for one attribute of a new process.
struct Attributes(Vec<usize>);

impl Attributes {
    fn new() -> io::Result<Self> {
        let mut size = 0;
        // SAFETY: with no list, it only says how large one must be.
        unsafe { InitializeProcThreadAttributeList(null_mut(), 1, 0, &mut size) };
        let mut list = vec![0; size.div_ceil(size_of::<usize>())];
        // SAFETY: the list has that size.
        check(unsafe {
            InitializeProcThreadAttributeList(list.as_mut_ptr().cast(), 1, 0, &mut size)
        })?;
        Ok(Self(list))
    }
}

impl Drop for Attributes {
    fn drop(&mut self) {
        // SAFETY: the list is initialised.
        unsafe { DeleteProcThreadAttributeList(self.0.as_mut_ptr().cast()) };
    }
}

fn is_in_job(process: &OwnedHandle) -> bool {
    let mut is_in = FALSE;
    // SAFETY: the handle is open.
    let asked = unsafe { IsProcessInJob(process.as_raw_handle(), null_mut(), &mut is_in) };
    asked == FALSE || is_in != FALSE
}

/// The nearest, among those of our own user that lead up from us. A new process has its parent's rights.
fn ancestor_in_no_job() -> Option<OwnedHandle> {
    let wanted = ProcessRefreshKind::nothing().with_user(UpdateKind::Always);
    let all = ancestry(wanted, |process| {
        (process.pid().as_u32(), process.user_id().cloned())
    });
    let ((_, user), above) = all.split_first()?;
    let ours = above
        .iter()
        .take_while(|(_, theirs)| user.is_some() && theirs == user);
    let rights = PROCESS_CREATE_PROCESS | PROCESS_QUERY_INFORMATION;
    // SAFETY: the handle is new, or null.
    let mut open = ours.map_while(|(id, _)| unsafe { own(OpenProcess(rights, FALSE, *id)) }.ok());
    open.find(|process| !is_in_job(process))
}
