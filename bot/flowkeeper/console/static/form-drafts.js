// A form with `data-draft="NAME"` keeps its `data-kept` fields until the server has carried it out.

import { dropDraft, keepDraft, readDraft } from "./drafts.js";

const fieldsOf = (form) => [...form.querySelectorAll("[data-kept]")];
const isTicked = (field) => field.matches("[type=radio], [type=checkbox]");

export function keepForm(form) {
  const fields = fieldsOf(form).filter((field) => !isTicked(field) || field.checked);
  const hasWords = fields.some((field) => ["text", "textarea"].includes(field.type) && field.value.trim());
  if (hasWords) keepDraft(form.dataset.draft, Object.fromEntries(fields.map(({ name, value }) => [name, value])));
  else dropDraft(form.dataset.draft);
}

// What a link fills in comes before the draft. `data-kept` may name the parameter that settles its field.
function restore(form) {
  const draft = readDraft(form.dataset.draft);
  const linked = new URLSearchParams(location.search);
  for (const field of draft ? fieldsOf(form) : []) {
    const value = draft[field.name];
    if (linked.has(field.dataset.kept || field.name)) continue;
    if (isTicked(field)) field.checked = field.value === value;
    else if (field.options) field.value = [...field.options].some((each) => each.value === value) ? value : field.value;
    else field.value ||= value ?? "";
  }
}

const restoreIn = (part) => part.querySelectorAll("form[data-draft]").forEach(restore);

const typedIn = new Set();
document.addEventListener("input", ({ target }) => {
  if (!target.matches("[data-kept]")) return;
  typedIn.add(target);
  keepForm(target.form);
});
// Another tab may have written over the draft, and a reload should bring back this one's words.
addEventListener("pagehide", () => {
  for (const { form, value } of typedIn) if (form && value && readDraft(form.dataset.draft)) keepForm(form);
});
document.addEventListener("reset", ({ target }) => dropDraft(target.dataset.draft));
document.addEventListener("replaced", ({ target }) => restoreIn(target));

// The server names the draft that it has carried out, in the address that it sends the browser to.
export const sentDraft = new URLSearchParams(location.hash.slice(1)).get("sent");
if (sentDraft) {
  dropDraft(sentDraft);
  history.replaceState(null, "", location.pathname + location.search);
}
restoreIn(document);
