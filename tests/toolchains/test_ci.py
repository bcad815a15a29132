"""What detectors are told of a repository's workflows."""

from textwrap import dedent

import pytest

from flowkeeper.toolchains.projects.project import Files

WORKFLOW = """
    on: [push]
    env: {CI_MODE: fast, TOKEN: "${{ secrets.TOKEN }}"}
    jobs:
      lint:
        steps:
          - run: pip install pytest ruff
          - run: ruff check
      windows:
        runs-on: windows-latest
        steps: [{run: npm test}]
      unit:
        runs-on: ${{ matrix.os }}
        strategy: {matrix: {os: [ubuntu-latest, macos-latest], node: [20, 22], extra: [all]}}
        defaults: {run: {working-directory: ./web}}
        steps:
          - uses: ./.github/actions/install
          - run: npm install node@${{ matrix.node }}
          - run: npm config set token $TOKEN
          - run: brew install jq
            if: runner.os == 'macOS'
          - run: |
              # The rest runs everywhere.
              if [ -n "$NIGHTLY" ]; then
                npm update
              fi
              cat > .env <<EOF
              npm run deploy
              EOF
              (cd ../ui && yarn)
              export TZ=UTC
              npm test -- \\
                --${{ env.CI_MODE }} --${{ matrix.extra }}
          - run: cd api && pytest
            working-directory: .
            env: {VERSION: 3.10}
"""
ACTION = "runs: {steps: [{run: npm ci --legacy-peer-deps, shell: bash}]}"


def files_with(workflow):
    texts = {".github/workflows/ci.yml": dedent(workflow), ".github/actions/install/action.yml": ACTION}
    return Files(texts, lambda path: texts[path].encode())


def test_only_what_the_jobs_that_test_always_run_is_given():
    assert [(step.command, step.folder, step.env, step.runs_tests) for step in files_with(WORKFLOW).ci] == [
        ("npm ci --legacy-peer-deps", "web", {"CI_MODE": "fast"}, False),
        ("yarn", "ui", {"CI_MODE": "fast"}, False),
        ("npm test -- --fast --all", "web", {"CI_MODE": "fast", "TZ": "UTC"}, True),
        ("pytest", "api", {"CI_MODE": "fast", "VERSION": "3.10"}, True),
    ]


def test_a_subfolder_is_given_its_own_steps():
    assert [(step.command, step.folder) for step in files_with(WORKFLOW).within("api").ci] == [("pytest", "")]


@pytest.mark.parametrize(
    "workflow",
    [
        WORKFLOW.replace("[push]", "schedule"),
        "on: push\njobs: [1, 2]",
        "on: push\njobs: {a: {steps: {run: pytest}}}",
        "on: push\n? [a]\n: b",
        "a: &a [*a]",
        "[" * 3000,
        "\0",
    ],
    ids=lambda workflow: ascii(workflow[:30]),
)
def test_a_workflow_that_is_not_for_changes_or_is_malformed_gives_nothing(workflow):
    assert files_with(workflow).ci == []
