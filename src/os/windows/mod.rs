//! Windows. This module holds all of placeguard's `unsafe`, none of which meets a client's text.

mod access;
mod detached;
mod tree;

use std::ffi::OsStr;
use std::io;
use std::os::windows::io::{FromRawHandle, OwnedHandle};
use std::path::Path;

use widestring::U16CString;
use windows_sys::Win32::Foundation::HANDLE;
use windows_sys::core::BOOL;

pub use access::{is_private, make_private, user_only};
pub use detached::Detached;
pub use tree::{Tree, keep};

/// All files are alike here, since Windows lets nobody replace one that SQLite has open.
#[derive(Debug, PartialEq, Eq)]
pub struct FileId;

pub fn file_id(path: &Path) -> io::Result<FileId> {
    std::fs::metadata(path).map(|_| FileId)
}

fn check(succeeded: BOOL) -> io::Result<()> {
    match succeeded {
        0 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

/// # Safety
/// `handle` is null, for a call that has just failed, or is open and has no other owner.
unsafe fn own(handle: HANDLE) -> io::Result<OwnedHandle> {
    check(BOOL::from(!handle.is_null()))?;
    // SAFETY: as the caller promised.
    Ok(unsafe { OwnedHandle::from_raw_handle(handle) })
}

fn wide(text: impl AsRef<OsStr>) -> io::Result<U16CString> {
    U16CString::from_os_str(text).map_err(io::Error::other)
}
