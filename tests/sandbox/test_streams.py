import errno
import socket

import pytest

from flowkeeper.sandbox.errors import Cancelled, OutOfTime
from flowkeeper.sandbox.watch import Watch
from tests.support.shell import shell_in


@pytest.fixture
def watch():
    return Watch()


@pytest.fixture(params=["bubblewrap", "none"])
def shell(request, tmp_path, watch):
    with shell_in(tmp_path, watch=watch, sandbox=request.param) as shell:
        yield shell


def test_the_host_accepts_what_a_command_sends_to_its_own_loopback(shell):
    with shell.listen() as listener:
        assert shell.run(f"echo hello > /dev/tcp/127.0.0.1/{listener.getsockname()[1]}").exit_code == 0
        with listener.accept()[0] as connection:
            assert connection.recv(100) == b"hello\n"


def test_a_given_port_is_held_until_the_block_ends(shell):
    with shell.listen() as listener:
        port = listener.getsockname()[1]
        with pytest.raises(OSError, match=f"Port {port}") as refusal, shell.listen(port):
            pass

    assert refusal.value.errno == errno.EADDRINUSE
    with shell.listen(port) as listener:
        assert listener.getsockname() == ("127.0.0.1", port)


def test_a_spawned_process_converses_and_leaves_its_status_and_last_errors(shell):
    command = 'seq 100000 >&2; while read -r line; do echo "$WORD $line"; done; exit 3'
    with shell.spawn(command, {"WORD": "got"}) as process:
        process.stream.sendall(b"one\n")
        assert process.stream.recv(100) == b"got one\n"
        assert process.wait(0) is None
        assert shell.run("echo beside").output == "beside\n"

        process.stream.shutdown(socket.SHUT_WR)

        assert process.stream.recv(100) == b""
        assert process.wait(60) == 3
    assert process.errors.endswith("99999\n100000\n") and len(process.errors) < 9000


def test_leaving_the_block_kills_the_process_and_spares_the_shell(shell):
    with shell.spawn("sleep 600") as process:
        pass

    assert process.wait(0) == 137
    assert shell.run("true").exit_code == 0


@pytest.mark.parametrize(("end", "error"), [(Watch.cancel, Cancelled), (lambda w: w.allow(0), OutOfTime)])
def test_the_end_of_the_job_wakes_a_reader(shell, watch, end, error):
    received = []
    with pytest.raises(error), shell.spawn("sleep 600") as process:
        end(watch)
        received.append(process.stream.recv(1))

    assert received == [b""]
