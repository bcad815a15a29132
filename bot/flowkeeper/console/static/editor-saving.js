// The dialog that turns the draft into a pull request.

import { keepDraft } from "./drafts.js";
import { draftsOf } from "./editor-drafts.js";
import { Failure, address, draft, finishTyping, flush, post, refusedField, roles, showState } from "./editor-state.js";
import { byId, showMessage, text } from "./editor-view.js";

const [dialog, proposal, saved] = ["saving", "proposal", "saved"].map(byId);
const submit = proposal.querySelector("button");

// Once every edit is in the file.
async function attempt(work) {
  submit.ariaDisabled = true;
  byId("unsent").textContent = "";
  try {
    finishTyping();
    const outage = await flush();
    if (outage) throw outage;
    await work();
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    showMessage(byId("unsent"), error.message);
    // The way to sign in is behind the dialog.
    if (error.status === 401) dialog.close();
  } finally {
    submit.ariaDisabled = null;
    showState();
  }
}

function showPull(html) {
  saved.innerHTML = html;
  proposal.hidden = saved.querySelector(".empty") !== null;
  if (proposal.hidden) saved.querySelector("a").focus();
}

async function lookAtEarlierPull() {
  const hasChanged = (sent) => roles().some((role) => role.file === sent.file && JSON.stringify(role) !== JSON.stringify(sent));
  const isCurrent = draft.proposed.text === text.value && !draft.proposed.roles.some(hasChanged);
  showPull(await post("saved", { number: draft.proposed.number, is_current: isCurrent }));
  // It was closed, so the text is a draft again.
  if (isCurrent && !proposal.hidden) draft.proposed = null;
}

async function save() {
  // The file would lack what that field shows.
  if (refusedField()) throw new Failure(refusedField().dataset.refusal, 422);
  const fields = { text: text.value, title: proposal.subject.value, note: proposal.note.value, roles: roles() };
  showPull(await post("save", { ...fields, proposed: draft.proposed?.text }));
  const { dataset } = saved.firstElementChild;
  const number = Number(dataset.pull);
  const isIncluded = ({ file }) => dataset.roles.split(" ").some((role) => file === `agents/${role}.md`);
  draft.proposed = { number, text: fields.text, roles: fields.roles.filter(isIncluded) };
  for (const { name, draft: role } of draftsOf(address).filter(isIncluded)) {
    keepDraft(name, { ...role, proposed: { number, text: role.text, roles: [] } });
  }
}

byId("propose").onclick = () => {
  finishTyping();
  showPull("");
  byId("unsent").textContent = "";
  dialog.showModal();
  if (draft.proposed) attempt(lookAtEarlierPull);
};

proposal.oninput = showState;
proposal.onsubmit = (event) => {
  event.preventDefault();
  if (!submit.ariaDisabled) attempt(save);
};
