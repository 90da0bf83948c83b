// The page's elements and words.

import { deviceOf } from "./device.js";

export const byId = (id) => document.getElementById(id);
export const settings = byId("desk").dataset;
export const previewing = "preview" in settings;

export function say(id, n) {
  const text = byId("words").content.getElementById(id).textContent;
  return text.replace("{n}", n?.toLocaleString(document.documentElement.lang));
}

const MASK = /(█████)/;
const withMasks = (text) => text.split(MASK).map((part, index) => (index % 2 ? Object.assign(document.createElement("span"), { className: "mask", textContent: part }) : part));

// element("p", {className: "aside"}, child, "text"). Text stays text, and a false child is left out.
export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean).flatMap((child) => (typeof child === "string" ? withMasks(child) : child)));
  return node;
}

// Show this text in an element, or hide the element if there is none.
export function tell(id, text) {
  Object.assign(byId(id), { textContent: text || "", hidden: !text });
}

// The strip across the page, with one thing to do about it.
export function notify(text, label = say("dismiss"), action = () => notify("")) {
  const notice = byId("notice");
  notice.hidden = !text;
  notice.firstElementChild.textContent = text;
  Object.assign(notice.lastElementChild, { textContent: label, onclick: action });
}

export const device = deviceOf(settings);
