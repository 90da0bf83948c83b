// The panes of text. Their HTML comes from the server, which escapes all that it did not write.

import { byId, element, say } from "./page.js";
import { insist } from "./server.js";

const LEAF = 6000;
// A context of a few lines stands under the task, and takes no pane from the response.
const BRIEF = 300;
let shown;
let raw = false;
// The long context that was fetched last: {key, text, html}.
let longContext = {};
// What the context pane holds, so that a contract stays where it was scrolled to.
let contextKey;

const prose = (id) => byId(id).lastElementChild;

function fill(id, text, html) {
  const box = prose(id);
  byId(id).hidden = !text.trim();
  box.classList.toggle("raw", raw);
  if (!raw) box.innerHTML = html;
  else if (id === "context") box.replaceChildren(...text.match(/[^]{1,6000}.*\n?|$/g).map((part) => element("div", {}, part)));
  else {
    box.replaceChildren(element("span", {}, text));
    box.firstChild.dataset.at = 0;
  }
}

// Group a document's blocks into leaves, which the browser lays out only when they come into view.
function bind(box) {
  const leaves = [];
  let size = LEAF;
  for (const block of [...box.childNodes]) {
    if (size >= LEAF) {
      leaves.push(element("div", { className: "leaf" }));
      size = 0;
    }
    size += block.textContent.length;
    leaves.at(-1).append(block);
  }
  box.append(...leaves);
}

async function showContext({ item, html }) {
  const key = `${raw} ${html.document ?? item.context}`;
  if (key === contextKey) return;
  contextKey = key;
  byId("source").scrollTop = 0;
  if (!html.document) return fill("context", item.context, html.context);
  if (longContext.key !== html.document) {
    byId("context").hidden = false;
    prose("context").replaceChildren(element("p", { className: "absent" }, say("loading")));
    const { data } = await insist(`${item.token}/context/`, undefined, () => key === contextKey);
    if (!data || key !== contextKey) return;
    longContext = { key: html.document, ...data };
  }
  fill("context", longContext.text, longContext.html);
  bind(prose("context"));
}

export function showTexts(step) {
  const { item, html } = (shown = step);
  const pair = item.responses.length > 1;
  const sourced = Boolean(html.document) || item.context.length > BRIEF;
  Object.assign(byId("texts"), { className: `texts${pair ? " pair" : ""}${sourced ? " sourced" : ""}`, scrollTop: 0 });
  // Beside a context the task stands above the response, and stays in view while the contract scrolls.
  byId(sourced ? "subject" : "source").prepend(byId("prompt"));
  byId("source").hidden = !sourced && !(item.prompt + item.context).trim();
  byId("subject").scrollTop = 0;
  fill("prompt", item.prompt, html.prompt);
  fill("reference", item.reference, html.reference);
  byId("response-1").hidden = true;
  item.responses.forEach((text, index) => {
    const id = `response-${index}`;
    fill(id, text, html.responses[index]);
    byId(id).hidden = false;
    byId(id).firstElementChild.textContent = say(pair ? `response-${"ab"[index]}` : "response");
    if (!text.trim()) prose(id).replaceChildren(element("p", { className: "absent" }, say("empty")));
  });
  showContext(step);
}

export function toggleRaw() {
  raw = !raw;
  document.querySelector("[data-do=raw]").ariaPressed = raw;
  showTexts(shown);
}

export function scrollTexts(direction, { context }) {
  const panes = [byId(context ? "source" : "subject"), byId("texts"), document.scrollingElement];
  const pane = panes.find((box) => box.scrollHeight > box.clientHeight + 1);
  pane?.scrollBy({ top: direction * 0.8 * pane.clientHeight });
}
