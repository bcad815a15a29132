// The file's text is the editor's whole state. The server makes each edit to it, and draws the result.
// editor-canvas.js asks for edits by an "edit" event.

const byId = (id) => document.getElementById(id);
const { address, file, commit, origin } = byId("editor").dataset;
const [text, inspector, proposal] = ["text", "inspector", "proposal"].map(byId);
const past = { undo: [], redo: [] };
const PAUSE = 350;

let shown = { text: text.value, selected: JSON.parse(inspector.firstElementChild.dataset.stage ?? "null") };
let saved = origin === "new" ? null : text.value;
let queue = Promise.resolve();
let unanswered = 0;
let typing = null;
let lastField = null;

async function post(action, fields) {
  const response = await fetch(`${address}/${action}`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ file, commit, ...fields }),
  }).catch(() => null);
  if (response?.ok) return response;
  const page = new DOMParser().parseFromString((await response?.text()) ?? "", "text/html");
  throw new Error(page.querySelector("[role=alert]")?.textContent ?? byId("refusal").dataset.offline);
}

// One at a time, each on the text that the last one left.
function inTurn(work) {
  finishTyping();
  byId("editor").ariaBusy = ++unanswered > 0;
  queue = queue
    .then(work)
    .catch((error) => (byId("refusal").textContent = error.message))
    .finally(() => {
      byId("editor").ariaBusy = --unanswered > 0;
      showState();
    });
}

async function send(edit, { field = null, isRecorded = true } = {}) {
  const sent = text.value;
  const turn = await (await post("edit", { text: sent, edit })).json();
  // What was typed into the file meanwhile is newer, and is sent next.
  if (text.value !== sent) return;
  if (isRecorded && turn.text !== shown.text) {
    if (!field || field !== lastField) past.undo.push(shown);
    past.redo.length = 0;
    lastField = field;
  }
  showText(turn.text);
  shown = { text: turn.text, selected: turn.selected };
  byId("refusal").textContent = "";
  for (const [id, html] of Object.entries(turn.parts)) {
    // The form that is being filled in already says what the file does.
    if (!(id === "inspector" && inspector.contains(field))) draw(byId(id), html);
  }
}

function draw(part, html) {
  if (part.drawn === html && part.role === "status") return;
  const focused = part.contains(document.activeElement) && document.activeElement.id;
  const wasOpen = byId("more")?.open;
  part.innerHTML = part.drawn = html;
  if (wasOpen && byId("more")) byId("more").open = true;
  if (focused) byId(focused)?.focus();
}

const lineHeight = () => parseFloat(getComputedStyle(text).lineHeight);

function showText(fresh) {
  if (fresh === text.value) return;
  const [old, top] = [text.value.split("\n"), text.scrollTop];
  const changed = fresh.split("\n").findIndex((line, index) => line !== old[index]) * lineHeight();
  text.value = fresh;
  const isInView = changed < 0 || (changed >= top && changed < top + text.clientHeight - 60);
  text.scrollTop = isInView ? top : changed - text.clientHeight / 3;
}

function showState() {
  byId("numbers").textContent = text.value.split("\n").map((_, index) => index + 1).join("\n");
  byId("numbers").scrollTop = text.scrollTop;
  byId("unsaved").hidden = text.value === saved;
  for (const way in past) byId(way).ariaDisabled = !past[way].length;
}

function finishTyping() {
  if (!typing) return;
  const { field, timer } = typing;
  clearTimeout(timer);
  typing = null;
  change(field);
}

function change(field) {
  if (field === text) return inTurn(() => send({ stage: shown.selected }, { field }));
  const stage = JSON.parse(field.closest("[data-stage]").dataset.stage);
  let value = field.type === "checkbox" ? field.checked : field.value;
  if ("number" in field.dataset && value) value = Number(value);
  // A stage's loop to itself has to follow its id, which may have changed since the form was drawn.
  const toSelf = field.selectedOptions?.[0].matches("[data-self]");
  const edit = toSelf ? { do: "loop", to: stage } : { do: field.dataset.do ?? "set", key: field.name, value };
  inTurn(async () => {
    try {
      await send({ ...edit, stage }, { field });
      field.ariaInvalid = null;
    } catch (error) {
      [field.ariaInvalid, field.dataset.refusal] = [true, error.message];
      throw error;
    }
  });
}

function travel(way, back) {
  inTurn(async () => {
    const [state, left] = [past[way].pop(), shown];
    if (!state) return;
    past[back].push(left);
    lastField = null;
    showText(state.text);
    await send({ stage: state.selected }, { isRecorded: false });
    byId("said").textContent = byId("said").drawn = byId(way).dataset.said;
  });
}

byId("editor").addEventListener("input", ({ target: field }) => {
  if (field.matches("select, [type=checkbox]")) return change(field);
  if (field === text) showState();
  if (typing?.field !== field) finishTyping();
  clearTimeout(typing?.timer);
  // Half of an id is no id.
  typing = { field, timer: field.name === "id" ? null : setTimeout(finishTyping, PAUSE) };
});
byId("editor").addEventListener("change", finishTyping);
byId("editor").addEventListener("edit", ({ detail: { edit, then } }) =>
  inTurn(async () => {
    // The form names its stage by a place that this edit may give to another.
    inspector.inert = true;
    await send(edit(shown.selected)).finally(() => (inspector.inert = false));
    then?.(shown.selected);
  }),
);

byId("undo").onclick = () => travel("undo", "redo");
byId("redo").onclick = () => travel("redo", "undo");
byId("refusal").onclick = ({ target }) => (target.textContent = "");
text.onscroll = () => (byId("numbers").scrollTop = text.scrollTop);

byId("findings").onclick = ({ target }) => {
  const number = Number(target.dataset.line);
  if (!number) return;
  const lines = text.value.split("\n").slice(0, number);
  const end = lines.join("\n").length;
  text.focus();
  text.setSelectionRange(end - lines.at(-1).length, end);
  text.scrollTop = number * lineHeight() - text.clientHeight / 3;
};

byId("propose").onclick = () => {
  finishTyping();
  proposal.hidden = text.value === saved && byId("saved").hasChildNodes();
  byId("saved").hidden = !proposal.hidden;
  byId("unsent").textContent = "";
  byId("saving").showModal();
};

proposal.onsubmit = (event) => {
  event.preventDefault();
  const button = proposal.querySelector("button");
  if (button.ariaDisabled) return;
  button.ariaDisabled = true;
  inTurn(async () => {
    const fields = { text: text.value, title: proposal.subject.value, note: proposal.note.value };
    try {
      // The file would lack what that field shows.
      const refused = inspector.querySelector("[aria-invalid=true]");
      if (refused) throw new Error(refused.dataset.refusal);
      byId("saved").innerHTML = await (await post("save", fields)).text();
      saved = fields.text;
      [proposal.hidden, byId("saved").hidden] = [true, false];
      byId("saved").querySelector("a").focus();
    } catch (error) {
      byId("unsent").textContent = error.message;
    }
    button.ariaDisabled = null;
  });
};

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

addEventListener("beforeunload", (event) => {
  if (typing || unanswered || text.value !== saved) event.preventDefault();
});
showState();
