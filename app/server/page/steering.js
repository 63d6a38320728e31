// How a question was read, as parts that can be changed; and pinning it.

import { json } from "./api.js";
import { button, el, fill, icon, toast, whenSeen } from "./dom.js";

const BLANK = "…";
const DATES = "dates";
const STEERED = ["show", "list", "share", "why", "themes", "together", "restock", "overview", "advise"];

export const isSteered = (request) => STEERED.includes(request?.verb);

/** `run` sends a message that needs no model. */
export function steering(request, run) {
  const [parts, more] = [el("div", { class: "parts", role: "group", "aria-label": "Read as" }), el("div")];
  const frame = el("div", { class: "steering" }, parts, more);
  const open = (template, fields) => {
    const filled = () =>
      fields.reduce(
        (text, { value }) => text.replace(`"${BLANK}"`, () => `"${value.replaceAll('"', "")}"`),
        template,
      );
    inlineForm(more, fields, "Apply", () => run(filled()));
  };
  const field = (label, type) =>
    el("input", { type, required: true, "aria-label": label, placeholder: label });
  whenSeen(frame, async () => {
    const found = await json("steering", { body: { request } });
    const dates = () => open(found.with_dates, [field("First day", "date"), field("Last day", "date")]);
    const filter = ({ label, message }) =>
      el(
        "button",
        {
          type: "button",
          class: "part",
          "aria-label": `Remove the filter ${label}`,
          onclick: () => run(message),
        },
        label,
        icon("close"),
      );
    const addFilter = () =>
      open(found.with_filter, [field("A product, place, customer or other value", "text")]);
    fill(
      parts,
      found.parts.map((part) => chooser(part, run, dates)),
      found.filters.map(filter),
      found.with_filter && button([icon("plus"), "Filter"], addFilter, "part"),
    );
    frame.hidden = !found.with_filter;
  });
  return frame;
}

function chooser({ name, value, choices }, run, dates) {
  const onchange = ({ target }) => {
    const chosen = target.value;
    target.value = ""; // this answer's reading has not changed
    return chosen === DATES ? dates() : run(chosen);
  };
  const options = [
    { label: value, message: "" },
    ...choices.filter(({ label }) => label !== value),
    ...(name === "Period" ? [{ label: "Other dates…", message: DATES }] : []),
  ].map(({ label, message }) => el("option", { value: message }, label));
  return el("label", { class: "part" }, name, el("select", { "aria-label": name, onchange }, options));
}

/** A figure may take a threshold, whose form opens in `place`. */
export function pinButton(request, item, place) {
  const pin = async (threshold) => {
    await json("pins", { body: { request, threshold } });
    toast("Pinned to the start screen, where it stays current.");
  };
  const choose = () => {
    const tests = { "": "Just show it", "<": "Flag it when below", ">": "Flag it when above" };
    const options = Object.entries(tests).map(([value, label]) => el("option", { value }, label));
    const op = el(
      "select",
      { "aria-label": "Threshold", onchange: () => (number.required = !(number.hidden = !op.value)) },
      options,
    );
    const sign = item.units[request.by.length] === "%" ? "%" : "";
    const number = el("input", {
      type: "number",
      step: "any",
      hidden: true,
      "aria-label": "Limit",
      placeholder: sign,
    });
    inlineForm(place, [op, number], "Pin it", () =>
      pin(op.value ? { op: op.value, number: number.valueAsNumber + sign } : null),
    );
  };
  return button([icon("pin"), "Pin"], () => (request.verb === "show" ? choose() : pin()), "quiet");
}

function inlineForm(place, fields, action, send) {
  const onsubmit = async (event) => {
    event.preventDefault();
    await send();
    fill(place);
  };
  const cancel = button("Cancel", () => fill(place), "quiet");
  fill(
    place,
    el(
      "form",
      { class: "actions inline", onsubmit },
      fields,
      el("button", { class: "primary" }, action),
      cancel,
    ),
  );
  fields[0].focus();
}
