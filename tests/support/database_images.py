"""The machine's own PostgreSQL and Redis, as images whose entrypoints take the official ones' steps."""

import shutil
import subprocess
import tarfile
from pathlib import Path

from tests.support import databases
from tests.support.container_images import busybox, entry, link, programs

# It fills the database through a server that has no TCP port, and then starts the real one.
POSTGRES = """#!/bin/sh
set -e
chmod 700 "$PGDATA"
[ "$(id -u)" != 0 ] || { chown -R postgres "$PGDATA"; exec gosu postgres "$0" "$@"; }
echo "${POSTGRES_PASSWORD:?}" > /tmp/password
initdb --username "$POSTGRES_USER" --pwfile /tmp/password --auth-host password --no-sync
pg_ctl --options "-F -c listen_addresses=" --wait start
psql --username "$POSTGRES_USER" --dbname postgres --command "CREATE DATABASE $POSTGRES_USER"
pg_ctl --mode fast --wait stop
exec "$@"
"""
REDIS = """#!/bin/sh
set -e
[ "$(id -u)" != 0 ] || { chown -R redis .; exec gosu redis "$0" "$@"; }
exec "$@"
"""
OWN_FOLDER = entry(tarfile.DIRTYPE, 0o700, uid=999, gid=999)


def postgres_image(registry):
    folder, data = databases.programs(), "/var/lib/postgresql/data"
    asked = subprocess.check_output([folder / "pg_config", "--sharedir", "--pkglibdir"], text=True)
    shared, modules = map(Path, asked.splitlines())
    needed = [*shared.glob("*.*"), *shared.glob("t*/*"), *shared.glob("extension/plpgsql*")]
    needed += [modules / "plpgsql.so", modules / "dict_snowball.so"]
    files = {str(path): path for path in needed if path.is_file()}
    files |= programs(
        *(f"{folder}/{name}" for name in ("postgres", "initdb", "pg_ctl", "psql", "pg_isready"))
    )
    files |= {
        "/bin/enter": POSTGRES,
        data: OWN_FOLDER,
        "/run/postgresql": OWN_FOLDER,
        "/var/run": link("/run"),
    }
    return registry.push(
        "postgres:1",
        busybox() | files,
        Env=[f"PATH=/bin:{folder}", f"PGDATA={data}"],
        Entrypoint=["enter"],
        Cmd=["postgres", "-F", "-h", "0.0.0.0"],
        Volumes={data: {}},
        ExposedPorts={"5432/tcp": {}},
    )


def redis_image(registry):
    # They are one program. Debian's package of the server adds only this link, and starts it on the machine.
    server = {"/bin/redis-server": link(shutil.which("redis-check-rdb"))}
    return registry.push(
        "redis:1",
        busybox()
        | programs("redis-check-rdb", "redis-cli")
        | server
        | {"/bin/enter": REDIS, "/data": OWN_FOLDER},
        Entrypoint=["enter"],
        Cmd=["redis-server"],
        WorkingDir="/data",
        Volumes={"/data": {}},
        ExposedPorts={"6379/tcp": {}},
    )
