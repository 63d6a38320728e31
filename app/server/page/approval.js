// A paused turn: a plan to approve, edit or reject, or a worker's calls to allow.

import { button, el, icon } from "./dom.js";

const edits = new Map(); // by pause, so that they outlast an error or a visit to another screen

export function approval(pause, shop, decide) {
  const [title, ...body] = pause.kind === "plan" ? planForm(pause, shop, decide) : callForm(pause, decide);
  // The section takes the focus, not its button: an Enter meant for the question box must approve nothing.
  return el("section", { class: "approval", tabindex: -1, "aria-label": title }, el("h3", {}, title), body);
}

function callForm({ tasks: [task], calls }, decide) {
  return [
    `The ${task.worker} worker asks for your approval`,
    el("p", {}, task.task),
    calls.map((call) => el("pre", {}, `${call.tool} ${JSON.stringify(call.arguments, null, 2)}`)),
    actions("Allow", () => decide({ action: "approve" }), decide),
  ];
}

function planForm(pause, shop, decide) {
  if (!edits.has(pause.id)) edits.set(pause.id, new Map(pause.tasks.map((task) => [task.id, { ...task }])));
  const kept = edits.get(pause.id);
  const run = () => {
    if ([...kept.values()].some(({ task }) => !task.trim()))
      throw new Error("A task is empty. Write it, or remove it.");
    const exists = (id) => kept.has(id) || pause.ran.some((task) => task.id === id);
    const tasks = [...kept.values()].map((task) => ({ ...task, needs: task.needs.filter(exists) }));
    const unchanged = JSON.stringify(tasks) === JSON.stringify(pause.tasks);
    decide(
      unchanged ? { action: "approve" } : tasks.length ? { action: "edit", tasks } : { action: "reject" },
    );
  };
  const rows = [...kept.values()].map((task) =>
    taskRow(task, pause.tasks.findIndex(({ id }) => id === task.id) + 1, Object.keys(shop.workers), () =>
      kept.delete(task.id),
    ),
  );
  return ["Review the plan", el("ol", {}, rows), actions("Run the plan", run, decide)];
}

function taskRow(task, number, workers, drop) {
  const bound = (key, label) => ({
    "aria-label": `${label} ${number}`,
    oninput: (event) => (task[key] = event.target.value),
  });
  const remove = () => {
    drop();
    row.closest(".approval").focus();
    row.remove();
  };
  const row = el(
    "li",
    {},
    el(
      "select",
      bound("worker", "Worker of task"),
      workers.map((name) => el("option", { selected: name === task.worker }, name)),
    ),
    el("textarea", { rows: 1, ...bound("task", "Task") }, task.task),
    el(
      "button",
      { type: "button", class: "quiet", "aria-label": `Remove task ${number}`, onclick: remove },
      icon("close"),
    ),
  );
  return row;
}

const actions = (label, approve, decide) =>
  el(
    "div",
    { class: "actions" },
    button(label, firstClick(approve), "primary"),
    button(
      "Reject",
      firstClick(() => decide({ action: "reject" })),
    ),
  );

// The second half of a double click may land on the next pause's button.
const firstClick = (act) => (event) => event.detail > 1 || act();
