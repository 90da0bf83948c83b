// Passages marked as evidence. Offsets count code points of the response as served, as Python does.

import { byId, element, say } from "./page.js";

const length = (text) => [...text].length;
const pane = (response) => document.querySelector(`[data-response="${response}"]`);
const runsOf = (response) => [...pane(response).querySelectorAll("[data-at]")];

// The offsets at which a run starts and ends. An escape, such as \n, or a formula is longer than what it shows.
function extent(run) {
  const start = Number(run.dataset.at);
  return [start, Number(run.dataset.end ?? start + length(run.textContent))];
}

// A part of a formula takes all of it.
function offsetIn(run, node, offset, closing) {
  const before = new Range();
  before.setStart(run, 0);
  before.setEnd(node, offset);
  const [start, end] = extent(run);
  const passed = length(before.toString());
  if (passed === length(run.textContent)) return end;
  return run.dataset.end && passed ? (closing ? end : start) : start + passed;
}

// What is selected of a response, as {response, start, end, out_of} without the spaces at its ends, or null.
export function selectedPassage(responses) {
  const selection = getSelection();
  if (selection.isCollapsed) return null;
  const range = selection.getRangeAt(0);
  for (const [response, text] of responses.entries()) {
    const pieces = runsOf(response)
      .filter((run) => range.intersectsNode(run))
      .map((run) => [
        run.contains(range.startContainer) ? offsetIn(run, range.startContainer, range.startOffset) : extent(run)[0],
        run.contains(range.endContainer) ? offsetIn(run, range.endContainer, range.endOffset, true) : extent(run)[1],
      ])
      .filter(([start, end]) => start < end);
    if (!pieces.length) continue;
    const characters = [...text];
    let [start, end] = [pieces[0][0], pieces.at(-1)[1]];
    while (start < end && !characters[start].trim()) start++;
    while (start < end && !characters[end - 1].trim()) end--;
    if (start < end) return { response, start, end, out_of: characters.length };
  }
  return null;
}

// Passages that overlap become one.
export function withPassage(marks, passage) {
  const touches = (mark) => mark.response === passage.response && mark.start <= passage.end && passage.start <= mark.end;
  const joined = [passage, ...marks.filter(touches)];
  const whole = { ...passage, start: Math.min(...joined.map((m) => m.start)), end: Math.max(...joined.map((m) => m.end)) };
  return [...marks.filter((mark) => !touches(mark)), whole].sort((a, b) => a.response - b.response || a.start - b.start);
}

function pointIn(run, offset) {
  let left = offset - extent(run)[0];
  const nodes = document.createTreeWalker(run, NodeFilter.SHOW_TEXT);
  while (nodes.nextNode()) {
    const characters = [...nodes.currentNode.data];
    if (left <= characters.length) return [nodes.currentNode, characters.slice(0, Math.max(0, left)).join("").length];
    left -= characters.length;
  }
  return [run, run.childNodes.length];
}

function rangeOf({ response, start, end }) {
  const runs = runsOf(response).filter((run) => extent(run)[0] < end && start < extent(run)[1]);
  const range = new Range();
  if (runs.length) {
    range.setStart(...pointIn(runs[0], start));
    range.setEnd(...pointIn(runs.at(-1), end));
  }
  return range;
}

export function highlight(marks, name = "evidence") {
  CSS.highlights?.set(name, Object.assign(new Highlight(...marks.map(rangeOf)), { priority: name === "pointed" }));
}

// A passage as it is spelled, less the stars that the page shows as bold type.
function wording({ response, start, end }, responses) {
  const runs = runsOf(response).map(extent);
  const shown = (at) => runs.some(([first, last]) => first <= at && at < last);
  const text = [...responses[response]].slice(start, end).join("");
  return text.replace(/\*\*/g, (stars, index) => (shown(start + length(text.slice(0, index))) ? stars : ""));
}

// A list entry that quotes a passage and leads to it.
export function quotation(mark, responses, onRemove) {
  const text = wording(mark, responses);
  const side = responses.length > 1 ? `${"AB"[mark.response]}: ` : "";
  const point = () => highlight([mark], "pointed");
  const leave = () => highlight([], "pointed");
  const onclick = () => rangeOf(mark).startContainer.parentElement?.scrollIntoView({ block: "center" });
  const events = { onclick, onfocus: point, onpointerenter: point, onblur: leave, onpointerleave: leave };
  return element(
    "li",
    {},
    element("button", { type: "button", className: "quote", title: text, ...events }, side + text),
    onRemove && element("button", { type: "button", className: "tool", ariaLabel: say("remove-mark"), onclick: onRemove }, "✕"),
  );
}

// Offer the button just under a selection.
export function offerMark(passage) {
  const button = byId("mark-it");
  button.hidden = !passage;
  if (!passage) return;
  const box = [...rangeOf(passage).getClientRects()].at(-1) ?? getSelection().getRangeAt(0).getBoundingClientRect();
  button.style.left = `${Math.max(8, Math.min(box.right - button.offsetWidth / 2, innerWidth - button.offsetWidth - 8))}px`;
  button.style.top = `${Math.min(box.bottom + 10, innerHeight - button.offsetHeight - 8)}px`;
}
