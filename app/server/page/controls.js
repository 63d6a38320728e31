// The controls of the data check. `choose(key, option)` keeps an option, and null takes it back.

import { badge, button, count, el, notice } from "./dom.js";

const GROUPS = {
  columns: ["What each column means", "Choose another column where one was misread or missed."],
  statuses: [
    "Which orders count as sales",
    "By status. An order that is marked as cancelled elsewhere never counts.",
  ],
  files: ["Number formats and alphabets", "These decide only what a file leaves unclear."],
  links: ["How the files link up", "Each code on the left is looked up in the column on the right."],
};

export function doubtRow({ key, label, now, options, chosen }, choose) {
  const offer = ([value, text]) => {
    const control = button(text, () => choose(key, value), value === chosen ? "primary" : "");
    control.ariaPressed = String(value === chosen);
    return control;
  };
  return [
    el(
      "p",
      {},
      label,
      chosen === null &&
        el(
          "small",
          {},
          now ? `The totals above assume “${now}”.` : "Until you say, that part cannot be used.",
        ),
    ),
    el("div", { class: "actions options", "data-key": key, tabindex: -1 }, options.map(offer)),
  ];
}

export function controlGroups(controls, choose) {
  const among = (name) => controls.filter(({ group }) => group === name);
  const gone = ({ key, label, now }) =>
    notice(
      "warn",
      el("p", {}, `You chose ${now} for “${label}”. The files no longer have it.`),
      button("Forget it", () => choose(key, null)),
    );
  const group = ([name, [title, about]]) => {
    const rows = (some) => some.map((control) => controlRow(control, choose));
    const corrected = among(name).filter(({ chosen }) => chosen !== null).length;
    const absent = among(name).filter(({ now, chosen }) => !now && chosen === null);
    return (
      among(name).length > 0 &&
      el(
        "details",
        { "data-key": name },
        el(
          "summary",
          {},
          el("b", {}, title),
          " ",
          corrected > 0 && badge("busy", count(corrected, "correction")),
        ),
        el("p", { class: "muted" }, about),
        rows(among(name).filter((control) => !absent.includes(control))),
        absent.length > 0 &&
          el(
            "details",
            { "data-key": `absent ${name}` },
            el("summary", {}, `${absent.length} not found`),
            rows(absent),
          ),
      )
    );
  };
  return [among("gone").map(gone), el("div", { class: "list" }, Object.entries(GROUPS).map(group))];
}

function controlRow({ key, label, now, options, chosen }, choose) {
  const current = options.find(([value]) => value === chosen)?.[1] ?? (now || "Not found");
  const others = options.filter(([, text]) => text !== current);
  const onchange = ({ target }) => {
    const [value] = others[target.selectedIndex - 1];
    target.selectedIndex = 0; // until it has been kept
    return choose(key, value);
  };
  const select = el(
    "select",
    { "aria-label": label, "data-key": key, onchange },
    [current, ...others.map(([, text]) => text)].map((text) => el("option", {}, text)),
  );
  const undo = chosen !== null && button("Undo", () => choose(key, null), "quiet");
  return el("div", { class: "control" }, el("span", {}, label), select, undo);
}
