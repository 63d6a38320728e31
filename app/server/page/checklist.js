// Tasks, each with its state.

import { el, icon } from "./dom.js";
import { plainly } from "./plain.js";

const STATES = {
  waiting: ["circle", "Waiting"],
  running: ["spinner", "Working"],
  done: ["done", "Done"],
  empty: ["dash", "Nothing found"],
  skipped: ["dash", "Skipped"],
  failed: ["close", "Failed"],
};

export const checklist = (tasks) => tasks.length > 0 && el("ol", { class: "checklist" }, tasks.map(item));

function item({ worker, task, status, note, found }) {
  const [picture, words] = STATES[status];
  return el(
    "li",
    { class: status },
    el("span", { class: "state", role: "img", "aria-label": words, title: words }, icon(picture)),
    el("span", { class: "worker" }, worker),
    el("span", { class: "task" }, task, (note || found) && el("small", {}, plainly(note || found)[0])),
  );
}
