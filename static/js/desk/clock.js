// Active time: the clock stops in a hidden tab, and when nothing has happened for a while.

const IDLE = 120_000;
let total = 0;
let counted = performance.now();
let active = counted;
let visible = !document.hidden;

function count() {
  const now = performance.now();
  if (visible) total += Math.max(0, Math.min(now, active + IDLE) - counted);
  counted = now;
}

function stir() {
  count();
  active = counted;
  visible = !document.hidden;
}

for (const type of ["keydown", "pointerdown", "pointermove", "scroll", "visibilitychange"]) {
  document.addEventListener(type, stir, { capture: true, passive: true });
}

export function startClock(seconds) {
  stir();
  total = 1000 * (seconds ?? 0);
}

export function activeSeconds() {
  count();
  return Math.round(total / 100) / 10;
}
