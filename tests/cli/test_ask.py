"""`flowkeeper run ask`."""

from tests.support import shop
from tests.support.local_run import Checkout

AGENT = "rm shop.py; printf 'It skips one, at `shop.py:2`.\\n\\nCOMMAND: /flow bugfix Count it.\\n'"


def test_the_answer_goes_to_standard_output_and_the_checkout_is_left_alone(tmp_path):
    checkout = Checkout(tmp_path, shop.FILES)
    checkout.write(checkout.tools, {"agent.sh": AGENT})

    done = checkout.call("run", "ask", "Why is it short?", *checkout.agent)
    code, result = checkout.run("ask", "Why is it short?", *checkout.agent)

    assert done.returncode == code == 0, done.stderr
    assert "It skips one, at shop.py:2." in done.stdout and "It skips" not in done.stderr
    assert "flowkeeper run bugfix 'Count it.'" in done.stdout
    assert result["answer"].startswith("It skips one, at `shop.py:2`.")
    assert checkout.git("branch", "--list") == "* main\n" and not checkout.git("status", "--porcelain")

    checkout.write(checkout.tools, {"agent.sh": "echo Yes.; echo COMMAND: /flow remember Count it."})
    assert "remember" not in checkout.run("ask", "Remember that.", *checkout.agent)[1]["answer"]

    assert checkout.run("ask", *checkout.agent) == (2, None)
    code, result = checkout.run("ask", "Why?", "--agent-command", "false")
    assert (code, result["answer"], "There is no answer" in checkout.errors) == (1, None, True)
