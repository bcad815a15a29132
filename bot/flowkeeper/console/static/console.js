// What every page shares. Each page also works without it, but for being live.

import { draftNames, handOver } from "./drafts.js";
import "./form-drafts.js";

const language = document.documentElement.lang === "ar" ? "ar-u-nu-latn" : "en";
const relative = new Intl.RelativeTimeFormat(language, { numeric: "auto" });
const exact = new Intl.DateTimeFormat(language, { dateStyle: "medium", timeStyle: "short" });
const UNITS = [["day", 86400], ["hour", 3600], ["minute", 60]];
const midnight = (at) => new Date(at).setHours(0, 0, 0, 0);

function tellTimes() {
  for (const element of document.querySelectorAll("time[datetime]")) {
    const at = new Date(element.dateTime);
    const seconds = (at - Date.now()) / 1000;
    const [unit, size] = UNITS.find(([, size]) => Math.abs(seconds) >= size) ?? ["second", Infinity];
    const isFar = Math.abs(seconds) > 14 * 86400;
    // "Yesterday" and "in 3 days" are about the calendar.
    const amount = unit === "day" ? Math.round((midnight(at) - midnight(Date.now())) / 1000 / size) : Math.trunc(seconds / size);
    element.textContent = isFar ? exact.format(at) : relative.format(amount, unit);
    element.title = exact.format(at);
  }
}

// What someone has typed, opened, scrolled or focused outlives the new HTML, if its element has an id or is a link.
function replace(part, html) {
  const focused = part.contains(document.activeElement) ? document.activeElement : null;
  const before = [...part.querySelectorAll("[id]")].map((old) => [old, old.scrollTop, old.scrollLeft]);
  part.innerHTML = html;
  for (const [old, top, left] of before) {
    const fresh = document.getElementById(old.id);
    if (!fresh) continue;
    if (old.matches("details")) fresh.open = old.open;
    if (old.matches("textarea, input:not([type=hidden]), select")) fresh.replaceWith(old);
    else fresh.scrollTo(left, top);
  }
  const link = focused?.href && [...part.querySelectorAll("a")].find((each) => each.href === focused.href);
  (focused?.id ? document.getElementById(focused.id) : link || null)?.focus({ preventScroll: true });
  part.dispatchEvent(new Event("replaced", { bubbles: true }));
}

const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

// The server answers when it has news, or after 20 seconds. Any other answer, or none, is an outage.
async function askForNews(address, seen) {
  const asking = new AbortController();
  const giveUp = () => asking.abort();
  const timer = setTimeout(giveUp, 35_000);
  document.addEventListener("visibilitychange", giveUp);
  try {
    return await (await fetch(address, { headers: { "flowkeeper-seen": seen }, signal: asking.signal })).json();
  } catch {
    return null;
  } finally {
    clearTimeout(timer);
    document.removeEventListener("visibilitychange", giveUp);
  }
}

async function follow(address) {
  let seen = "";
  let failures = 0;
  for (;;) {
    // A browser has six connections to a host, so a tab that nobody sees gives its own back.
    if (document.hidden) await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
    const news = await askForNews(address, seen);
    if (news?.refused) return location.reload();
    // After a failure it asks for everything, which is answered at once.
    seen = news?.seen ?? "";
    failures = seen || document.hidden ? 0 : failures + 1;
    document.getElementById("offline").hidden = failures < 2;
    for (const [id, html] of Object.entries(news?.parts ?? {})) {
      const part = document.getElementById(id);
      if (part) replace(part, html);
    }
    tellTimes();
    await pause(Math.min(500 * 2 ** failures, 5000));
  }
}

function closeMenus(except) {
  for (const menu of document.querySelectorAll(".menu[open]")) if (!menu.contains(except)) menu.open = false;
}

document.addEventListener("click", ({ target }) => {
  closeMenus(target);
  const copied = document.getElementById(target.closest("[data-copy]")?.dataset.copy);
  if (copied) navigator.clipboard?.writeText(copied.value ?? copied.textContent);
});
document.addEventListener("keydown", ({ key, target }) => {
  if (key !== "Escape") return;
  target.closest(".menu[open]")?.querySelector("summary").focus();
  closeMenus(null);
});
document.addEventListener("focusin", ({ target }) => closeMenus(target));
// On Windows and Linux an arrow changes a closed list, which would load a page for each option passed.
document.addEventListener("keydown", (event) => {
  if (!event.target.matches("select[data-submit]") || !/^Arrow/.test(event.key) || !event.target.showPicker) return;
  event.preventDefault();
  event.target.showPicker();
});
document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-submit]")) target.form.requestSubmit();
});
// A second press would drop the answer to the first, which may hold a token that is shown only once.
const pressed = new WeakSet();
document.addEventListener("submit", (event) => {
  const { submitter: button, target: form } = event;
  if (!button || form.getAttribute("method") !== "post" || event.defaultPrevented) return;
  const question = button.dataset.confirm;
  if (pressed.has(button) || (question && !confirm(question))) return event.preventDefault();
  pressed.add(button);
  // The person may stop the page from loading, and try again.
  setTimeout(() => pressed.delete(button), 10_000);
});
document.getElementById("sign-out")?.addEventListener("submit", (event) => {
  if (draftNames().length && !confirm(event.target.dataset.question)) event.preventDefault();
  // Once the session has ended, so that the other tabs, which then reload, find it so.
  else addEventListener("pagehide", () => handOver(""));
});
// A theme needs no new page, so all that this one shows stays.
document.getElementById("preferences").addEventListener("submit", (event) => {
  const { submitter: chosen, target: form } = event;
  if (chosen.name !== "theme") return;
  event.preventDefault();
  document.documentElement.dataset.theme = chosen.value;
  for (const button of form.elements.theme) button.ariaPressed = button === chosen;
  const body = new URLSearchParams({ theme: chosen.value });
  fetch(form.action, { method: "POST", body, redirect: "manual", keepalive: true }).catch(() => null);
});

tellTimes();
setInterval(tellTimes, 20_000);
const live = document.querySelector("[data-live]");
if (live) follow(live.dataset.live);
