// The viewer's drafts of a repository's flows and roles. editor-state.js says what one holds.

import { draftNames, readDraft } from "./drafts.js";

export const draftName = (address, file) => `editor ${address} ${file}`;

export function draftsOf(address) {
  const prefix = draftName(address, "");
  return draftNames()
    .filter((name) => name.startsWith(prefix))
    .sort()
    .map((name) => ({ name, file: name.slice(prefix.length), draft: readDraft(name) }));
}

// As the server takes them, so that a flow can use them and be saved with them.
export function newRoles(address) {
  return draftsOf(address)
    .filter(({ file, draft }) => draft.isNew && file.startsWith("agents/"))
    .map(({ file, draft }) => ({
      file,
      text: draft.text,
      edits: draft.steps.filter((step) => step.from === "form").map((step) => step.edit),
    }));
}
