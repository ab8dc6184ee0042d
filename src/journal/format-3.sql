-- The entries of plain reads, many to a row. They are links of the same chain as those in `entries`.
CREATE TABLE read_blocks (
    id          INTEGER PRIMARY KEY, -- the record with which it began
    last_record INTEGER NOT NULL,
    last_entry  INTEGER NOT NULL,
    latest      INTEGER NOT NULL,    -- the greatest time in it
    count       INTEGER NOT NULL,
    hash        BLOB    NOT NULL,    -- of its last entry
    data        BLOB    NOT NULL     -- one zstd frame, with a line for each entry
) STRICT;
CREATE INDEX read_blocks_by_entry ON read_blocks (last_entry);
CREATE INDEX read_blocks_by_time ON read_blocks (latest);

-- The rest is derived, to make listings fast.
CREATE TABLE read_kinds (
    id      INTEGER PRIMARY KEY,
    client  TEXT NOT NULL,
    tool    TEXT NOT NULL,
    class   TEXT NOT NULL,
    outcome TEXT NOT NULL,
    UNIQUE (client, tool, class, outcome)
) STRICT;

CREATE TABLE blocks_by_kind (
    kind  INTEGER NOT NULL,
    block INTEGER NOT NULL,
    PRIMARY KEY (kind, block)
) STRICT, WITHOUT ROWID;

CREATE TABLE read_places (
    place       TEXT PRIMARY KEY,
    last_record INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- The name that a write's client was started under. The view must spell it as the index does.
CREATE INDEX entries_by_origin
    ON entries (iif(json_valid(body), body ->> '$.origin.entry', NULL) COLLATE NOCASE, record)
    WHERE instr(body, '"origin":');
CREATE VIEW origins AS
    SELECT iif(json_valid(body), body ->> '$.origin.entry', NULL) AS entry, record
    FROM entries INDEXED BY entries_by_origin WHERE instr(body, '"origin":');
