// The questions: drawn from a sheet, and answered by key, pointer or finger.

import { quotation } from "./marks.js";
import { byId, element, say, settings } from "./page.js";

const arbiter = settings.role === "arbiter";
let item;
let rows = [];
let current = 0;

// On a scale of small numbers an answer's key is the number itself. Otherwise it is the answer's place.
function keysOf({ options }) {
  const values = options.map((option) => option.value);
  const digits = values.map((value) => (Number.isInteger(value) && value >= 0 && value <= 10 ? String(value % 10) : ""));
  if (digits.every(Boolean) && new Set(digits).size === digits.length) return digits;
  return values.map((_, index) => (index < 10 ? String((index + 1) % 10) : ""));
}

function optionOf(row, option, key, described) {
  const description = described && option.description;
  const input = element("input", { type: "radio", name: `question-${row}`, ariaLabel: [option.label, option.description].filter(Boolean).join(": ") });
  return element(
    "label",
    { className: "option", title: described ? "" : option.description },
    input,
    key && element("kbd", {}, key),
    (option.label !== key || description) &&
      element("span", {}, option.label !== key && element("b", {}, `${option.label} `), description && element("small", {}, description)),
  );
}

function votesOn(question, settled) {
  const values = item.votes.map((vote) => vote.answers[question.field]);
  const cells = values.map((value, index) => {
    const odd = !settled && value !== undefined && 2 * values.filter((other) => other === value).length <= values.length;
    const name = element("span", { className: "visually-hidden" }, `${say("rater", index + 1)}: `);
    const label = question.options.find((option) => option.value === value)?.label ?? "—";
    return element("div", { className: `vote${odd ? " odd" : ""}` }, name, label);
  });
  return element("div", { className: "votes" }, ...cells);
}

// Bare numbers do not say which way a scale runs.
function directionOf({ kind, options }) {
  const [worst, best] = [options[0], options.at(-1)];
  const bare = kind === "scale" && [worst, best].every(({ label, description }) => !description && Number.isFinite(Number(label)));
  return bare && element("p", { className: "aside" }, `${say("worst", worst.label)} ${say("best", best.label)}`);
}

function rowOf(question, index) {
  const keys = keysOf(question);
  const settled = question.field in item.agreed;
  // A row that needs no ruling stays small, with its descriptions in tooltips.
  const described = !settled && question.options.some((option) => option.description);
  const badge = arbiter && element("span", { className: `badge ${settled ? "quiet" : "warn"}` }, say(item.ruled.includes(question.field) ? "ruled" : settled ? "agreed" : "disputed"));
  const row = element(
    "div",
    { className: `question ${question.kind}${settled ? " settled" : ""}`, role: "radiogroup", tabIndex: -1 },
    element("p", { className: "ask", id: `ask-${index}` }, badge, question.text),
    directionOf(question),
    question.forbidden && element("p", { className: "aside" }, say("forbidden")),
    question.any_of.length &&
      element("div", { className: "aside" }, say("any-of"), element("ul", {}, ...question.any_of.map((text) => element("li", {}, text)))),
    arbiter && votesOn(question, settled),
    arbiter && !settled && element("p", { className: "aside" }, say("your-ruling")),
    element("div", { className: `options${described ? " described" : ""}` }, ...question.options.map((option, at) => optionOf(index, option, keys[at], described))),
  );
  row.setAttribute("aria-labelledby", `ask-${index}`);
  row.addEventListener("focusin", () => moveTo(index, { focus: false }));
  return row;
}

function remarkOf(vote, index) {
  if (!vote.note && !vote.flagged && !vote.marks.length) return null;
  return element(
    "div",
    { className: "remark" },
    element("span", { className: "label" }, `${say("rater", index + 1)} `),
    vote.flagged && element("span", { className: "badge warn" }, say("doubts")),
    vote.note && element("p", {}, vote.note),
    vote.note && vote.other_order && element("p", { className: "muted small" }, say("other-order")),
    vote.marks.length && element("ul", { className: "marks plain" }, ...vote.marks.map((mark) => quotation(mark, item.responses))),
  );
}

export function showQuestions(sheet) {
  item = sheet;
  rows = item.questions.map(rowOf);
  const names = item.votes.map((_, index) => element("div", {}, say("rater", index + 1)));
  const parts = rows.flatMap((row, index) => {
    const { kind, criterion } = item.questions[index];
    const opens = kind === "checklist" && item.questions[index - 1]?.criterion !== criterion;
    return opens ? [element("h2", { className: "group" }, criterion), row] : [row];
  });
  if (arbiter) parts.unshift(element("div", { className: "votes head", ariaHidden: true }, ...names));
  byId("questions").replaceChildren(...parts);
  byId("remarks").replaceChildren(...item.votes.map(remarkOf).filter(Boolean));
  byId("answers-body").scrollTop = 0;
}

// A change of masks can rename a question or an answer that a draft still has.
export function stillAsked({ questions }, answers) {
  const asked = ([field, value]) => questions.some((q) => q.field === field && q.options.some((option) => option.value === value));
  return Object.fromEntries(Object.entries(answers).filter(asked));
}

export function showAnswers(answers) {
  item.questions.forEach(({ field, options }, index) => {
    rows[index].querySelectorAll("input").forEach((input, at) => {
      input.checked = options[at].value === answers[field];
    });
    if (field in answers) rows[index].classList.remove("missing");
  });
}

export function showExpected(expected) {
  item.questions.forEach(({ field, options }, index) => {
    const right = rows[index].querySelectorAll(".option")[options.findIndex((option) => option.value === expected[field])];
    right?.classList.add("expected");
    right?.append(element("span", { className: "badge good" }, say("expected")));
  });
}

// Past the last question the form itself is current, so that a stray digit changes nothing.
export function moveTo(index, { focus = true } = {}) {
  current = Math.max(0, Math.min(index, rows.length));
  rows.forEach((row, at) => row.classList.toggle("current", at === current));
  if (!focus) return;
  (rows[current] ?? byId("submit")).focus({ preventScroll: true });
  rows[current]?.scrollIntoView({ block: "nearest" });
}

export const moveBy = (step) => moveTo(current + step);

// Go to the first question from here on that has no answer, or else to an earlier one. False if there is none.
export function moveToOpen(answers, { from = current, complain = false } = {}) {
  const open = item.questions.map((_, index) => index).filter((index) => !(item.questions[index].field in answers));
  const next = open.find((index) => index >= from) ?? open[0];
  moveTo(next ?? rows.length);
  if (complain) rows[next]?.classList.add("missing");
  return next !== undefined;
}

// Each of these gives one answer, such as {hallucination: "no"}, or null.
const answerOf = (question, at) => (question?.options[at] ? { [question.field]: question.options[at].value } : null);

export function answerForKey(digit) {
  const question = item.questions[current];
  return question ? answerOf(question, keysOf(question).indexOf(digit)) : null;
}

export function answerBeside(answers, step) {
  const question = item.questions[current];
  const at = question?.options.findIndex((option) => option.value === answers[question.field]);
  return answerOf(question, at < 0 ? 0 : at + step);
}

export function answerForInput(input) {
  const index = rows.findIndex((row) => row.contains(input));
  return index < 0 ? null : answerOf(item.questions[index], [...rows[index].querySelectorAll("input")].indexOf(input));
}
