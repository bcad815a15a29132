const { Test, cannotLoad, claim, isWanted, noticeHookErrors, plan, site, wrap } = require("./record.cjs");

const OPTIONS = {
  bail: 0,
  ci: true,
  collectCoverage: false,
  coverage: false,
  forceExit: true,
  onlyChanged: false,
  passWithNoTests: true,
  testLocationInResults: true,
  updateSnapshot: false,
  watch: false,
  watchAll: false,
  watchman: false,
};

/** Sets options however jest was started. Its exports can't be assigned to. */
exports.configure = (module) => {
  module.exports = { __esModule: true, ...module.exports };
  for (const name of ["readConfig", "readConfigs"]) {
    wrap(module.exports, name, (read, options) => {
      process.env.FLOWKEEPER_CALL = String(process.pid);
      Object.assign(options, OPTIONS);
      return read();
    });
  }
};

exports.narrow = ({ exports, filename }) => {
  const search = /index\.js$/.test(filename) ? exports.SearchSource : (exports.default ?? exports);
  const choose = (found) => ({ ...found, tests: found.tests.filter((test) => isWanted(test.path)) });
  if (search?.prototype)
    wrap(search.prototype, "getTestPaths", (find) => Promise.resolve(find()).then(choose));
};

/** The module's function runs one file, by jest-circus or by jest-jasmine2. */
exports.attach = (module) => {
  const [holder, key] =
    typeof module.exports === "function" ? [module, "exports"] : [module.exports, "default"];
  wrap(holder, key, async (runFile, globalConfig, config, environment, runtime, path) => {
    claim();
    const place = { path, project: globalConfig.projects?.length > 1 && projectName(config) };
    const hookFailed = new Set();
    followCircus(environment, place, hookFailed);
    followJasmine(environment, runtime, place, hookFailed);
    try {
      const result = await runFile();
      const seen = new Map();
      for (const {
        ancestorTitles,
        title,
        status,
        failureMessages,
        location,
        duration,
      } of result.testResults) {
        const test = new Test(seen, { ...place, line: location?.line }, [...ancestorTitles, title]);
        const failure = hookFailed.has(test.id) ? "error" : "failed";
        test.end(
          { passed: "passed", failed: failure }[status] ?? "skipped",
          failureMessages.join("\n"),
          duration ?? 0,
        );
      }
      if (result.testExecError) cannotLoad(path, result.testExecError);
      return result;
    } catch (error) {
      cannotLoad(path, error);
      throw error;
    }
  });
};

function projectName({ displayName, testEnvironment }) {
  return (
    displayName?.name ??
    displayName ??
    testEnvironment.replace(/.*node_modules\/|\/build\/index\.js$/g, "").replace(plan.root, "")
  );
}

function followCircus(environment, place, hookFailed) {
  const seen = new Map();
  const tests = new Map();
  const names = (node) => (node.parent ? [...names(node.parent), node.name] : []);
  const theirs = environment.handleTestEvent?.bind(environment);
  environment.handleTestEvent = (event, circus) => {
    const node = event.test;
    const test = tests.get(node);
    if (event.name === "run_start") environment.global[Symbol.for("RETRY_TIMES")] = 0;
    else if (event.name === "test_start") {
      tests.set(node, new Test(seen, { ...place, ...site(place.path, node.asyncError) }, names(node)).orListed());
      if (!tests.get(node).runs) node.mode = "skip";
      if (node.errors.length) hookFailed.add(tests.get(node).id);
      tests.get(node).start();
    } else if (event.name === "hook_failure" && test && !test.bodyFailed) hookFailed.add(test.id);
    else if (event.name === "test_fn_failure" && test) test.bodyFailed = true;
    else if (event.name === "test_skip" || event.name === "test_todo") test?.end("skipped");
    else if (event.name === "test_done" && test) {
      const [error] = [node.errors[0]].flat();
      test.end(!node.errors.length ? "passed" : hookFailed.has(test.id) ? "error" : "failed", error);
    }
    return theirs?.(event, circus);
  };
}

function followJasmine(environment, runtime, place, hookFailed) {
  const seen = new Map();
  const suites = [];
  let test;
  let env;
  wrap(runtime, "requireModule", (requireModule, required) => {
    if (env || required !== place.path) return requireModule();
    env = environment.global.jasmine?.getEnv?.();
    if (!env) return requireModule();
    const culprits = plan.culprits.map((id) =>
      id
        .replace(/^.*?::/, "")
        .split(" > ")
        .join(" "),
    );
    wrap(env, "specFilter", (isChosen, spec) => !culprits.includes(spec.getFullName()) && isChosen());
    noticeHookErrors(environment.global, () => hookFailed.add(test?.id));
    env.addReporter({
      suiteStarted: ({ description }) => void suites.push(description),
      suiteDone: () => void suites.pop(),
      specStarted: ({ description }) => (test = new Test(seen, place, [...suites, description])).start(),
      specDone: ({ status, failedExpectations }) =>
        test.end(["passed", "failed"].includes(status) ? status : "skipped", failedExpectations[0]),
    });
    return requireModule();
  });
}
