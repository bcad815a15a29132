// Unsent work, which the browser keeps for the person who is signed in and for nobody else.

import { viewer } from "./session.js";

const OWNER = "owner of the drafts";
const PREFIX = "draft ";
const LIFETIME = 14 * 86_400_000;

// A browser may refuse storage, or have no room left. A tab may be left open from someone else's session.
function ifOwner(use, otherwise) {
  try {
    return localStorage.getItem(OWNER) === viewer ? use() : otherwise;
  } catch {
    return otherwise;
  }
}

const stored = (name) => ifOwner(() => JSON.parse(localStorage.getItem(PREFIX + name)), null);

export const readDraft = (name) => stored(name)?.value ?? null;

export const dropDraft = (name) => ifOwner(() => localStorage.removeItem(PREFIX + name));

// Whether it was kept.
export function keepDraft(name, value) {
  return ifOwner(() => {
    localStorage.setItem(PREFIX + name, JSON.stringify({ value, at: Date.now() }));
    return true;
  }, false);
}

// Only for what other tabs do.
export function watchDraft(name, changed) {
  addEventListener("storage", ({ key }) => key === PREFIX + name && changed(readDraft(name)));
}

export function draftNames() {
  const keys = ifOwner(() => Object.keys(localStorage), []);
  return keys.filter((key) => key.startsWith(PREFIX)).map((key) => key.slice(PREFIX.length));
}

// Deletes every draft, unless they are that person's.
export function handOver(next) {
  try {
    if (localStorage.getItem(OWNER) === next) return;
    localStorage.clear();
    localStorage.setItem(OWNER, next);
  } catch {
    // Nothing was stored.
  }
}

if (viewer) {
  handOver(viewer);
  for (const name of draftNames()) if (!(stored(name)?.at > Date.now() - LIFETIME)) dropDraft(name);
  addEventListener("storage", ({ key, newValue }) => {
    // This page would otherwise stay on show, and act in the next person's name.
    if (key === OWNER && newValue !== viewer) location.reload();
  });
}
