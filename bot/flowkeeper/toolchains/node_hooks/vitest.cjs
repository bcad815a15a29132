// A reporter gives the results. It hears late that a test has started, so a setup file in each worker says that.
const { mkdirSync, writeFileSync } = require("fs");
const { Test, cannotLoad, claim, describe, isWanted, wrap } = require("./record.cjs");

exports.inMain = (main) => {
  process.env.FLOWKEEPER_CALL = String(process.pid);
  const reporter = `${__dirname}/vitest-reporter.mjs`;
  writeFileSync(reporter, `${importing("Reporter")}\nexport default Reporter;\n`);
  const isUnwanted = (word) =>
    /^(--coverage(\..*)?|--watch|-w|--ui|--update|-u|--run|--passWithNoTests)$/.test(word);
  const words = process.argv
    .filter((word) => !isUnwanted(word))
    .map((word) => (word === "watch" ? "run" : word));
  // Version 0 takes any mention of coverage as a wish for it.
  if (parseInt(require(main.replace(/vitest\.mjs$/, "package.json")).version))
    words.push("--coverage.enabled=false");
  process.argv = [...words, "--run", "--passWithNoTests", "--reporter=default", `--reporter=${reporter}`];
};

const importing = (name) =>
  `import { createRequire } from "node:module";
const { ${name} } = createRequire(${JSON.stringify(__filename)})(${JSON.stringify(__filename)});`;

exports.Reporter = class {
  onInit(vitest) {
    this.vitest = vitest;
    wrap(vitest, "runFiles", (runFiles, specs, ...rest) => {
      if (vitest.projects?.length > 1) process.env.FLOWKEEPER_PROJECTS = "several";
      for (const project of [vitest, ...(vitest.projects ?? [])]) configure(project.config);
      return runFiles(
        specs.filter((spec) => isWanted(spec.moduleId ?? (Array.isArray(spec) ? spec[1] : spec))),
        ...rest,
      );
    });
  }

  onFinished() {
    for (const file of this.vitest.state.getFiles()) report(file);
  }

  onTestRunEnd() {
    this.onFinished();
  }
};

function configure(config) {
  // Vite serves only files under the root to tests that run in a browser-like environment.
  const setup = `${config.root}/node_modules/.flowkeeper-setup.mjs`;
  mkdirSync(`${config.root}/node_modules`, { recursive: true });
  writeFileSync(setup, `import * as vitest from "vitest";\n${importing("inWorker")}\ninWorker(vitest);\n`);
  Object.assign(config, { bail: 0, retry: 0, includeTaskLocation: true });
  config.setupFiles = [...new Set([setup, ...config.setupFiles])];
  config.snapshotOptions.updateSnapshot = "none";
}

/** Each test of a file, by its task. */
function testsOf(file) {
  const seen = new Map();
  const place = { path: file.filepath, project: process.env.FLOWKEEPER_PROJECTS && file.projectName };
  const within = (suite, names) =>
    suite.tasks.flatMap((task) => {
      if (task.type === "suite") return within(task, [...names, task.name]);
      return [[task, new Test(seen, { ...place, line: task.location?.line }, [...names, task.name])]];
    });
  return new Map(within(file, []));
}

const errorsOf = ({ result }) =>
  (result?.errors ?? (result?.error ? [result.error] : [])).map(describe).join("\n");
const suitesOf = (suite) => [suite, ...suite.tasks.filter((task) => task.type === "suite").flatMap(suitesOf)];

function end(task, test, state = task.result?.state ?? task.mode) {
  const { hooks = {}, duration } = task.result ?? {};
  if (state === "pass") test.end("passed", undefined, duration);
  else if (state === "fail")
    test.end(Object.values(hooks).includes("run") ? "error" : "failed", errorsOf(task), duration);
  else if (state === "skip" || state === "todo") test.end("skipped");
}

function report(file) {
  const tests = testsOf(file);
  for (const [task, test] of tests) end(task, test);
  for (const suite of suitesOf(file).filter(errorsOf)) {
    const affected = suitesOf(suite).flatMap(({ tasks }) => tasks.filter((task) => tests.has(task)));
    const neverRan = suite.result.hooks?.beforeAll === "run" ? affected : [];
    for (const task of neverRan) tests.get(task).end("error", errorsOf(suite));
    if (!neverRan.length) cannotLoad(file.filepath, errorsOf(suite));
  }
}

exports.inWorker = ({ beforeEach, afterEach }) => {
  claim();
  const files = new Map();
  const testOf = (task) => {
    if (!files.has(task.file)) files.set(task.file, testsOf(task.file));
    return files.get(task.file).get(task);
  };
  const finish = (task) => {
    const state = task.result?.state;
    end(task, testOf(task), task.pending || task.result?.pending ? "skip" : state === "run" ? "pass" : state);
  };
  beforeEach((context) => {
    const task = context.task ?? context.meta;
    if (!testOf(task).orListed().runs) context.skip();
    testOf(task).start();
    context.onTestFinished?.(() => finish(task));
  });
  afterEach((context) => finish(context.task ?? context.meta));
};
