// The view of a thread: its turns, and the box in which to ask.

import { answerCard } from "./answer.js";
import { download } from "./api.js";
import { approval } from "./approval.js";
import { checklist } from "./checklist.js";
import { Conversation } from "./conversation.js";
import { announce, button, el, fill, icon, notice } from "./dom.js";
import { addressOf } from "./sidebar.js";

const KINDS = { analyst: "Figures", orders: "Orders", policy: "Documents" };
const OVERTAKEN = "Someone else got to this thread first, so your decision changed nothing.";
const options = { mode: "planner", review_plan: false };

export async function chatView(root, { shop, name, signal }) {
  const conversation = name ? await Conversation.open(name) : new Conversation();
  if (signal.aborted) return;
  const ask = (question) => {
    if (!conversation.title) history.pushState(null, "", addressOf(conversation.name));
    conversation.ask(question, { ...options });
    box.focus();
  };
  const box = composer(shop, ask, () => conversation.stop());
  const [header, answers, latest] = [el("header", { class: "thread-head" }), el("div"), el("div")];
  fill(
    root,
    header,
    el("div", { class: "scroller" }, el("div", { class: "column" }, answers, latest)),
    box.form,
  );

  let state = null;
  const draw = () => {
    const { turn } = conversation;
    const empty = !turn && !conversation.answers.length;
    const hadFocus = latest.contains(document.activeElement);
    const fresh = conversation.answers.slice(answers.childElementCount);
    answers.append(...fresh.map((answer) => exchange(answer.question, answerCard(answer))));
    fill(
      latest,
      empty ? welcome(shop, ask) : turn && exchange(turn.question, unfinished(conversation, shop)),
    );
    if (!empty && !header.childElementCount) fill(header, heading(conversation));
    box.setRunning(conversation.running);
    if (hadFocus) box.focus();
    latest.querySelector(".approval")?.focus({ preventScroll: true });
    // Not at every event: someone may be reading an earlier answer meanwhile.
    if (!empty && state !== turn?.state)
      (turn ? latest : answers.lastChild).scrollIntoView({ block: "start" });
    state = turn?.state;
    return fresh;
  };
  conversation.onchange = () => announce(draw().at(-1)?.answer ?? conversation.turn?.error ?? "");
  signal.addEventListener("abort", () => (conversation.onchange = () => {}));
  box.focus();
  draw();
}

const exchange = (question, card) =>
  el(
    "article",
    { class: "exchange" },
    question && el("h2", { class: "question", dir: "auto" }, question),
    card,
  );

function heading(conversation) {
  const remove = async () => {
    if (!confirm("Delete this thread for everyone? This can't be undone.")) return;
    await conversation.delete();
    location.hash = "#ask";
  };
  const save = () => download(`${conversation.name}.md`, `${conversation.path}?format=markdown`);
  return [
    el("h1", {}, conversation.title || "Unfinished question"),
    button("Export", save, "quiet"),
    button("Delete", remove, "quiet"),
  ];
}

function welcome(shop, ask) {
  const suggestion = ({ worker, question }) =>
    button([el("span", { class: "label" }, KINDS[worker]), question], () => ask(question), "suggestion");
  return el(
    "section",
    { class: "welcome" },
    el("h1", {}, "What would you like to know?"),
    el(
      "p",
      { class: "muted" },
      `Answers come from the orders, tables and documents of ${shop.name}, each with its source.`,
    ),
    el("div", { class: "suggestions" }, shop.suggestions.map(suggestion)),
  );
}

function unfinished(conversation, shop) {
  const { state, tasks, pause, error, text } = conversation.turn;
  const again = (label) => button(label, () => conversation.retry());
  const idle = [...tasks.values()].every(({ status }) => status !== "running" && status !== "waiting");
  const stage = tasks.size ? "Putting the answer together…" : "Planning…";
  const planShown = state === "paused" && pause.kind === "plan";
  return el(
    "div",
    { class: "card" },
    !planShown && checklist([...tasks.values()]),
    state === "running" && text && el("p", { class: "prose" }, text),
    state === "running" && !text && idle && el("p", { class: "stage" }, icon("spinner"), stage),
    state === "overtaken"
      ? notice("plain", el("p", {}, OVERTAKEN), button("Show the latest", () => conversation.catchUp()))
      : error && notice("bad", el("p", {}, error), state === "failed" && again("Try again")),
    state === "stopped" &&
      notice("plain", el("p", {}, "Stopped before it had an answer."), again("Continue")),
    state === "paused" && approval(pause, shop, (decision) => conversation.resume({ ...decision, pause: pause.id })),
  );
}

function composer(shop, ask, stop) {
  let running = false;
  const submit = (event) => {
    event.preventDefault();
    const question = field.value.trim();
    if (!question || running) return;
    if (question.length > shop.max_question) {
      throw new Error(
        `A question may have ${shop.max_question.toLocaleString("en-US")} characters. Shorten it.`,
      );
    }
    field.value = "";
    ask(question);
  };
  const onkeydown = (event) => {
    if (event.key === "Enter" && !event.shiftKey && !event.isComposing) submit(event);
    if (event.key === "Escape") stop();
  };
  const placeholder = "Ask about an order, a figure or a policy";
  const field = el("textarea", {
    id: "question",
    rows: 1,
    dir: "auto",
    "aria-label": "Question",
    placeholder,
    onkeydown,
  });
  const send = el("button", { class: "primary" }, "Ask");
  const halt = button("Stop", () => (stop(), field.focus()));
  const controls = el("div", { class: "controls" }, choices(), send, halt);
  return {
    form: el("form", { class: "composer", onsubmit: submit }, field, controls),
    focus: () => matchMedia("(hover: none)").matches || field.focus(), // a phone's keyboard would hide the answer
    setRunning(now) {
      running = send.hidden = now;
      halt.hidden = !now;
    },
  };
}

function choices() {
  const mode = (value, label) => el("option", { value, selected: options.mode === value }, label);
  const setMode = (event) => (options.mode = event.target.value);
  const setReview = (event) => (options.review_plan = event.target.checked);
  const title = "The planner plans once. The supervisor decides step by step.";
  return [
    el(
      "select",
      { "aria-label": "Mode", title, onchange: setMode },
      mode("planner", "Planner"),
      mode("supervisor", "Supervisor"),
    ),
    el(
      "label",
      {},
      el("input", { type: "checkbox", checked: options.review_plan, onchange: setReview }),
      "Review the plan",
    ),
  ];
}
