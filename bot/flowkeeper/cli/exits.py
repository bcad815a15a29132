"""Exit codes, and what the commands do to get to one."""

import fcntl
import os
from pathlib import Path
from typing import NoReturn

import typer

DONE, FAILED, BAD_INPUT, WAITING, INTERRUPTED = 0, 1, 2, 3, 130


def refuse(message: object) -> NoReturn:
    typer.echo(str(message), err=True)
    raise typer.Exit(BAD_INPUT)


def lock_or_refuse(path: Path, when_taken: str) -> None:
    """Held until the process ends."""
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        fcntl.flock(os.open(path, os.O_CREAT | os.O_RDWR, 0o600), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        refuse(when_taken)
    except OSError as error:
        refuse_data_folder(error)


def write_or_refuse(root: Path, name: str, text: str, mode: str) -> None:
    try:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        with (root / name).open(mode, encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        refuse(f"{name} can't be written: {error.strerror} at {error.filename}.")
    typer.echo(f"Wrote {name}")


def refuse_data_folder(error: OSError) -> NoReturn:
    refuse(f"{error.filename}: {error.strerror}. Set FLOWKEEPER_DATA_DIR to a folder that you can write to.")
