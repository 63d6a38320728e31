// The rows of the shop's files that a figure counted, and those that it left out.

import { json } from "./api.js";
import { count, el, fill, icon, notice } from "./dom.js";
import { trouble } from "./plain.js";
import { downloads } from "./result.js";
import { shown, table } from "./table.js";

const CHANGED = "The shop's data has changed since this answer. These are the rows as they are now.";

export const isAnalysis = ({ request }) => !["show", "share", "list"].includes(request?.verb);

export const hasRows = (item) =>
  item.kind === "rows" && item.rows.length > 0 && Boolean(item.sql || !isAnalysis(item));

export function rowsBehind(item, first) {
  const [picker, body] = [el("div"), el("div", { class: "behind" })];
  let latest;
  const draw = async (place) => {
    latest = place;
    fill(body, el("p", { class: "stage" }, icon("spinner"), "Finding the rows…"));
    try {
      const { request, sql, columns } = item;
      const found = await json("rows", { body: { request, sql, columns, row: item.rows[place] } });
      if (latest !== place) return;
      if (found.groups && found.figures.length && item.rows.length > 1 && !picker.firstChild)
        fill(picker, groupPicker(item, found.groups, place, draw));
      fill(body, found.changed && notice("warn", CHANGED), found.figures.map(figureRows));
    } catch (error) {
      fill(
        body,
        trouble(error, () => draw(place)),
      );
    }
  };
  draw(first);
  return [picker, body];
}

function groupPicker({ rows, columns }, groups, chosen, draw) {
  const name = (row) =>
    row
      .slice(0, groups)
      .map((cell, at) => shown(cell, columns[at]) || "empty")
      .join(", ");
  const options = rows.map((row, place) => el("option", { selected: place === chosen }, name(row)));
  return el(
    "label",
    { class: "actions" },
    "Rows for",
    el("select", { onchange: ({ target }) => draw(target.selectedIndex) }, options),
  );
}

const figureRows = ({ title, counted, left_out }) => [
  rowsSection(`${title}: ${count(counted.total_rows, "row")} counted`, counted),
  left_out && rowsSection(`${count(left_out.total_rows, "row")} left out`, left_out),
];

export const rowsSection = (title, item, open) =>
  el(
    "section",
    {},
    el(
      "div",
      { class: "bar" },
      el("h3", {}, title),
      item.rows.length > 0 && el("div", { class: "bar" }, downloads(item)),
    ),
    item.rows.length > 0 && table(item, open),
  );
