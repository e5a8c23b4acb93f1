-- One row for each installed plugin that has used its store.
CREATE TABLE stores (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,     -- the operator's name for the plugin
    own_name TEXT NOT NULL, -- the name in its description
    source TEXT NOT NULL,
    digest TEXT NOT NULL,   -- of the build that last opened it
    config TEXT NOT NULL    -- the config that last opened it, or ''
) STRICT;

CREATE TABLE entries (
    store INTEGER NOT NULL,
    user TEXT NOT NULL,
    bucket TEXT NOT NULL,
    key TEXT NOT NULL,
    value BLOB NOT NULL,
    PRIMARY KEY (store, user, bucket, key)
) STRICT;

-- What counts against the `store` limit, kept in step with `entries`.
CREATE TABLE usage (
    store INTEGER NOT NULL,
    user TEXT NOT NULL,
    bytes INTEGER NOT NULL,
    PRIMARY KEY (store, user)
) STRICT, WITHOUT ROWID;

CREATE TABLE keys (
    purpose TEXT PRIMARY KEY,
    key BLOB NOT NULL
) STRICT;

-- The request states that have been used, until well after they expire.
CREATE TABLE redeemed (
    ticket BLOB PRIMARY KEY,
    expires INTEGER NOT NULL -- Unix milliseconds
) STRICT, WITHOUT ROWID;
CREATE INDEX redeemed_by_expiry ON redeemed (expires);
