// A rule that was read from the shop's policies, and the controls that correct it.

import { json } from "./api.js";
import { badge, button, el, fill } from "./dom.js";

const STARTS = {
  "": "Counted from: as it is",
  delivery: "From delivery",
  shipping: "From shipping",
  order: "From the order date",
};

export function ruleRow(first) {
  const row = el("div", { class: "rule" });
  const draw = ({ id, rule, source, clause, corrected, off, kind }) => {
    const correct = async (body) => draw(await json(`rules/${id}`, { method: "PATCH", body }));
    const editing = el("div");
    fill(
      row,
      el(
        "div",
        { class: "bar" },
        el(off ? "s" : "b", {}, rule),
        el(
          "div",
          { class: "bar" },
          corrected && badge("busy", "Corrected"),
          !off && button("Correct", () => fill(editing, form(kind, correct)), "quiet"),
          corrected && button("Undo", () => correct({ reset: true }), "quiet"),
          button(off ? "Switch on" : "Switch off", () => correct({ off: !off }), "quiet"),
        ),
      ),
      el("small", {}, `“${clause}” ${source}`),
      editing,
    );
  };
  draw(first);
  return row;
}

/** A field that is left empty changes nothing. */
function form(kind, correct) {
  const input = (name, label) => el("input", { name, "aria-label": label, placeholder: label });
  const starts = Object.entries(STARTS).map(([value, label]) => el("option", { value }, label));
  const onsubmit = (event) => {
    event.preventDefault();
    const given = [...new FormData(event.target)].filter(([, value]) => value.trim());
    const { all, ...changes } = Object.fromEntries(given);
    return correct(all ? { ...changes, scope: "" } : changes);
  };
  return el(
    "form",
    { class: "actions inline", onsubmit },
    kind === "fee" ? input("fee", "Fee, such as 10%") : input("length", "Length, such as 45 days"),
    kind === "window" && el("select", { name: "start", "aria-label": "Counted from" }, starts),
    input("scope", "Only for, such as sale items"),
    el("label", {}, el("input", { type: "checkbox", name: "all" }), " For every order"),
    el("button", { class: "primary" }, "Save"),
  );
}
