// Every file is loaded even in a narrowed run, since one may hold the hooks or globals that another needs.
const {
  Test,
  cannotLoad,
  claim,
  exitIfLeftOpen,
  load,
  noticeHookErrors,
  site,
  wrap,
} = require("./record.cjs");

module.exports = (Jasmine) => {
  wrap(Jasmine.prototype, "loadSpecs", function (loadSpecs) {
    claim();
    follow(this.env);
    const files = this.specFiles;
    // Loading is asynchronous from version 3.5, and `execute` waits for it only then.
    let loading;
    for (const path of files) {
      const next = () => {
        this.specFiles = [path];
        return load(path, loadSpecs);
      };
      loading = loading ? loading.then(next) : next();
    }
    const restore = () => (this.specFiles = files);
    return loading ? loading.then(restore) : restore();
  });
};

function follow(env) {
  const seen = new Map();
  const tests = new Map();
  const suites = [];

  for (const name of ["describe", "fdescribe", "xdescribe"]) {
    wrap(globalThis, name, (describe, title) => {
      suites.push(title);
      try {
        return describe();
      } finally {
        suites.pop();
      }
    });
  }
  for (const name of ["it", "fit"]) {
    wrap(globalThis, name, (it, title, body, ...rest) => {
      const test = new Test(seen, site(), [...suites, title]).orListed();
      const apply = (...call) => {
        test.entered = true;
        return Reflect.apply(...call);
      };
      // A spec with no body is pending. The proxy keeps the body's length, which asks for a callback.
      const spec = it(title, test.runs && body ? new Proxy(body, { apply }) : undefined, ...rest);
      tests.set(spec.id, test);
      return spec;
    });
  }
  wrap(globalThis, "xit", (xit, title) => {
    new Test(seen, site(), [...suites, title]).end("skipped");
    return xit();
  });

  const text = ({ failedExpectations: failures = [] }) =>
    failures
      .map(({ message, stack }) => (stack?.includes(message) ? stack : `${message}\n${stack}`))
      .join("\n");
  let last;
  noticeHookErrors(globalThis, () => last && (last.hookFailed = true));
  const reporter = {
    specStarted: ({ id }) => (last = tests.get(id))?.start(),
    specDone(result) {
      const test = tests.get(result.id);
      if (result.status === "failed")
        test?.end(test.entered && !test.hookFailed ? "failed" : "error", text(result));
      else test?.end(result.status === "passed" ? "passed" : "skipped");
    },
    suiteDone(result) {
      if (text(result) && last) cannotLoad(last.path, text(result));
    },
    jasmineDone: () => exitIfLeftOpen(),
  };
  const unwanted = ["random", "stopOnSpecFailure", "failFast"].filter((key) => env.configuration?.()[key]);
  for (const key of unwanted) env.configure({ [key]: false });
  env.addReporter(reporter);
}
