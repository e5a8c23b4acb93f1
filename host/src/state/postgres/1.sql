-- The tables of sqlite-1.sql. Whatever a plugin or a client chooses is bytea, which can hold a NUL
-- and sorts as SQLite's text does. Times are Unix milliseconds.
CREATE TABLE stores (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL,
    own_name text NOT NULL,
    source text NOT NULL,
    digest text NOT NULL,
    config text NOT NULL
);

CREATE TABLE entries (
    store bigint NOT NULL,
    "user" bytea NOT NULL,
    bucket bytea NOT NULL,
    key bytea NOT NULL,
    value bytea NOT NULL,
    PRIMARY KEY (store, "user", bucket, key)
);

CREATE TABLE usage (
    store bigint NOT NULL,
    "user" bytea NOT NULL,
    bytes bigint NOT NULL,
    PRIMARY KEY (store, "user")
);

CREATE TABLE keys (
    purpose text PRIMARY KEY,
    key bytea NOT NULL
);

CREATE TABLE redeemed (
    ticket bytea PRIMARY KEY,
    expires bigint NOT NULL
);
CREATE INDEX ON redeemed (expires);

-- What one process keeps in memory, and replicas must share.

-- The calls that count against a rate, numbered in order.
CREATE TABLE calls (
    counter bytea NOT NULL,
    number bigint NOT NULL,
    time bigint NOT NULL,
    expires bigint NOT NULL,
    PRIMARY KEY (counter, number)
);
CREATE INDEX ON calls (expires);

CREATE TABLE tasks (
    id bytea PRIMARY KEY,
    "user" bytea NOT NULL,
    tool text NOT NULL,
    snapshot bytea NOT NULL,
    reported bigint NOT NULL, -- when the replica that runs it was last heard from
    expires bigint NOT NULL
);
CREATE INDEX ON tasks (expires);

-- Answers and cancels, on their way to the replica that runs a task.
CREATE TABLE task_messages (
    task bytea NOT NULL REFERENCES tasks ON DELETE CASCADE,
    message bytea NOT NULL
);
CREATE INDEX ON task_messages (task);
