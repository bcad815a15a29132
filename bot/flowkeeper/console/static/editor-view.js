// Puts the server's answer on the page without taking a click, a key or the focus from the person.

export const byId = (id) => document.getElementById(id);
export const [text, inspector] = ["text", "inspector"].map(byId);

let latestForm = inspector.innerHTML;
let press = null;

// A button that is replaced between the press and the release gets no click.
export const pointerReleased = () => press;

document.addEventListener("pointerdown", ({ target, button }) => {
  // An open list keeps the release to itself.
  if (press || button || target.closest("select")) return;
  const listening = new AbortController();
  press = new Promise((resolve) => {
    const release = () => {
      listening.abort();
      press = null;
      setTimeout(resolve);
    };
    for (const name of ["pointerup", "pointercancel", "blur"]) addEventListener(name, release, { signal: listening.signal });
  });
});

export function draw(part, html) {
  if (part.drawn === html && ["status", "toolbar"].includes(part.role)) return;
  const focused = part.contains(document.activeElement) && document.activeElement.id;
  const wasOpen = byId("more")?.open;
  part.innerHTML = part.drawn = html;
  if (wasOpen && byId("more")) byId("more").open = true;
  if (focused) byId(focused)?.focus();
}

// Between backticks is code, which keeps its own direction in an Arabic sentence.
export function showMessage(part, message) {
  const code = (textContent) => Object.assign(document.createElement("code"), { textContent });
  part.replaceChildren(...message.split(/`([^`]+)`/).map((piece, index) => (index % 2 ? code(piece) : piece)));
}

function parsedForm() {
  return Object.assign(document.createElement("template"), { innerHTML: latestForm }).content;
}

// A form that is being filled in stays, and only its values follow the file.
export function drawForm(html, isInUse) {
  latestForm = html;
  const [old, fresh] = [inspector, parsedForm()].map((form) => form.querySelector("[data-stage]")?.dataset.stage);
  if (!(isInUse && old && old === fresh)) draw(inspector, html);
}

// An edit of one key can change another, and the file may take a value in another form than it was typed.
export function showValues(isAhead) {
  const form = parsedForm();
  const options = (field) => [...(field.options ?? [])].map((option) => option.value).join("\n");
  for (const field of inspector.querySelectorAll("input, select, textarea")) {
    const fresh = form.getElementById(field.id);
    if (!fresh || isAhead(field)) continue;
    if (options(field) !== options(fresh)) field.innerHTML = fresh.innerHTML;
    if (field.type === "checkbox") field.checked = fresh.checked;
    else if (field.value !== fresh.value) field.value = fresh.value;
  }
}

const lineHeight = () => parseFloat(getComputedStyle(text).lineHeight);

export function showText(fresh) {
  if (fresh === text.value) return;
  const [old, top] = [text.value.split("\n"), text.scrollTop];
  const changed = fresh.split("\n").findIndex((line, index) => line !== old[index]) * lineHeight();
  text.value = fresh;
  const isInView = changed < 0 || (changed >= top && changed < top + text.clientHeight - 60);
  text.scrollTop = isInView ? top : changed - text.clientHeight / 3;
}

export function numberLines() {
  byId("numbers").textContent = text.value.split("\n").map((_, index) => index + 1).join("\n");
  byId("numbers").scrollTop = text.scrollTop;
}

text.onscroll = () => (byId("numbers").scrollTop = text.scrollTop);

byId("findings").onclick = ({ target }) => {
  const number = Number(target.closest("[data-line]")?.dataset.line);
  if (!number) return;
  const lines = text.value.split("\n").slice(0, number);
  const end = lines.join("\n").length;
  text.focus();
  text.setSelectionRange(end - lines.at(-1).length, end);
  text.scrollTop = number * lineHeight() - text.clientHeight / 3;
};
