// Shortcuts. They go by a key's place on the keyboard, so they work in any layout, and never while typing.

import { byId, device } from "./page.js";

const LETTERS = { b: "back", c: "cause", d: "decline", e: "mark", f: "doubt", g: "guidelines", n: "note", r: "raw", s: "skip", "?": "help" };
const ARROWS = { ArrowUp: "up", ArrowDown: "down", ArrowLeft: "left", ArrowRight: "right" };

function characterOf({ key, code }) {
  if (/^[a-z0-9?]$/i.test(key)) return key.toLowerCase();
  return code.match(/^(?:Key|Digit)(.)$/)?.[1].toLowerCase() ?? "";
}

// The action that a key asks for, with its argument.
function actionOf(event) {
  const { key, target } = event;
  if (target.matches("textarea")) {
    if (key === "Enter" && (event.ctrlKey || event.metaKey)) return ["submit"];
    return key === "Escape" ? ["leaveNote"] : null;
  }
  if (event.ctrlKey || event.metaKey || event.altKey) return null;
  if (key === "Enter") return target.matches("a, button:not(#submit)") ? null : ["submit"];
  // In a pane these keys scroll it or move the caret, and among the causes they choose one.
  if (!target.closest("#texts, .causes")) {
    if (key in ARROWS && !event.shiftKey) return [ARROWS[key]];
    if (key === "PageUp" || key === "PageDown") return ["scroll", key === "PageUp" ? -1 : 1, { context: event.shiftKey }];
  }
  const character = byId("shortcuts").checked ? characterOf(event) : "";
  if (/\d/.test(character)) return ["digit", character];
  return character in LETTERS ? [LETTERS[character]] : null;
}

function inDialog(dialog, event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat || !byId("shortcuts").checked) return;
  const character = characterOf(event);
  if (LETTERS[character] === dialog.id) dialog.close("");
  else dialog.querySelector(`[data-key="${character}"]`)?.click();
}

export function listen(act) {
  byId("shortcuts").checked = !device.get("no shortcuts");
  byId("shortcuts").onchange = (event) => device.set("no shortcuts", !event.target.checked || null);
  document.addEventListener("keydown", (event) => {
    if (event.isComposing || !event.code) return;
    const dialog = document.querySelector("dialog[open]");
    if (dialog) return inDialog(dialog, event);
    const action = actionOf(event);
    if (!action) return;
    event.preventDefault();
    // A key that is held down must not answer question after question.
    if (!event.repeat || ["up", "down", "left", "right", "scroll"].includes(action[0])) act(...action);
  });
  document.addEventListener("click", (event) => {
    // The first click of a double one may have brought another question, or another item, under the pointer.
    if (event.detail > 1 && event.target.closest("#form :is(label, button)")) return event.preventDefault();
    const button = event.target.closest("[data-do]");
    if (button) act(button.dataset.do);
    else if (event.target.matches("dialog") && !within(event.target.getBoundingClientRect(), event)) event.target.close("");
  });
}

function within(box, { clientX, clientY }) {
  return box.left <= clientX && clientX <= box.right && box.top <= clientY && clientY <= box.bottom;
}
