// The form that starts a run shows only what the chosen flow has a use for.

import { dropDraft } from "./drafts.js";
import { keepForm } from "./form-drafts.js";

const form = document.getElementById("start");

function offer(select, isOffered) {
  for (const option of select.options) option.hidden = Boolean(option.value) && !isOffered(option.value);
  if (select.selectedOptions[0].hidden) select.value = "";
  select.closest("label").hidden = [...select.options].every((option) => option.hidden || !option.value);
}

function show() {
  const { flow, size, depth } = form.elements;
  const chosen = flow.selectedOptions[0].dataset;
  for (const about of form.querySelectorAll("[data-flow]")) about.hidden = about.dataset.flow !== flow.value;
  offer(size, (name) => chosen.sizes?.split(" ").includes(name));
  offer(depth, () => "deep" in chosen);
}

if (form) {
  form.elements.flow.addEventListener("change", show);
  show();
  // A draft is for one repository, and the form takes its words along to another.
  form.elements.repository.addEventListener("change", () => dropDraft(form.dataset.draft));
  if ("answered" in form.dataset) {
    keepForm(form);
    // So that a reload, or signing in again, comes back to this repository's draft.
    const address = `/runs/new?${new URLSearchParams({ repository: form.elements.repository.value })}`;
    history.replaceState(null, "", address);
    document.getElementById("preferences").elements.back.value = address;
  }
}
