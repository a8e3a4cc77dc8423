"""Real databases: a SQLite file, and a PostgreSQL server on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
import sqlalchemy as sa

USER, PASSWORD = "analyst", "hunter2"


@contextmanager
def connect_writable(url):
    engine = sa.create_engine(url, poolclass=sa.NullPool)
    with engine.begin() as connection:
        yield connection


def execute_statements(url, *statements):
    with connect_writable(url) as connection:
        for statement in statements:
            connection.exec_driver_sql(statement)


def write_table(url, name, frame, types=None):
    with connect_writable(url) as connection:
        frame.to_sql(name, connection, index=False, if_exists="replace", dtype=types)


def find_server_directory():
    """Debian keeps the server's programs off the PATH."""
    candidates = [shutil.which("pg_ctl"), *Path("/usr/lib/postgresql").glob("*/bin/pg_ctl")]
    return next((Path(path).resolve().parent for path in candidates if path), None)


@pytest.fixture(scope="session")
def postgresql_url():
    if not (program_directory := find_server_directory()):
        report = pytest.fail if "TABFIT_REQUIRE_POSTGRESQL" in os.environ else pytest.skip
        report("The PostgreSQL server is not installed (Debian: apt-get install postgresql).")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    # The server refuses to run as root, and no other user can enter pytest's directories.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as directory:

        def run_program(name, *arguments):
            command = [program_directory / name, "--pgdata=data", *arguments]
            subprocess.run(command, cwd=directory, user=user, check=True, stdout=subprocess.DEVNULL)

        Path(directory, "password").write_text(PASSWORD)
        for path in (directory, Path(directory, "password")) if user else ():
            shutil.chown(path, user)
        login = [f"--username={USER}", "--pwfile=password", "--auth=scram-sha-256"]
        run_program("initdb", *login, "--no-sync", "--no-locale", "--encoding=UTF8")
        options = f"-h 127.0.0.1 -p {port} -k '' -c fsync=off -c timezone=Europe/Zurich"
        run_program("pg_ctl", "start", "--log=log", f"--options={options}")
        try:
            yield f"postgresql://{USER}:{PASSWORD}@127.0.0.1:{port}/postgres"
        finally:
            run_program("pg_ctl", "stop", "--mode=immediate")


@pytest.fixture
def sqlite_url(tmp_path):
    return f"sqlite:///{tmp_path / 'county.db'}"


@pytest.fixture(params=["sqlite_url", "postgresql_url"])
def database_url(request):
    return request.getfixturevalue(request.param)
