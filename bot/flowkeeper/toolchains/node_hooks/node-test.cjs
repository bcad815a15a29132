// Node's own runner. Its reporters get their events late, and none once a test blocks the event loop.
const { Test, cannotLoad, claim, exitIfLeftOpen, site, wrap } = require("./record.cjs");

const NEVER_RAN = ["hookFailed", "cancelledByParent"];

/** `root` is the first test that Node makes, which holds all others. `path` is their file, if that is known. */
module.exports = (root, path) => {
  const prototype = Object.getPrototypeOf(root);
  const seen = new Map();
  const places = new WeakMap();
  const tests = new WeakMap();
  const declaring = [];
  const names = (node) => (node.parent ? [...names(node.parent), node.name] : []);
  let isExiting = false;

  // A suite's body runs within its constructor, so its tests are declared before it is returned.
  wrap(prototype, "createSubtest", function (create) {
    claim();
    const place = site(path ?? (declaring[declaring.length - 1] ?? places.get(this))?.path);
    declaring.push(place);
    try {
      const node = create();
      places.set(node, place);
      if (Object.getPrototypeOf(node) === prototype) tests.set(node, new Test(seen, place, names(node)));
      return node;
    } finally {
      declaring.pop();
    }
  });

  wrap(prototype, "run", function (run) {
    const test = tests.get(this);
    test?.start();
    if (test && !test.runs) {
      this.fn = () => {};
      this.skip();
    }
    return run();
  });

  wrap(prototype, "postRun", function (postRun) {
    // When a test waits for what can no longer happen, the process ends, and takes all later tests with it.
    isExiting = isExiting || this === root;
    if (isExiting) return postRun();
    // A group's result only repeats those of its tests, unless it failed on its own account.
    const kind = this.error?.failureType === "subtestsFailed" ? undefined : this.error?.failureType;
    const [test, place] = [tests.get(this), places.get(this)];
    if (test && (this.skipped || this.isTodo)) test.end("skipped");
    else if (test && kind) test.end(NEVER_RAN.includes(kind) ? "error" : "failed", cause(this));
    else if (test) test.end("passed");
    else if (place && kind === "testCodeFailure") cannotLoad(place.path, cause(this));
    else if (place && kind === "hookFailed") new Test(seen, place, names(this)).end("error", cause(this));
    if (this.parent === root) exitIfLeftOpen();
    return postRun();
  });
};

function cause({ error, parent }) {
  return error.failureType === "cancelledByParent" && parent?.error ? cause(parent) : (error.cause ?? error);
}
