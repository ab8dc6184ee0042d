-- The history. Rows are only ever added.
CREATE TABLE entries (
    seq    INTEGER PRIMARY KEY,
    record INTEGER NOT NULL,
    time   INTEGER NOT NULL, -- microseconds since 1970
    body   TEXT    NOT NULL, -- JSON; large values are references into blobs
    hash   BLOB    NOT NULL
) STRICT;
CREATE INDEX entries_by_record ON entries (record);

-- Large values, each stored once.
CREATE TABLE blobs (
    hash   BLOB    NOT NULL UNIQUE, -- SHA-256 of the value
    base   BLOB,                    -- the value that this one is a delta against
    sketch INTEGER,                 -- a hint: similar texts tend to share it
    size   INTEGER NOT NULL,
    data   BLOB    NOT NULL         -- one zstd frame
) STRICT;
CREATE INDEX blobs_by_sketch ON blobs (sketch) WHERE sketch IS NOT NULL;

-- The rest is derived from the entries, to make listings fast.
CREATE TABLE records (
    id          INTEGER PRIMARY KEY,
    last_entry  INTEGER NOT NULL,
    time        INTEGER NOT NULL,
    client      TEXT    NOT NULL,
    tool        TEXT    NOT NULL,
    class       TEXT    NOT NULL,
    scope       TEXT,
    decision    TEXT    NOT NULL,
    outcome     TEXT    NOT NULL,
    undoable    TEXT    NOT NULL,
    summary     TEXT    NOT NULL,
    undoes      TEXT    NOT NULL,
    place       TEXT,
    bridge      TEXT,
    fingerprint TEXT,
    since       INTEGER,         -- when a request or an approval began to age
    only_read   INTEGER NOT NULL
) STRICT;
CREATE INDEX records_by_time ON records (time);
CREATE INDEX records_by_client ON records (client COLLATE NOCASE);
CREATE INDEX records_by_tool ON records (tool COLLATE NOCASE);
CREATE INDEX records_by_class ON records (class);
CREATE INDEX records_by_outcome ON records (outcome);
CREATE INDEX records_by_fingerprint ON records (fingerprint) WHERE fingerprint IS NOT NULL;
CREATE INDEX records_without_reads ON records (id) WHERE only_read = 0;
CREATE INDEX records_by_client_without_reads ON records (client COLLATE NOCASE) WHERE only_read = 0;

-- The first record to be stamped with each second, or a later one. Times need not rise with ids,
-- but both columns here do, so one look-up says where `--since` can stop.
CREATE TABLE seconds (
    second INTEGER PRIMARY KEY,
    record INTEGER NOT NULL
) STRICT;

-- Under a record's id, the dotted paths that it changed: in lower case, sorted, one to a line.
CREATE VIRTUAL TABLE changed USING fts5 (paths, tokenize = 'trigram case_sensitive 1', columnsize = 0);

-- Only undos that succeeded.
CREATE TABLE undos (
    target  INTEGER NOT NULL,
    undo    INTEGER NOT NULL,
    applied INTEGER NOT NULL, -- 0 if it found nothing left to do
    PRIMARY KEY (target, undo)
) STRICT, WITHOUT ROWID;
CREATE INDEX undos_by_undo ON undos (undo);
