// A link works once, so the second half of a double click would be told that it is used up.
let sent = false;
addEventListener("pageshow", () => (sent = false));
document.getElementById("join").addEventListener("submit", (event) => {
  if (sent) event.preventDefault();
  sent = true;
});
