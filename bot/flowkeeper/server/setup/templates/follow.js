// Not a reload, which would end on the browser's or a proxy's error page while the service restarts.
while (document.querySelector("[data-waiting]")) {
  await new Promise((resolve) => setTimeout(resolve, 3000));
  if (document.hidden) continue;
  try {
    const answer = await fetch(location.href, { signal: AbortSignal.timeout(60_000) });
    if (answer.status >= 500 || !answer.headers.has("{{ own_header }}")) continue;
    const fresh = new DOMParser().parseFromString(await answer.text(), "text/html").querySelector("main");
    if (!fresh.isEqualNode(document.querySelector("main"))) document.querySelector("main").replaceWith(fresh);
  } catch {
    continue;
  }
}
