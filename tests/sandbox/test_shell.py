import threading

import pytest

from flowkeeper.sandbox.errors import Cancelled, OutOfTime, TooLarge
from flowkeeper.sandbox.output import Output
from flowkeeper.sandbox.shell import Completed
from flowkeeper.sandbox.watch import Watch
from tests.support.shell import shell_in


@pytest.fixture(params=["bubblewrap", "none"])
def shell(request, tmp_path):
    with shell_in(tmp_path, sandbox=request.param) as shell:
        yield shell


def test_a_command_gets_its_input_and_variables_and_gives_its_streams(shell):
    command = 'cat; echo "$WORD" >&2; exit 3'

    assert shell.run(command, stdin=b"in ", env={"WORD": "é"}) == Completed(3, "in é\n")
    assert shell.run(command, stdin=b"in", env={"WORD": "b"}, split_errors=True) == Completed(3, "in", "b\n")
    assert shell.run("pwd").output == f"{shell.workspace}\n"


def test_large_input_neither_blocks_nor_needs_reading(shell):
    data = b"x" * 3_000_000

    assert shell.run("cat", stdin=data, limit=len(data)).output == data.decode()
    assert shell.run("true", stdin=data).exit_code == 0


def test_long_output_keeps_its_start_and_end(shell):
    output = shell.run("echo start; head -c 50000000 /dev/zero; echo end", limit=100).output

    assert output.startswith("start\n") and output.endswith("end\n")
    assert "[49,999,910 bytes cut]" in output


@pytest.mark.parametrize("step", [1, 3, 20])
def test_output_is_cut_the_same_however_it_arrives(step):
    output = Output(6)
    for start in range(0, 10, step):
        output.add(b"0123456789"[start : start + step])

    assert output.text == "012\n[4 bytes cut]\n789"


def test_a_timeout_kills_the_command_with_its_children_and_spares_the_shell(shell):
    done = shell.run("mkfifo pipe; sleep 600 <> pipe & echo started; wait", timeout=1)

    assert (done.timed_out, done.output) == (True, "started\n")
    # Opening a named pipe to write waits for ever once its reader is dead.
    assert shell.run("echo > pipe", timeout=0.3).timed_out


def test_a_background_process_lives_on_and_may_keep_printing(shell):
    shell.run("mkfifo go done; (read < go; head -c 1000000 /dev/zero && echo alive > done) &")

    assert shell.run("echo > go; cat done", timeout=60).output == "alive\n"


def test_a_command_that_cannot_start_says_why(shell):
    done = shell.run("echo \0")

    assert done.exit_code == 126
    assert "could not start" in done.output


def test_files_are_written_with_their_folders_and_keep_their_mode(shell, tmp_path):
    shell.write("a/é/file", b"first and longer")
    shell.run("chmod 755 a/é/file")
    shell.write("a/é/file", b"\0\xff")
    shell.write(f"{shell.scratch}/note", b"note")

    assert shell.read("a/é/file", 2) == b"\0\xff"
    assert shell.read(f"{shell.scratch}/note", 4) == b"note"
    assert (tmp_path / "a/é/file").stat().st_mode & 0o777 == 0o755
    with pytest.raises(TooLarge):
        shell.read("a/é/file", 1)


@pytest.mark.parametrize("path", ["folder", "pipe", "/dev/zero", "file/below", "a\0"])
def test_only_regular_files_are_read_or_written(shell, path):
    shell.run("mkdir folder; mkfifo pipe; touch file")

    with pytest.raises(OSError):
        shell.read(path, 10)
    with pytest.raises(OSError):
        shell.write(path, b"")


def test_a_missing_file_is_not_found(shell):
    with pytest.raises(FileNotFoundError):
        shell.read("missing", 10)


def test_cancelling_and_running_out_of_time_interrupt_a_command(tmp_path):
    watch = Watch()
    with shell_in(tmp_path, watch=watch) as shell, pytest.raises(Cancelled):
        threading.Timer(0.1, watch.cancel).start()
        shell.run("sleep 600")
    watch = Watch()
    with shell_in(tmp_path, watch=watch) as shell, pytest.raises(OutOfTime):
        watch.allow(0.1)
        shell.run("sleep 600")


def test_killing_every_process_leaves_the_sandbox_usable(tmp_path):
    with shell_in(tmp_path) as shell:
        shell.run('[ "$(cat /proc/sys/kernel/hostname)" = sandbox ] && kill -INT 1 && kill -9 1 -1')

        assert shell.run("echo alive").output == "alive\n"


def test_commands_have_no_privileges_and_a_read_only_system(tmp_path):
    with shell_in(tmp_path) as shell:
        assert "CapEff:\t0000000000000000" in shell.run("cat /proc/self/status").output
        assert shell.run("id -un").output == "sandbox\n"
        for path in ("/", "/usr/bin", "/etc/passwd", "/dev", "/proc/sys/kernel/core_pattern"):
            assert shell.run(f"test -e {path} -a ! -w {path}").exit_code == 0, path


def test_too_many_processes_are_killed(tmp_path):
    with shell_in(tmp_path, sandbox_processes=20) as shell:
        done = shell.run("for i in $(seq 40); do sleep 600 & done; wait", timeout=60)

    assert "limit of 20 processes" in done.output


def test_memory_is_limited_for_one_process_and_for_all(tmp_path):
    hold = "python3 -c 'import time; held = b\"x\" * ({} << 20); time.sleep(600)'"
    with shell_in(tmp_path, sandbox_megabytes=256) as shell:
        assert "MemoryError" in shell.run(hold.format(300), timeout=60).output
        assert "limit of 256 MB" in shell.run(f"{hold.format(150)} & {hold.format(150)}", timeout=60).output


def test_a_command_inherits_only_its_three_streams(tmp_path):
    with shell_in(tmp_path, network=True) as shell:
        assert shell.run("ls /proc/$$/fd; true").output.split() == ["0", "1", "2"]
