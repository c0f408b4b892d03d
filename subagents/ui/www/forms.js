// Labelled controls, and tables.
import { element } from "./dom.js";

export function labelled(text, control) {
  const label = element("label", "subagents-field");
  label.append(element("span", "", text), control);
  return label;
}

export function input(name, properties = {}) {
  return Object.assign(element("input", "form-control form-control-sm"), { name, autocomplete: "off", ...properties });
}

// `choices` are pairs of a value and its words.
export function select(name, choices) {
  const made = Object.assign(element("select", "form-select form-select-sm"), { name });
  made.append(...choices.map(([value, words]) => new Option(words, value)));
  return made;
}

export function form(className, onSubmit) {
  const made = element("form", className);
  made.addEventListener("submit", (event) => {
    event.preventDefault();
    onSubmit();
  });
  made.values = () => Object.fromEntries(new FormData(made));
  return made;
}

export function submit(text, style = "primary") {
  return element("button", `btn btn-sm btn-${style}`, text);
}

export function status(text = "") {
  const made = element("subagent-note", "", text);
  made.setAttribute("role", "status");
  return made;
}

// Each cell is text or a node.
export function table(name, headings, rows) {
  const made = element("table", "table table-sm");
  made.createTHead().insertRow().append(...headings.map((heading) => element("th", "", heading)));
  const body = made.createTBody();
  for (const cells of rows) {
    const row = body.insertRow();
    cells.forEach((cell) => row.insertCell().append(cell));
  }
  const box = Object.assign(element("div", "subagents-listing"), { tabIndex: 0, role: "group", ariaLabel: name });
  box.append(made);
  return box;
}

export function when(time) {
  return new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}
