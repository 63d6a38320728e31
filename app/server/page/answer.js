// A finished answer: its text with citations, its tables, its sources and its steps.

import { hasRows } from "./behind.js";
import { checklist } from "./checklist.js";
import { badge, button, copyButton, count, el, icon, when } from "./dom.js";
import { plainly } from "./plain.js";
import { FILES, result, saveButton, saveTable } from "./result.js";
import { citation, openSource, sourceButton } from "./source.js";
import { isSteered, pinButton, steering } from "./steering.js";

const MARKS = /(\[e\d+(?:\s*,\s*e\d+)*\])/;
const CAVEATS = { partial: "Partly answered", declined: "No answer" };
export const CONFIRM = "/confirm";

/** A message that is written as steps goes by its tasks' titles. */
export function titleOf({ question, tasks, label, pause }) {
  if (!question.startsWith("/")) return question;
  const titles = [...(pause?.tasks ?? tasks).values()]
    .filter(({ optional }) => !optional)
    .map(({ task }) => task);
  return label || titles.join("; ") || (question === CONFIRM ? "This is right" : "Changed question");
}

/** `run` sends a message that needs no model. `before` is the thread's previous answer. */
export function answerCard(answer, before, run) {
  const { status, options, draft, requests } = answer;
  const evidence = evidenceOf(answer);
  const text = withoutControls(answer);
  const plain = text.split(new RegExp(` ?${MARKS.source}`)).filter((_, index) => index % 2 === 0);
  const isTable = ({ kind, rows, request }) =>
    kind === "rows" && rows.length > (request?.format === "chart" ? 0 : 1);
  const [pinning, [first]] = [el("div"), evidence];
  const file = (item) =>
    saveButton(
      `Download as ${FILES[item.request.format][0]}`,
      () => saveTable(item, item.request.format),
      "primary",
    );
  return el(
    "div",
    { class: `card ${status}` },
    CAVEATS[status] && !options.length && badge("warn", CAVEATS[status]),
    prose(text, evidence),
    options.length > 0 &&
      el(
        "div",
        { class: "actions options" },
        options.map(({ label }) => latestOnly(label, () => run(label))),
      ),
    draft &&
      el("section", { class: "draft" }, el("p", { dir: "auto" }, draft), copyButton(draft, "Copy the reply")),
    filesAskedFor(answer).map((item) => el("div", {}, file(item))),
    evidence.filter(isTable).map(result),
    requests.filter(isSteered).map((request) => steering(request, run)),
    evidence.length > 0 && el("div", { class: "sources" }, evidence.map(sourceButton)),
    el(
      "footer",
      {},
      steps(answer),
      el(
        "div",
        { class: "bar" },
        first && hasRows(first) && button("Show the rows", () => openSource(first), "quiet"),
        first &&
          requests.length === 1 &&
          isSteered(requests[0]) &&
          pinButton(first.request ?? requests[0], first, pinning),
        status === "answered" && requests.length > 0 && confirmation(answer, before, run),
        copyButton(plain.join("")),
      ),
    ),
    pinning,
  );
}

const evidenceOf = ({ evidence, tasks }) =>
  evidence.map((item) => ({
    ...item,
    request: item.kind === "rows" ? tasks.find(({ id }) => id === item.task)?.request : null,
  }));

/** Of each task that asked for a file, the largest table. */
export function filesAskedFor(answer) {
  const tables = evidenceOf(answer).filter(({ request }) => request?.format in FILES);
  tables.sort((one, other) => one.total_rows - other.total_rows);
  return [...new Map(tables.map((item) => [item.task, item])).values()];
}

function withoutControls({ answer, options, draft }) {
  const numbered = options.map(({ label }, index) => `${index + 1}. ${label}`);
  const lines = answer.replace(draft, "").split("\n");
  return lines
    .filter((line) => !numbered.includes(line))
    .join("\n")
    .trim();
}

/** It refers to the thread's last turn, so it goes when another follows. */
const latestOnly = (label, onclick, style = "") => button(label, onclick, `latest-only ${style}`);

/** After steering, what is taught is the question that was typed before, so the button says which. */
function confirmation({ question }, before, run) {
  const confirm = (label) => latestOnly([icon("done"), label], () => run(CONFIRM), "quiet");
  if (!question.startsWith("/")) return confirm("This is right");
  const typed = before && !before.question.startsWith("/") && before.question;
  return typed && typed.length <= 80 && confirm(`This is what I meant by “${typed}”`);
}

/** Lines that start with "- " are a list, and so are the facts on the first line of an order. */
function prose(answer, evidence) {
  const cards = evidence.filter(({ kind }) => kind === "order").map(({ text }) => text.split("\n")[0]);
  const lines = answer.split("\n").flatMap((line) => (cards.includes(line) ? factsOf(line) : line));
  const body = el("div", { class: "prose", dir: "auto" });
  for (const line of lines) {
    const listed = line.startsWith("- ");
    if (listed && body.lastChild?.tagName !== "UL") body.append(el("ul"));
    const [text, rest] = plainly(listed ? line.slice(2) : line);
    (listed ? body.lastChild : body).append(el(listed ? "li" : "p", {}, withCitations(text, evidence), rest));
  }
  return body;
}

const factsOf = (line) => line.replace(/\.$/, "").replace(": ", ":\n- ").replaceAll("; ", "\n- ").split("\n");

/** Text stays text. Only a mark that names this answer's evidence becomes a control. */
export function withCitations(text, evidence) {
  const cited = (part) => {
    const items = part.match(/e\d+/g).map((id) => evidence.find((item) => item.id === id));
    return items.every(Boolean) ? items.map(citation) : part;
  };
  return text.split(MARKS).map((part, index) => (index % 2 ? cited(part) : part));
}

function steps({ tasks, usage, asked_at, replaced }) {
  const summary = [
    count(tasks.length, "step"),
    count(usage.model_calls, "model call"),
    `${usage.seconds.toFixed(1)} s`,
  ];
  const tokens = count(usage.prompt_tokens + usage.completion_tokens, "token");
  return el(
    "details",
    {},
    el("summary", {}, summary.join(" · ")),
    checklist(tasks),
    replaced > 0 &&
      el(
        "p",
        {},
        `${count(replaced, "sentence")} of the model's did not match the sources, and gave way to them.`,
      ),
    el("p", {}, `Asked ${when(asked_at)} · ${tokens}`),
  );
}
