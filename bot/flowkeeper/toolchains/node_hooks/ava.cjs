// ava runs each file in a worker of its own, and the tests of a file at the same time.
const { AsyncLocalStorage, createHook } = require("async_hooks");
const narrowArguments = require("./arguments.cjs");
const {
  Test,
  cannotLoad,
  claim,
  describe,
  isWanted,
  plan,
  site,
  state,
  time,
  wrap,
} = require("./record.cjs");

exports.inMain = () => {
  process.env.FLOWKEEPER_AVA = process.env.FLOWKEEPER_CALL = String(process.pid);
  narrowArguments();
  // Its own limit would end every file's tests at once.
  process.argv.push("--no-fail-fast", `--timeout=${2 * plan.seconds + 60}s`);
};

exports.inWorker = () => {
  // The runner's class is not exported. This is the last field that its constructor sets.
  Object.defineProperty(Object.prototype, "chain", {
    configurable: true,
    set(value) {
      Object.defineProperty(this, "chain", { value, writable: true, enumerable: true, configurable: true });
      if (!this.tasks?.concurrent) return;
      delete Object.prototype.chain;
      follow(this);
    },
  });
};

function follow(runner) {
  claim();
  const path = runner.file;
  const seen = new Map();
  const tests = new Map();
  const current = new AsyncLocalStorage();
  const failAll = (error) =>
    [...tests.values()].filter((test) => !test.outcome).map((test) => test.end("error", error));
  let hasStarted = false;

  wrap(runner, "emit", (emit, _name, { type, title, todo, skip, err, duration } = {}) => {
    const test = tests.get(title);
    const owner = current.getStore();
    if (type === "declared-test") tests.set(title, new Test(seen, site(path), [title]));
    else if (type === "selected-test" && (skip || todo)) test.end("skipped");
    else if (type === "test-passed") test.end("passed", undefined, duration);
    else if (type === "test-failed") test.end("failed", explain(err), duration);
    else if (type === "hook-failed" && owner) owner.outcome === "failed" || owner.end("error", explain(err));
    else if (type === "hook-failed" && !failAll(explain(err)).length) cannotLoad(path, explain(err));
    return emit();
  });

  wrap(runner, "start", (start) => {
    hasStarted = true;
    // Neither are its hooks run.
    if (!isWanted(path))
      for (const kind of Object.keys(runner.tasks)) if (/^(before|after)/.test(kind)) runner.tasks[kind] = [];
    return start();
  });
  wrap(runner, "runTest", async (runTest, task) => {
    const test = tests.get(task.title);
    if (!test.runs) return true;
    test.start();
    return current.run(test, runTest);
  });
  // The clock follows whichever test's code is running.
  createHook({
    before: () => state.running.includes(current.getStore()) && time(current.getStore()),
  }).enable();

  // ava catches a file's error, and sends it on before the worker exits.
  const notice = (send, message) => {
    const { type, err } = message?.ava ?? {};
    if (type === "uncaught-exception" && !state.timed) cannotLoad(path, explain(err));
    if (type === "unhandled-rejection" && hasStarted) cannotLoad(path, explain(err));
    return send();
  };
  wrap(process, "send", notice);
  wrap(require("worker_threads").MessagePort.prototype, "postMessage", notice);
}

function explain(error) {
  const details = (error.formattedDetails ?? error.values ?? []).map(
    ({ label, formatted }) => `${label}\n${formatted}`,
  );
  const stack = String(error.stack ?? "");
  // The stack of an error that a test threw begins with that error, and an assertion's with nothing.
  const isThrown = /^\w*(Error|Exception)\b.*: /.test(stack);
  const frames = stack.replace(/^(?! +at )(?=.*:\d+:\d+\)?$)/gm, "    at ");
  const parts = isThrown ? [stack] : [error.message || error.formattedError, ...details, frames];
  return parts.filter(Boolean).join("\n") || describe(error);
}
