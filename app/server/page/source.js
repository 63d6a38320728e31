// The panel that a citation opens: the receipt of a figure, an order, a passage or a web page.

import { hasRows, isAnalysis, rowsBehind, rowsSection } from "./behind.js";
import { button, byId, copyButton, count, el, fill, icon } from "./dom.js";
import { plainly } from "./plain.js";
import { shown } from "./table.js";

const TITLES = {
  rows: "How this was computed",
  order: "Order",
  passage: "Passage",
  web: "Web page",
  value: "Result",
};

const numberOf = (item) => item.id.slice(1);

export const citation = (item) =>
  el(
    "button",
    {
      type: "button",
      class: "citation",
      "aria-label": `Source ${numberOf(item)}`,
      title: item.source,
      onclick: () => openSource(item),
    },
    numberOf(item),
  );

export const sourceButton = (item) =>
  button([el("b", {}, numberOf(item)), el("span", {}, item.source)], () => openSource(item), "chip");

/** `place` is that of the result's row whose own rows are shown. */
export function openSource(item, place) {
  const panel = byId("source");
  const close = el(
    "button",
    { type: "button", class: "quiet", "aria-label": "Close", onclick: () => panel.close() },
    icon("close"),
  );
  const result =
    item.rows.length > 0 && rowsSection("Result", item, hasRows(item) && ((row) => openSource(item, row)));
  const query = item.sql || item.code;
  fill(
    panel,
    el("header", {}, el("div", {}, el("h2", { id: "source-title" }, TITLES[item.kind]), origin(item)), close),
    item.kind !== "rows" && quotation(item),
    item.receipt && receipt(item),
    isAnalysis(item) && place === undefined && result,
    hasRows(item) && rowsBehind(item, place ?? 0),
    !isAnalysis(item) && item.rows.length > (hasRows(item) ? 1 : 0) && result,
    query &&
      el(
        "details",
        {},
        el("summary", {}, item.code ? "pandas code" : "Query"),
        el("pre", {}, item.code || byClause(item.sql)),
        copyButton(query),
      ),
  );
  // Beside the answer where there is room for both, and otherwise over it.
  panel.close();
  if (matchMedia("(min-width: 1200px)").matches) panel.show();
  else panel.showModal();
  panel.onkeydown = (event) => event.key === "Escape" && panel.close();
}

const byClause = (sql) =>
  sql.replace(
    /('[^']*'|"[^"]*")| (FROM|WHERE|GROUP BY|HAVING|ORDER BY|LIMIT)\b/g,
    (_, quoted, word) => quoted ?? `\n${word}`,
  );

/** The only link that data can make: a web result's own address, shown in full. */
function origin({ kind, source }) {
  const linked = kind === "web" && /^https?:\/\//i.test(source);
  return el(
    "p",
    { class: "muted" },
    linked ? el("a", { href: source, target: "_blank", rel: "noopener noreferrer" }, source) : source,
  );
}

/** The whole passage, with the sentences that the answer quoted marked. */
function quotation({ kind, text, context }) {
  const whole = context || text;
  const sentences = (kind === "order" ? whole.replaceAll("; ", "\n") : whole).split(/(?<=[.!?]\s|\n)/);
  // A quotation may have lost its bullet, its emphasis or its full stop.
  const wordsOf = (part) =>
    ` ${
      part
        .replace(/^\s*\d+[.)]\s/, "")
        .match(/[\p{L}\p{N}]+/gu)
        ?.join(" ") ?? ""
    } `;
  const quoted = (sentence) =>
    kind === "passage" && context && /\p{L}/u.test(sentence) && wordsOf(text).includes(wordsOf(sentence));
  return el(
    "blockquote",
    { dir: "auto" },
    sentences.map((sentence) => (quoted(sentence) ? el("mark", {}, sentence) : sentence)),
  );
}

/** The words come first. A shop's own field has its formula after them. */
function definition([name, meaning]) {
  const [words, formula] = meaning.split(/(?<= )Formula:/);
  return [
    el("b", {}, name),
    ": ",
    words,
    formula && el("details", {}, el("summary", {}, "Formula"), formula),
  ];
}

function receipt(item) {
  const { computed, definitions, filters, period, rows_counted, notes } = item.receipt;
  const entries = [
    ["Computed", [computed]],
    ["Definitions", Object.entries(definitions).map(definition)],
    ["Filters", item.request ? [] : filters], // a request's are in its title, in plain words
    ["Period", [period?.map((day) => shown(day)).join(" to ")]],
    ["Counted", [rows_counted != null && !hasRows(item) && count(rows_counted, "row")]],
    ["Notes", notes.map(plainly)],
  ];
  const entry = ([label, values]) =>
    values.some(Boolean) && [el("dt", {}, label), values.map((value) => el("dd", {}, value))];
  return el("dl", {}, entries.map(entry));
}
