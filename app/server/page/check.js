// What `storedesk check` found.

import { json, request } from "./api.js";
import { button, count, el, notice, trouble } from "./dom.js";
import { ruleRow } from "./rules.js";
import { part, sheet } from "./sheet.js";
import { table } from "./table.js";

const choices = new Map(); // a doubt that was settled stays on the page, so that a slip can be put right

export async function checkView(root, { signal }) {
  const report = await json("check", { signal });
  const { errors, doubts, roles } = report;
  for (const doubt of doubts) choices.set(doubt.key, doubt);
  const warnings = report.warnings.filter(
    (text) => !doubts.some(({ question }) => text.startsWith(question)),
  );
  const code = (text) => el("code", {}, text);
  const field = ({ name, sql, where }) => [
    el("b", {}, name),
    " = ",
    code(where ? `${sql} where ${where}` : sql),
  ];
  const role = ([name, origin]) => [el("b", {}, name.replaceAll("_", " ")), `: ${origin}`];
  const start = button("Ask a question", () => (location.hash = "#ask"), "primary");
  sheet(
    root,
    "Data check",
    `What Storedesk understood of ${report.name}, as of ${report.today}. Compare the totals with your platform's.`,
    listed("Your data", report.summary),
    listed("Please choose", [...choices.values()].map(doubtRow)),
    errors.map((message) => trouble({ message, status: 500 })),
    warnings.map((text) => notice("warn", el("p", {}, text))),
    !errors.length &&
      !warnings.length &&
      !doubts.length &&
      notice("good", el("p", {}, "No problems were found.")),
    el("div", {}, start),
    listed("Rules in your documents", report.rules.map(ruleRow)),
    listed("You can ask about", [report.can_ask.join(", ")].filter(Boolean)),
    listed(
      "Not yet",
      report.cannot_ask.map(({ measures, remedy }) => `${measures.join(", ")}: ${remedy}`),
    ),
    part("Tables", el("div", { class: "list tables" }, report.tables.map(tableDetails))),
    listed("Documents", report.documents),
    el(
      "details",
      {},
      el("summary", {}, "Technical details"),
      listed("Where each figure comes from", Object.entries(roles).map(role)),
      listed("Named fields", report.fields.map(field)),
      listed("Joins", report.joins.map(code)),
      listed("Team", [report.workers.join(", "), ...report.models, report.search].filter(Boolean)),
    ),
  );
}

function doubtRow(doubt) {
  const choose = async (option) => {
    await request(`choices/${encodeURIComponent(doubt.key)}`, { method: "PUT", body: { option } });
    doubt.chosen = option;
    dispatchEvent(new Event("shopchange"));
  };
  const offer = (option) => button(option, () => choose(option), option === doubt.chosen ? "primary" : "");
  return [
    el(
      "p",
      {},
      doubt.question,
      !doubt.chosen && el("small", {}, `The totals above assume “${doubt.options[0]}”.`),
    ),
    el("div", { class: "actions options" }, doubt.options.map(offer)),
  ];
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

function tableDetails({ name, source, rows, key, columns, remarks }) {
  const cells = columns.map((c) => [
    c.name,
    c.kind,
    c.name === key ? "key" : c.role,
    c.personal ? "yes" : "",
  ]);
  return el(
    "details",
    {},
    el(
      "summary",
      {},
      el("b", {}, name),
      el("span", { class: "muted" }, ` ${source} · ${count(rows, "row")}`),
    ),
    remarks.map((remark) => el("p", {}, remark)),
    table({ columns: ["Column", "Type", "Role", "Personal"], rows: cells }),
  );
}
