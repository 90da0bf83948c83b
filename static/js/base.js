// What any page may ask for in its markup.

// <button data-copy="ID" data-done="Copied"> copies the value of that input.
document.addEventListener("click", async (event) => {
  const button = event.target.closest("[data-copy]");
  if (!button) return;
  const source = document.getElementById(button.dataset.copy);
  source.select();
  // Only HTTPS and loopback pages have the clipboard API.
  if (navigator.clipboard) await navigator.clipboard.writeText(source.value);
  else document.execCommand("copy");
  button.textContent = button.dataset.done;
});

// <button data-confirm="Sure?"> asks before it sends its form.
document.addEventListener("click", (event) => {
  const question = event.target.closest("[data-confirm]")?.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

// The second half of a double click would send a form again, or press whatever the next page has there.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("form button")?.type === "submit") event.preventDefault();
});

// <div id="…" data-refresh> is replaced by its new self until that has no data-refresh; then the page reloads,
// unless that would wipe what is being typed into a form.
let typed = false;
addEventListener("input", ({ target }) => (typed ||= target.form?.method === "post" && target.matches("textarea, [type=text]")));

async function refresh(id) {
  try {
    const page = new DOMParser().parseFromString(await (await fetch(location.href)).text(), "text/html");
    const fresh = page.getElementById(id);
    const shown = document.getElementById(id);
    if (!fresh?.hasAttribute("data-refresh")) return typed ? shown.replaceWith(fresh ?? "") : location.reload();
    if (!shown.contains(document.activeElement)) shown.replaceWith(fresh);
  } catch {
    // The server is restarting or the network is down: ask again.
  }
  setTimeout(refresh, 1000, id);
}
for (const live of document.querySelectorAll("[data-refresh]")) setTimeout(refresh, 500, live.id);
