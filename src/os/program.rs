//! A program's file, which an upgrade replaces while the program runs.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use tempfile::NamedTempFile;

use super::replace::{put_in_place, remove_file, rename};

/// Where this program was when it first asked. Linux's own answer follows a file that is moved.
pub fn this_program() -> io::Result<&'static Path> {
    static PATH: OnceLock<PathBuf> = OnceLock::new();
    match PATH.get() {
        Some(path) => Ok(path),
        None => std::env::current_exe().map(|path| &**PATH.get_or_init(|| path)),
    }
}

/// Windows lets a program that runs be renamed, but not overwritten. So a file that is in the way
/// is moved aside, and this gives its new path.
pub fn copy_program(from: &Path, to: &Path) -> io::Result<Option<PathBuf>> {
    let folder = to.parent().unwrap_or(to);
    std::fs::create_dir_all(folder)?;
    // Not `fs::copy`, which carries along the mark that makes a system ask about a download.
    let (mut source, mut draft) = (File::open(from)?, NamedTempFile::new_in(folder)?);
    io::copy(&mut source, draft.as_file_mut())?;
    let permissions = source.metadata()?.permissions();
    draft.as_file().set_permissions(permissions)?;
    draft.as_file().sync_all()?;
    if to.symlink_metadata().is_err() {
        return put_in_place(draft, to).map(|()| None);
    }
    let aside = folder.join(unused_name());
    rename(to, &aside)?;
    put_in_place(draft, to).inspect_err(|_| drop(rename(&aside, to)))?;
    Ok(Some(aside))
}

/// One that Windows cannot delete, since it runs, goes among the temporary files.
pub fn remove_program(file: &Path) -> io::Result<()> {
    remove_file(file).or_else(|_| rename(file, &std::env::temp_dir().join(unused_name())))
}

fn unused_name() -> String {
    format!("placeguard-{:08x}.old", rand::random::<u32>())
}
