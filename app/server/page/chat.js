// The view of a thread: its turns, and the box in which to ask.

import { answerCard, filesAskedFor, titleOf } from "./answer.js";
import { download } from "./api.js";
import { approval } from "./approval.js";
import { checklist } from "./checklist.js";
import { Conversation } from "./conversation.js";
import { announce, button, el, fill, icon, notice, reporting, toast } from "./dom.js";
import { briefly, plainly, trouble } from "./plain.js";
import { saveTable } from "./result.js";
import { addressOf } from "./sidebar.js";
import { startScreen } from "./start.js";

const OVERTAKEN = "Someone else got to this thread first, so your decision changed nothing.";
const LOOK_SECONDS = 2;
const options = { mode: "planner", review_plan: false };

export async function chatView(root, { shop, name, signal }) {
  const conversation = name ? await Conversation.open(name) : new Conversation();
  if (signal.aborted) return;
  const send = (message, chosen, label) => {
    if (conversation.running) throw new Error("Wait for this answer, or stop it.");
    if (!name) history.pushState(null, "", addressOf((name = conversation.name)));
    conversation.ask(message, chosen, label);
    box.focus();
  };
  const run = (message, label) => send(message, {}, label);
  const box = composer(
    shop,
    (question) => send(question, { ...options }),
    () => conversation.stop(),
    () => `draft:${name}`,
  );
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
    for (const answer of fresh) {
      const before = conversation.answers[answers.childElementCount - 1];
      answers.append(exchange(titleOf(answer), answerCard(answer, before, run)));
    }
    answers.classList.toggle("settled", !turn);
    fill(
      latest,
      empty ? startScreen(shop, run) : turn && exchange(titleOf(turn), unfinished(conversation, shop)),
    );
    if (!empty && !header.childElementCount) fill(header, heading(conversation));
    if (!empty) header.firstChild.textContent = conversation.title || "Unfinished question";
    box.setRunning(conversation.running);
    if (hadFocus) box.focus();
    latest.querySelector(".approval")?.focus({ preventScroll: true });
    // Not at every event: someone may be reading an earlier answer meanwhile.
    if (!empty && (state !== turn?.state || fresh.length))
      (turn ? latest : answers.lastChild).scrollIntoView({ block: "start" });
    state = turn?.state;
    return fresh;
  };
  conversation.onchange = () => {
    const fresh = draw();
    const error = conversation.turn?.error;
    announce(fresh.length ? plainly(fresh.at(-1).answer)[0] : error ? briefly(error) : "");
    const files = fresh.filter(({ isOwn }) => isOwn).flatMap(filesAskedFor);
    files.forEach(reporting((item) => saveTable(item, item.request.format)));
  };
  conversation.onovertaken = (question) => {
    if (!question.startsWith("/")) box.restore(question);
    toast("Someone else has asked on this thread. Read their turn, then ask again.");
  };
  const looking = setInterval(
    () => document.hidden || conversation.look().catch(() => {}),
    LOOK_SECONDS * 1000,
  );
  signal.addEventListener("abort", () => {
    conversation.onchange = () => {};
    clearInterval(looking);
  });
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
  const save = () =>
    download(
      `${conversation.path}?format=markdown`,
      undefined,
      `${conversation.title.slice(0, 60) || "thread"}.md`,
    );
  return [el("h1"), button("Export", save, "quiet"), button("Delete", remove, "quiet")];
}

function unfinished(conversation, shop) {
  const { state, tasks, pause, error, text } = conversation.turn;
  const retry = () => conversation.retry();
  const idle = [...tasks.values()].every(({ status }) => status !== "running" && status !== "waiting");
  const stage = tasks.size ? "Putting the answer together…" : "Planning…";
  const planShown = state === "paused" && pause.kind === "plan";
  return el(
    "div",
    { class: "card" },
    !planShown && checklist([...tasks.values()]),
    state === "running" && text && el("p", { class: "prose" }, text),
    state === "running" && !text && idle && el("p", { class: "stage" }, icon("spinner"), stage),
    state === "elsewhere" &&
      el("p", { class: "stage" }, icon("spinner"), "This is being answered in another window."),
    state === "overtaken"
      ? notice(
          "plain",
          el("p", {}, OVERTAKEN),
          button("Show the latest", () => conversation.catchUp()),
        )
      : error && trouble(error, state === "failed" && retry),
    state === "stopped" &&
      notice("plain", el("p", {}, "Stopped before it had an answer."), button("Continue", retry)),
    state === "paused" &&
      approval(pause, shop, (decision) => conversation.resume({ ...decision, pause: pause.id })),
  );
}

/** What is typed is kept under `draftKey()` until it is sent. */
function composer(shop, ask, stop, draftKey) {
  let running = false;
  const keep = () => sessionStorage.setItem(draftKey(), field.value);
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
    keep();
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
    oninput: keep,
  });
  field.value = sessionStorage.getItem(draftKey()) ?? "";
  const send = el("button", { class: "primary" }, "Ask");
  const halt = button("Stop", () => (stop(), field.focus()));
  const controls = el("div", { class: "controls" }, choices(), send, halt);
  return {
    form: el("form", { class: "composer", onsubmit: submit }, field, controls),
    focus: () => matchMedia("(hover: none)").matches || field.focus(), // a phone's keyboard would hide the answer
    restore(question) {
      field.value ||= question;
      keep();
    },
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
