// Turns what the person does into steps for editor-state.js. editor-canvas.js asks for its own by an "edit" event.

import "./editor-saving.js";
import { ask, discard, finishTyping, flush, go, restore, roles, showState, type, wouldLoseWork } from "./editor-state.js";
import { byId, inspector, text } from "./editor-view.js";

byId("editor").addEventListener("input", ({ target }) => type(target));
byId("editor").addEventListener("change", finishTyping);
byId("editor").addEventListener("edit", ({ detail }) => ask({ from: "canvas", ...detail }));
inspector.addEventListener("focusout", () => {
  // A field that was typed in and put back has no change event.
  finishTyping();
  setTimeout(showState);
});

byId("undo").onclick = () => go("undo");
byId("redo").onclick = () => go("redo");
byId("discard").onclick = ({ target }) => confirm(target.dataset.question) && discard();
byId("refusal").onclick = () => byId("refusal").replaceChildren();

document.addEventListener("keydown", (event) => {
  if (!(event.ctrlKey || event.metaKey) || byId("saving").open) return;
  // An Arabic keyboard has other letters on these keys.
  const letter = /^[a-z]$/i.test(event.key) ? event.key.toLowerCase() : event.code.slice(3).toLowerCase();
  const ours = { z: event.shiftKey ? "redo" : "undo", y: "redo" };
  const isInText = event.target.matches("textarea, input:not([type=checkbox])");
  const button = letter === "s" ? "propose" : !isInText && ours[letter];
  if (!button) return;
  event.preventDefault();
  byId(button).click();
});

// A new role may be written in another tab.
let knownRoles = "[]";
function takeInRoles() {
  const latest = JSON.stringify(roles());
  if (latest !== knownRoles) ask({ from: "text", field: text, edit: { stage: "selected" } });
  knownRoles = latest;
}

byId("superseded").onclose = () => location.reload();
addEventListener("focus", () => byId("superseded").close());
addEventListener("online", flush);
addEventListener("focus", flush);
addEventListener("focus", takeInRoles);
// The browser brings the page back as it was left, and the draft may have moved on.
addEventListener("pageshow", ({ persisted }) => persisted && !wouldLoseWork() && location.reload());
addEventListener("beforeunload", (event) => wouldLoseWork() && event.preventDefault());
addEventListener("DOMContentLoaded", () => byId("editor").classList.remove("loading"));
restore();
takeInRoles();
