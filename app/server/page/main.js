// Starts the page, and shows the view that the address names.

import { json } from "./api.js";
import { chatView } from "./chat.js";
import { checkView } from "./check.js";
import { conversations } from "./conversation.js";
import { byId, el, fill, toast } from "./dom.js";
import { briefly, trouble } from "./plain.js";
import { acceptDrops, filesView } from "./files.js";
import { graphView } from "./graph.js";
import { reportsView } from "./reports.js";
import { closeMenu, markCurrent, refreshThreads, startSidebar } from "./sidebar.js";

const VIEWS = { ask: chatView, reports: reportsView, files: filesView, check: checkView, graph: graphView };

let shop = null;
let outdated = true;
let leaving = new AbortController();

async function show() {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  const [section, name = ""] = location.hash.slice(1).split("/");
  const view = Object.hasOwn(VIEWS, section) ? VIEWS[section] : chatView;
  const root = el("div", { class: "view" }, el("p", { class: "loading" }, "Loading…"));
  fill(byId("view"), root);
  byId("source").close();
  closeMenu();
  markCurrent();
  try {
    if (outdated) shop = await loadShop();
    await view(root, { shop, name: decodeURIComponent(name), signal });
  } catch (error) {
    if (signal.aborted) return;
    if (error.status === 404 && name) {
      toast(`That ${section === "reports" ? "report" : "thread"} has been deleted.`);
      location.replace(`#${section}`);
    } else fill(root, el("div", { class: "sheet" }, trouble(error, show)));
  }
}

async function loadShop() {
  const loaded = await json("shop");
  outdated = false;
  if (loaded.folder !== shop?.folder) conversations.clear();
  byId("shop-name").textContent = loaded.name;
  document.title = `${loaded.name} · Storedesk`;
  refreshThreads();
  return loaded;
}

addEventListener("hashchange", show);
addEventListener("shopchange", () => ((outdated = true), show()));
addEventListener("shopcorrect", () => (outdated = true));
addEventListener("trouble", ({ detail }) => toast(briefly(detail)));
addEventListener("keydown", (event) => {
  if (event.key === "k" && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    location.hash = "#ask";
  }
  if (event.key === "/" && !event.target.matches("input, textarea, select") && byId("question")) {
    event.preventDefault();
    byId("question").focus();
  }
});
byId("skip").onclick = () => (byId("question") ?? byId("view")).focus();
acceptDrops(() => shop);
startSidebar();
show();
