// Builds the page. A string always becomes a text node, and the CSP forbids every way of parsing one as HTML.

const SVG = "http://www.w3.org/2000/svg";
const TOAST_SECONDS = 8;

const ICONS = {
  plus: "M12 5v14M5 12h14",
  report: "M7 3h7l5 5v13H7zM14 3v5h5M10 13h6M10 17h6",
  check: "M12 3l8 3v6c0 4.5-3.5 8-8 9-4.5-1-8-4.5-8-9V6zM8.5 12l2.5 2.5 4.5-5",
  graph: "M9 3h6v5H9zM3 16h6v5H3zM15 16h6v5h-6zM12 8v4M6 16v-4h12v4",
  download: "M12 4v11M7 11l5 5 5-5M5 20h14",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  close: "M6 6l12 12M18 6 6 18",
  done: "M5 12.5l4.5 4.5L19 7.5",
  pin: "M9 4h6l-1 6 3 4H7l3-4zM12 14v6",
  upload: "M12 15V4M7 8l5-5 5 5M5 20h14",
  dash: "M7 12h10",
  circle: "M12 5a7 7 0 1 0 0 14 7 7 0 0 0 0-14",
  spinner: "M12 5a7 7 0 1 1-7 7",
};

export const byId = (id) => document.getElementById(id);

export const el = (tag, attributes, ...children) => built(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  built(document.createElementNS(SVG, tag), attributes, children);

function built(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (typeof value === "function") node.addEventListener(name.replace(/^on/, ""), reporting(value));
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  return fill(node, children);
}

/** Replaces the node's children. Lists are flattened, and `condition && child` may be given. */
export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return node;
}

export const icon = (name) =>
  svg(
    "svg",
    { class: `icon ${name}-icon`, viewBox: "0 0 24 24", "aria-hidden": "true" },
    svg("path", { d: ICONS[name] }),
  );

export const button = (label, onclick, style = "") =>
  el("button", { type: "button", class: style, onclick }, label);

export const notice = (tone, ...children) => el("div", { class: `notice ${tone}` }, children);

export const badge = (tone, text) => el("span", { class: `badge ${tone}` }, text);

export const count = (number, noun) => `${number.toLocaleString("en-US")} ${noun}${number === 1 ? "" : "s"}`;

export const when = (iso) => new Date(iso).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

/** Shows what the action throws, which would otherwise reach only the console. */
export function reporting(action) {
  return async (...given) => {
    try {
      await action(...given);
    } catch (error) {
      dispatchEvent(new CustomEvent("trouble", { detail: error }));
    }
  };
}

let toastTimer;

export function toast(text) {
  byId("toast").textContent = text;
  byId("toast").togglePopover(true);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => byId("toast").togglePopover(false), TOAST_SECONDS * 1000);
}

export function announce(text) {
  byId("announcer").textContent = text;
}

export function copyButton(text, label = "Copy") {
  const words = el("span", {}, label);
  const copy = async () => {
    await (navigator.clipboard?.writeText(text) ?? copyBySelecting(text, words));
    words.textContent = "Copied";
    setTimeout(() => (words.textContent = label), 1500);
  };
  return button([icon("copy"), words], copy, "quiet");
}

/** Browsers offer the clipboard only on https and loopback. */
function copyBySelecting(text, near) {
  const field = el("textarea", { class: "unseen" }, text);
  near.parentNode.after(field);
  field.select();
  document.execCommand("copy");
  field.remove();
}

/** A long thread must not ask for all of its charts at once. */
export function whenSeen(node, action) {
  const look = (entries) => {
    if (!entries.some((entry) => entry.isIntersecting)) return;
    observer.disconnect();
    reporting(action)();
  };
  const observer = new IntersectionObserver(look, { scrollMargin: "800px" });
  observer.observe(node);
}
