"""Runs an exported expression over a table of people, in each database that the tests have.

PostgreSQL and MariaDB are real servers, started on loopback in a temporary folder.
"""

import os
import secrets
import shutil
import socket
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import duckdb
import pandas as pd
import pytest
from sqlglot import Dialect, exp

# Neither server will run as root.
AS_ROOT = hasattr(os, "geteuid") and os.geteuid() == 0
SERVER_USER = {"user": "nobody", "extra_groups": []} if AS_ROOT else {}
TYPES = {"f": "DOUBLE PRECISION", "i": "INTEGER", "b": "BOOLEAN"}


def script(dialect, expression, people, types=None):
    """`types` gives some columns another SQL type than their dtype's."""

    generator = Dialect.get_or_raise(dialect).generator()

    def literal(cell):
        return "NULL" if pd.isna(cell) else generator.sql(exp.convert(cell))

    people = people.assign(place=range(len(people)))
    kinds = {name: TYPES.get(kind.kind, "VARCHAR(99)") for name, kind in people.dtypes.items()}
    columns = ", ".join(
        f"{exp.to_identifier(name, quoted=True).sql(dialect)} {(types or {}).get(name, kind)}"
        for name, kind in kinds.items()
    )
    rows = (f"({', '.join(map(literal, row))})" for row in people.astype(object).to_numpy())
    return [
        f"CREATE TEMPORARY TABLE people ({columns})",
        f"INSERT INTO people VALUES {', '.join(rows)}",
        f"SELECT {expression.decode()} FROM people ORDER BY place",
    ]


def in_sqlite(expression, people):
    with closing(sqlite3.connect(":memory:")) as database:
        people.to_sql("people", database)
        return [row[0] for row in database.execute(f"SELECT {expression.decode()} FROM people")]


def _embedded(connect):
    def run(statements):
        with closing(connect()) as database:
            results = [database.execute(statement).fetchall() for statement in statements]
            return [row[0] for row in results[-1]]

    return run


@contextmanager
def _sqlite():
    yield _embedded(lambda: sqlite3.connect(":memory:"))


@contextmanager
def _duckdb():
    yield _embedded(lambda: duckdb.connect(config={"autoinstall_known_extensions": False}))


@contextmanager
def _postgres():
    initdb, server, client = _programs("postgresql", "initdb", "postgres", "psql")
    with _folder() as folder:
        port, password = _free_port(), secrets.token_hex()
        (folder / "password").write_text(password)
        _set_up(
            folder,
            [initdb, "-D", "data", "-U", "tests", "-A", "password", "--pwfile", "password"],
            ["-E", "UTF8", "--no-locale", "--no-sync"],
        )
        start = [server, "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", "", "-F"]
        ask = [client, "-h", "127.0.0.1", "-p", port, "-U", "tests", "-d", "postgres", "-XAtq"]
        ask += ["-v", "ON_ERROR_STOP=1"]
        with _serving(folder, start, ask, PGPASSWORD=password, PGCLIENTENCODING="UTF8") as run:
            yield run


@contextmanager
def _mariadb():
    install, server, client = _programs(
        "mariadb-server", "mariadb-install-db", "mariadbd", "mariadb"
    )
    with _folder() as folder:
        port, password = _free_port(), secrets.token_hex()
        (folder / "start.sql").write_text(
            "CREATE DATABASE tests CHARACTER SET utf8mb4;\n"
            f"GRANT ALL ON tests.* TO tests@'127.0.0.1' IDENTIFIED BY '{password}';\n"
        )
        where = ["--no-defaults", f"--datadir={folder}/data", "--innodb-log-file-size=4M"]
        _set_up(folder, [install, *where], ["--skip-test-db", "--skip-name-resolve"])
        start = [server, *where, "--bind-address=127.0.0.1", f"--port={port}"]
        start += [f"--socket={folder}/socket", f"--init-file={folder}/start.sql"]
        ask = [client, "--no-defaults", "-h", "127.0.0.1", "-P", port, "-u", "tests", "-BNr"]
        ask += ["--default-character-set=utf8mb4", "--comments", "tests"]
        with _serving(folder, [*start, "--skip-name-resolve"], ask, MYSQL_PWD=password) as run:
            yield run


# By dialect. Each gives a function from statements to the last one's first column.
DATABASES = {"sqlite": _sqlite, "duckdb": _duckdb, "postgres": _postgres, "mysql": _mariadb}


def _programs(package, *names):
    debian = [*sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True), "/usr/sbin"]
    path = os.pathsep.join(map(str, [*debian, os.environ["PATH"]]))
    found = [shutil.which(name, path=path) for name in names]
    if not all(found):
        missing = f"no {names[found.index(None)]}: install Debian's package {package}"
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(missing)
    return found


@contextmanager
def _folder():
    with tempfile.TemporaryDirectory() as folder:
        if AS_ROOT:
            shutil.chown(folder, SERVER_USER["user"])
        yield Path(folder)


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return str(listener.getsockname()[1])


def _set_up(folder, command, flags):
    done = subprocess.run([*command, *flags], cwd=folder, capture_output=True, **SERVER_USER)
    assert done.returncode == 0, done.stdout + done.stderr


@contextmanager
def _serving(folder, start, ask, **settings):
    def asked(statements):
        text, environment = ";\n".join([*statements, ""]), os.environ | settings
        return subprocess.run(
            ask, input=text, env=environment, capture_output=True, encoding="utf-8"
        )

    def run(statements):
        answer = asked(statements)
        assert answer.returncode == 0, answer.stderr[-600:]
        return answer.stdout.splitlines()

    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(start, cwd=folder, stdout=log, stderr=log, **SERVER_USER) as server,
    ):
        try:
            deadline = time.monotonic() + 120
            while asked(["SELECT 1"]).returncode:
                alive = server.poll() is None and time.monotonic() < deadline
                assert alive, (folder / "log").read_text()
                time.sleep(0.2)
            yield run
        finally:
            server.terminate()
