// Progress and time left. It moves at once, and is put right from the server now and then.

import { byId, say } from "./page.js";
import { request } from "./server.js";

const FRESH = 30_000;
let progress;
let askedAt = performance.now();
let changes = 0;

function duration(seconds) {
  const [amount, unit] = seconds < 5400 ? [Math.ceil(seconds / 60), "minute"] : [Math.round(seconds / 3600), "hour"];
  return `≈ ${amount.toLocaleString(document.documentElement.lang, { style: "unit", unit })}`;
}

export function showTally(latest) {
  const { done, left, exact, pace } = (progress = latest);
  const parts = [say("done", done), say(exact ? "left" : "about-left", left), left && pace && duration(left * pace)];
  byId("tally").textContent = parts.filter(Boolean).join(" · ");
  byId("bar").value = done / (done + left || 1);
}

export function countOne() {
  changes++;
  showTally({ ...progress, done: progress.done + 1, left: Math.max(0, progress.left - 1) });
}

export async function refreshTally({ now = false } = {}) {
  if (!now && progress.left && performance.now() - askedAt < FRESH) return;
  askedAt = performance.now();
  const asked = ++changes;
  const { data } = await request("progress/");
  if (data && asked === changes) showTally(data);
}
