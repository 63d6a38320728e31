// Adding files to the shop, by dropping them anywhere or by choosing them.

import { json } from "./api.js";
import { button, count, el, fill, icon, notice, reporting, toast } from "./dom.js";
import { trouble } from "./plain.js";
import { part, sheet } from "./sheet.js";

const log = el("div", { class: "uploads", role: "status" });
let queue = Promise.resolve();

export function filesView(root, { shop }) {
  sheet(
    root,
    "Add files",
    "Exports from your shop's platform, spreadsheets, and policies.",
    gettingStarted(shop),
  );
}

export function gettingStarted(shop) {
  const platform = ([name, downloads]) =>
    el(
      "details",
      {},
      el("summary", {}, name),
      el(
        "ul",
        {},
        downloads.map((text) => el("li", {}, text)),
      ),
    );
  const where = shop.sample
    ? "You are looking at a sample shop. Your files start a shop of your own, which this server then shows."
    : ["Files are kept in ", el("code", {}, shop.folder), ". You can also copy them there, or remove them."];
  return [
    el(
      "div",
      { class: "dropzone" },
      el("p", {}, "Drop files, a folder or a zip anywhere on this page"),
      chooser(shop),
    ),
    log,
    el("p", { class: "muted" }, where),
    part(
      "What to download",
      el(
        "p",
        { class: "muted" },
        "Start with the orders, for all dates. Each further file answers more questions.",
      ),
      el("div", { class: "list downloads" }, Object.entries(shop.downloads).map(platform)),
    ),
  ];
}

export function chooser(shop) {
  const onchange = () => {
    add([...field.files], shop);
    field.value = "";
  };
  const field = el("input", { type: "file", multiple: true, hidden: true, onchange });
  return [button("Choose files", () => field.click(), "primary"), field];
}

export function acceptDrops(shopNow) {
  const holdsFiles = (event) => event.dataTransfer?.types.includes("Files");
  const mark = (on) => document.body.classList.toggle("dropping", on);
  addEventListener("dragover", (event) => holdsFiles(event) && (event.preventDefault(), mark(true)));
  addEventListener("dragleave", (event) => event.relatedTarget || mark(false));
  addEventListener(
    "drop",
    reporting(async (event) => {
      if (!holdsFiles(event)) return;
      event.preventDefault();
      mark(false);
      const items = [...event.dataTransfer.items].filter(({ kind }) => kind === "file");
      const found = items.map((item) =>
        item.webkitGetAsEntry() ? filesIn(item.webkitGetAsEntry()) : item.getAsFile(),
      );
      add((await Promise.all(found)).flat(), shopNow());
    }),
  );
}

async function filesIn(entry) {
  if (entry.name.startsWith(".")) return [];
  if (entry.isFile) return [await new Promise((resolve, reject) => entry.file(resolve, reject))];
  const [reader, files] = [entry.createReader(), []];
  for (
    let batch;
    (batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject))).length;
  )
    for (const inner of batch) files.push(...(await filesIn(inner)));
  return files;
}

/** One batch at a time. If all went well, the data check follows. */
function add(files, shop) {
  if (!files.length) return;
  location.hash = "#files"; // the start screen would lose the outcomes once the shop has files
  queue = queue.then(async () => {
    const lines = files.map((file) => el("div", {}, notice("plain", `${file.name} is waiting.`)));
    fill(log, lines);
    const outcomes = [];
    for (const [at, file] of files.entries()) outcomes.push(await send(file, lines[at], shop));
    const added = outcomes.flatMap((outcome) => outcome?.added ?? []);
    if (!added.length) return;
    if (outcomes.every((outcome) => outcome && !outcome.skipped.length) && log.isConnected) {
      fill(log);
      toast(`Added ${count(added.length, "file")}.`);
      history.pushState(null, "", "#check");
    } else log.append(el("a", { href: "#check" }, "See what was recognised"));
    dispatchEvent(new Event("shopchange"));
  });
}

async function send(file, line, shop, existing = "ask") {
  const say = (tone, ...children) => fill(line, notice(tone, children));
  say("busy", el("p", {}, `Adding ${file.name}…`), icon("spinner"));
  try {
    if (file.size > shop.max_upload)
      throw new Error(`${file.name} is over ${shop.max_upload / 1e6} MB. Copy it into the shop's folder.`);
    const path = `files/${encodeURIComponent(file.name)}?existing=${existing}`;
    const outcome = await json(path, { method: "PUT", body: file });
    if (outcome.existing.length) {
      const choice = await new Promise((choose) => {
        const choices = { keep: "Keep both", replace: "Replace", "": "Skip" };
        const buttons = Object.entries(choices).map(([value, label]) => button(label, () => choose(value)));
        const text = `The shop already has ${outcome.existing.join(", ")}, with other content.`;
        say("warn", el("p", {}, text), el("div", { class: "actions" }, buttons));
      });
      if (choice) return send(file, line, shop, choice);
      say("plain", `${file.name} was skipped.`);
      return outcome;
    }
    const skipped =
      outcome.skipped.length > 0 && ` Not a table or a document: ${outcome.skipped.join(", ")}.`;
    say(skipped ? "warn" : "good", `Added ${outcome.added.join(", ")}.${skipped || ""}`);
    return outcome;
  } catch (error) {
    fill(line, error.status >= 500 ? trouble(error) : notice("bad", error.message));
  }
}
