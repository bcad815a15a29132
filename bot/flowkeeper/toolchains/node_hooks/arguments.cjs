// Spares ava and tap starting a process for each file that a narrowed run leaves out.
const { existsSync } = require("fs");
const { relative, resolve } = require("path");
const { isWanted, plan } = require("./record.cjs");

const SCRIPT = /\.[cm]?js$/;

module.exports = () => {
  const words = process.argv.slice(2);
  if (words.every((word) => word.startsWith("-") || word === "run")) {
    const files = plan.files.map((file) => relative(".", resolve(plan.root, file)));
    // TypeScript may be run from where it was compiled to.
    const canBeNamed = files.every((file) => SCRIPT.test(file) && !file.startsWith(".."));
    if (canBeNamed) process.argv.splice(words[0] === "run" ? 3 : 2, 0, ...files.map((file) => `./${file}`));
    return;
  }
  // A word after an option may be its value.
  const isFile = (word, place) => SCRIPT.test(word) && !words[place - 1]?.startsWith("-") && existsSync(word);
  const files = words.filter(isFile);
  const kept = words.filter((word, place) => !isFile(word, place) || isWanted(word));
  if (files.some(isWanted)) process.argv.splice(2, words.length, ...kept);
};
