// The sections, the list of threads, and the choice of theme.

import { json, signOut } from "./api.js";
import { conversations } from "./conversation.js";
import { byId, el, fill, icon, reporting } from "./dom.js";

const SECTIONS = [
  ["#ask", "plus", "New question"],
  ["#reports", "report", "Reports"],
  ["#files", "upload", "Add files"],
  ["#check", "check", "Data check"],
  ["#graph", "graph", "Graph"],
];
const THEMES = ["system", "light", "dark"];

let saved = [];

export const addressOf = (thread) => `#ask/${encodeURIComponent(thread)}`;

export function startSidebar() {
  fill(
    byId("sections"),
    SECTIONS.map(([href, picture, label]) => el("a", { href }, icon(picture), label)),
  );
  byId("menu").onclick = () => setMenu(!document.body.classList.contains("menu-open"));
  byId("view").addEventListener("click", closeMenu);
  byId("sidebar").addEventListener("click", (event) => event.target.closest("a") && closeMenu());
  addEventListener("keydown", (event) => event.key === "Escape" && closeMenu());
  addEventListener("threadschange", refreshThreads);
  addEventListener("focus", () => byId("shop-name").textContent && refreshThreads());
  byId("sections").firstChild.title = "Ctrl+K, or ⌘K";
  Object.assign(byId("sign-out"), { onclick: signOut, hidden: !sessionStorage.getItem("token") });
  setTheme(localStorage.getItem("theme") ?? THEMES[0]);
}

export const refreshThreads = reporting(async () => {
  drawThreads();
  saved = await json("threads");
  drawThreads();
});

function drawThreads() {
  const open = [...conversations.values()];
  const unsaved = open.filter(({ name, title }) => title && !saved.some((thread) => thread.name === name));
  const links = [...unsaved.reverse(), ...saved].map(({ name, title, question }) => {
    const label = title || question || conversations.get(name)?.title || "Unfinished question";
    const working = conversations.get(name)?.running && icon("spinner");
    return el("a", { href: addressOf(name), title: label }, el("span", {}, label), working);
  });
  const focused = byId("threads").contains(document.activeElement) && document.activeElement.hash;
  fill(byId("threads"), links.length ? links : el("p", { class: "muted" }, "Your questions are kept here."));
  links.find((link) => link.hash === focused)?.focus();
  markCurrent();
}

export function markCurrent() {
  const here = location.hash || "#ask";
  for (const link of byId("sidebar").querySelectorAll("a")) {
    const within = link.hash !== "#ask" && here.startsWith(`${link.hash}/`);
    link.ariaCurrent = link.hash === here || within ? "page" : null;
  }
}

export const closeMenu = () => setMenu(false);

function setMenu(open) {
  document.body.classList.toggle("menu-open", open);
  byId("menu").ariaExpanded = String(open);
}

function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  localStorage.setItem("theme", theme);
  byId("theme").textContent = `Theme: ${theme}`;
  byId("theme").onclick = () => setTheme(THEMES[(THEMES.indexOf(theme) + 1) % THEMES.length]);
}
