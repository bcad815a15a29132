"""A repository to run jobs on, with no engine."""

import os
import subprocess

from flowkeeper.engine.protocol import AgentConfig, AgentSpec, CommandSpec, Guidance
from flowkeeper.engine.toolchain import Toolchain
from flowkeeper.runner.job import Runner
from flowkeeper.settings import Settings

GIT_ENV = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_NOSYSTEM": "1",
    **dict.fromkeys(["GIT_AUTHOR_NAME", "GIT_COMMITTER_NAME"], "maintainer"),
    **dict.fromkeys(["GIT_AUTHOR_EMAIL", "GIT_COMMITTER_EMAIL"], "maintainer@example.com"),
}


class Project:
    """A bare repository, and jobs on it. The first commit is the origin, and the last is the job's."""

    def __init__(self, folder, sandbox):
        self.bare, self.files, self.data = folder / "bare.git", folder / "files", folder / "our data, here"
        self.files.mkdir()
        self.sandbox = sandbox
        self.origin = self.head = self.source = None
        self.activities = []
        self.sh("git init -q")

    def sh(self, script):
        env = GIT_ENV | {"GIT_DIR": str(self.bare), "GIT_WORK_TREE": str(self.files)}
        done = subprocess.run(["bash", "-ec", script], cwd=self.files, env=env, capture_output=True)
        assert done.returncode == 0, done.stderr
        return os.fsdecode(done.stdout)

    def commit(self, script):
        self.head = self.sh(f"{script}\ngit add -Af; git commit -qm Change; git rev-parse HEAD").strip()
        self.origin = self.origin or self.head
        return self.head

    def heartbeat(self, progress):
        self.activities.append(progress.activity)
        return Guidance()

    def spec(self, **fields):
        """Takes the toolchain's fields among the spec's own."""
        toolchain = Toolchain(**{name: fields.pop(name) for name in Toolchain.model_fields if name in fields})
        commits = {"origin": self.origin, "base": self.origin, "commit": self.head}
        return {**commits, "toolchain": toolchain, "seconds": 120, **fields}

    def runner(self, **settings):
        return Runner(Settings(data_dir=self.data, sandbox=self.sandbox, **settings))

    def run(self, *commands, settings=None, heartbeat=None, **fields):
        spec = CommandSpec(commands=commands, **self.spec(**fields))
        return self.runner(**settings or {}).run(spec, self.bare, heartbeat or self.heartbeat, self.source)

    def output(self, command, **fields):
        result = self.run(command, **fields)
        assert result.problem is None
        assert result.commands[0].exit_code == 0, result.commands[0].log
        return result.commands[0].log

    def agent_spec(self, script, **fields):
        defaults = {
            "stage": "fix", "role": "coder", "attempt": 1, "instructions": "", "prompt": "Fix it.",
            "artifact": "fix.md", "writes": "all",
            "max_tokens": 1000, "max_calls": 10, "max_cost": 1,
        }  # fmt: skip
        # A toolchain has `tools` too.
        own = {
            "tools": fields.pop("tools", []),
            "agent_config": AgentConfig(executor="command", command=script),
        }
        return AgentSpec(**defaults | self.spec(**fields) | own)

    def agent(self, script, settings=None, **fields):
        spec = self.agent_spec(script, **fields)
        return self.runner(**settings or {}).run(spec, self.bare, self.heartbeat, self.source)

    def changes(self, result):
        """Takes the bundle in as `refs/result`, and returns its status for each changed path."""
        assert result.bundle, result.problem
        bundle = self.bare / "result.bundle"
        bundle.write_bytes(result.bundle)
        (ref,) = self.sh(f"git bundle list-heads {bundle}").splitlines()
        self.sh(f"git fetch -q {bundle} +{ref.split()[1]}:refs/result")
        assert self.sh("git rev-parse refs/result^@").split() == [self.head]
        fields = self.sh("git diff-tree -r -z --name-status refs/result^ refs/result").split("\0")
        return dict(zip(fields[1::2], fields[::2], strict=False))
