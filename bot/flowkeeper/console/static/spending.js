// The chart is one stop for the Tab key, and the arrow keys move along its days.

document.querySelector(".plot ol")?.addEventListener("keydown", (event) => {
  const { target: day, currentTarget: days } = event;
  const [before, after] = document.dir === "rtl" ? ["ArrowRight", "ArrowLeft"] : ["ArrowLeft", "ArrowRight"];
  const next = {
    [before]: day.previousElementSibling,
    [after]: day.nextElementSibling,
    Home: days.firstElementChild,
    End: days.lastElementChild,
  }[event.key];
  if (!next || event.altKey || event.metaKey) return;
  event.preventDefault();
  day.tabIndex = -1;
  next.tabIndex = 0;
  next.focus();
});
