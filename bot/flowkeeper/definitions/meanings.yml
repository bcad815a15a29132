# What an editor shows for each key, by the model that has it.
Flow:
  name: The file's name without its extension. `/flow NAME` starts the flow.
  extends: Another flow, which gives every key that this one leaves out.
  title: The flow's name for people.
  titleAr: The title in Arabic.
  description: One sentence on what the flow does, for lists of flows.
  defaultTask: The task of a run that has no issue and was given none.
  defaultGate: Who answers the gates that name nobody, unless the repository sets `gateMode`.
  model: The tier, or the operator's name for a model, for stages that name none.
  effort: How hard the model thinks, for stages that don't say.
  reads: The run is given the issue's plan, or the plan file that its request names.
  disclosure: On a public repository, `confirm` shows nothing until a writer agrees, and `private` never does.
  providers: The agent programs that the stages may use. Absent, any.
  sizes: The stages that `--size=NAME` leaves out, by name.
  stages: The stages, in the order in which they run.
  ui: The layout from FlowForge's canvas. It has no effect.
Size:
  skip: The ids of the stages to leave out.
Stage:
  id: The stage's name, unique in the flow.
  uses: Another flow's stage, as FLOW/STAGE, which gives every key that this one leaves out.
  title: The stage's name for people.
  titleAr: The title in Arabic.
  agent: The role that does the stage. With none, the steps in `pre` are the work.
  model: A tier (fast, balanced or quality), or the operator's name for a model.
  effort: How hard the model thinks.
  prompt: What to do. {TASK}, {PROJECT}, {SHIP_MODE} and {DEPTH} are filled in.
  pre: Steps before the agent.
  post: Steps after the agent.
  artifact: The file name under which later stages find this stage's answer.
  done: Criteria. A command must exit with 0, and the critic judges a sentence.
  gate: Who lets the run go on after this stage.
  gateQuestion: What the reviewer is asked at the gate.
  gateQuestionAr: The gate's question in Arabic.
  onFail: The stage to go to when this one fails.
  maxLoops: How often `onFail` may be taken.
  next: The stage to go to after a success, in place of the following one.
  runOnlyWhenJumpedTo: The stage runs only when an `onFail` or a `next` leads to it.
  parallel: A group's name. Neighbours in one group run side by side.
  writes: What the stage may change. Absent, what its role may.
  publish: Where the answer is shown.
  network: With `setup`, the stage reaches the hosts that setup reached.
  skippable: A writer may pass over the stage with `/flow skip`.
  newNames: The tests of this stage are for a feature, so they may fail for want of a name that it adds.
  runsOn: Whether the stage runs on the server, in the repository's workflow, or in a writer's own agent.
  executor: The agent program that does the stage, or `builtin`.
  actor: With `human`, the run waits for a person to do what `prompt` says.
  approvers: Who may pass this stage's gate, which is then always a person's.
  scope: The paths, folders and patterns that the stage may change.
  subtasks: The stage carries out an earlier stage's subtasks, side by side.
  secondOpinion: An earlier stage. This one uses another model than that did.
  continueOnFail: A failure is reported, and the run goes on.
  restate: The answer begins with the request as a task with acceptance criteria.
  keep: Later runs on the issue are given this answer, as a plan or as a note.
RunStep:
  run: A shell command, which must exit with 0. It runs in the sandbox, and its changes are dropped.
People:
  users: GitHub logins.
  teams: Teams, as TEAM or ORG/TEAM.
Approvers:
  count: How many of them must approve.
FrontMatter:
  name: The file's name without its extension.
  description: What the role is for.
  model: The role's tier, which is fast, balanced or quality.
  effort: How hard the model thinks, where the stage and the flow don't say.
  allowed-tools: Any of read, search, edit, run, web-search and mcp__NAME.
  writes: What the role may change. Its other changes are dropped.
RepoConfig:
  image: The container image that commands run in, or `none` for the machine's own system. Absent, it is the dev container's.
  setup: Commands that install the project. Absent, they are detected.
  test: The command that runs the tests. {REPORT} is the path for JUnit XML, and {TESTS} the files to run.
  setupAgent: Whether an agent works out `setup` and `test` when detection fails.
  format: Commands that tidy each change by an agent.
  checks: Commands that must pass besides the tests.
  lint: Linters and type checkers, for the `lint` step. Absent, they are detected.
  audit: Commands that audit the dependencies, for the `audit` step. Absent, they are detected.
  scan: Security scanners, for the `scan` step. Absent, they are detected.
  benchmark: The command that the `benchmark` step times.
  testPaths: Patterns for the files that count as tests.
  testSeconds: The least time that one test is given before it counts as hung.
  services: Commands and container images that start what the tests need, inside the sandbox.
  env: Variables for every command.
  versions: The versions of Python, Node, Go and Rust, in place of those that the files ask for.
  hosts: The hosts that agents and checks may reach.
  runsOn: Whether stages run on the server or in the repository's workflow.
  executor: The agent program that does the stages, or `builtin`.
  gateMode: Who answers the gates that name nobody.
  approvers: Who may pass a gate. Absent, anyone with write access.
  remindAfter: How long a gate waits before its one reminder, such as `3d`, or `never`.
  expireAfter: How long a gate waits before the run expires, such as `30d`, or `never`.
  plans: The folder in which plans are committed.
  language: The language of the bot's messages.
  holdOutsideCode: After text from an outsider, no code is pushed until a writer has read its diff.
  selfApproval: The approval of whoever started a run, or did a stage of it, may count toward merging.
  budget: Limits on spending, within the operator's own.
  concurrency: How many of this repository's jobs may run at once, within the operator's limit.
  starters: Who may start flows. One list, or a list for each flow, with "*" for the rest.
  labels: The flow that a writer starts by adding each label.
  onPullRequest: A flow that changes nothing, to run on each pull request that is opened. A review or a proof follows its pushes.
  schedules: Flows to run at set times, each on a new issue, by the schedule's name.
  projects: The projects of a monorepo, each with its own commands.
  branchPrefix: What the names of Flowkeeper's branches begin with.
  commitPrefix: What the subjects of Flowkeeper's commits begin with.
  signOff: Adds `Signed-off-by` to commits, as the App or as `NAME <EMAIL>`.
  signCommits: Commits are made through GitHub, which signs them.
  keepUpToDate: A waiting pull request is brought up to date with its base.
Launch:
  flow: The flow to start.
  task: Words to add to its task.
  gates: As `--gates`.
  speed: As `--speed`.
  size: As `--size`.
  depth: As `--depth`.
  rubric: As `--rubric`.
OnPullRequest:
  notify: Whom to mention. Absent, an author with write access, or else the approvers.
  outsidersPerDay: How many runs the pull requests and pushes of people without write access get in 24 hours.
  outsiderDollars: The budget of each of those runs.
  quietSeconds: How long a review waits after a push, so that quick pushes get one between them.
Schedule:
  notify: Whom to mention. Absent, the approvers.
  cron: Minute, hour, day, month and weekday. At most once an hour.
  once: A date and time, such as 2030-01-31 09:00.
  timezone: The zone of `cron` or `once`, such as Europe/Berlin.
  title: The issue's title. Absent, the schedule's name.
  base: As `--base`.
ProjectConfig:
  path: The project's folder, in which its commands run.
  setup: Commands that install the project. Absent, they are detected.
  build: Commands that build the project.
  test: The command that runs the project's tests. Absent, it is detected.
  format: Commands that tidy each change by an agent.
  checks: Commands that must pass besides the tests.
  services: Commands and container images that start what the tests need, inside the sandbox.
  uses: Paths elsewhere in the repository whose changes can break this project.
ServiceConfig:
  image: The container image, such as `postgres:17`.
  name: A host name by which commands and other services reach it, besides localhost.
  env: Variables for the service.
  ports: The ports that must be open before it counts as ready, as `5432` or `15432:5432`.
  entrypoint: What runs in place of the image's entrypoint.
  command: What runs in place of the image's command.
  options: Docker's options for a health check, such as `--health-cmd`.
BudgetConfig:
  runDollars: Dollars for one run.
  stageTokens: Tokens for one stage.
  stageCalls: Model calls for one stage.
  stageSeconds: Seconds for one stage.
