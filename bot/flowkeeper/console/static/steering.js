// A run's controls. They answer the round that the person was shown, whatever the page has shown since.

import { sentDraft } from "./form-drafts.js";

const byId = (id) => document.getElementById(id);
const sentAt = sentDraft === byId("steer").dataset.draft ? byId("steer").dataset.round : null;
let hasBeenAsked = false;

function show() {
  const form = byId("steer");
  if (!form) return;
  const pinned = byId("steer-round");
  // A first question can't be mistaken for an earlier one, unless a note was being written.
  if (!hasBeenAsked && !byId("steer-text")?.value) pinned.value = form.dataset.round;
  hasBeenAsked ||= "asks" in form.dataset;
  const isNewer = pinned.value !== form.dataset.round;
  byId("steer-newer").hidden = !isNewer;
  byId("steer-buttons").disabled = isNewer;
  byId("steer-sent").hidden = sentAt !== form.dataset.round;
}

document.addEventListener("replaced", show);
document.addEventListener("click", ({ target }) => {
  if (target.id !== "steer-read") return;
  byId("steer-round").value = byId("steer").dataset.round;
  show();
  byId("steer-text")?.focus();
});
// Only two of the buttons need words.
document.addEventListener("click", ({ target }) => {
  const button = target.closest("#steer-buttons button");
  const text = byId("steer-text");
  if (button && text) text.required = ["revise", "note"].includes(button.value);
});

show();
