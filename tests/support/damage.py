"""What a power cut can leave of a git folder."""

import os


def _each(pattern, change):
    def damage(folder):
        files = [file for file in folder.glob(pattern) if file.is_file()]
        assert files, pattern
        for file in files:
            content = change(file.read_bytes())
            file.unlink()
            if content is not None:
                file.write_bytes(content)

    return damage


def _locks(folder):
    for file in [*folder.glob("refs/*/*"), *(folder / name for name in ("packed-refs", "shallow", "config"))]:
        lock = file.with_name(f"{file.name}.lock")
        lock.touch()
        os.utime(lock, (0, 0))


CHANGES = {
    "empty": lambda _: b"",
    "truncated": lambda content: content[: len(content) // 2],
    "zeroed": lambda content: bytes(len(content)),
    "lost": lambda _: None,
}
FILES = {
    "objects": "objects/??/*",
    "packs": "objects/pack/*.pack",
    "indexes": "objects/pack/*.idx",
    "refs": "refs/**/*",
    "config": "config",
    "HEAD": "HEAD",
    "files": "**/*",
}
DAMAGES = {
    **{
        f"{how} {what}": _each(pattern, change)
        for how, change in CHANGES.items()
        for what, pattern in FILES.items()
    },
    "locks": _locks,
    "cut packed-refs": lambda folder: (folder / "packed-refs").write_text("0123abc"),
    "zeroed shallow": lambda folder: (folder / "shallow").write_bytes(bytes(41)),
}
