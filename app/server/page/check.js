// What `storedesk check` found.

import { json } from "./api.js";
import { count, el, notice } from "./dom.js";
import { table } from "./result.js";
import { part, sheet } from "./sheet.js";

export async function checkView(root, { signal }) {
  const report = await json("check", { signal });
  const { errors, warnings, orders } = report;
  const code = (text) => el("code", {}, text);
  const field = ({ name, sql, where }) => [
    el("b", {}, name),
    " = ",
    code(where ? `${sql} where ${where}` : sql),
  ];
  const noOrders = "None were found. Name their table under [orders] in shop.toml.";
  sheet(
    root,
    "Data check",
    `What Storedesk understood of ${report.name}, as of ${report.today}.`,
    listed("Your data", report.summary),
    errors.map((text) => notice("bad", el("p", {}, text))),
    warnings.map((text) => notice("warn", el("p", {}, text))),
    !errors.length && !warnings.length && notice("good", el("p", {}, "No problems were found.")),
    listed("You can ask about", [report.can_ask.join(", ")].filter(Boolean)),
    listed(
      "Not yet",
      report.cannot_ask.map(({ measures, remedy }) => `${measures.join(", ")}: ${remedy}`),
    ),
    part("Tables", el("div", { class: "list" }, report.tables.map(tableDetails))),
    listed("Orders", [
      orders ? `Table ${orders.table}, by ${orders.id}, dated by ${orders.date ?? "nothing"}` : noOrders,
    ]),
    listed("Named fields", report.fields.map(field)),
    listed("Joins", report.joins.map(code)),
    listed("Documents", report.documents),
    listed("Team", [report.workers.join(", "), ...report.models, report.search].filter(Boolean)),
  );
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
