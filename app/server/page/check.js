// What `storedesk check` found, with the controls that correct it.

import { json, request } from "./api.js";
import { controlGroups, doubtRow } from "./controls.js";
import { button, count, el, fill, notice, toast } from "./dom.js";
import { plainly, trouble } from "./plain.js";
import { ruleRow } from "./rules.js";
import { part, sheet } from "./sheet.js";
import { table } from "./table.js";

export async function checkView(root, { signal }) {
  const body = el("div", { class: "check" });
  const draw = async () => {
    const [report, controls] = await Promise.all([json("check?probe=false", { signal }), json("choices")]);
    const open = [...body.querySelectorAll("[data-key][open]")].map(({ dataset }) => dataset.key);
    fill(body, sections(report, controls, choose));
    for (const group of body.querySelectorAll("details[data-key]"))
      group.open = open.includes(group.dataset.key);
    return report;
  };
  const choose = async (key, option) => {
    body.inert = true;
    try {
      await request(`choices/${encodeURIComponent(key)}`, { method: "PUT", body: { option } });
      dispatchEvent(new Event("shopcorrect"));
      const { summary } = await draw();
      toast(`Saved. ${summary.find((line) => /^Sales \P{L}*\d|^Sales [A-Z]{3}/u.test(line)) ?? ""}`);
    } finally {
      body.inert = false;
      body.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
    }
  };
  const { name } = await draw();
  sheet(
    root,
    "Data check",
    `What Storedesk understood of ${name}. Compare the totals with your platform's.`,
    body,
  );
}

function sections(report, controls, choose) {
  const doubts = controls.filter(({ group }) => group === "doubts");
  const isAsked = (text) =>
    text.includes("under [tables.") || doubts.some(({ label }) => text.startsWith(label));
  const warnings = report.warnings.filter((text) => !isAsked(text));
  const isWell = !report.errors.length && !report.warnings.length;
  return [
    listed("Your data", report.summary.map(plainly)),
    listed(
      "Please choose",
      doubts.map((doubt) => doubtRow(doubt, choose)),
    ),
    report.errors.map((message) => trouble({ message })),
    warnings.map((text) => notice("warn", el("div", {}, plainly(text)))),
    isWell && notice("good", el("p", {}, "No problems were found.")),
    el(
      "div",
      {},
      button("Ask a question", () => (location.hash = "#ask"), "primary"),
    ),
    report.tables.length > 0 && part("How the files were read", controlGroups(controls, choose)),
    listed("Rules in your documents", report.rules.map(ruleRow)),
    listed("You can ask about", [report.can_ask.join(", ")].filter(Boolean)),
    listed(
      "Not yet",
      report.cannot_ask.map(({ measures, remedy }) => [
        el("b", {}, measures.join(", ")),
        ": ",
        plainly(remedy),
      ]),
    ),
    listed("Tables", report.tables.map(tableDetails)),
    listed("Documents", report.documents),
    technicalDetails(),
  ];
}

/** Testing the models and the web search takes a while, so it waits until someone looks. */
function technicalDetails() {
  const body = el("div", { class: "check" }, el("p", { class: "muted" }, "Testing the models…"));
  const field = ({ name, sql, where }) => el("code", {}, `${name} = ${sql}${where ? ` where ${where}` : ""}`);
  const ontoggle = async ({ target }) => {
    if (!target.open) return;
    const { errors, fields, workers, models, search } = await json("check");
    fill(
      body,
      errors.map((message) => notice("bad", message)),
      listed("Named fields", fields.map(field)),
      listed("Team", [workers.join(", "), ...models, search].filter(Boolean)),
    );
  };
  return el("details", { ontoggle }, el("summary", {}, "For whoever runs the server"), body);
}

const listed = (title, items) =>
  items.length > 0 &&
  part(
    title,
    el(
      "ul",
      { class: "list" },
      items.map((item) => el("li", {}, item)),
    ),
  );

function tableDetails({ source, rows, columns, remarks }) {
  const cells = columns.map(({ name, kind, personal }) => [name, kind, personal ? "yes" : ""]);
  return el(
    "details",
    {},
    el("summary", {}, el("b", {}, source), el("span", { class: "muted" }, ` · ${count(rows, "row")}`)),
    remarks.map((remark) => el("p", {}, remark)),
    table({ columns: ["Column", "Type", "Personal"], rows: cells }),
  );
}
