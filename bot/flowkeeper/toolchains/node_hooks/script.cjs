// A file of the project that Node runs directly: by `node --test`, by tap, or from the test script.
const { createHook } = require("async_hooks");
const { readFileSync, statSync, writeSync } = require("fs");
const { createRequire } = require("module");
const { cannotLoad, claim, isWanted, plan, state, topLevel } = require("./record.cjs");

const FRAMEWORK = /["'](node:test|tape?)["']/;

module.exports = (main) => {
  const { FLOWKEEPER_ONE_TEST, NODE_TEST_CONTEXT, TAP } = process.env;
  const isChild = Boolean(NODE_TEST_CONTEXT || TAP === "1");
  const source = readFileSync(main, "utf8");
  const hasFramework = FRAMEWORK.test(source);
  // Both runners count a file of bare assertions as one test, but they also run its helpers.
  const isBare =
    !hasFramework &&
    (isChild ? /\bassert\b/.test(source) && !/\bexports?\b/.test(source) : FLOWKEEPER_ONE_TEST);
  const whole = isBare && topLevel(main);
  if ((isChild && !isWanted(main)) || (whole && whole.wanted && !whole.runs)) {
    if (TAP) writeSync(1, "TAP version 13\n1..0 # not run\n");
    process.exit(0);
  }
  state.whole = whole || undefined;
  // A script that starts a runner is not itself a test, if that runner's tests are recorded.
  const mayStartRunner = !isChild && /child_process|execa/.test(source);
  const recordedSize = statSync(plan.results).size;
  if (whole && !mayStartRunner) whole.start();

  let uncaught;
  process.on(
    "uncaughtExceptionMonitor",
    (error) => (uncaught = state.timed && !state.whole ? uncaught : error),
  );
  process.on("exit", (code) => {
    if (mayStartRunner && statSync(plan.results).size > recordedSize) return;
    if (state.whole)
      whole.end(code ? "failed" : "passed", code ? (uncaught ?? `It exited with ${code}.`) : undefined);
    else if (uncaught && (isChild || hasFramework || state.declared)) cannotLoad(main, uncaught);
    else if (code && isChild && !state.declared && !state.failed) cannotLoad(main, `It exited with ${code}.`);
  });
  delete process.env.FLOWKEEPER_ONE_TEST;
  if (isChild) claim();

  // Up to version 12 tap loads tests through `esm`, which would hide the library from the preload.
  if (TAP && process.execArgv.some((word) => word.endsWith("/esm/esm.js"))) {
    createRequire(main)("tap/lib/test.js");
  }

  // Neither library exports the class of its tests, but each test is an asynchronous resource.
  const hook = createHook({
    init(_id, type, _trigger, resource) {
      if (type === "Test") require("./node-test.cjs")(resource, isChild ? main : undefined);
      else if (type.startsWith("tap.")) require("./tap.cjs").attachThrough(resource, main);
      else return;
      hook.disable();
    },
  }).enable();
};
