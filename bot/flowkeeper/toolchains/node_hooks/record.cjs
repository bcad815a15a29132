// Records what each test does. Writing is synchronous, so the line that says a test started is there even when
// that test then blocks the event loop or kills the process.
const { createHash } = require("crypto");
const fs = require("fs");
const { relative, resolve } = require("path");
const { inspect } = require("util");

// Taken now, since tests replace them.
const { existsSync, readlinkSync, symlinkSync, writeSync } = fs;
const { stringify } = JSON;
const { now } = Date;
const later = setTimeout;
const exit = process.exit.bind(process);

const plan = JSON.parse(fs.readFileSync(`${__dirname}/plan.json`, "utf8"));
plan.root = fs.realpathSync(plan.root);
// The workers of one call of a runner share this.
const call = process.env.FLOWKEEPER_CALL || String(process.pid);
const FRAME = /(?:\(|at (?:async )?)(?:file:\/\/)?(\/.*?)(?:\?[^:]*)?:(\d+):\d+\)?$/;
const BUILT = /(^|\/)[._]?(build|compiled|dist|lib|out|te?mp)([_-][^/]*)?\/((cjs|commonjs|esm|src)\/)?/;
// `whole` is the test that a whole script counts as, until it declares one of its own.
const state = { declared: 0, failed: false, running: [], timed: undefined, whole: undefined };

function appender(path) {
  const descriptor = fs.openSync(path, "a");
  let unwritten = "";
  return (line) => {
    unwritten += `${stringify(line, (_, value) => value?.toWellFormed?.() ?? value)}\n`;
    try {
      writeSync(descriptor, unwritten);
      unwritten = "";
    } catch {
      // A test has mocked the file system. The line goes out with the next one.
    }
  };
}
const writeEvent = appender(process.env.FLOWKEEPER_EVENTS);
const writeResult = appender(plan.results);

const isOwn = (path) => !/^\.\.\/|(^|\/)node_modules\//.test(relative(plan.root, resolve(path)));

/** From the repository's root. A compiled test goes by its source, which is the file that people change. */
const sources = new Map();
function fromRoot(path) {
  if (!sources.has(path)) {
    const file = relative(plan.root, resolve(path));
    const stems = ["$1src/", "$1", "$1source/", "$1test/"].map((folder) =>
      file.replace(BUILT, folder).replace(/\.[cm]?js$/, ""),
    );
    const candidates = stems.flatMap((stem) =>
      ["ts", "tsx", "mts", "cts"].map((ending) => `${stem}.${ending}`),
    );
    sources.set(path, candidates.find((candidate) => existsSync(resolve(plan.root, candidate))) ?? file);
  }
  return sources.get(path);
}

function isWanted(path) {
  const file = fromRoot(path);
  if (plan.leftOut.some((folder) => file.startsWith(`${folder}/`))) return false;
  return !plan.files.length || plan.files.includes(file);
}

/** A script may run a file several times. The first call of a runner to reach it takes number 1, and so on. */
const runNumbers = new Map();
function runNumber(file) {
  for (let number = 1; !runNumbers.has(file); number++) {
    const link = `${__dirname}/${createHash("sha1").update(file).digest("hex")}.${number}`;
    try {
      symlinkSync(call, link);
      runNumbers.set(file, number);
    } catch (error) {
      if (error.code !== "EEXIST" || readlinkSync(link) === call) runNumbers.set(file, number);
    }
  }
  return runNumbers.get(file);
}

function describe(error) {
  if (typeof error === "string") return error;
  if (typeof error?.stack !== "string") return error?.message ? String(error.message) : inspect(error);
  const message = String(error.message ?? "");
  return error.stack.includes(message.split("\n")[0]) ? error.stack : `${message}\n${error.stack}`;
}

/** The module whose loading declares a test, unless `path` names it, and the innermost line of it on the stack. */
function site(path, error = here()) {
  const stack = String(error.stack).split(/\n.*[( ](?:node:)?internal\/modules\//)[0];
  const frames = stack.split("\n").flatMap((text) => {
    const [, found, line] = FRAME.exec(text) ?? [];
    const file = found && text.includes("file://") ? decodeURIComponent(found) : found;
    return file && isOwn(file) ? [{ path: file, line: Number(line) }] : [];
  });
  path = path ?? frames[frames.length - 1]?.path;
  return { path, line: frames.find((frame) => fromRoot(frame.path) === fromRoot(path))?.line };
}

function here() {
  const limit = Error.stackTraceLimit;
  Error.stackTraceLimit = 80;
  const error = new Error();
  Error.stackTraceLimit = limit;
  return error;
}

/** One test of a process is timed at once, so that no other is blamed when it blocks them all. */
function time(test) {
  if (test === state.timed) return;
  if (state.timed) writeEvent({ event: "end", id: state.timed.id });
  if (test) writeEvent({ event: "start", id: test.id, file: resolve(plan.root, test.file), line: test.line });
  state.timed = test;
}

class Test {
  /** `seen` counts the tests that share a name. `project` tells apart the configurations that run one file. */
  constructor(seen, { path = process.argv[1], line, project }, names) {
    state.whole?.end();
    state.whole = undefined;
    state.declared++;
    Object.assign(this, { path, line, names, file: fromRoot(path), wanted: isWanted(path) });
    const name = `${this.file}::${names.map(String).filter(Boolean).join(" > ")}`;
    const [nth, run] = [(seen.get(name) ?? 0) + 1, this.wanted ? runNumber(this.file) : 1];
    this.isFirst = !seen.size;
    seen.set(name, nth);
    this.id =
      name + (nth > 1 ? ` #${nth}` : "") + (project ? `[${project}]` : "") + (run > 1 ? `[run ${run}]` : "");
    this.runs = this.wanted && !plan.culprits.includes(this.id);
  }

  /** A listing runs only the first test of each file or process, which shows that the setup works. */
  orListed() {
    if (!plan.lists || this.isFirst) return this;
    this.end("skipped");
    this.runs = false;
    return this;
  }

  start() {
    if (!this.runs) return;
    this.started = now();
    state.running.push(this);
    time(this);
  }

  /** May be called again with a later or fuller result. With no outcome, it only stops the clock. */
  end(outcome, error, milliseconds = this.started ? now() - this.started : 0) {
    this.outcome = outcome;
    state.failed = state.failed || outcome === "failed" || outcome === "error";
    const { id, file, line } = this;
    if (this.runs && outcome)
      writeResult({ id, file, line, outcome, message: brief(error), seconds: milliseconds / 1000 });
    state.running = state.running.filter((test) => test !== this);
    if (state.timed === this) time(state.running[state.running.length - 1]);
  }
}

const brief = (error) => (error === undefined ? "" : describe(error).slice(0, 8000));

/** Stands for the assertions that a file makes outside any test. */
const topLevel = (path) => new Test(new Map(), { path, line: 1 }, ["(top level)"]);

function cannotLoad(path, error) {
  state.failed = true;
  if (!isWanted(path)) return;
  runNumber(fromRoot(path));
  writeResult({ file: fromRoot(path), message: brief(error) });
}

/** Loads one of several files that share a process, so that its failure is its own. */
function load(path, loader) {
  try {
    const loading = loader();
    return typeof loading?.then === "function"
      ? loading.then(undefined, (error) => cannotLoad(path, error))
      : loading;
  } catch (error) {
    return cannotLoad(path, error);
  }
}

/** Called in a process that runs tests. What those tests start is not part of the suite. */
function claim() {
  if (state.claimed) return;
  state.claimed = true;
  delete process.env.FLOWKEEPER_PRELOAD;
  process.env.NODE_OPTIONS = (process.env.NODE_OPTIONS ?? "").replace(plan.option, "").trim();
  let uncaught;
  process.on("uncaughtExceptionMonitor", (error) => (uncaught = error));
  process.on("exit", () => {
    if (!state.timed) return;
    const { id, file, line } = state.timed;
    writeResult({ id, file, line, outcome: "failed", message: brief(uncaught) });
    writeEvent({ event: "died", id });
  });
}

/** A server that a failed test left open would keep the process alive after the last test. */
function exitIfLeftOpen() {
  const { declared } = state;
  if (state.failed && !state.timed)
    later(() => !state.timed && state.declared === declared && exit(1), 5000).unref();
}

/** Replaces a method, if there is one. `wrapper` gets a function that calls the original, then the arguments. */
function wrap(object, name, wrapper) {
  const original = object[name];
  if (typeof original !== "function") return;
  object[name] = function (...args) {
    return wrapper.call(this, (...given) => original.apply(this, given.length ? given : args), ...args);
  };
}

/** For runners that go on to a test's body after its hook has thrown, and report the two alike. */
function noticeHookErrors(globals, notice) {
  const fail = (error) => {
    notice();
    throw error;
  };
  const apply = (...call) => {
    try {
      const result = Reflect.apply(...call);
      return typeof result?.then === "function" ? result.then(undefined, fail) : result;
    } catch (error) {
      return fail(error);
    }
  };
  wrap(globals, "beforeEach", (add, hook, ...rest) => add(new Proxy(hook, { apply }), ...rest));
}

module.exports = {
  plan,
  state,
  isOwn,
  isWanted,
  describe,
  site,
  time,
  Test,
  topLevel,
  cannotLoad,
  load,
  claim,
  exitIfLeftOpen,
  wrap,
  noticeHookErrors,
};
