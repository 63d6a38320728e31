// Reports: asking for one, following its job, and reading or changing the result.

import { withCitations } from "./answer.js";
import { download, json, request } from "./api.js";
import { checklist } from "./checklist.js";
import { badge, button, el, fill, notice, toast, when } from "./dom.js";
import { briefly, plainly } from "./plain.js";
import { pictureOf, saveButton } from "./result.js";
import { part, sheet } from "./sheet.js";

const POLL_SECONDS = 1.5;
const TONES = {
  queued: "busy",
  running: "busy",
  done: "good",
  failed: "bad",
  declined: "warn",
  interrupted: "warn",
  cancelled: "plain",
};
const TASK_STATES = { pending: "waiting", in_progress: "running", completed: "done", failed: "failed" };

const isActive = (job) => TONES[job.status] === "busy";

const statusOf = (job) => badge(TONES[job.status], (job.status === "running" && job.stage) || job.status);

export const reportsView = (root, { name, signal }) => (name ? jobView : listView)(root, signal, name);

async function listView(root, signal) {
  const start = async (text) => {
    const job = await json("jobs", { body: { request: text } });
    location.hash = `#reports/${encodeURIComponent(job.id)}`;
  };
  const row = (job) =>
    el(
      "a",
      { href: `#reports/${encodeURIComponent(job.id)}` },
      el("span", {}, el("b", {}, job.title || job.request), el("small", {}, when(job.updated))),
      statusOf(job),
    );
  const list = el("div", { class: "list" });
  await watch("jobs", signal, (jobs) =>
    fill(list, jobs.length ? jobs.map(row) : el("p", { class: "muted" }, "None yet.")),
  );
  const form = requestForm("Report to write", "Monthly report for last month", "Write it", start);
  sheet(
    root,
    "Reports",
    "A report is written in the background. You can close this page meanwhile.",
    form,
    part("Your reports", list),
  );
}

async function jobView(root, signal, id) {
  const path = `jobs/${encodeURIComponent(id)}`;
  const [progress, paper, earlier] = [el("div", { class: "card" }), el("div"), el("div")];
  let first;
  const refresh = await watch(path, signal, async (job) => {
    first ??= job;
    fill(
      progress,
      jobState(job, path, () => refresh()),
    );
    if (job.markdown && !(isActive(job) && paper.firstChild)) fill(paper, await report(path));
    fill(earlier, !isActive(job) && (await versions(path, () => refresh())));
  });
  const instruct = async (text) => {
    await request(`${path}/requests`, { body: { request: text } });
    await refresh();
  };
  sheet(
    root,
    "Report",
    first.request,
    progress,
    requestForm("Change to make", "Add top customers", "Change it", instruct),
    earlier,
    paper,
  );
}

/** Draws now, and again whenever the resource has changed. Gives a function that looks at once. */
async function watch(path, signal, draw) {
  let last;
  const look = async () => {
    const text = await (await request(path)).text();
    if (text === last) return;
    last = text;
    await draw(JSON.parse(text));
  };
  const poll = async () => {
    if (signal.aborted) return;
    const gone = (error) => (error.status === 404 ? location.replace("#reports") : toast(briefly(error)));
    if (!document.hidden) await look().catch((error) => signal.aborted || gone(error));
    setTimeout(poll, POLL_SECONDS * 1000);
  };
  await look();
  setTimeout(poll, POLL_SECONDS * 1000);
  return look;
}

function jobState(job, path, refresh) {
  const act = (action) => () => request(`${path}/${action}`, { method: "POST" }).then(refresh);
  const save = (label, route, ending) =>
    saveButton(label, () => download(`${path}/${route}`, undefined, `${job.title || "report"}.${ending}`));
  const discard = () => request(`${path}/requests`, { method: "DELETE" }).then(refresh);
  const remove = async () => {
    if (!confirm("Delete this report for everyone? This can't be undone.")) return;
    await request(path, { method: "DELETE" });
    location.hash = "#reports";
  };
  const todos = job.todos.map((todo) => ({ ...todo, task: todo.title, status: TASK_STATES[todo.status] }));
  const done = todos.filter(({ status }) => status === "done").length;
  const message = el("div", {}, plainly(job.message ?? ""));
  const troubled = ["failed", "declined"].includes(job.status);
  return [
    el(
      "div",
      { class: "bar" },
      statusOf(job),
      job.markdown && [save("HTML", "files/report.html", "html"), save("Markdown", "markdown", "zip")],
      !isActive(job) && job.waiting.length > 0 && button("Resume", act("resume")),
      isActive(job) ? button("Cancel", act("cancel")) : button("Delete", remove, "quiet"),
    ),
    job.message && !isActive(job) && (troubled ? notice(TONES[job.status], message) : message),
    job.waiting.length > (isActive(job) ? 1 : 0) &&
      notice("plain", el("p", {}, `Not done yet: ${job.waiting.join("; ")}`), button("Discard", discard)),
    todos.length > 0 &&
      el(
        "details",
        { open: job.status !== "done" },
        el("summary", {}, `${done} of ${todos.length} tasks done`),
        checklist(todos),
      ),
  ];
}

async function versions(path, refresh) {
  const [, ...earlier] = await json(`${path}/versions`);
  const row = ({ version, title, change, saved }) =>
    el(
      "li",
      {},
      el("span", {}, el("b", {}, `${version}. ${title}`), el("small", {}, `${when(saved)} · ${change}`)),
      button("Restore", () =>
        request(`${path}/versions/${version}/restore`, { method: "POST" }).then(refresh),
      ),
    );
  return (
    earlier.length > 0 &&
    el(
      "details",
      {},
      el("summary", {}, "Earlier versions"),
      el("ul", { class: "list findings" }, earlier.map(row)),
    )
  );
}

async function report(path) {
  const { content, evidence } = await json(`${path}/report`);
  const build = async (node) => {
    if (typeof node === "string") return withCitations(node, evidence);
    if (node.tag === "img") return chart(path, node);
    const built = el(
      node.tag,
      { class: node.right && "number" },
      await Promise.all(node.children.map(build)),
    );
    return node.tag === "table" ? el("div", { class: "table", tabindex: 0 }, built) : built;
  };
  return el("article", { class: "card paper" }, await Promise.all(content.map(build)));
}

/** Only a chart of this job's own is shown. */
async function chart(path, { file, children: [alt] }) {
  if (!/^charts\/[\w-]+\.svg$/.test(file)) return alt;
  return request(`${path}/files/${file}`).then(
    (response) => pictureOf(response, alt),
    () => alt,
  );
}

function requestForm(label, example, action, send) {
  const field = el("input", {
    "aria-label": label,
    placeholder: `For example: ${example}`,
    required: true,
    maxlength: 4000,
  });
  const submit = el("button", { class: "primary" }, action);
  const onsubmit = async (event) => {
    event.preventDefault();
    if (!field.value.trim()) return;
    submit.disabled = true;
    await send(field.value).finally(() => (submit.disabled = false));
    field.value = "";
  };
  return el("form", { class: "request", onsubmit }, field, submit);
}
