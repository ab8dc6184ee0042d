//! The entries of some plain reads, as one compressed row of `read_blocks`.
//!
//! A line is `seq record time kind check previous body`. The first three are differences from the
//! line above. A hash would take more room than all the rest, so a line has only the first two
//! bytes of its own, and the whole of the one before only where that is not the line above's.

use std::io::{Read as _, Write};
use std::ops::Range;

use rusqlite::{Connection, OptionalExtension, params};

use super::blobs::Hash;
use super::fault::{Attempt, Fault};
use super::link::{Head, Link};

/// A block takes no further line once it has this many bytes. It is compressed anew for each batch.
const FULL: usize = 64 * 1024;
/// Far above that and one more body, all of whose large fields are stored apart.
const LARGEST: u64 = 1 << 20;
const LEVEL: i32 = 1;

#[derive(Debug, Clone)]
pub(super) struct Block {
    pub id: i64,
    /// Never empty in a stored block. Both `seq` and `record` rise.
    pub lines: Vec<Line>,
    /// Of the last line.
    pub hash: Hash,
    text: Vec<u8>,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Line {
    pub seq: i64,
    pub record: i64,
    pub time: i64,
    /// Its row of `read_kinds`.
    pub kind: i64,
    check: u16,
    previous: Option<Hash>,
    body: Range<usize>,
}

/// A block's columns, apart from its id and its data.
type Outline = (i64, i64, i64, i64, Hash);

impl Block {
    pub fn new(id: i64) -> Self {
        Self {
            id,
            lines: Vec::new(),
            hash: Hash::default(),
            text: Vec::new(),
        }
    }

    /// The first that `clause` picks. Only our own words may be in that.
    pub fn select(db: &Connection, clause: &str, value: i64) -> Attempt<Option<Self>> {
        let query = format!("SELECT id, hash, data FROM read_blocks WHERE {clause} LIMIT 1");
        let mut select = db.prepare_cached(&query)?;
        let row = select.query_row([value], |row| row.try_into()).optional()?;
        let row: Option<(i64, Hash, Vec<u8>)> = row;
        row.map(|(id, hash, data)| {
            let unreadable = || format!("the reads from record {id} on cannot be read");
            Self::decode(id, hash, &data).ok_or_else(|| Fault::Damaged(unreadable()))
        })
        .transpose()
    }

    /// From the one that holds the first entry after `seq` on, oldest first.
    pub fn all_after(db: &Connection, seq: i64) -> impl Iterator<Item = Attempt<Self>> {
        let first = Self::select(db, "last_entry > ? ORDER BY last_entry", seq);
        std::iter::successors(first.transpose(), move |block| {
            Self::select(db, "id > ? ORDER BY id", block.as_ref().ok()?.id).transpose()
        })
    }

    pub fn newest_first(db: &Connection) -> impl Iterator<Item = Attempt<Self>> {
        let before = move |id| Self::select(db, "id < ? ORDER BY id DESC", id).transpose();
        std::iter::successors(before(i64::MAX), move |block| {
            before(block.as_ref().ok()?.id)
        })
    }

    pub fn is_full(&self) -> bool {
        self.text.len() >= FULL
    }

    pub fn body(&self, line: &Line) -> &[u8] {
        self.text.get(line.body.clone()).unwrap_or_default()
    }

    pub fn line_of(&self, record: i64) -> Option<&Line> {
        let at = self.lines.binary_search_by_key(&record, |line| line.record);
        self.lines.get(at.ok()?)
    }

    /// Adds the entry that has moved the chain's head from `previous` to `head`.
    pub fn push(&mut self, previous: &Hash, head: &Head, time: i64, kind: i64, body: &[u8]) {
        let above = self.lines.last().cloned().unwrap_or_default();
        let previous = (self.lines.is_empty() || *previous != self.hash).then_some(*previous);
        let check = check_of(&head.hash);
        // Writing to a vector cannot fail.
        let _ = write!(
            self.text,
            "{} {} {} {kind} {check} {} ",
            head.seq.wrapping_sub(above.seq),
            head.record.wrapping_sub(above.record),
            time.wrapping_sub(above.time),
            previous.map(hex::encode).unwrap_or_default(),
        );
        let start = self.text.len();
        self.text.extend_from_slice(body);
        self.lines.push(Line {
            seq: head.seq,
            record: head.record,
            time,
            kind,
            check,
            previous,
            body: start..self.text.len(),
        });
        self.text.push(b'\n');
        self.hash = head.hash;
    }

    /// Each line, with the hashes before it and after it.
    fn hashed(&self) -> impl Iterator<Item = (&Line, Hash, Hash)> {
        self.lines.iter().scan(Hash::default(), |hash, line| {
            let previous = line.previous.unwrap_or(*hash);
            let numbers = [line.seq, line.record, line.time];
            *hash = Link::hash(&previous, numbers, self.body(line));
            Some((line, previous, *hash))
        })
    }

    /// A line that is not as it was written has no hash.
    pub fn links(&self) -> Vec<Link> {
        let last = self.lines.last().map(|line| line.seq);
        let link = |(line, _, hash): (&Line, Hash, Hash)| {
            let fits =
                line.check == check_of(&hash) && (last != Some(line.seq) || hash == self.hash);
            Link {
                seq: line.seq,
                record: line.record,
                time: line.time,
                body: self.body(line).to_vec(),
                hash: fits.then_some(hash),
            }
        };
        self.hashed().map(link).collect()
    }

    /// What is left without the records up to `through`.
    pub fn after(&self, through: i64) -> Self {
        let mut rest = Self::new(self.id);
        for (line, previous, hash) in self.hashed().filter(|(line, ..)| line.record > through) {
            let (seq, record) = (line.seq, line.record);
            let head = Head { seq, record, hash };
            rest.push(&previous, &head, line.time, line.kind, self.body(line));
        }
        rest
    }

    pub fn store(&self, db: &Connection) -> Attempt<()> {
        let (record, seq, latest, count, hash) = self.outline();
        let data = zstd::bulk::compress(&self.text, LEVEL)?;
        db.prepare_cached("REPLACE INTO read_blocks VALUES (?, ?, ?, ?, ?, ?, ?)")?
            .execute(params![self.id, record, seq, latest, count, hash, data])?;
        Ok(())
    }

    /// Whether the other columns of its row say what its lines do.
    pub fn fits_its_row(&self, db: &Connection) -> Attempt<bool> {
        let query =
            "SELECT last_record, last_entry, latest, count, hash FROM read_blocks WHERE id = ?";
        let stored: Outline = db.query_row(query, [self.id], |row| row.try_into())?;
        Ok(stored == self.outline())
    }

    fn outline(&self) -> Outline {
        let last = self.lines.last().cloned().unwrap_or_default();
        let latest = self.lines.iter().map(|line| line.time).max();
        let count = self.lines.len() as i64;
        (last.record, last.seq, latest.unwrap_or(0), count, self.hash)
    }

    fn decode(id: i64, hash: Hash, data: &[u8]) -> Option<Self> {
        let mut text = Vec::new();
        let decoder = zstd::Decoder::with_buffer(data).ok()?;
        decoder.take(LARGEST).read_to_end(&mut text).ok()?;
        let (mut lines, mut start) = (Vec::<Line>::new(), 0);
        for end in memchr::memchr_iter(b'\n', &text) {
            let above = lines.last().cloned().unwrap_or_default();
            let mut fields = text.get(start..end)?.splitn(7, |&byte| byte == b' ');
            let mut number = || str::from_utf8(fields.next()?).ok()?.parse::<i64>().ok();
            lines.push(Line {
                seq: above.seq.checked_add(number().filter(|&it| it > 0)?)?,
                record: above.record.checked_add(number().filter(|&it| it > 0)?)?,
                time: above.time.wrapping_add(number()?),
                kind: number()?,
                check: number()?.try_into().ok()?,
                previous: match fields.next()? {
                    [] => None,
                    digits => Some(hex::FromHex::from_hex(digits).ok()?),
                },
                body: end - fields.next()?.len()..end,
            });
            start = end + 1;
        }
        (lines.first()?.record >= id && start == text.len()).then_some(Self {
            id,
            lines,
            hash,
            text,
        })
    }
}

fn check_of(&[first, second, ..]: &Hash) -> u16 {
    u16::from_be_bytes([first, second])
}
