// Messages are written for the terminal too. On the page, what only a terminal can act on is put aside.

import { button, el, notice } from "./dom.js";

const CORRECTABLE = /under \[(tables|orders)|join.* shop\.toml/;
const TECHNICAL = /shop\.toml|\b(STOREDESK|OPENAI)_[A-Z]|`storedesk |(Point|Add|with) --[a-z]/;

/** The sentences that suit anyone, and what stands in for the rest. */
export function plainly(message) {
  if (message.startsWith("shop.toml")) return ["", aside(message)];
  const sentences = message
    .replace(/(?:Run|See) `storedesk check`/g, "See Data check")
    .replaceAll("`storedesk check`", "Data check")
    .split(/(?<=[.!?] )(?=[A-Z`]|shop\.toml)/);
  const isCorrectable = sentences.some((sentence) => CORRECTABLE.test(sentence));
  const technical = sentences.filter((sentence) => TECHNICAL.test(sentence));
  return [
    sentences.filter((sentence) => !technical.includes(sentence)).join(""),
    isCorrectable
      ? el("a", { href: "#check" }, "Correct it under Data check.")
      : technical.length > 0 && aside(technical.join("")),
  ];
}

const aside = (text) => el("details", {}, el("summary", {}, "For whoever runs the server"), text);

/** A fault of the server or its model, or a request that it could not take, is all put aside. */
function worded({ message, status, param }) {
  if (param)
    return ["Storedesk could not take that as it is written. Check it, and try again.", aside(message)];
  const [text, rest] = status >= 500 ? ["", aside(message)] : plainly(message);
  return [text || "Storedesk could not do that just now.", rest];
}

export const briefly = (error) => worded(error)[0];

export const trouble = (error, retry) =>
  notice("bad", el("div", {}, worded(error)), retry && button("Try again", retry));
