// The form that starts a run shows only what the chosen flow has a use for.

const form = document.getElementById("start");

function offer(select, isOffered) {
  for (const option of select.options) option.hidden = Boolean(option.value) && !isOffered(option.value);
  if (select.selectedOptions[0].hidden) select.value = "";
  select.closest("label").hidden = [...select.options].every((option) => option.hidden || !option.value);
}

function show() {
  const { flow, size, depth } = form.elements;
  const chosen = flow.selectedOptions[0].dataset;
  for (const about of form.querySelectorAll("[data-flow]")) about.hidden = about.dataset.flow !== flow.value;
  offer(size, (name) => chosen.sizes?.split(" ").includes(name));
  offer(depth, () => "deep" in chosen);
}

if (form) {
  form.elements.flow.addEventListener("change", show);
  show();
}
