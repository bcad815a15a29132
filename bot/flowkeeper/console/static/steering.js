// A run's controls. They answer the round that the person was shown, whatever the page has shown since.

const byId = (id) => document.getElementById(id);
const draft = `draft ${byId("steer").action}`;
const SENDS_TEXT = /^#sent-(approve|revise|note|cancel)$/;
const sentAt = location.hash.startsWith("#sent-") ? byId("steer").dataset.round : null;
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
document.addEventListener("input", ({ target }) => {
  if (target.id !== "steer-text") return;
  sessionStorage.setItem(draft, target.value);
});
// Only two of the buttons need words.
document.addEventListener("click", ({ target }) => {
  const button = target.closest("#steer-buttons button");
  const text = byId("steer-text");
  if (button && text) text.required = ["revise", "note"].includes(button.value);
});

if (SENDS_TEXT.test(location.hash)) sessionStorage.removeItem(draft);
if (sentAt !== null) history.replaceState(null, "", location.pathname + location.search);
if (byId("steer-text")) byId("steer-text").value ||= sessionStorage.getItem(draft) ?? "";
show();
