//! What can go wrong with the file, and how a person hears of it.

use std::path::Path;

use rusqlite::ErrorCode;

use crate::problem::Problem;

/// What a person can do about a damaged journal.
pub const SET_ASIDE: &str = "placeguard leaves the file as it is, and refuses all changes until a \
    person decides what to do. `placeguard audit reset` moves it to a folder of its own and starts \
    a new journal.";

pub(super) type Attempt<T> = Result<T, Fault>;

#[derive(Debug, thiserror::Error)]
pub(super) enum Fault {
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// The file holds something that we did not write.
    #[error("{0}")]
    Damaged(String),
    /// Damage that was found before, or that bears on the whole file.
    #[error("{0}")]
    SetAside(String),
    /// Its files are no longer those in the home.
    #[error("lost")]
    Lost,
    /// It was opened as a damaged file of an older format, and has since been found sound.
    #[error("mended")]
    Mended,
    #[error("format {0}")]
    Newer(i64),
    /// The file is sound, and the request is not.
    #[error(transparent)]
    Refused(Problem),
}

impl From<serde_json::Error> for Fault {
    fn from(error: serde_json::Error) -> Self {
        Self::Damaged(format!("a stored value cannot be read ({error})"))
    }
}

impl Fault {
    pub(super) fn is_damage(&self) -> bool {
        use rusqlite::Error::{FromSqlConversionFailure, InvalidColumnType, Utf8Error};
        matches!(
            self,
            Self::Damaged(_)
                | Self::Sqlite(
                    InvalidColumnType(..) | FromSqlConversionFailure(..) | Utf8Error(..)
                )
        ) || self.ends_writing()
    }

    /// One value that cannot be read does not: a newer release may have written it.
    pub(super) fn ends_writing(&self) -> bool {
        matches!(self, Self::SetAside(_))
            || matches!(
                self.code(),
                Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)
            )
    }

    fn code(&self) -> Option<ErrorCode> {
        match self {
            Self::Sqlite(error) => error.sqlite_error_code(),
            _ => None,
        }
    }

    pub(super) fn explain(self, path: &Path) -> Problem {
        let path = path.display();
        match (self.code(), self) {
            (_, Self::Refused(problem)) => problem,
            (_, Self::Lost) => Problem::new(format!(
                "The journal {path} was deleted or replaced while it was in use."
            ))
            .hint(
                "Run `placeguard audit`, which starts a new one if there is none. Then try again.",
            ),
            (_, Self::Mended) => Problem::new(format!(
                "The journal {path} is no longer damaged, but must be opened again."
            ))
            .hint("Run the command again."),
            (_, Self::Newer(version)) => Problem::new(format!(
                "The journal {path} has format {version}, from a newer placeguard."
            ))
            .hint("Update placeguard. The file was left as it is."),
            (Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked), _) => {
                Problem::new(format!("The journal {path} is locked by another program."))
                    .hint("Close the program that holds it, then try again.")
            }
            (Some(ErrorCode::DiskFull), _) => {
                Problem::new(format!("The disk that holds the journal {path} is full."))
                    .hint("Free some space, then try again.")
            }
            (_, fault) if fault.is_damage() => {
                let hint = match fault.ends_writing() {
                    true => SET_ASIDE,
                    false => "`placeguard audit verify` checks the whole of it.",
                };
                let why = fault.to_string();
                let why = why.trim_end_matches('.');
                Problem::new(format!("The journal {path} is damaged: {why}.")).hint(hint)
            }
            (_, fault) => Problem::new(format!("Cannot use the journal {path}: {fault}.")),
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::home::Home;
    use crate::journal::Journal;
    use crate::model::{Class, Decision, Intent};

    #[test]
    fn a_full_disk_is_named_and_leaves_a_sound_journal() {
        let folder = tempfile::tempdir().unwrap();
        let journal = Journal::open(&Home::at(folder.path()).unwrap()).unwrap();
        let mut intent = Intent::new("agent", "tool", Class::Write, Decision::Allow, "rule");
        intent.arguments = (0..20_000).map(|_| rand::random::<u32>()).collect();
        let allow = |pages: i64| journal.db.pragma_update(None, "max_page_count", pages);

        allow(1).unwrap();
        let problem = journal.begin(&intent).unwrap_err();
        assert!(problem.cause.ends_with("is full."), "{problem}");

        allow(1_000_000).unwrap();
        assert_eq!(journal.begin(&intent).unwrap().id(), 1);
        assert_eq!(journal.verify(None).unwrap().damage, None);
    }
}
