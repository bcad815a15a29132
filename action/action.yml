name: Flowkeeper
description: Runs a Flowkeeper flow in this job, or the stage that a Flowkeeper server dispatched to it.

inputs:
  flow:
    description: The flow to run here with no server, such as prove, review or bugfix.
    default: ""
  task:
    description: What to do. It adds to the event's issue or pull request, and is required where there is none.
    default: ""
  gates:
    description: "Who answers the flow's gates: review (the step stops there), ai, off, balanced or strict. Empty: as the flow says."
    default: ""
  speed:
    description: "One tier of model for every stage: fast, balanced or quality. Empty: as the flow says."
    default: ""
  size:
    description: One of the flow's sizes, which leaves some stages out.
    default: ""
  depth:
    description: "How deep a plan goes: short, standard or deep."
    default: ""
  rubric:
    description: With true, a model also scores the change out of 200.
    default: ""
  server:
    description: The address of the Flowkeeper server that dispatched this workflow.
    default: ""
  job:
    description: The id that the server dispatched this workflow with.
    default: ""
  ports:
    description: Ports on this runner that the sandbox may reach, besides those of the job's services.
    default: ""
  private-registries:
    description: A YAML list of private package registries, with credentials from your secrets. They never enter the sandbox.
    default: ""
  python:
    description: An interpreter that has Flowkeeper installed already, which spares installing it.
    default: ""
  github-token:
    description: The token for fetching, commenting and pushing. It never enters the sandbox.
    default: ${{ github.token }}

outputs:
  status:
    description: done, waiting (for a person, at a gate) or failed.
    value: ${{ steps.work.outputs.status }}
  proof:
    description: proven or not-proven. Empty for a flow without a proof, and when no source file changed.
    value: ${{ steps.work.outputs.proof }}
  reason:
    description: Why the change is not proven, or why the run stopped.
    value: ${{ steps.work.outputs.reason }}
  witnesses:
    description: A JSON list of the tests that fail without the change and pass with it.
    value: ${{ steps.work.outputs.witnesses }}
  rewritten:
    description: A JSON list of the old tests that the change corrected into witnesses.
    value: ${{ steps.work.outputs.rewritten }}
  broken:
    description: A JSON list of the other old tests that the change makes fail.
    value: ${{ steps.work.outputs.broken }}
  unneeded:
    description: A JSON list of the parts of the change, as path:line, that the witnesses pass without.
    value: ${{ steps.work.outputs.unneeded }}
  branch:
    description: The branch that was pushed. Empty when nothing was.
    value: ${{ steps.work.outputs.branch }}
  cost:
    description: What the models cost, in US dollars. Empty when a price is unknown.
    value: ${{ steps.work.outputs.cost }}

runs:
  using: composite
  steps:
    - id: prepare
      name: Prepare Flowkeeper and its sandbox
      shell: bash
      env:
        FLOWKEEPER_ACTION_PYTHON: ${{ inputs.python }}
      run: '"$GITHUB_ACTION_PATH/prepare"'
    - id: work
      name: Run Flowkeeper
      shell: bash
      env:
        FLOWKEEPER_ACTION_PROGRAM: ${{ steps.prepare.outputs.flowkeeper }}
        FLOWKEEPER_ACTION_FLOW: ${{ inputs.flow }}
        FLOWKEEPER_ACTION_TASK: ${{ inputs.task }}
        FLOWKEEPER_ACTION_GATES: ${{ inputs.gates }}
        FLOWKEEPER_ACTION_SPEED: ${{ inputs.speed }}
        FLOWKEEPER_ACTION_SIZE: ${{ inputs.size }}
        FLOWKEEPER_ACTION_DEPTH: ${{ inputs.depth }}
        FLOWKEEPER_ACTION_RUBRIC: ${{ inputs.rubric }}
        FLOWKEEPER_ACTION_SERVER: ${{ inputs.server }}
        FLOWKEEPER_ACTION_JOB: ${{ inputs.job }}
        FLOWKEEPER_ACTION_PORTS: ${{ inputs.ports }}
        FLOWKEEPER_ACTION_REGISTRIES: ${{ inputs.private-registries }}
        FLOWKEEPER_ACTION_SERVICES: ${{ toJSON(job.services) }}
        FLOWKEEPER_ACTION_TOKEN: ${{ inputs.github-token }}
      # With exec, the signal that cancels the job reaches Flowkeeper itself.
      run: exec "$FLOWKEEPER_ACTION_PROGRAM" action
