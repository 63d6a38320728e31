// Rows as a table, a chart and files.

import { download, nameOf, request, save } from "./api.js";
import { hasRows } from "./behind.js";
import { button, count, el, fill, icon, whenSeen } from "./dom.js";
import { openSource } from "./source.js";
import { table } from "./table.js";

export const FILES = { csv: ["CSV", "csv"], excel: ["Excel", "xlsx"] };
const SHARPNESS = 2;

export function result(item) {
  const { verb, format } = item.request ?? {};
  const figure = el("figure", { class: "result" });
  const [tabs, tools, body] = [
    el("div", { class: "tabs" }, el("span", { class: "label" }, count(item.total_rows, "row"))),
    el("div", { class: "actions" }, downloads(item)),
    el("div", {}, table(item, verb !== "list" && hasRows(item) && ((place) => openSource(item, place)))),
  ];
  fill(figure, el("div", { class: "bar" }, tabs, tools), body);
  whenSeen(figure, async () => {
    const response = await request(`chart?narrow=${figure.clientWidth < 520}`, { body: rowsOf(item) });
    if (response.status === 204) {
      if (format === "chart")
        figure.append(el("p", { class: "muted" }, "A chart takes figures for several names or dates."));
      return;
    }
    const about = item.receipt?.computed || item.columns.join(", ");
    const picture = await pictureOf(response, `Chart of ${about}. The table has its figures.`);
    const isFigure = !verb || verb === "show" || verb === "share";
    const first = format === "chart" || (isFigure && !format) ? "Chart" : "Table";
    switcher(tabs, body, { Chart: picture, Table: body.firstChild }, first);
    tools.append(
      saveButton("PNG", () => savePng(picture.firstChild, nameOf(response).replace(/svg$/, "png"))),
    );
  });
  return figure;
}

export const saveTable = (item, format) => download(`export?format=${FILES[format][1]}`, rowsOf(item));

export const downloads = (item) =>
  (item.sql || item.code || item.total_rows === item.rows.length) &&
  Object.keys(FILES).map((format) => saveButton(FILES[format][0], () => saveTable(item, format)));

export const saveButton = (label, onclick, style = "quiet") =>
  button([icon("download"), label], onclick, style);

const rowsOf = ({ columns, units, rows, total_rows, sparse, sql, code, receipt }) => ({
  columns,
  units,
  rows,
  total_rows,
  sparse,
  sql,
  code,
  receipt,
});

/** As an image, an SVG can run no script and fetch nothing. */
export async function pictureOf(response, alt) {
  const src = URL.createObjectURL(await response.blob());
  const image = el("img", { src, alt });
  await image.decode();
  URL.revokeObjectURL(src);
  return el("div", { class: "chart" }, image);
}

/** Drawn here, since the browser has fonts for scripts that the server may lack. */
async function savePng(image, name) {
  const canvas = el("canvas", {
    width: image.naturalWidth * SHARPNESS,
    height: image.naturalHeight * SHARPNESS,
  });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  save(await new Promise((resolve) => canvas.toBlob(resolve)), name);
}

function switcher(tabs, body, views, first) {
  const choose = (chosen) => {
    for (const tab of tabs.children) tab.ariaPressed = String(tab.textContent === chosen);
    fill(body, views[chosen]);
  };
  fill(
    tabs,
    Object.keys(views).map((name) => button(name, () => choose(name))),
  );
  choose(first);
}
