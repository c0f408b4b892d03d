// What agents remember: a dialog with all of it, and a line on what was just noted.
import { show } from "./dialogs.js";
import { button, element, send } from "./dom.js";

export function showNotes({ panel, notes, automatic, error }) {
  const forget = (text, label, what) => {
    const made = button(text, "link", () => send(panel, "memory", what));
    made.setAttribute("aria-label", label);
    return made;
  };
  const agents = [...new Set(notes?.map((note) => note.agent))].sort();
  const sections = agents.map((agent) => {
    const header = element("header");
    header.append(element("h3", "", agent), forget("Delete all", `Delete all notes of ${agent}`, { agent }));
    const list = element("ul");
    for (const { id, text, day } of notes.filter((note) => note.agent === agent)) {
      list
        .appendChild(element("li"))
        .append(
          element("span", "subagents-verbatim", text),
          element("time", "", day),
          forget("Delete", `Delete the note: ${text.slice(0, 80)}`, { agent, note: id }),
        );
    }
    const section = element("section", "subagents-memory");
    section.append(header, list);
    return section;
  });
  const empty = element("p", "", error ?? "No agent has kept a note about you.");
  const choice = typeof automatic === "boolean" ? [automaticSwitch(panel, automatic)] : [];
  show("What agents remember", ...choice, ...(sections.length ? sections : [empty]));
}

function automaticSwitch(panel, checked) {
  const box = Object.assign(element("input", "form-check-input me-2"), { type: "checkbox", checked });
  box.addEventListener("change", () => send(panel, "memory", { automatic: box.checked }));
  const label = element("label", "d-block mb-3");
  label.append(box, "Take notes from what I say, and use them in new chats");
  return label;
}

export class Noted {
  constructor(panel) {
    this.root = element("section", "subagents-handoff subagents-noted");
    this.root.setAttribute("aria-label", "Noted");
    this.text = element("span");
    this.text.setAttribute("role", "status");
    const buttons = element("span", "subagents-buttons");
    buttons.append(
      button("Undo", "outline-secondary", () => send(panel, "undo_notes", true)),
      button("Memory", "outline-secondary", () => send(panel, "memory", {})),
    );
    this.root.append(this.text, buttons);
  }

  // Returns whether it has anything to show.
  draw(noted) {
    this.root.hidden = !noted;
    const lists = { Noted: noted?.added, "No longer kept": noted?.removed };
    const parts = Object.entries(lists).filter(([, texts]) => texts?.length);
    this.text.textContent = parts.map(([title, texts]) => `${title}: ${texts.join(" ")}`).join(" ");
    return Boolean(noted);
  }
}
