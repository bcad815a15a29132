// tap runs each file in a process of its own.
const narrowArguments = require("./arguments.cjs");
const { Test, cannotLoad, claim, describe, isOwn, site, state, topLevel, wrap } = require("./record.cjs");

/** Coverage thresholds would fail a narrowed run, and measuring is slow. */
exports.inMain = (main) => {
  narrowArguments();
  const major = parseInt(require(main.replace(/(bin|dist\/esm)\/run\.m?js$/, "package.json")).version);
  if (major >= 18) process.argv.push("--no-bail", "--disable-coverage", "--allow-empty-coverage");
  else if (major >= 13) process.argv.push("--no-bail", "--no-check-coverage", "--no-coverage");
  else process.argv.push("--no-bail", "--no-coverage");
};

/** From version 18 tap is an ES module. Its first resource is given the first test just after it is made. */
exports.attachThrough = (resource, main) => {
  const inherited = Object.getPrototypeOf(resource);
  wrap(inherited, "runInAsyncScope", function (run) {
    delete inherited.runInAsyncScope;
    let prototype = this.test;
    while (prototype && !Object.getOwnPropertyNames(prototype).includes("sub")) {
      prototype = Object.getPrototypeOf(prototype);
    }
    if (prototype) exports.attach(prototype, main);
    return run();
  });
};

const seen = new Map();
const byOptions = new WeakMap();
let isAttached = false;
let top;

exports.attach = (prototype, main) => {
  if (isAttached || !isOwn(main)) return;
  isAttached = true;
  const ownOf = (t) =>
    t.parent ? byOptions.get(t.options) : (top = top ?? { test: topLevel(main), failures: [] });
  let hasNotLoaded = false;

  wrap(prototype, "sub", function (sub, _class, extra) {
    claim();
    const outer = this.parent ? (ownOf(this)?.test.names ?? []) : [];
    const test = new Test(seen, site(main), [...outer, extra.name || "(unnamed test)"]);
    const own = { test, failures: [], entered: !extra.cb };
    byOptions.set(extra, own);
    wrap(extra, "cb", (body) => {
      own.entered = true;
      test.start();
      return body();
    });
    if (!test.runs) extra.skip = true;
    if (extra.skip || extra.todo) test.end("skipped");
    return sub();
  });

  // Every assertion ends in one of these.
  for (const name of ["pass", "fail"]) {
    wrap(prototype, name, function (assert, message, extra) {
      const isAssertion = !byOptions.has(extra) && !extra?.skip && !extra?.todo;
      const own = isAssertion && !(hasNotLoaded && !this.parent) && ownOf(this);
      if (own && name === "fail") own.failures.push(own.thrown ?? explain(message, extra));
      // The top level has no end of its own, and a test may fail after it has ended.
      const isNews =
        own && (name === "fail" ? own === top || own.test.outcome : own === top && !own.test.outcome);
      if (isNews) end(own);
      return assert();
    });
  }

  wrap(prototype, "threw", function (threw, error) {
    if (!this.parent && !top && !state.timed) {
      hasNotLoaded = true;
      cannotLoad(main, error);
    } else if (this.parent || !state.timed) Object.assign(ownOf(this) ?? {}, { thrown: describe(error) });
    return threw();
  });

  wrap(prototype, "oncomplete", function (complete, results) {
    const own = this.parent && ownOf(this);
    if (own) {
      own.failures.push(...results.failures.map((failure) => failure.tapError).filter(Boolean));
      if (own.thrown && !own.failures.length) own.failures.push(own.thrown);
      end(own);
    }
    return complete();
  });
};

function end({ test, failures, entered }) {
  test.end(!failures.length ? "passed" : entered === false ? "error" : "failed", failures.join("\n"));
}

function explain(message, extra) {
  const frames = new Error().stack.replace(/^.*/, "");
  const values =
    extra && "wanted" in extra ? `expected ${describe(extra.wanted)}, got ${describe(extra.found)}` : "";
  return [message, extra?.diff ?? values].filter(Boolean).join("\n") + frames;
}
