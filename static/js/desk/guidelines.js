// The guidelines. A desk stays open for hours, and the researcher may reword them meanwhile.

import { byId, device, notify, previewing, say } from "./page.js";
import { request } from "./server.js";

let loaded;
let pointer;

export function openGuidelines() {
  if (byId("open-guidelines").hidden) return;
  if (byId("notice").firstElementChild.textContent === pointer) notify("");
  byId("guidelines").showModal();
}

// A strip rather than a dialog, which would swallow the next keys.
export function pointToGuidelines(reason) {
  pointer = say(reason);
  if (byId("open-guidelines").hidden) notify(pointer);
  else notify(pointer, say("read-guidelines"), openGuidelines);
}

export async function followRubric(version) {
  loaded ??= version;
  if (previewing) return;
  const known = device.get("rubric") ?? loaded;
  const stale = version !== loaded;
  if (stale) {
    const { data } = await request("guidelines/");
    if (!data) return;
    loaded = version;
    byId("guidelines").lastElementChild.innerHTML = data.html;
    byId("open-guidelines").hidden = !data.html;
  }
  device.set("rubric", version);
  if (stale || version !== known) pointToGuidelines("reworded");
}
