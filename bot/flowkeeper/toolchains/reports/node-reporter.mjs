// A reporter for `node --test`: one JSON line for each test. Node's own JUnit reporter names no files,
// and cannot tell a failed hook or a file that did not load from a failed test.
const NEVER_RAN = new Set(["hookFailed", "cancelledByParent"]);

function outcome(type, test) {
  if (test.skip !== undefined || test.todo !== undefined) return "skipped";
  if (type === "test:pass") return "passed";
  return NEVER_RAN.has(test.details.error?.failureType) ? "error" : "failed";
}

export default async function* (events) {
  const names = [];
  const stderr = new Map();
  for await (const { type, data: test } of events) {
    if (type === "test:stderr") stderr.set(test.file, ((stderr.get(test.file) ?? "") + test.message).slice(-8000));
    if (type === "test:start") names.splice(test.nesting, Infinity, test.name);
    if (type !== "test:pass" && type !== "test:fail") continue;

    const error = test.details.error;
    // A group's result only repeats those of its tests, unless it failed on its own account.
    const isSuite = test.details.type === "suite";
    if (isSuite && (!error || error.failureType === "subtestsFailed")) continue;
    const isFile = test.nesting === 0 && /\.[cm]?[jt]sx?$/.test(test.name) && (test.file ?? test.name).endsWith(test.name);
    const cause = error?.cause?.stack ?? error?.cause?.message ?? error?.message ?? "";
    const result = {
      file: test.file?.startsWith("file:") ? decodeURIComponent(new URL(test.file).pathname) : test.file,
      line: test.line,
      names: isFile ? [] : [...names.slice(0, test.nesting), test.name],
      outcome: isSuite || error?.failureType === "subtestsFailed" ? "error" : outcome(type, test),
      message: String(isFile ? stderr.get(test.file) ?? stderr.get(test.name) ?? cause : cause).slice(0, 8000),
    };
    yield JSON.stringify(result, (_, value) => value?.toWellFormed?.() ?? value) + "\n";
  }
}
