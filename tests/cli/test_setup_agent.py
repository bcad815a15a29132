"""With no server, the commands that an agent worked out are printed for a person to add."""

from tests.support.local_run import Checkout
from tests.support.undetected import FILES, FIXED, NEW_TEST, TEST, proposing


def test_a_local_run_prints_the_lines_to_add_and_prove_then_uses_them(tmp_path):
    checkout = Checkout(tmp_path, {path: text for path, text in FILES.items() if text})
    checkout.write(checkout.tools, {"answer": proposing("touch .installed")})

    code, _ = checkout.run(
        "bugfix", "Totals", "--until-gate", "--agent-command", f"cat {checkout.tools}/answer"
    )

    assert code == 3
    for words in ("an agent is working them out", "add them to", "- touch .installed", f"test: {TEST}"):
        assert words in checkout.errors
    assert checkout.git("status", "--porcelain") == ""

    checkout.commit({"shop.sh": FIXED, "tests/total.sh": NEW_TEST})
    proved = checkout.call("prove")
    assert proved.returncode == 0 and "Chosen by an agent" in proved.stdout
