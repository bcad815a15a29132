// A token that has just been made, which the server can't show again.

import { viewer } from "./session.js";

const [token, copier] = ["new-token", "copy-token"].map((id) => document.getElementById(id));

// A change of language, or revoking an older token, loads the page afresh. The tab holds the token meanwhile.
const CARRIED = `token of ${viewer}`;
const CARRIED_FOR = 60_000;
document.addEventListener("submit", ({ target: form, defaultPrevented }) => {
  const staysHere = form.matches("#preferences, [data-keeps-token]");
  if (!token.textContent || !staysHere || defaultPrevented) return;
  sessionStorage.setItem(CARRIED, JSON.stringify({ text: token.textContent, at: Date.now() }));
});

function takeCarried() {
  const carried = JSON.parse(sessionStorage.getItem(CARRIED));
  sessionStorage.removeItem(CARRIED);
  return carried?.at > Date.now() - CARRIED_FOR ? carried.text : "";
}

token.textContent ||= takeCarried();
document.getElementById("made").hidden = !token.textContent;

// console.js does the copying. A page on plain HTTP has no clipboard, and so gets no button.
if (token.textContent && navigator.clipboard) {
  copier.hidden = false;
  copier.focus();
  copier.addEventListener("click", () => (copier.lastElementChild.textContent = copier.dataset.done));
}
