// A thread and its running turn. It outlives its view, so a turn goes on while another thread is read.

import { titleOf } from "./answer.js";
import { events, json, request } from "./api.js";

const SHOWN_TURNS = 100;

export const conversations = new Map();

export class Conversation {
  answers = [];
  /** The turn that has no answer yet. Its state is running, elsewhere, paused, overtaken, stopped or failed. */
  turn = null;
  onchange = () => {};
  onovertaken = () => {};
  #stopper = null;

  constructor(
    name = crypto.getRandomValues(new Uint32Array(2)).reduce((id, n) => id + n.toString(36), "web-"),
  ) {
    this.name = name;
    this.path = `threads/${encodeURIComponent(name)}`;
  }

  static async open(name) {
    const conversation = conversations.get(name) ?? new Conversation(name);
    if (!conversation.turn) await conversation.#load();
    conversations.set(name, conversation);
    return conversation;
  }

  get running() {
    return this.turn?.state === "running";
  }

  get title() {
    const first = this.answers[0] ?? this.turn;
    return first ? titleOf(first) : "";
  }

  /** `label` is shown in place of a message that is written as steps. */
  ask(question, options, label) {
    conversations.set(this.name, this);
    const tasks = this.turn?.question === question ? this.turn.tasks : new Map();
    this.turn = { question, options, label, tasks };
    return this.#follow("ask", { question, ...options, after: this.#seen });
  }

  #isNew({ turn, asked_at }) {
    return !this.answers.some((known) => known.turn === turn && known.asked_at === asked_at);
  }

  get #seen() {
    return this.answers.at(-1)?.turn ?? 0;
  }

  /** Asking the same question again reuses the tasks that had finished. */
  retry() {
    const { question, options, label } = this.turn;
    return options ? this.ask(question, options, label) : this.resume();
  }

  resume(decision) {
    const isKept = (id) => decision.tasks.concat(this.turn.pause.ran).some((task) => task.id === id);
    if (decision?.action === "edit")
      this.turn.tasks.forEach((_, id, tasks) => isKept(id) || tasks.delete(id));
    return this.#follow("resume", { decision });
  }

  /** After someone else has decided: their answers, and whatever waits now. */
  async catchUp() {
    await this.#load();
    return ["stopped", "paused"].includes(this.turn?.state) ? this.resume() : this.#changed();
  }

  /** Shows what others have asked here meanwhile. */
  async look() {
    const { turn } = this;
    if (turn ? turn.state !== "elsewhere" : !this.answers.length) return;
    const { turns, running } = turn ? {} : await json(`${this.path}?last=1`);
    if (this.turn !== turn || !(turn || running || turns[0]?.turn > this.#seen)) return;
    await this.#load();
    this.#changed();
  }

  stop() {
    this.#stopper?.abort();
  }

  async delete() {
    this.stop();
    await request(this.path, { method: "DELETE" }).catch((error) => {
      if (error.status !== 404) throw error;
    });
    conversations.delete(this.name);
    dispatchEvent(new Event("threadschange"));
  }

  async #load() {
    const [thread, summaries] = await Promise.all([
      json(`${this.path}?last=${SHOWN_TURNS}`),
      json("threads"),
    ]);
    this.answers.push(...thread.turns.filter((answer) => this.#isNew(answer)));
    if (this.running) return;
    const summary = summaries.find(({ name }) => name === this.name);
    const question = thread.progress?.question || (summary?.turns === 0 ? summary.question : "");
    this.turn = thread.running || summary?.unfinished ? { question, tasks: new Map() } : null;
    if (!this.turn) return;
    for (const event of thread.progress?.events ?? []) this.#apply(event);
    this.turn.state = thread.running ? "elsewhere" : this.turn.pause ? "paused" : "stopped";
    if (!thread.running) this.#rest();
  }

  #rest() {
    for (const task of this.turn.tasks.values()) if (task.status === "running") task.status = "waiting";
  }

  async #follow(path, body) {
    const { turn } = this;
    const { signal } = (this.#stopper = new AbortController());
    Object.assign(turn, { state: "running", error: null, text: "" });
    this.#changed();
    try {
      for await (const event of events(path, { ...body, thread: this.name }, signal)) {
        this.#apply(event);
        if (event.type !== "finished") this.onchange();
      }
    } catch (error) {
      const undecided = body.decision?.action === "edit" && turn.pause;
      turn.state = signal.aborted ? "stopped" : undecided ? "paused" : "failed";
      if (body.decision && error.status === 409) turn.state = "overtaken";
      turn.error = signal.aborted ? null : error;
      this.#rest();
      if (path === "ask" && error.status === 409) {
        await this.#load();
        this.onovertaken(body.question);
      }
    }
    this.#changed();
  }

  #apply(event) {
    const { turn } = this;
    const set = (task, status) => turn.tasks.set(task.id, { status, ...task });
    turn.pause = null;
    const isDone = ({ id, task }) =>
      turn.tasks.get(id)?.task === task && turn.tasks.get(id).status === "done";
    if (event.type === "planned") event.tasks.forEach((task) => isDone(task) || set(task, "waiting"));
    if (event.type === "task_started") set(event.task, "running");
    if (event.type === "task_finished") set({ ...event.task, found: event.evidence[0]?.text });
    if (event.type === "answer_text") turn.text = event.text;
    if (event.type === "finished") this.#finish(event.answer);
  }

  #finish(answer) {
    if (answer.pause) {
      Object.assign(this.turn, { state: "paused", pause: answer.pause, question: answer.question, text: "" });
    } else {
      if (this.#isNew(answer)) this.answers.push({ ...answer, label: this.turn.label, isOwn: true });
      this.turn = null;
    }
  }

  #changed() {
    this.onchange();
    dispatchEvent(new Event("threadschange"));
  }
}
