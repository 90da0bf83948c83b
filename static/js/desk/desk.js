// The desk: shows an item, takes the answers, and moves on.

import { activeSeconds, startClock } from "./clock.js";
import * as drafts from "./drafts.js";
import { followRubric, openGuidelines, pointToGuidelines } from "./guidelines.js";
import { listen } from "./keys.js";
import { highlight, offerMark, quotation, selectedPassage, withPassage } from "./marks.js";
import { byId, device, notify, previewing, say, tell } from "./page.js";
import * as questions from "./questions.js";
import { request } from "./server.js";
import { countOne, refreshTally, showTally } from "./tally.js";
import { scrollTexts, showTexts, toggleRaw } from "./texts.js";

const BLANK = { answers: {}, note: "", flagged: false, marks: [], cause: "", revision: 0, edited: 0 };
const HEARTBEAT = 15_000;
// An Enter this soon after an item or an explanation appears, with no answer between, was meant for the one before.
const BOUNCE = 500;
const form = byId("form");

let item = null;
let work = BLANK;
// The step that waits while a practice item's answers are being read.
let following = null;
let busy = false;
let shownAt = 0;
let savedSeconds = 0;

const answers = () => ({ ...item.agreed, ...work.answers });
const editable = () => item && !busy && !item.final && !following;
const outgoing = () => ({ ...work, seconds: activeSeconds(), votes_version: item.votes_version, rubric_version: item.rubric_version });
const gist = (w) => JSON.stringify([item.questions.map((q) => w.answers[q.field]), w.note.trim(), w.flagged, w.cause, w.marks.map((m) => [m.response, m.start, m.end])]);
const unchanged = () => item.submitted && gist(work) === gist(item.submitted);

function show(step, state = "untouched") {
  [item, following, shownAt] = [step.item, null, performance.now()];
  byId("sheet").hidden = !item;
  byId("rest").hidden = Boolean(item);
  if (!previewing) history.replaceState(null, "", item?.submitted ? `?item=${item.token}` : location.pathname);
  if (!item) return showRest(step);
  const kept = drafts.unsent(item.token);
  const base = item.submitted ?? BLANK;
  const own = item.final ? [] : [item.draft, kept?.work].filter((draft) => draft?.revision === base.revision);
  work = own.sort((a, b) => a.edited - b.edited).at(-1) ?? base;
  const outdated = (work.rubric_version ?? Infinity) < item.meaning_since;
  // A mark that was made before the masks changed would now cover other words.
  const marks = work.marks.filter((mark) => !mark.out_of || mark.out_of === [...item.responses[mark.response]].length);
  const displaced = marks.length < work.marks.length;
  work = { ...work, marks, answers: outdated ? {} : questions.stillAsked(item, work.answers) };
  startClock((savedSeconds = Math.max(0, ...own.map((draft) => draft.seconds ?? 0))));
  showTexts(step);
  questions.showQuestions(item);
  tell("standing", item.final || (item.submitted ? say("revisiting") : item.practice && say("practice")));
  tell("problem", displaced && say("marks-displaced"));
  showFeedback(item.feedback, step.html.own_explanation);
  showWork();
  if (item.submitted) questions.moveTo(item.final ? Infinity : 0);
  else questions.moveToOpen(answers(), { from: 0 });
  // On a phone the questions stand below the texts, and the reading comes first.
  scrollTo(0, 0);
  drafts.showState(restingState(state));
  followRubric(item.rubric_version);
  // In a task of its own: this may be the end of another step.
  const sameBasis = !displaced && kept?.work.votes_version === item.votes_version && kept?.work.rubric_version >= item.meaning_since;
  if (kept && own.includes(kept.work)) setTimeout(kept.submit && sameBasis ? send : saveDraft);
  else if (kept) offerRestore(kept.work, "");
}

function restingState(blank) {
  if (item.submitted) return unchanged() ? "submitted" : "correction-saved";
  return work.edited ? "saved" : blank;
}

function showRest({ closed, skipped, unsent, waiting }) {
  const when = previewing ? "preview" : closed ? "closed" : skipped ? "skipped" : unsent ? "unsent" : waiting ? "waiting" : "finished";
  byId("unsent").href = `?item=${unsent}`;
  for (const part of byId("rest").querySelectorAll("[data-when]")) part.hidden = part.dataset.when !== when;
  byId("rest").dataset.state = when;
  byId("rest").querySelector(":not([hidden]) > p > button")?.focus();
}

function showWork() {
  questions.showAnswers(answers());
  if (byId("note").value !== work.note) byId("note").value = work.note;
  if (byId("flagged")) byId("flagged").checked = work.flagged;
  for (const input of form.elements.cause ?? []) input.checked = input.value === work.cause;
  const remover = (mark) => () => edit({ marks: work.marks.filter((other) => other !== mark) });
  byId("marks").replaceChildren(...work.marks.map((mark) => quotation(mark, item.responses, remover(mark))));
  highlight([...work.marks, ...item.votes.flatMap((vote) => vote.marks)]);
  highlight([], "pointed");
  const over = Boolean(item.final || following);
  byId("fields").disabled = over;
  byId("submit").firstChild.textContent = say(over || unchanged() ? "continue" : item.submitted ? "correct" : "submit");
  for (const button of form.querySelectorAll("[data-do]")) button.hidden = over || Boolean(item.submitted);
}

function showFeedback(feedback, explanation) {
  const box = byId("feedback");
  box.hidden = !feedback;
  if (!feedback) return;
  const right = Object.entries(feedback.expected).every(([field, value]) => work.answers[field] === value);
  box.className = `notice ${right ? "good" : "warn"}`;
  box.firstElementChild.textContent = say(right ? "all-right" : "some-wrong");
  box.lastElementChild.innerHTML = explanation;
  tell("standing", "");
  questions.showExpected(feedback.expected);
  byId("answers-body").scrollTop = 0;
}

function edit(changes) {
  if (editable()) {
    work = { ...work, ...changes, edited: Math.max(Date.now(), work.edited + 1) };
    shownAt = -Infinity;
    tell("problem", "");
    if (!previewing) drafts.changed(item.token, outgoing(), saveDraft);
  }
  showWork();
}

function answer(given) {
  if (given) edit({ answers: { ...work.answers, ...given } });
  return given && editable();
}

// In a correction no question is open, and the next digit is still meant for the next one.
function answerAndMoveOn(given) {
  const correcting = item.questions.every((question) => question.field in answers());
  if (!answer(given)) return;
  if (correcting) questions.moveBy(1);
  else questions.moveToOpen(answers());
}

async function saveDraft() {
  if (!editable()) return;
  const [sheet, draft, sent] = [item, work, outgoing()];
  const latest = () => item === sheet && work === draft && !busy;
  savedSeconds = sent.seconds;
  const { data, refusal } = await drafts.sendDraft(sheet.token, sent, latest);
  if (!latest()) return;
  if (refusal) return exclusively(() => refused(refusal));
  if (!data) return;
  if (work.edited || byId("saved").dataset.state !== "previous-saved") drafts.showState(restingState("untouched"));
  if (data.votes_version !== item.votes_version) exclusively(() => refused({ code: "votes_changed", problems: [say("votes-changed")] }));
}

// One step at a time, and no edits meanwhile: they would be to work that is already on its way.
async function exclusively(task) {
  if (busy) return;
  form.ariaBusy = byId("note").readOnly = busy = true;
  try {
    await task();
  } finally {
    form.ariaBusy = byId("note").readOnly = busy = false;
  }
}

function submit() {
  if (performance.now() - shownAt >= BOUNCE) return send();
}

async function send() {
  if (!item || busy) return;
  if (following) return show(following, "previous-saved");
  if (item.final || unchanged()) return go("next/", {});
  if (questions.moveToOpen(answers(), { from: 0, complain: true })) return tell("problem", say("unanswered"));
  if (work.flagged && !work.note.trim()) {
    byId("note").focus();
    return tell("problem", say("doubt-needs-note"));
  }
  if (previewing) return location.assign(location.pathname);
  await exclusively(async () => {
    const { data, refusal } = await drafts.sendSubmission(item.token, outgoing());
    if (refusal) return refused(refusal);
    notify("");
    if (!item.submitted) countOne();
    refreshTally({ now: !data.item });
    if (!data.feedback) return show(data, "previous-saved");
    [following, shownAt] = [data, performance.now()];
    showFeedback(data.feedback, data.html.explanation);
    showWork();
    drafts.showState("submitted");
  });
}

const reasonOf = ({ code, problems }) => (code === "not_found" ? say("shut-out") : problems.join(" "));

// The server would not take this work. Say why, and show where things stand.
async function refused({ code, problems }) {
  const [reason, mine] = [reasonOf({ code, problems }), work];
  drafts.showState("refused");
  if (["stale", "final", "votes_changed", "rubric_changed", "masks_changed"].includes(code)) {
    const { data } = await request(`${item.token}/`);
    if (data) show(data);
    if (code === "final") drafts.showState("refused");
    if (code === "stale") refreshTally({ now: true });
    if (code === "masks_changed" || code === "rubric_changed") return tell("problem", reason);
    return code === "stale" && data ? offerRestore(mine, reason) : notify(reason);
  }
  if (!["seat_taken", "settled"].includes(code)) return tell("problem", reason);
  const { data } = await request("next/", {});
  if (data) show(data);
  notify(reason);
  refreshTally({ now: true });
}

// Work that was overtaken by another submission is never applied unasked, and never dropped unseen.
function offerRestore(mine, reason) {
  device.set(`work ${item.token}`, null);
  if (!mine.edited && !mine.revision) return notify("");
  if (item.submitted && gist(mine) === gist(item.submitted)) return notify(reason);
  if (item.final) return notify(item.final);
  const token = item.token;
  notify(reason || say("overtaken"), say("restore"), () => {
    notify("");
    if (item?.token !== token) return;
    edit({ ...mine, revision: work.revision });
    questions.moveToOpen(answers(), { from: 0 });
  });
}

// Leave this item for the one that the server names. Its draft goes first.
function go(path, body, { orElse } = {}) {
  if (previewing) return location.assign(location.pathname);
  return exclusively(async () => {
    if (item && !following && work.edited) await drafts.sendDraft(item.token, outgoing(), () => false);
    const { data, refusal, away } = await request(path, body);
    if (away === "signed-out") return drafts.showState(away);
    if (refusal) return notify(reasonOf(refusal));
    if (!data) return item ? tell("problem", say("no-connection")) : notify(say("no-connection"));
    if (orElse && !data.item) return notify(orElse);
    notify("");
    show(data);
    drafts.sendLeftovers(item?.token);
    refreshTally({ now: !item || path.endsWith("pass/") });
  });
}

const passable = () => editable() && !item.submitted;

const actions = {
  submit,
  digit: (digit) => item && answerAndMoveOn(questions.answerForKey(digit)),
  up: () => item && questions.moveBy(-1),
  down: () => item && questions.moveBy(1),
  left: () => item && answer(questions.answerBeside(answers(), -1)),
  right: () => item && answer(questions.answerBeside(answers(), 1)),
  scroll: scrollTexts,
  note: () => byId("note").focus(),
  leaveNote: () => questions.moveToOpen(answers(), { from: 0 }),
  doubt() {
    if (!editable() || !byId("flagged")) return;
    edit({ flagged: !work.flagged });
    if (work.flagged) byId("note").focus();
  },
  cause() {
    const causes = [...(form.elements.cause ?? [])].map((input) => input.value);
    if (!item || !causes.length) return;
    edit({ cause: causes[(causes.indexOf(work.cause) + 1) % causes.length] });
    form.querySelector(".causes").scrollIntoView({ block: "nearest" });
  },
  mark() {
    if (!editable() || !byId("mark-it")) return;
    const passage = selectedPassage(item.responses);
    if (!passage) return tell("problem", say("select-first"));
    getSelection().removeAllRanges();
    edit({ marks: withPassage(work.marks, passage) });
    questions.moveBy(0);
  },
  raw() {
    if (!item) return;
    toggleRaw();
    showWork();
  },
  enlarge() {
    const button = document.querySelector("[data-do=enlarge]");
    button.ariaPressed = button.ariaPressed !== "true";
  },
  next: () => go("next/", {}),
  back: () => go(`previous/?before=${item?.submitted || following ? item.token : ""}`, undefined, { orElse: say("no-earlier") }),
  skip: () => passable() && go(`${item.token}/pass/`, {}),
  decline: () => passable() && byId("decline").showModal(),
  guidelines: openGuidelines,
  help: () => byId("help").showModal(),
};

listen((name, ...values) => actions[name](...values));
form.addEventListener("submit", (event) => {
  event.preventDefault();
  submit();
});
form.addEventListener("input", ({ target }) => {
  if (target.id === "note") edit({ note: target.value });
  else if (target.id === "flagged") edit({ flagged: target.checked });
  else if (target.name === "cause") edit({ cause: target.value });
  else answerAndMoveOn(questions.answerForInput(target));
});
byId("decline").addEventListener("submit", ({ submitter }) => {
  if (submitter.value) go(`${item.token}/pass/`, { reason: submitter.value });
});
if (byId("mark-it")) {
  const offer = () => offerMark(editable() && selectedPassage(item.responses));
  document.addEventListener("selectionchange", offer);
  byId("texts").addEventListener("scroll", offer, { capture: true, passive: true });
  // A press on the button must not clear the selection that it is about to mark.
  byId("mark-it").addEventListener("pointerdown", (event) => event.preventDefault());
}
drafts.onOtherTab((token, theirs) => {
  if (!editable() || token !== item.token || theirs.revision !== work.revision || theirs.rubric_version < item.meaning_since) return;
  work = theirs;
  showWork();
});

// Back at a page that was left open, its draft may have been taken further on another device.
addEventListener("focus", async () => {
  if (previewing || !editable()) return;
  const [sheet, draft] = [item, work];
  const { data } = await request(`${item.token}/`);
  if (item === sheet && work === draft && editable() && data?.item?.draft?.edited > work.edited) show(data);
});

// Reading renews the hold, an arbiter learns of changed votes, and an empty desk looks for work.
setInterval(() => {
  if (previewing || busy || document.hidden) return;
  if (!item) ["waiting", "unsent", "finished"].includes(byId("rest").dataset.state) && lookForWork();
  else if (activeSeconds() > savedSeconds && !unchanged()) saveDraft();
}, HEARTBEAT);

function lookForWork() {
  return exclusively(async () => {
    const { data } = await request("next/", {});
    if (data) show(data);
    if (item) refreshTally({ now: true });
  });
}

const start = JSON.parse(byId("start").textContent);
if (start.progress) showTally(start.progress);
show(start.step);
if (!previewing) {
  drafts.sendLeftovers(item?.token);
  if (item && !start.progress.done && !work.edited && !byId("open-guidelines").hidden) pointToGuidelines("welcome");
}
