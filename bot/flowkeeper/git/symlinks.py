"""Where a tree's symlinks lead, worked out without a file system."""

from collections.abc import Mapping

# Linux gives up on a path after this many links.
_MAX_HOPS = 40
# No honest link goes this far round, and thousands that did would take minutes to follow.
_MAX_STEPS = 300


def leaves_tree(path: str, targets: Mapping[str, str]) -> bool:
    """Whether following `path` through the links in `targets` gets out of the tree, or into .git."""
    reached: list[str] = []
    pending = path.split("/")[::-1]
    hops = steps = 0
    while pending:
        part = pending.pop()
        if part == "..":
            if not reached:
                return True
            reached.pop()
        elif part.casefold() == ".git":
            return True
        elif part not in ("", "."):
            target = targets.get("/".join([*reached, part]))
            if target is None:
                reached.append(part)
                continue
            hops, steps = hops + 1, steps + target.count("/")
            if target.startswith("/") or "\0" in target or steps > _MAX_STEPS:
                return True
            if hops > _MAX_HOPS:
                return False
            pending += target.split("/")[::-1]
    return False
