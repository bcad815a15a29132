"""A flow whose plan has independent subtasks, each of which writes one file."""

FLOW = """\
name: spread
defaultGate: auto
stages:
  - {id: split, agent: planner, post: [subtasks]}
  - {id: build, agent: coder, subtasks: true}
"""
FILES = {".github/flowkeeper/flows/spread.yml": FLOW}


def plan_of(names):
    listed = "".join(f"  - {{id: {name}, title: Write {name}, files: [{name}.txt]}}\n" for name in names)
    return f"The plan.\n\n```yaml\nsubtasks:\n{listed}```\n"


def plan_subtasks(repo, names, meanwhile):
    """`meanwhile` is called with a subtask's name each time that the model has done its work."""

    repo.agents.plan("split", say=plan_of(names))
    for name in names:
        repo.agents.plan(
            f"build/{name}",
            write={f"{name}.txt": f"{name}\n"},
            say=lambda _, name=name: meanwhile(name) or f"Wrote {name}.",
        )
