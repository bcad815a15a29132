// Who is signed in, and what a page does once they no longer are.

// Undefined on a page that nobody is signed in to.
export const { viewer } = document.body.dataset;
const ended = document.getElementById("session-ended");

// Like fetch, but it gives null when there is no connection, and offers to sign in when the session has ended.
export async function request(address, options) {
  const response = await fetch(address, options).catch(() => null);
  if (response?.ok || response?.status === 401) {
    ended.querySelector("a").href = `/sign-in?next=${encodeURIComponent(location.pathname + location.search)}`;
    ended.hidden = response.ok;
  }
  return response;
}
