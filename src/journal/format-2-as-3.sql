-- What `format-3.sql` adds, for a damaged file of format 2, which must not be written to.
-- These belong to the connection alone. Such a file keeps its reads in `entries`, so it has no blocks.
CREATE TEMP VIEW read_blocks (id, last_record, last_entry, latest, count, hash, data) AS
    SELECT 0, 0, 0, 0, 0, x'', x'' WHERE false;
CREATE TEMP VIEW read_kinds (id, client, tool, class, outcome) AS SELECT 0, '', '', '', '' WHERE false;
CREATE TEMP VIEW blocks_by_kind (kind, block) AS SELECT 0, 0 WHERE false;
CREATE TEMP VIEW read_places (place, last_record) AS SELECT '', 0 WHERE false;
CREATE TEMP VIEW origins AS
    SELECT iif(json_valid(body), body ->> '$.origin.entry', NULL) AS entry, record
    FROM entries WHERE instr(body, '"origin":');
