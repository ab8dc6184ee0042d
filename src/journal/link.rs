//! One link of the hash chain, and the chain's end.

use rusqlite::{Connection, OptionalExtension};
use sha2::{Digest, Sha256};

use super::blobs::{self, Hash};
use super::fault::Attempt;
use super::schema::number;

/// An entry as it is stored, in a row of its own or in a block of reads.
pub(super) struct Link {
    pub seq: i64,
    pub record: i64,
    pub time: i64,
    pub body: Vec<u8>,
    /// `None` if what is stored is no hash.
    pub hash: Option<Hash>,
}

/// The last entry, and the last id that was given out.
#[derive(Debug, Clone, Copy)]
pub(super) struct Head {
    pub seq: i64,
    pub record: i64,
    pub hash: Hash,
}

impl Link {
    /// An entry's hash, from its `seq`, `record` and `time`. The body enters by its own hash, so the
    /// chain can be checked without the body.
    pub fn hash(previous: &Hash, numbers: [i64; 3], body: &[u8]) -> Hash {
        let mut hasher = Sha256::new_with_prefix(previous);
        for number in numbers {
            hasher.update(number.to_be_bytes());
        }
        hasher.chain_update(blobs::hash(body)).finalize().into()
    }

    /// Its hash, if it goes on from `previous`.
    pub fn following(&self, previous: &Hash) -> Option<Hash> {
        let hash = Self::hash(previous, [self.seq, self.record, self.time], &self.body);
        self.hash.filter(|stored| *stored == hash)
    }
}

impl Head {
    pub fn of(db: &Connection) -> Attempt<Self> {
        let last = |query| -> Attempt<(i64, Hash)> {
            let mut select = db.prepare_cached(query)?;
            let last = select.query_row([], |row| row.try_into()).optional()?;
            Ok(last.unwrap_or_default())
        };
        let entry = last("SELECT seq, hash FROM entries ORDER BY seq DESC LIMIT 1")?;
        let read = last("SELECT last_entry, hash FROM read_blocks ORDER BY id DESC LIMIT 1")?;
        let ((seq, hash), record) = (entry.max(read), last_id(db)?);
        Ok(Self { seq, record, hash })
    }

    pub fn next_id(&self) -> i64 {
        self.record.saturating_add(1)
    }

    /// Moves on to a new entry.
    pub fn advance(&mut self, record: i64, time: i64, body: &[u8]) {
        self.seq = self.seq.saturating_add(1);
        self.record = self.record.max(record);
        self.hash = Link::hash(&self.hash, [self.seq, record, time], body);
    }
}

/// Counts the index too, so that the id of a record that someone cut off is not given out again.
pub(super) fn last_id(db: &Connection) -> Attempt<i64> {
    number(
        db,
        "SELECT max(ifnull((SELECT max(record) FROM entries), 0),
                    ifnull((SELECT max(id) FROM records), 0),
                    ifnull((SELECT last_record FROM read_blocks ORDER BY id DESC LIMIT 1), 0))",
    )
}

pub(super) fn last_entry(db: &Connection) -> Attempt<i64> {
    number(
        db,
        "SELECT max(ifnull((SELECT max(seq) FROM entries), 0),
                    ifnull((SELECT max(last_entry) FROM read_blocks), 0))",
    )
}
