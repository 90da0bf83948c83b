import { settings } from "./page.js";

const PATIENCE = 30_000;
// A request can outlive its page if it is under 64 KiB, and a character takes up to three bytes.
const OUTLIVING = 20_000;

// Resolves to {data}, to {refusal: {code, problems}}, or to {away: "offline" | "signed-out"}, which is worth another try.
export async function request(path, body) {
  // Read anew each time: signing in from another tab changes it.
  const csrf = document.cookie.match(/(?:^|; )csrftoken=([^;]*)/)?.[1];
  // Half of an emoji, which a paste cut at the note's limit can leave, is not valid JSON text.
  const text = body && JSON.stringify(body, (key, value) => value?.toWellFormed?.() ?? value);
  try {
    const response = await fetch(settings.url + path, {
      method: body ? "POST" : "GET",
      headers: { "Content-Type": "application/json", "X-CSRFToken": csrf },
      body: text,
      keepalive: path.endsWith("/draft/") && text.length < OUTLIVING,
      redirect: "manual",
      signal: AbortSignal.timeout(PATIENCE),
    });
    if (response.type === "opaqueredirect" || response.status === 403) return { away: "signed-out" };
    if (response.status === 429 || response.status >= 500) return { away: "offline" };
    const data = await response.json();
    return response.ok ? { data } : { refusal: data };
  } catch {
    return { away: "offline" };
  }
}

// Keep sending until the server answers. `onAway` hears of each failure, and may return false to stop.
export async function insist(path, body, onAway) {
  for (let pause = 500; ; pause = Math.min(2 * pause, 5000)) {
    const reply = await request(path, body);
    if (!reply.away || onAway(reply.away) === false) return reply;
    await new Promise((resume) => setTimeout(resume, pause));
  }
}
