const Module = require("module");
const { Test, claim, describe, exitIfLeftOpen, load, site, wrap } = require("./record.cjs");

exports.attach = ({ prototype }, main) => {
  const seen = new Map();
  const tests = new WeakMap();
  const parents = [];

  // The constructor binds each method, and is the only code that runs when a test is declared.
  Object.defineProperty(prototype, "_cb", {
    configurable: true,
    set(body) {
      claim();
      Object.defineProperty(this, "_cb", {
        value: body,
        writable: true,
        enumerable: true,
        configurable: true,
      });
      const parent = parents[parents.length - 1];
      tests.set(this, new Test(seen, site(parent?.path), [...(parent?.names ?? []), this.name]));
    },
  });
  wrap(prototype, "test", function (declare) {
    parents.push(tests.get(this));
    try {
      return declare();
    } finally {
      parents.pop();
    }
  });

  wrap(prototype, "run", function (run) {
    const test = tests.get(this);
    const failures = [];
    this._skip = this._skip || !test.runs;
    const isSkipped = this._skip || this._todo || !this._cb;
    const end = () =>
      test.end(isSkipped ? "skipped" : failures.length ? "failed" : "passed", failures.join("\n"));
    this.on("result", (result) => {
      if (typeof result === "string" || result.ok || result.skip || result.todo) return;
      failures.push(explain(result));
      if (test.outcome) end();
    });
    this.prependOnceListener("end", () => {
      end();
      exitIfLeftOpen();
    });
    test.start();
    try {
      return run();
    } catch (error) {
      // tape would let it end the process.
      this.error(error);
      this._plan = undefined;
      return this.calledEnd ? this._end() : this.end();
    }
  });

  // Before version 5 the program requires each file itself.
  if (/\/tape\/bin\/tape$/.test(main)) {
    wrap(Module.prototype, "load", function (loadModule, path) {
      const isSpec = this.parent?.filename === main && !path.includes("/node_modules/");
      return isSpec ? load(path, loadModule) : loadModule();
    });
  }
};

exports.loadApart = (module) => wrap(module, "exports", (loadFile, path) => load(path, loadFile));

function explain(result) {
  if (result.operator === "error" && result.actual?.stack) return describe(result.actual);
  const values =
    "expected" in result ? `: expected ${describe(result.expected)}, got ${describe(result.actual)}` : "";
  const frames = String(result.error?.stack ?? "").replace(/^[^]*?(?=\n +at |$)/, "");
  return `${result.name}${values}${frames}`;
}
