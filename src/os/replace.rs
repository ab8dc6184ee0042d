//! Replacing a file whole, so that a reader or a crash never meets half of it, and removing one.

use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

/// Windows' codes for a file that another program has open: access denied, and a sharing violation.
const HELD: [i32; 2] = [5, 32];
/// In milliseconds, between the tries of a rename.
const PAUSES: [u64; 8] = [10, 20, 40, 80, 160, 320, 640, 1280];

/// The new file is for its user alone.
pub fn replace_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let path = std::path::absolute(path)?;
    let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    draft.write_all(bytes)?;
    draft.as_file().sync_all()?;
    put_in_place(draft, &path)
}

pub fn put_in_place(draft: tempfile::NamedTempFile, path: &Path) -> io::Result<()> {
    // Not `persist`: on Windows that fails while anyone reads the old file, and std's rename does not.
    let draft = draft.into_temp_path().keep()?;
    rename(&draft, path).inspect_err(|_| drop(std::fs::remove_file(&draft)))
}

/// On Windows a virus scanner or an indexer opens each new file for a moment, and holds its rename up.
pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    let is_held = |error: &io::Error| {
        cfg!(windows)
            && error
                .raw_os_error()
                .is_some_and(|code| HELD.contains(&code))
    };
    for pause in PAUSES {
        match std::fs::rename(from, to) {
            Err(error) if is_held(&error) => std::thread::sleep(Duration::from_millis(pause)),
            ended => return ended,
        }
    }
    std::fs::rename(from, to)
}

/// A file that is not there is as good as removed.
pub fn remove_file(path: &Path) -> io::Result<()> {
    match std::fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reader_keeps_the_old_file_and_a_failure_leaves_no_draft() {
        let folder = tempfile::tempdir().unwrap();
        let (file, occupied) = (folder.path().join("file"), folder.path().join("folder"));
        replace_file(&file, b"old").unwrap();
        let reader = std::fs::File::open(&file).unwrap();
        replace_file(&file, b"new").unwrap();
        assert_eq!(io::read_to_string(reader).unwrap(), "old");
        assert_eq!(std::fs::read(&file).unwrap(), b"new");

        std::fs::create_dir_all(occupied.join("inner")).unwrap();
        assert!(replace_file(&occupied, b"new").is_err());
        assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 2);
    }
}
