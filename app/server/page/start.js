// The start screen: pins, today's findings, and questions that suit the shop.

import { json, request } from "./api.js";
import { badge, button, el, fill, icon, notice } from "./dom.js";
import { plainly, trouble } from "./plain.js";
import { chooser, gettingStarted } from "./files.js";
import { result } from "./result.js";
import { openSource } from "./source.js";

const KINDS = { analyst: "Figures", orders: "Orders", policy: "Documents" };

export function startScreen(shop, run) {
  const suggestion = ({ worker, question, message }) =>
    button(
      [el("span", { class: "label" }, KINDS[worker]), question],
      () => run(message, question),
      "suggestion",
    );
  const suggestions = el("div", { class: "suggestions" }, shop.suggestions.map(suggestion));
  if (shop.empty)
    return el(
      "section",
      { class: "welcome" },
      el("h1", {}, "Add your shop's files"),
      gettingStarted(shop),
      suggestions,
    );
  const today = el(
    "div",
    { class: "today" },
    el("p", { class: "stage" }, icon("spinner"), "Looking over the shop…"),
  );
  const pinned = el("div", { class: "today" });
  const draw = () =>
    json("brief").then(
      (brief) => [fill(pinned, pins(brief, draw)), fill(today, findings(brief))],
      (error) => fill(today, trouble(error, draw)),
    );
  draw();
  return el(
    "section",
    { class: "welcome" },
    el("h1", {}, "What would you like to know?"),
    el(
      "p",
      { class: "muted" },
      `Answers come from the orders, tables and documents of ${shop.name}, each with its source.`,
    ),
    shop.sample &&
      notice(
        "busy",
        el("p", {}, "This is a sample shop. Drop your own exports here to start yours."),
        chooser(shop),
      ),
    pinned,
    suggestions,
    today,
  );
}

const pins = ({ pins }, redraw) =>
  pins.length > 0 && [el("h2", { class: "label" }, "Pinned"), pins.map((pin) => pinCard(pin, redraw))];

function findings({ standing, findings }) {
  const line = (item, action) =>
    el("li", {}, el("span", {}, action && el("b", {}, `${action}. `), plainly(item.text)), sourceLink(item));
  const lines = [
    ...standing.map((item) => line(item)),
    ...findings.map((each) => line(each.evidence, each.action)),
  ];
  return (
    lines.length > 0 && [el("h2", { class: "label" }, "Today"), el("ul", { class: "list findings" }, lines)]
  );
}

const sourceLink = (item) => button("Show the rows", () => openSource(item), "quiet");

function pinCard({ id, title, request: asked, alerts, crossed, evidence, problem }, redraw) {
  const items = evidence.map((item) => ({ ...item, request: asked }));
  const unpin = () => request(`pins/${id}`, { method: "DELETE" }).then(redraw);
  const body = (item) =>
    item.rows.length > 1 && items.length === 1
      ? result(item)
      : el("p", { class: "prose" }, plainly(item.text));
  return el(
    "article",
    { class: "card pin" },
    el(
      "div",
      { class: "bar" },
      el("h3", {}, title),
      alerts && !problem && badge(crossed ? "bad" : "good", crossed ? "Crossed" : "Not crossed"),
      items[0]?.rows.length > 0 && sourceLink(items[0]),
      button("Unpin", unpin, "quiet"),
    ),
    problem ? el("p", { class: "muted" }, plainly(problem)) : items.map(body),
  );
}
