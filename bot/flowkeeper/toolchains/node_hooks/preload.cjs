// Node loads this into every process of a test command. It attaches to whichever runner turns up, so
// scripts, wrappers and the runners' own configuration work unchanged.
if (process.env.FLOWKEEPER_PRELOAD) attach();

function attach() {
  const Module = require("module");
  const { isMainThread } = require("worker_threads");
  const { isOwn, wrap } = require("./record.cjs");
  const main = mainFile(isMainThread);

  const libraries = [
    [/\/mocha\/lib\/mocha\.c?js$/, (module) => require("./mocha.cjs")(module.exports)],
    [/\/jasmine\/lib\/jasmine\.js$/, (module) => require("./jasmine.cjs")(module.exports)],
    [/\/tape\/lib\/test\.js$/, (module) => require("./tape.cjs").attach(module.exports, main)],
    [/\/tape\/bin\/import-or-require\.js$/, (module) => require("./tape.cjs").loadApart(module)],
    [/\/tap\/lib\/test\.js$/, (module) => require("./tap.cjs").attach(module.exports.prototype, main)],
    [/\/jest-config\/build\/index\.js$/, (module) => require("./jest.cjs").configure(module)],
    [
      /\/(jest-cli|@jest\/core)\/build\/(search_?source|index)\.js$/i,
      (module) => require("./jest.cjs").narrow(module),
    ],
    [
      /\/jest-(circus\/(build\/)?runner|jasmine2\/build\/index)\.js$/,
      (module) => require("./jest.cjs").attach(module),
    ],
  ];
  wrap(Module.prototype, "load", function (load, path) {
    load();
    if (isOwn(path)) return;
    for (const [pattern, attachTo] of libraries) if (pattern.test(path)) attachTo(this);
  });

  if (process.env.FLOWKEEPER_AVA) require("./ava.cjs").inWorker();
  else if (/\/node_modules\/ava\/(entrypoints\/)?cli\.m?js$/.test(main)) require("./ava.cjs").inMain();
  else if (/\/node_modules\/vitest\/vitest\.mjs$/.test(main)) require("./vitest.cjs").inMain(main);
  else if (/\/node_modules\/tap\/(bin|dist\/esm)\/run\.m?js$/.test(main)) require("./tap.cjs").inMain(main);
  // The process that `node --test` starts in only starts others.
  else if (main && isOwn(main) && !process.execArgv.includes("--test")) require("./script.cjs")(main);
}

function mainFile(isMainThread) {
  try {
    return isMainThread ? require.resolve(process.argv[1]) : "";
  } catch {
    return "";
  }
}
