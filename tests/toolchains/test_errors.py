import pytest

from flowkeeper.toolchains.errors import first_error


@pytest.mark.parametrize(
    ("before", "error"),
    [
        ("Collecting error-handler", "ERROR: No matching distribution found for six==99"),
        (
            "npm warn deprecated a\nnpm error code ERESOLVE",
            "npm error ERESOLVE unable to resolve dependency tree",
        ),
        ("go: downloading example.com/errors v1.0.0", "go: example.com/a@v1.0.0: reading go.mod: 404"),
        ("   Compiling thiserror v1.0.0", "error[E0432]: unresolved import `b`"),
        ("[INFO] Error stacktraces are turned on.", "[ERROR] Failed to execute goal"),
        ("a.c:1:1: warning: unused", "a.c:3:10: fatal error: b.h: No such file or directory"),
        ("installing", "bash: line 1: bundle: command not found"),
    ],
)
def test_the_first_error_is_found_with_what_follows_it(before, error):
    assert first_error(f"{before}\n{error}\nerror: later") == f"{error}\nerror: later"
    assert first_error(before) == ""
