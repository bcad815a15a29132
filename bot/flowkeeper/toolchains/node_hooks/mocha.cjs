// Every file is loaded even in a narrowed run, since one may hold the hooks or globals that another needs.
const { Test, cannotLoad, claim, describe, exitIfLeftOpen, load, site, wrap } = require("./record.cjs");

module.exports = (Mocha) => {
  const seen = new Map();
  const places = new WeakMap();
  // A test may itself run mocha.
  let isRunning = false;

  wrap(Mocha.Suite.prototype, "addTest", (add, test) => {
    if (!isRunning) places.set(test, site());
    return add();
  });
  wrap(Mocha.Runnable.prototype, "retries", (retries, ...count) => (count.length ? retries() : 0));

  wrap(Mocha.prototype, "loadFiles", function (loadFiles, done) {
    if (isRunning) return loadFiles();
    claim();
    const { files } = this;
    for (const path of files) {
      this.files = [path];
      load(path, () => loadFiles(undefined));
    }
    this.files = files;
    return done?.();
  });
  wrap(Mocha.prototype, "loadFilesAsync", async function (loadFiles) {
    if (isRunning) return loadFiles();
    claim();
    const { files } = this;
    this.lazyLoadFiles?.(true);
    for (const path of files) {
      this.files = [path];
      await load(path, loadFiles);
    }
    this.files = files;
  });

  wrap(Mocha.Runner.prototype, "run", function (run) {
    if (isRunning) return run();
    isRunning = true;
    claim();
    this.once("end", () => (isRunning = false));
    follow(this, seen, places);
    return run();
  });
};

function follow(runner, seen, places) {
  const tests = new Map();
  const names = (node) => (node.parent ? [...names(node.parent), node.title] : []);
  const within = (suite) => [...suite.tests, ...suite.suites.flatMap(within)];
  const placeOf = (node) => (places.get(node)?.path ? places.get(node) : { path: node.file });
  const record = (node) => {
    if (!tests.has(node)) tests.set(node, new Test(seen, placeOf(node), names(node)).orListed());
    return tests.get(node);
  };
  const choose = (suite) => {
    suite._bail = false;
    suite.tests = suite.tests.filter((node) => record(node).wanted);
    for (const node of suite.tests) node.pending = node.pending || !record(node).runs;
    suite.suites.forEach(choose);
  };
  const neverRan = (suite, error) => {
    for (const test of within(suite).map(record)) if (!test.outcome) test.end("error", error);
  };

  // With `--delay`, tests are declared until the run starts.
  runner.prependListener("start", () => choose(runner.suite));
  runner.on("test", (node) => record(node).start());
  runner.on("pass", (node) => record(node).end("passed"));
  runner.on("pending", (node) => node.type === "test" && record(node).end("skipped"));
  runner.prependListener("fail", (node, error) => {
    if (node.type === "test") return record(node).end("failed", error);
    const owner = node.ctx?.currentTest;
    if (!/^"before/.test(node.title) && !(owner && record(owner).outcome === "failed")) {
      const path = node.file ?? (owner && record(owner).path);
      if (/^"after each/.test(node.title) && owner) record(owner).end("error", error);
      else if (path) cannotLoad(path, `${node.title}: ${describe(error)}`);
    }
    return node.type === "hook" && neverRan(node.parent, error);
  });
  runner.once("end", () => {
    neverRan(runner.suite, "The run ended before this test.");
    exitIfLeftOpen();
  });
}
