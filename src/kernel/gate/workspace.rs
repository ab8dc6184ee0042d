//! Which local files a call may name: those in the workspace and outside placeguard's home, once
//! every link is followed.

use std::path::{Component, Path, PathBuf, Prefix};

pub struct Workspace<'a> {
    pub root: &'a Path,
    pub home: &'a Path,
    /// Where a relative path starts.
    pub base: &'a Path,
}

impl Workspace<'_> {
    /// The real path of a file to read. Only a regular one: a device or a pipe might never end.
    pub fn file(&self, name: &Path) -> Option<PathBuf> {
        self.resolve(name).filter(|path| path.is_file())
    }

    /// The real path of a file to write, which need not exist yet.
    pub fn output(&self, name: &Path) -> Option<PathBuf> {
        self.resolve(name)
            .filter(|path| path.is_file() || !path.exists())
    }

    fn resolve(&self, name: &Path) -> Option<PathBuf> {
        let path = self.base.join(name);
        let is_unclear = match name.components().next()? {
            // Windows signs in to another computer as soon as it looks at a path there.
            Component::Prefix(prefix) => match prefix.kind() {
                Prefix::Disk(_) | Prefix::VerbatimDisk(_) => !name.is_absolute(),
                _ => !path.starts_with(self.root),
            },
            // Some programs read it as the user's home, and some as a folder of that name.
            first => first.as_os_str() == "~",
        };
        if is_unclear {
            return None;
        }
        let file = real(&path)?;
        // Node drops `link/..` from the text, and the system follows the link first.
        if real(&without_dots(&path))? != file || file.starts_with(real(self.home)?) {
            return None;
        }
        // With a colon, it may be a URL to the bridge, or a hidden stream to Windows.
        let inside = file.strip_prefix(real(self.root)?).ok()?;
        let is_plain = !inside.to_string_lossy().contains(':');
        is_plain.then_some(file)
    }
}

/// With the links followed in as much of it as exists. A link to nothing has no real path.
fn real(path: &Path) -> Option<PathBuf> {
    let mut ancestors = path.ancestors();
    let present = ancestors.find(|start| start.symlink_metadata().is_ok())?;
    let mut real = present.canonicalize().ok()?;
    for absent in path.strip_prefix(present).ok()?.components() {
        let Component::Normal(name) = absent else {
            return None;
        };
        real.push(name);
    }
    Some(real)
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => _ = plain.pop(),
            other => plain.push(other),
        }
    }
    plain
}
