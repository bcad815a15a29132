// The editor's state is the file's text, and the steps that the server has yet to make on it. Both are the draft.
//
// A step has an `edit`, and is `from` the file's "text", the "form" or the "canvas". It stays first in line until
// the server has made it or refused it, so neither a lost connection nor a reload drops it or makes it twice.

import { dropDraft, keepDraft, readDraft, watchDraft } from "./drafts.js";
import { draftName, newRoles } from "./editor-drafts.js";
import { byId, draw, drawForm, inspector, numberLines, pointerReleased, showMessage, showText, showValues, text } from "./editor-view.js";
import { request } from "./session.js";

export const { address, file } = byId("editor").dataset;
const [name, proposal] = [draftName(address, file), byId("proposal")];
const isNew = byId("editor").dataset.origin === "new";
const PAUSE = 350;

// `proposed` is what its last pull request holds: the `number`, the `text`, and any new `roles`.
export const draft = { commit: byId("editor").dataset.commit, base: text.defaultValue, proposed: null };
const steps = [];
const past = { undo: [], redo: [] };
// What the canvas, the form and the findings were drawn from.
let shown = { text: draft.base, selected: JSON.parse(inspector.firstElementChild.dataset.stage ?? "null") };
let typing = null;
let lastField = null;
let isAbandoned = false;
let sending = null;
let outage = null;
let retry = { timer: null, count: 0 };
let kept = { json: "null", isStored: true };

export class Failure extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export const roles = () => (file.startsWith("flows/") ? newRoles(address) : []);

export async function post(action, fields) {
  const response = await request(`${address}/${action}`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ file, commit: draft.commit, roles: roles(), ...fields }),
    signal: AbortSignal.timeout(60_000),
  });
  const body = await response?.text().catch(() => undefined);
  const { offline, failed } = byId("stalled").dataset;
  if (body === undefined) throw new Failure(offline, 0);
  if (response.ok) return body;
  const said = new DOMParser().parseFromString(body, "text/html").querySelector("main [role=alert]")?.textContent;
  throw new Failure(said ?? `${failed} (${response.status})`, response.status);
}

function stepFor(field) {
  if (field === text) return { from: "text", field, edit: { stage: "selected" } };
  const stage = JSON.parse(field.closest("[data-stage]").dataset.stage);
  let value = field.type === "checkbox" ? field.checked : field.value;
  if ("number" in field.dataset && /^\d+$/.test(value)) value = Number(value);
  // A stage's loop to itself has to follow its id, which may have changed since the form was drawn.
  const toSelf = field.name === "onFail" && field.selectedOptions[0].matches("[data-self]");
  const edit = toSelf ? { do: "loop", to: stage } : { do: field.dataset.do ?? "set", key: field.name, value };
  return { from: "form", field, edit: { ...edit, stage } };
}

export function type(field) {
  if (typing?.field !== field) finishTyping();
  clearTimeout(typing?.timer);
  typing = { field, timer: "whole" in field.dataset ? null : setTimeout(finishTyping, PAUSE) };
  if (field.matches("select, [type=checkbox]")) finishTyping();
  else showState();
}

export function finishTyping() {
  if (!typing) return;
  const { field, timer } = typing;
  clearTimeout(timer);
  typing = null;
  // During an outage only a field's last value need wait.
  if (outage && !sending && steps.at(-1)?.field === field) steps.pop();
  ask(stepFor(field));
}

export const refusedField = () => inspector.querySelector("[aria-invalid=true]");

export function ask(step) {
  finishTyping();
  // A refusal stays until the person has seen it and done something else.
  if (!refusedField()) byId("refusal").textContent = "";
  steps.push(step);
  flush();
}

// Gives the failure that holds the steps up, or null once all are done.
export function flush() {
  if (steps.length) {
    sending ??= sendAll().finally(() => {
      sending = null;
      showState();
    });
  }
  showState();
  return sending;
}

async function sendAll() {
  clearTimeout(retry.timer);
  while (steps.length) {
    const [step] = steps;
    try {
      await send(step);
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      if (step !== steps[0]) continue;
      if (![413, 422].includes(error.status)) {
        retry.timer = setTimeout(flush, Math.min(1000 * 2 ** retry.count++, 15_000));
        return (outage = error);
      }
      showMessage(byId("refusal"), error.message);
      if (step.from === "form" && step.field) [step.field.ariaInvalid, step.field.dataset.refusal] = [true, error.message];
      step.then = null;
    }
    if (step !== steps[0]) continue;
    steps.shift();
    [outage, retry.count] = [null, 0];
    showState();
    step.then?.(shown.selected);
  }
  return null;
}

// The canvas names a stage as "selected", and a place `by` its distance from that one.
function resolved({ by, ...edit }) {
  const stage = edit.stage === "selected" ? shown.selected : edit.stage;
  return { ...edit, stage, ...(by && stage !== null && { to: Math.max(stage + by, 0) }) };
}

async function send(step) {
  if (!step.edit && !travel(step)) return;
  const sent = text.value;
  const turn = JSON.parse(await post("edit", { text: sent, edit: resolved(step.edit) }));
  await pointerReleased();
  if (step !== steps[0]) return;
  // What was typed into the file meanwhile is newer.
  if (text.value !== sent) return step.from === "text" ? undefined : send(step);
  if (!step.way && turn.text !== shown.text) {
    if (!step.field || step.field !== lastField) past.undo.push(shown);
    past.redo.length = 0;
    lastField = step.field;
  }
  showText(turn.text);
  shown = { text: turn.text, selected: turn.selected };
  if (step.field?.ariaInvalid) [step.field.ariaInvalid, byId("refusal").textContent] = [null, ""];
  const { inspector: form, ...parts } = turn.parts;
  drawForm(form, inspector.contains(step.field ?? null) || (step.field === text && inspector.contains(document.activeElement)));
  for (const [id, html] of Object.entries(parts)) draw(byId(id), html);
  if (step.way) byId("said").textContent = byId("said").drawn = byId(step.way).dataset.said;
}

// Puts the earlier or later text back, which leaves the step only to have it drawn.
function travel(step) {
  const state = past[step.way].pop();
  if (!state) return false;
  past[step.way === "undo" ? "redo" : "undo"].push(shown);
  lastField = null;
  showText(state.text);
  shown = { ...shown, selected: state.selected };
  step.edit = { stage: state.selected };
  return true;
}

export function go(way) {
  finishTyping();
  // An edit that the server fails on would otherwise hold up all the rest for good.
  if (way === "undo" && outage && steps.at(-1)?.edit?.do) {
    steps.pop();
    if (!steps.length) outage = null;
    showState();
  } else ask({ from: "text", way });
}

// Whether the field holds something that the file doesn't yet.
function isAhead(field) {
  const isBeingWritten = field === document.activeElement && field.matches("textarea, input:not([type=checkbox], [data-whole])");
  return isBeingWritten || field.ariaInvalid || [typing, ...steps].some((step) => step?.field === field);
}

const waiting = () => (typing ? [...steps, stepFor(typing.field)] : steps);
const hasEdits = () => waiting().some((step) => step.edit?.do);
const isUnsaved = () => hasEdits() || ![isNew ? null : draft.base, draft.proposed?.text].includes(text.value);
export const wouldLoseWork = () => isUnsaved() && !kept.isStored && !isAbandoned;

export function showState() {
  keep();
  numberLines();
  showValues(isAhead);
  byId("editor").ariaBusy = steps.length > 0 && !outage;
  byId("unsaved").hidden = !isUnsaved();
  byId("discard").hidden = !isUnsaved() && byId("outdated").hidden;
  byId("restored").hidden ||= !isUnsaved();
  byId("undo").ariaDisabled = !past.undo.length && !(outage && hasEdits());
  byId("redo").ariaDisabled = !past.redo.length;
  // An ended session has its own banner.
  const said = outage && outage.status !== 401 ? `${outage.message} ${byId("stalled").dataset.waiting}` : "";
  if (byId("stalled").textContent !== said) byId("stalled").textContent = said;
  const isUnchecked = Boolean(outage) || (text.value !== shown.text && !waiting().length);
  [byId("findings").hidden, byId("unchecked").hidden] = [isUnchecked, !isUnchecked];

  // The form and the canvas name a stage by its place, which a waiting step may give to another.
  const mayMove = steps.some((step) => step.from === "text" || (step.from === "canvas" && step.edit.do));
  const isStale = (Boolean(outage) && mayMove) || steps.some((step) => step.isRestored);
  inspector.inert = isStale || steps.some((step) => step.from === "canvas");
  byId("board").inert = byId("subject").inert = isStale;
  text.readOnly = Boolean(outage) && hasEdits();
}

function keep() {
  // A new role outlasts its pull request, since a flow may need it before that is merged.
  const isWanted = isUnsaved() || (isNew && file.startsWith("agents/"));
  const value = isWanted ? {
    ...draft,
    isNew,
    page: location.pathname + location.search,
    text: text.value,
    selected: shown.selected,
    steps: waiting().filter((step) => step.edit && step.from !== "text").map(({ from, edit }) => ({ from, edit })),
    title: proposal.subject.value === proposal.subject.defaultValue ? null : proposal.subject.value,
    note: proposal.note.value,
  } : null;
  const json = JSON.stringify(value);
  // A tab that changes nothing leaves another tab's draft alone.
  if (json === kept.json || isAbandoned) return;
  kept = { json, isStored: !value || keepDraft(name, value) };
  if (!value) dropDraft(name);
}

// The next edit here would write over the other tab's.
watchDraft(name, (theirs) => {
  const work = (each) => JSON.stringify([each?.text, each?.steps]);
  if (!kept.isStored || work(theirs) === work(JSON.parse(kept.json))) return;
  isAbandoned = true;
  byId("superseded").showModal();
});

export function discard() {
  isAbandoned = true;
  dropDraft(name);
  if (isNew) location.replace(byId("to-list").href);
  else location.reload();
}

export function restore() {
  text.value = draft.base;
  const left = readDraft(name);
  const isSpent = left && !left.steps.length && (isNew ? left.text === left.base && !left.proposed : left.text === draft.base);
  if (isSpent) dropDraft(name);
  if (!left || isSpent) return showState();
  if (!(isNew && left.isNew) && ![left.base, left.proposed?.text].includes(draft.base)) {
    // Saving is then refused, and doesn't undo someone else's change.
    Object.assign(draft, { commit: left.commit, base: left.base });
    byId("outdated").hidden = false;
  }
  draft.proposed = left.proposed;
  shown = { text: draft.base, selected: left.selected };
  text.value = left.text;
  [proposal.subject.value, proposal.note.value] = [left.title ?? proposal.subject.defaultValue, left.note];
  byId("restored").hidden = false;
  const redraw = { from: "text", edit: { stage: "selected" } };
  steps.push(...[redraw, ...left.steps].map((step) => ({ ...step, isRestored: true })));
  flush();
}
