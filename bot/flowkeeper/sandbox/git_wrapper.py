"""Lets `git mv` move a folder in an overlay.

An unprivileged overlay refuses to rename a folder of its lower layer. `mv` then copies it, but git gives
up. So this stands before git on the PATH, and has `mv` take such folders away and back first.
"""

from dataclasses import replace
from pathlib import Path

from flowkeeper.sandbox.bubblewrap import Mount
from flowkeeper.sandbox.shell import Shell

FOLDER = "/run/flowkeeper/bin"
SCRIPT = f"""#!/usr/bin/env bash
folder={FOLDER}
PATH=${{PATH//"$folder"/"$folder-passed"}}
copy_up() (
  while [[ $1 == -* ]]; do
    case $1 in
      -C) cd -- "$2" || return; shift ;;
      -c) shift ;;
    esac
    shift || return
  done
  [ "$1" = mv ] || return
  for path in "${{@:2:$#-2}}"; do
    path=${{path%/}}
    if [[ -d $path && ! -L $path ]]; then mv -T -- "$path" "$path.$$" && mv -T -- "$path.$$" "$path"; fi
  done
)
[[ " $* " != *" mv "* ]] || copy_up "$@" 2> /dev/null
exec git "$@"
"""


def wrapper_mount(folder: Path) -> Mount:
    folder.mkdir()
    (folder / "git").write_text(SCRIPT)
    (folder / "git").chmod(0o755)
    return Mount(folder, FOLDER)


def with_wrapper(shell: Shell) -> Shell:
    path = f"{FOLDER}:{shell.project_env['PATH']}"
    return replace(shell, project_env={**shell.project_env, "PATH": path})
