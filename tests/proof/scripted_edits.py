"""An agent that makes the edits which edits.json, beside it, gives for the stage."""

import json
import os
from pathlib import Path

stage = os.environ["FLOW_STAGE"]
part = json.loads(Path(__file__).with_name("edits.json").read_text()).get(stage, {})
for edit in part.get("edits", []):
    path = Path(edit["path"])
    path.parent.mkdir(parents=True, exist_ok=True)
    text = path.read_text() if path.exists() else ""
    assert not edit["old"] or text.count(edit["old"]) == 1
    path.write_text(text.replace(edit["old"], edit["new"]) if edit["old"] else text + edit["new"])
print(part.get("say") or f"# Finish the {stage} stage\n\nThe scripted work is done.")
if stage == "verify":
    print("VERDICT: PASS")
