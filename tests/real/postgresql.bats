#!/usr/bin/env bats
# PostgreSQL under pgbench. Only the server is recorded, and not as root.
load helper

setup_file() {
    local folder
    for folder in /usr/lib/postgresql/*/bin; do PATH=$folder:$PATH; done
}

# serve SETTING...: a new server, with a table of accounts.
serve() {
    need postgresql initdb postgres pgbench psql
    unprivileged
    export PGHOST=$SCRATCH PGUSER=bench PGDATABASE=postgres
    "${AS[@]}" initdb --no-sync --auth=trust --locale=C --username=bench data >/dev/null
    start postgres -D data -k "$SCRATCH" --listen_addresses= --jit=off "${@/#/--}"
    await psql -c 'SELECT 1'
    psql -qc 'CREATE TABLE accounts AS SELECT id, 0 AS balance FROM generate_series(1, 100000) AS id' -c 'VACUUM ANALYZE'
}

add_index() {
    psql -qc 'CREATE INDEX ON accounts (id)'
}

# clients OPTION... <SCRIPT: :id is a random account.
clients() {
    { echo '\set id random(1, 100000)' && cat; } >script.sql
    start pgbench --no-vacuum --time 60 --file script.sql "$@"
    sleep 0.3
    watch_server
}

@test "PostgreSQL lacks an index" {
    serve
    clients <<<'SELECT balance FROM accounts WHERE id = :id'
    blames own-code 'Scan'
}

@test "PostgreSQL is bound by syncs" {
    need_disk
    serve
    add_index
    clients --protocol prepared <<<'UPDATE accounts SET balance = balance + 1 WHERE id = :id'
    blames too-many-syncs pg_wal
}

@test "PostgreSQL is bound by row locks" {
    serve synchronous_commit=off
    add_index
    clients --client 4 <<'X'
BEGIN;
UPDATE accounts SET balance = balance + 1 WHERE id = 1;
\sleep 10 ms
COMMIT;
X
    blames lock-wait 'row lock'
}

@test "PostgreSQL is healthy" {
    serve
    add_index
    clients --rate 3000 <<<'SELECT balance FROM accounts WHERE id = :id'
    is_healthy
}

@test "PostgreSQL is idle" {
    serve
    watch_server
    is_idle
}
