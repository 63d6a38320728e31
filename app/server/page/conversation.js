// A thread and its running turn. It outlives its view, so a turn goes on while another thread is read.

import { events, json, request } from "./api.js";

const SHOWN_TURNS = 100;

export const conversations = new Map();

export class Conversation {
  answers = [];
  /** The turn that has no answer yet. Its state is running, paused, overtaken, stopped or failed. */
  turn = null;
  onchange = () => {};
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
    return this.answers[0]?.question || this.turn?.question || "";
  }

  ask(question, options) {
    conversations.set(this.name, this);
    this.turn = { question, options, tasks: new Map() };
    return this.#follow("ask", { question, ...options });
  }

  /** Asking the same question again reuses the tasks that had finished. */
  retry() {
    return this.turn.options ? this.ask(this.turn.question, this.turn.options) : this.resume();
  }

  resume(decision) {
    return this.#follow("resume", { decision });
  }

  /** After someone else has decided: their answers, and whatever waits now. */
  async catchUp() {
    const known = this.answers;
    await this.#load();
    this.answers = known.concat(this.answers.filter(({ turn }) => turn > (known.at(-1)?.turn ?? 0)));
    return this.turn?.state === "stopped" ? this.resume() : this.#changed();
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
    this.answers = thread.turns;
    const unfinished = summaries.some(({ name, unfinished }) => name === this.name && unfinished);
    if (!this.running) this.turn = unfinished ? { question: "", state: "stopped", tasks: new Map() } : null;
  }

  async #follow(path, body) {
    const { turn } = this;
    const { signal } = (this.#stopper = new AbortController());
    Object.assign(turn, { state: "running", error: "", text: "" });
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
      turn.error = signal.aborted ? "" : error.message;
    }
    for (const task of turn.tasks.values()) if (task.status === "running") task.status = "waiting";
    this.#changed();
  }

  #apply(event) {
    const { turn } = this;
    const set = (task, status) => turn.tasks.set(task.id, { status, ...task });
    turn.pause = null;
    if (event.type === "planned") event.tasks.forEach((task) => set(task, "waiting"));
    if (event.type === "task_started") set(event.task, "running");
    if (event.type === "task_finished") set({ ...event.task, found: event.evidence[0]?.text });
    if (event.type === "answer_text") turn.text = event.text;
    if (event.type === "finished") this.#finish(event.answer);
  }

  #finish(answer) {
    if (answer.pause) {
      Object.assign(this.turn, { state: "paused", pause: answer.pause, question: answer.question, text: "" });
    } else {
      this.answers.push(answer);
      this.turn = null;
    }
  }

  #changed() {
    this.onchange();
    dispatchEvent(new Event("threadschange"));
  }
}
