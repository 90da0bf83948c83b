// <form data-busy="Uploading…"> says so on the pressed button, and takes no second click.
for (const form of document.querySelectorAll("form[data-busy]")) {
  form.addEventListener("submit", (event) => {
    if (form.ariaBusy) return event.preventDefault();
    const button = event.submitter;
    const label = button.textContent;
    form.ariaBusy = "true";
    button.textContent = form.dataset.busy;
    // The browser's Back button shows the page as it was left.
    addEventListener("pageshow", () => ([form.ariaBusy, button.textContent] = [null, label]), { once: true });
  });
}

// The server cuts an oversized upload off unread, which a browser shows as a broken connection.
for (const input of document.querySelectorAll("input[data-limit]")) {
  input.addEventListener("change", () => {
    const size = [...input.files].reduce((sum, file) => sum + file.size, 0);
    input.setCustomValidity(size > Number(input.dataset.limit) ? input.dataset.tooLarge : "");
    input.reportValidity();
  });
}

// <form data-guard> asks before the page is left with changes that were not saved.
for (const form of document.querySelectorAll("form[data-guard]")) {
  let unsaved = "unsaved" in form.dataset;
  form.addEventListener("input", () => (unsaved = true));
  form.addEventListener("submit", () => (unsaved = false));
  addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
}

// Sheets with the same headers are mapped once: a choice goes to the columns of that name that were read alike.
const columns = [...document.querySelectorAll("select[data-column]")];
for (const select of columns) {
  select.dataset.was = select.value;
  select.addEventListener("change", () => {
    const { column, was } = select.dataset;
    for (const same of columns.filter(({ dataset }) => dataset.column === column && dataset.was === was)) {
      // Only downward, so that a later sheet can differ.
      if (columns.indexOf(same) >= columns.indexOf(select)) same.value = same.dataset.was = select.value;
    }
  });
}

// The server searches a stretch of the study at a time. This asks for further stretches until a page is full.
const found = document.getElementById("found");

async function fill(wanted) {
  let more;
  while ((more = document.getElementById("more")).dataset.page && wanted > found.rows.length) {
    const link = more.querySelector("a");
    if (link.ariaBusy) return;
    const label = link.textContent;
    [link.ariaBusy, link.textContent] = ["true", more.dataset.busy];
    const reply = await fetch(link.href).catch(() => null);
    const page = reply?.ok && new DOMParser().parseFromString(await reply.text(), "text/html");
    if (!page || !page.getElementById("more")) return ([link.ariaBusy, link.textContent] = [null, label]);
    found.append(...page.getElementById("found").rows);
    more.replaceWith(page.getElementById("more"));
  }
}

if (found) {
  const size = Number(document.getElementById("more").dataset.page);
  fill(size);
  document.addEventListener("click", (event) => {
    if (!event.target.closest("#more a")) return;
    event.preventDefault();
    fill(found.rows.length + size);
  });
}
