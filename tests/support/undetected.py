"""The shop as shell scripts, with a runner of its own, where detection finds nothing."""

import json

from tests.support import shop

CONFIG = ".github/flowkeeper.yml"
TEST = "bash check {REPORT} {TESTS}"
LINES = f"setup:\n- touch .installed\ntest: {TEST}\n"
# With these, pip and npm ask no registry.
OWN_CONFIG = "# Ask before you edit.\nenv: {PIP_NO_INDEX: '1', npm_config_offline: '1'}  # No packages.\n"
BUGGY = "total() { echo $(($2)); }\ncount() { echo $#; }\n"
FIXED = BUGGY.replace("$2", "$1 + $2")
NEW_TEST = '. ./shop.sh\n[ "$(total 1 2)" = 3 ]\n'
RUNNER = """\
report=$1; shift
[ $# != 0 ] || set -- tests/*.sh
for file; do
  bash "$file" && fault= || fault='<failure message="It is wrong."/>'
  cases+="<testcase name='$file' file='$file'>$fault</testcase>"
done
echo "<testsuite>$cases</testsuite>" > "$report"
[[ $cases != *failure* ]]
"""
FILES = dict.fromkeys(shop.FILES) | {
    CONFIG: OWN_CONFIG,
    "shop.sh": BUGGY,
    "tests/count.sh": '. ./shop.sh\n[ "$(count 1 2)" = 2 ]\n',
    "check": RUNNER,
}


def proposing(*setup, test=TEST):
    return f"These work.\n\n```json\n{json.dumps({'setup': setup, 'test': test})}\n```"
