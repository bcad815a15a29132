// console.js does the copying. A page on plain HTTP has no clipboard, and so gets no button.

const copier = document.getElementById("copy-token");
if (copier && navigator.clipboard) {
  copier.hidden = false;
  copier.focus();
  copier.addEventListener("click", () => (copier.lastElementChild.textContent = copier.dataset.done));
}
