"""What `flowkeeper export` reads and writes."""

import os
import sys
from pathlib import Path
from typing import get_args

import typer

from flowkeeper.cli.exits import FAILED, refuse
from flowkeeper.definitions.format import Language
from flowkeeper.definitions.names import quoted
from flowkeeper.executors.models import secret_values
from flowkeeper.export.converting import MAX_BYTES, ExportError, NotInstalled, TooBig, convert
from flowkeeper.export.formats import SUFFIXES, Format, format_named
from flowkeeper.export.source import Prose, Source
from flowkeeper.settings import SettingsError, load_settings

STREAM = Path("-")


def format_of(to: str, out: Path | None) -> Format:
    if to.strip():
        return format_named(to) or refuse(f"There is no format {quoted(to)}. Choose from: {SUFFIXES}.")
    return format_named(out.suffix if out else "") or refuse(f"Give --to FORMAT, one of: {SUFFIXES}.")


def language_of(text: str) -> Language | None:
    languages: dict[str, Language] = {each: each for each in get_args(Language)}
    if wanted := text.strip().lower():
        return languages.get(wanted) or refuse(f"--language is {' or '.join(languages)}, not {quoted(text)}.")
    return None


def read_file(file: Path, language: Language | None) -> Source:
    name = "Standard input" if file == STREAM else file
    try:
        with sys.stdin.buffer if file == STREAM else file.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            refuse(f"{name} is over {MAX_BYTES // 10**6} MB. Export it in parts.")
        text = content.decode("utf-8-sig")
    except OSError as error:
        refuse(f"{name}: {error.strerror}.")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        refuse(f"{name}, line {line}: this is not UTF-8 text. Give a Markdown file, saved as UTF-8.")
    if not text.strip():
        refuse(f"{name} is empty.")
    return Source("export" if file == STREAM else file.stem, [Prose(text)], language)


def save(source: Source, to: Format, file: Path | None, out: Path | None) -> None:
    try:
        secrets = secret_values(load_settings())
        if (out or file) == STREAM:
            if sys.stdout.isatty() and not to.is_text:
                refuse(f"{to.label} can't be shown in a terminal. Give --out PATH.")
            typer.echo(convert(source, to, secrets), nl=False)
            return
        name = f"{file.stem}.{to.suffix}" if file and file != STREAM else source.file_name(to, secrets)
        target = _target(name, file, out)
        content, existed = convert(source, to, secrets), target.exists()
        # A run or a report holds what is private to its repositories.
        mode = 0o666 if file else 0o600
        flags = os.O_WRONLY | os.O_CREAT | (os.O_TRUNC if target == out else os.O_EXCL)
        with os.fdopen(os.open(target, flags, mode), "wb") as stream:
            stream.write(content)
    except (NotInstalled, TooBig, SettingsError) as error:
        refuse(error)
    except ExportError as error:
        typer.echo(str(error), err=True)
        raise typer.Exit(FAILED) from None
    except OSError as error:
        refuse(f"{error.filename or out}: {error.strerror}.")
    typer.echo(f"{'Replaced' if existed else 'Wrote'} {target}")


def _target(name: str, file: Path | None, out: Path | None) -> Path:
    """Only a file that --out names is ever replaced."""
    target = out if out and not out.is_dir() else (out or (file.parent if file else Path())) / name
    if file and file != STREAM and target.exists() and target.samefile(file):
        refuse(f"That would overwrite {file} itself. Give another name with --out PATH.")
    if target != out and target.exists():
        refuse(f"{target} exists already. Replace it with `--out {target}`, or give another name.")
    return target
