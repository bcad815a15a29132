"""Where a tree's symlinks lead, worked out without a file system."""

from collections.abc import Mapping

# Linux gives up on a path after this many links, and reads no longer target.
_MAX_HOPS = 40
_MAX_TARGET = 4096


def leaves_tree(path: str, targets: Mapping[str, str]) -> bool:
    """Whether following `path` through the links in `targets` gets out of the tree, or into .git."""
    reached: list[str] = []
    pending = path.split("/")[::-1]
    hops = 0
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
            hops += 1
            if target.startswith("/") or "\0" in target or len(target) > _MAX_TARGET:
                return True
            if hops > _MAX_HOPS:
                return False
            pending += target.split("/")[::-1]
    return False
