// Dialogs of our own, since Shiny's need inline script, which a strict page policy forbids.
import { button, element, saveAs } from "./dom.js";
import { landOn, mark } from "./marks.js";
import { stateOf } from "./state.js";

let current;

export function dialogOf(content) {
  return content.closest("dialog");
}

export function show(title, ...content) {
  if (!current?.open) {
    current?.remove();
    current = document.body.appendChild(element("dialog", "subagents-dialog"));
    const header = element("header");
    header.append(element("h2"), button("Close", "outline-secondary", () => current.close()));
    current.append(header, Object.assign(element("div"), { tabIndex: 0 }));
    current.addEventListener("close", ({ target }) => target.remove());
    current.showModal();
  }
  current.setAttribute("aria-label", title);
  current.querySelector("h2").textContent = title;
  current.lastChild.replaceChildren(...content);
  current.lastChild.focus();
}

export function showResult({ panel, text, error }) {
  show("Full result", error ? element("p", "", error) : element("pre", "subagents-verbatim", text));
  current.querySelector(".subagents-next")?.remove();
  const ranges = mark("dialog", current.lastChild, panel && stateOf(panel).query);
  if (!ranges.length) return;
  let at = -1;
  const step = () => {
    at = (at + 1) % ranges.length;
    next.textContent = `Next hit (${at + 1} of ${ranges.length})`;
    landOn(ranges[at]);
  };
  const next = button("", "outline-secondary subagents-next ms-auto me-2", step);
  current.querySelector("h2").after(next);
  step();
}

export function saveExport({ name, type, text, error }) {
  if (error) return show("Export", element("p", "", error));
  saveAs(name, new Blob([text], { type }));
}
