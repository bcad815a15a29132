"""A workflow that takes dispatched stages, with the test in its runner's place."""

from flowkeeper.action.dispatched import work
from flowkeeper.settings import Settings

WORKFLOW = """\
name: Flowkeeper
run-name: Flowkeeper ${{ inputs.job }}
on: {workflow_dispatch: {inputs: {job: {required: true, type: string}}}}
permissions: {contents: read, id-token: write}
jobs: {stage: {runs-on: ubuntu-latest, steps: [{run: "true"}]}}
"""
FILES = {".github/workflows/flowkeeper.yml": WORKFLOW}


def play_the_runner(repo, folder, **given):
    """Serves every later dispatch. Gives the function that does it, for an earlier one."""

    def serve(run):
        environment, conclusion = run.environment(), "failure"
        try:
            settings = Settings(data_dir=folder / str(run.id), **given)
            work(
                repo.bench.service.url, run.inputs["job"], environment["GITHUB_TOKEN"], settings, environment
            )
            conclusion = "cancelled" if run.cancel_requested else "success"
        finally:
            run.finish(conclusion)

    repo.target.on_dispatch = serve
    return serve
