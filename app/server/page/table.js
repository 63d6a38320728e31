// Rows as a table, with each figure in its unit.

import { count, el } from "./dom.js";

const SPELLED = /(^|[^a-z])(id|year|code|number|no|zip|sku)([^a-z]|$)|^order$/; // columns whose digits are no amount
const MOMENT = /^(\d{4})-(\d\d)-(\d\d)(?:[T ](\d\d:\d\d)[\d:.]*)?$/;
const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");

/** `open`, if given, is called with the place of a row that is clicked. */
export function table(item, open) {
  const { columns, rows, total_rows } = item;
  const formats = formatsOf(item);
  const cell = (tag, text, at) => el(tag, { class: formats[at] && "number" }, text);
  const line = (row, place) =>
    el(
      "tr",
      open && {
        class: "opens",
        title: "Show the rows behind this",
        onclick: () => getSelection().isCollapsed && open(place),
      },
      row.map((value, at) => cell("td", shown(value, columns[at], formats[at]), at)),
    );
  return el(
    "div",
    { class: "table", tabindex: 0, role: "group", "aria-label": "Table" },
    el(
      "table",
      {},
      total_rows > rows.length &&
        el(
          "caption",
          {},
          `The first ${rows.length} of ${count(total_rows, "row")}. A download has them all.`,
        ),
      el(
        "thead",
        {},
        el(
          "tr",
          {},
          columns.map((name, at) => cell("th", name, at)),
        ),
      ),
      el("tbody", {}, rows.map(line)),
    ),
  );
}

export function shown(value, column, format) {
  if (value === null) return "";
  if (format) return format(value);
  const [, year, month, day, time] = MOMENT.exec(value) ?? [];
  if (!year) return typeof value === "boolean" ? (value ? "yes" : "no") : String(value);
  const name = `${MONTHS[month - 1]} ${year}`;
  const period =
    day === "01" &&
    { Year: year, Quarter: `Q${Math.ceil(month / 3)} ${year}`, Month: name, Cohort: name }[column];
  return period || `${Number(day)} ${name}${time && time !== "00:00" ? `, ${time}` : ""}`;
}

const formatsOf = ({ columns, rows, units = [] }) =>
  columns.map((name, at) =>
    formatOf(
      name,
      units[at],
      rows.map((row) => row[at]).filter((value) => value !== null),
    ),
  );

/** For a column of amounts: separators, and cents on every row if any row has them. Null for other columns. */
function formatOf(name, unit, values) {
  const spoken = name.replace(/([a-z])([A-Z])/g, "$1 $2").toLowerCase();
  const spelled = !unit && SPELLED.test(spoken) && !/^(count|sum|avg|number of)/.test(spoken);
  if (spelled || !values.length || values.some((value) => typeof value !== "number")) return null;
  const styled = (options) => new Intl.NumberFormat("en-US", options).format;
  if (unit === "%") return styled({ style: "percent", minimumFractionDigits: 1, maximumFractionDigits: 2 });
  if (/^[A-Z]{3}$/.test(unit)) return styled({ style: "currency", currency: unit });
  const minimumFractionDigits = values.every(Number.isInteger) ? 0 : 2;
  const usual = styled({
    minimumFractionDigits,
    maximumFractionDigits: values.some((value) => Math.abs(value) >= 1) ? 2 : 4,
  });
  return (value) => (value && Math.abs(value) < 0.01 ? value.toPrecision(3) : usual(value));
}
