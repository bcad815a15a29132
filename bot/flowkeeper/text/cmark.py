"""cmark-gfm, GitHub's own parser: no other one hides just the same text.

Its package frees no tree, which can be 100 times the size of the text, and is not safe in threads.
So it runs in a child process, which is replaced before it has grown far.
"""

import json
import re
import sys
import threading
from contextlib import suppress
from subprocess import PIPE, Popen

from flowkeeper.text.structure import CARET

# Of Markdown and HTML together.
_CHARACTERS_FOR_A_CHILD = 1_000_000
# Given a footnote whose caret is an entity, it reads past the end of a buffer and prints that memory.
_ENTITY_FOOTNOTE = re.compile(rf"\[(?=&){CARET}")
_one_at_a_time = threading.Lock()
_child: Popen[str] | None = None
_characters_left = 0


def to_html(markdown: str, *, hard_breaks: bool = False) -> str:
    global _child, _characters_left
    request = json.dumps([_ENTITY_FOOTNOTE.sub("[^", markdown), hard_breaks])
    with _one_at_a_time:
        if not _child or _characters_left <= 0 or _child.poll() is not None:
            _child, _characters_left = _replaced(_child), _CHARACTERS_FOR_A_CHILD
        assert _child.stdout
        # If this is interrupted, the next caller must not get its answer.
        left, _characters_left = _characters_left, 0
        print(request, file=_child.stdin, flush=True)
        if not (answer := _child.stdout.readline()):
            raise ChildProcessError(f"The Markdown parser ended with status {_child.wait()}.")
        _characters_left = left - len(request) - len(answer)
    return str(json.loads(answer))


def _replaced(child: Popen[str] | None) -> Popen[str]:
    if child:
        with suppress(BrokenPipeError), child:
            child.kill()
    # A checkout's files stay off its path, also where the Action has to ignore the workflow's PYTHONPATH.
    command = [sys.executable, "-I" if sys.flags.isolated else "-P", "-m", "flowkeeper.text.cmark_child"]
    # It hears no Ctrl-C, and ends when its input does.
    return Popen(command, stdin=PIPE, stdout=PIPE, text=True, start_new_session=True)
