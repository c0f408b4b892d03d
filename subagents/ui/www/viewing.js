// A conversation that is not the visitor's own, read-only. The server has cleaned its HTML.
import { dialogOf, show } from "./dialogs.js";
import { element } from "./dom.js";
import { load } from "./files.js";
import { ask } from "./requests.js";

const WITHDRAWN = "This conversation is no longer shown: your access has ended, or cannot be checked.";

let shown;

// Resolves to what it shows, if anything. `request` is a promise of the server's answer.
export async function view(panel, title, request, ...above) {
  const page = (shown = element("div", "subagents-viewed", "Opening …"));
  show(title, page);
  dialogOf(page).classList.add("subagents-wide");
  dialogOf(page).addEventListener("close", () => ask(panel, "close"));
  const { html, error } = await request;
  if (error) return void page.replaceChildren(element("p", "", error));
  page.innerHTML = html;
  page.prepend(...above);
  subagentsViewers.showExported(page, load);
  return page;
}

export function withdraw() {
  shown?.replaceChildren(element("p", "", WITHDRAWN));
}

$(document).on("shiny:disconnected", withdraw);
