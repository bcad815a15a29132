// Clocks that run between updates, and keeping what matters in view.

const firstSeen = new WeakMap();

function tick() {
  for (const clock of document.querySelectorAll("[data-seconds]")) {
    if (!firstSeen.has(clock)) firstSeen.set(clock, performance.now());
    const seconds = Number(clock.dataset.seconds) + Math.round((performance.now() - firstSeen.get(clock)) / 1000);
    clock.textContent = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
  }
}

// Only the list scrolls, where scrollIntoView would move the page too.
function centreCurrent(list) {
  const current = list?.querySelector("[aria-current]");
  if (!current) return;
  const [inner, outer] = [current.getBoundingClientRect(), list.getBoundingClientRect()];
  list.scrollBy(
    inner.left - outer.left - (outer.width - inner.width) / 2,
    inner.bottom > outer.bottom || inner.top < outer.top ? inner.top - outer.top - outer.height / 3 : 0,
  );
}

const graph = document.getElementById("run-graph");
const currentStage = () => graph?.querySelector("[aria-current]")?.id;
let followed = currentStage();

document.addEventListener("replaced", () => {
  tick();
  if (currentStage() !== followed) centreCurrent(graph);
  followed = currentStage();
});

for (const list of document.querySelectorAll("#run-graph, #run-tabs, .run-index")) centreCurrent(list);
tick();
setInterval(tick, 1000);
