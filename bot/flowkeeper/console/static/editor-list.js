// Lists the viewer's drafts, since nothing else leads back to one of a new file.

import { dropDraft } from "./drafts.js";
import { draftsOf } from "./editor-drafts.js";

const section = document.getElementById("drafts");

function show() {
  const items = [];
  for (const { name, file, draft } of draftsOf(section.dataset.address)) {
    const existing = document.querySelector(`[data-file="${CSS.escape(file)}"] a`);
    const isProposed = draft.text === draft.proposed?.text && !draft.steps.length;
    // A new role is kept for flows to use only until its pull request is merged.
    if (existing && isProposed) {
      dropDraft(name);
      continue;
    }
    const item = section.querySelector("template").content.firstElementChild.cloneNode(true);
    Object.assign(item.querySelector("a"), { href: existing?.href ?? draft.page, textContent: file });
    item.querySelector(".badge").hidden = !isProposed;
    item.querySelector("button").onclick = ({ target }) => {
      if (confirm(target.dataset.question)) dropDraft(name);
      show();
    };
    items.push(item);
  }
  section.querySelector("ul").replaceChildren(...items);
  section.hidden = !items.length;
}

show();
addEventListener("pageshow", show);
addEventListener("storage", show);
