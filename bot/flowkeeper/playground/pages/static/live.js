// Keeps a page current without a reload. Within each [data-live] region, only the children whose
// HTML changed on the server are replaced, so typed text, selections and open <details> survive.

const POLL_MILLISECONDS = 700;
const regions = [...document.querySelectorAll("[data-live]")];
const servedHtml = new WeakMap();
let version = "";
let lastRefresh = Promise.resolve();

const parse = (html) => new DOMParser().parseFromString(html, "text/html");

function keepDetailsOpen(old, fresh) {
  const earlier = [...old.querySelectorAll("details")];
  const later = [...fresh.querySelectorAll("details")];
  const summary = (details) => details.querySelector("summary")?.textContent;
  later.forEach((details, index) => {
    const atSamePlace = earlier.length === later.length && earlier[index];
    const match = atSamePlace || earlier.find((each) => summary(each) === summary(details));
    if (match) details.open = match.open;
  });
}

function update(region, served) {
  const current = new Map([...region.children].map((child) => [child.id, child]));
  const wanted = [...served.children].map((fresh) => {
    const old = current.get(fresh.id);
    if (old && servedHtml.get(old) === fresh.outerHTML) return old;
    servedHtml.set(fresh, fresh.outerHTML);
    if (old) keepDetailsOpen(old, fresh);
    return fresh;
  });
  for (const child of current.values()) if (!wanted.includes(child)) child.remove();
  wanted.forEach((child, index) => {
    if (region.children[index] !== child) region.insertBefore(child, region.children[index] ?? null);
  });
}

async function fetchAndUpdate() {
  const reply = await fetch(location.pathname, { headers: { "If-None-Match": version } }).catch(() => null);
  document.getElementById("offline").hidden = reply !== null;
  if (reply?.status !== 200) return;
  const page = parse(await reply.text());
  version = reply.headers.get("ETag");
  document.title = page.title;
  for (const region of regions) update(region, page.getElementById(region.id));
}

// One at a time, so that an older page never overwrites a newer one.
const refresh = () => (lastRefresh = lastRefresh.then(fetchAndUpdate).catch(console.error));

async function poll() {
  if (!document.hidden) await refresh();
  setTimeout(poll, POLL_MILLISECONDS);
}

function showProblem(form, text) {
  const problem = Object.assign(document.createElement("p"), { className: "problem", textContent: text });
  problem.setAttribute("role", "alert");
  (form.querySelector("textarea") ?? form.lastElementChild).after(problem);
}

// A refusal is shown in the form, where what was typed is still there to correct.
async function send(form, submitter) {
  const body = new URLSearchParams(new FormData(form, submitter));
  form.querySelector(".problem")?.remove();
  const reply = await fetch(form.action, { method: "POST", body }).catch(() => null);
  if (!reply?.ok) {
    const refusal = reply && parse(await reply.text()).getElementById("refusal");
    return showProblem(form, refusal?.textContent ?? "The playground did not answer.");
  }
  form.reset();
  if (form.hasAttribute("data-in-place")) await refresh();
  else location.assign(`${reply.url}#readiness`);
}

// The comment is typed in the review form, where a refresh of the diff can't discard it.
function commentOnLine(button) {
  const form = document.getElementById("review");
  const name = button.dataset.line;
  if (!form.elements[name]) {
    const label = Object.assign(document.createElement("label"), { textContent: button.ariaLabel });
    label.append(Object.assign(document.createElement("textarea"), { name, rows: 2 }));
    document.getElementById("line-comments").before(label);
  }
  form.elements[name].focus();
}

if (regions.length) {
  for (const region of regions) for (const child of region.children) servedHtml.set(child, child.outerHTML);
  setTimeout(poll, POLL_MILLISECONDS);

  document.addEventListener("submit", async (event) => {
    const form = event.target;
    event.preventDefault();
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    await send(form, event.submitter).finally(() => (form.ariaBusy = null));
  });

  document.addEventListener("click", (event) => {
    if (event.target.dataset.line) commentOnLine(event.target);
  });

  document.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.target.form?.requestSubmit();
  });
}
