// Adding, ordering and joining stages, by mouse, touch or keyboard. editor.js makes the edits.

const byId = (id) => document.getElementById(id);
const stages = () => [...document.querySelectorAll(".stage")];
const indexOf = (element) => Number(element.closest(".stage").dataset.index);
const focusStage = (index) => byId(index === null ? "settings" : `stage-${index}`)?.focus();
const focusForm = () => byId("inspector").querySelector("input")?.focus();
const SELECTED = "selected";

// The stage whose failure loop waits for its target to be chosen.
let aiming = null;
let justDragged = false;

// SELECTED is the stage that is selected when the edit's turn comes, so that quick keys act on the right one.
// `by` counts from there.
function ask(edit, then) {
  byId("editor").dispatchEvent(new CustomEvent("edit", { detail: { edit, then } }));
}

function aim(from) {
  aiming = from;
  byId("canvas").classList.toggle("aiming", from !== null);
  byId("aiming").textContent = from === null ? "" : byId("aiming").dataset.hint;
  if (from !== null) focusStage(from);
}

function shift(by, then) {
  ask({ do: "move", stage: SELECTED, by }, then);
}

const remove = () => ask({ do: "remove", stage: SELECTED }, focusStage);

document.addEventListener("click", ({ target, detail: clicks }) => {
  const button = target.closest("button");
  if (!button || justDragged) return;
  const from = aiming;
  aim(null);
  if (button.matches(".stage *")) {
    const stage = indexOf(button);
    if (from !== null) ask({ do: "loop", stage: from, to: stage }, focusStage);
    else if (button.matches(".handle")) aim(stage);
    else ask({ stage }, clicks ? reveal : focusForm);
  } else if (button.dataset.add) {
    ask({ do: "add", value: button.dataset.add, stage: SELECTED, by: 1 }, focusStage);
  } else if (button.id === "settings") ask({ stage: null }, clicks ? reveal : focusForm);
  else if (button.id === "earlier") shift(-1);
  else if (button.id === "later") shift(1);
  else if (button.id === "remove") remove();
  else if (button.dataset.create) {
    byId("new-role").called.value = button.dataset.create;
    byId("new-role").requestSubmit();
  }
});

byId("new-role").onsubmit = ({ target }) => (target.back.value = location.pathname + location.search);

// On a phone the form is below the stages.
function reveal() {
  byId("subject").scrollIntoView({ block: "nearest" });
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  const by = { ArrowUp: -1, ArrowDown: 1 }[key];
  const along = { ArrowLeft: -1, ArrowRight: 1 }[key] * (document.dir === "rtl" ? -1 : 1) || by;
  if (key === "Escape" && aiming !== null) aim(null);
  else if (key === "Escape" && target.closest(".inspector")) byId("canvas").querySelector("[aria-pressed=true]")?.focus();
  else if (target.matches(".chip") && along) {
    const next = along > 0 ? target.nextElementSibling : target.previousElementSibling;
    if (next) [target.tabIndex, next.tabIndex] = [-1, 0];
    next?.focus();
  } else if (target.matches(".face") && by && !event.altKey) focusStage(indexOf(target) + by);
  else if (target.matches(".face") && (by || key === "Delete" || key === "Backspace")) {
    const stage = indexOf(target);
    if (target.ariaPressed !== "true") ask({ stage });
    if (by) shift(by, focusStage);
    else remove();
  } else return;
  event.preventDefault();
});

// What a drag would do if it ended here: the stage under a loop, or the gap for a stage.
function landing(isLoop, { clientX: x, clientY: y }) {
  const board = byId("canvas").getBoundingClientRect();
  if (x < board.left || x > board.right || y < board.top || y > board.bottom + 40) return null;
  const boxes = stages().map((stage) => stage.getBoundingClientRect());
  if (!isLoop) return boxes.filter((box) => box.top + box.height / 2 < y).length;
  const under = boxes.findIndex((box) => box.top - 8 <= y && y <= box.bottom + 8);
  return under < 0 ? null : under;
}

function mark(isLoop, to) {
  stages().forEach((stage, index, all) => {
    stage.classList.toggle("target", isLoop && index === to);
    stage.classList.toggle("before", !isLoop && index === to);
    stage.classList.toggle("after", !isLoop && to === all.length && index === to - 1);
  });
}

function follower(source, isLoop, down) {
  const element = document.createElement("div");
  element.className = isLoop ? "thread" : "chip ghost";
  if (!isLoop) element.textContent = (source.closest(".stage")?.querySelector(".name bdi") ?? source).textContent;
  document.body.append(element);
  const follow = ({ pageX, pageY }) => {
    const [x, y] = [pageX - down.pageX, pageY - down.pageY];
    const at = isLoop ? down : { pageX, pageY };
    Object.assign(element.style, { left: `${at.pageX}px`, top: `${at.pageY}px` });
    if (isLoop) Object.assign(element.style, { width: `${Math.hypot(x, y)}px`, rotate: `${Math.atan2(y, x)}rad` });
  };
  return { element, follow };
}

function drop(source, isLoop, to) {
  if (source.dataset.add) return ask({ do: "add", value: source.dataset.add, to }, focusStage);
  const stage = indexOf(source);
  ask(isLoop ? { do: "loop", stage, to } : { do: "move", stage, to: to > stage ? to - 1 : to }, focusStage);
}

document.addEventListener("pointerdown", (down) => {
  // A finger on anything else scrolls the page.
  const source = down.target.closest(down.pointerType === "touch" ? ".grip, .handle" : ".grip, .handle, .face, .chip");
  if (!source || down.button) return;
  const [isLoop, drag] = [source.matches(".handle"), new AbortController()];
  const listen = (name, listener) => document.addEventListener(name, listener, { signal: drag.signal });
  let shown = null;
  const end = () => {
    drag.abort();
    shown?.element.remove();
    mark(isLoop, null);
    source.closest(".stage")?.classList.remove("lifted");
    justDragged = shown !== null;
    setTimeout(() => (justDragged = false));
  };
  listen("pointermove", (move) => {
    if (!shown && Math.hypot(move.pageX - down.pageX, move.pageY - down.pageY) < 6) return;
    shown ??= follower(source, isLoop, down);
    shown.follow(move);
    source.closest(".stage")?.classList.toggle("lifted", !isLoop);
    mark(isLoop, landing(isLoop, move));
    scrollBy(0, move.clientY < 40 ? -16 : move.clientY > innerHeight - 40 ? 16 : 0);
  });
  listen("pointerup", (up) => {
    const to = shown && landing(isLoop, up);
    end();
    if (to !== null) drop(source, isLoop, to);
  });
  listen("pointercancel", end);
  listen("keydown", ({ key }) => key === "Escape" && end());
});

// Or Chromium takes a quick drag for a fling, and spends the next tap on stopping it.
byId("canvas").addEventListener("touchmove", (event) => event.target.closest(".grip, .handle") && event.preventDefault(), { passive: false });
