"""An agent that makes the edit which edits.json, beside it, gives for the stage."""

import json
import os
from pathlib import Path

stage = os.environ["FLOW_STAGE"]
if edit := json.loads(Path(__file__).with_name("edits.json").read_text()).get(stage):
    path = Path(edit["path"])
    text = path.read_text() if path.exists() else ""
    assert not edit["old"] or text.count(edit["old"]) == 1
    path.write_text(text.replace(edit["old"], edit["new"]) if edit["old"] else text + edit["new"])
print(f"# Finish the {stage} stage\n\nThe scripted work is done.")
if stage == "verify":
    print("VERDICT: PASS")
