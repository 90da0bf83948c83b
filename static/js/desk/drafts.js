// Keeping work safe. A change is on this device at once, and stays there until the server has it.

import { byId, device, notify, previewing, say, settings } from "./page.js";
import { insist } from "./server.js";

const PAUSE = 800;
const OVERTAKEN = ["stale", "final", "seat_taken", "settled", "votes_changed"];
const tabs = new BroadcastChannel(`${settings.user} ${settings.url}`);
let onDevice = true;
let timer;
// The saving that waits for a pause.
let due;
// The next page may be drawn before the server has the draft, and then needs this device's copy.
let leaving = false;

export const unsent = (token) => device.get(`work ${token}`);

export function showState(state) {
  if (previewing) return;
  if (state === "signed-out") notify(say(state), say("sign-in"), () => location.reload());
  else if (byId("saved").dataset.state === "signed-out") notify("");
  byId("saved").dataset.state = state;
  byId("saved").textContent = say(state === "signed-out" ? "awaits-sign-in" : state === "offline" && !onDevice ? "offline-unkept" : state);
}

function remember(token, work, submit) {
  onDevice = device.set(`work ${token}`, { work, submit });
}

// Unless something newer has been remembered meanwhile. Refused work stays as a draft while it may yet be taken:
// a study may open again, a person may get their role back, and a mistake may be mended.
function forget(token, work, submit, { refusal }) {
  const kept = unsent(token);
  if (!kept || kept.work.edited > work.edited || (kept.submit && !submit)) return;
  if (refusal && !OVERTAKEN.includes(refusal.code)) remember(token, work, false);
  else device.set(`work ${token}`, null);
}

// Send a draft until it arrives, or until `wanted()` says that newer work has taken its place.
export async function sendDraft(token, work, wanted) {
  const reply = await insist(`${token}/draft/`, work, (away) => wanted() && showState(away));
  if (!reply.away && !leaving) forget(token, work, false, reply);
  return reply;
}

export function changed(token, work, save) {
  leaving = false;
  remember(token, work, false);
  tabs.postMessage({ token, work });
  if (!["offline", "signed-out"].includes(byId("saved").dataset.state)) showState("saving");
  clearTimeout(timer);
  [due, timer] = [save, setTimeout(saveNow, PAUSE)];
}

function saveNow() {
  const save = due;
  due = null;
  save?.();
}

export async function sendSubmission(token, work) {
  due = null;
  remember(token, work, true);
  showState("saving");
  const reply = await insist(`${token}/`, work, showState);
  forget(token, work, true, reply);
  return reply;
}

// Send what was left on this device for other items than this one.
export async function sendLeftovers(token) {
  for (const key of device.keys("work ").filter((key) => key !== `work ${token}`)) {
    const other = key.slice("work ".length);
    const { work, submit } = unsent(other) ?? {};
    if (!work) continue;
    const { refusal } = await insist(submit ? `${other}/` : `${other}/draft/`, work, () => true);
    forget(other, work, submit, { refusal });
    if (refusal && submit) notify(`${say("earlier-work")} ${refusal.problems.join(" ")}`);
  }
}

export function onOtherTab(hear) {
  tabs.onmessage = ({ data }) => hear(data.token, data.work);
}

document.addEventListener("visibilitychange", saveNow);
addEventListener("beforeunload", (event) => {
  leaving = true;
  saveNow();
  if (!onDevice && ["saving", "offline", "signed-out"].includes(byId("saved").dataset.state)) event.preventDefault();
});
