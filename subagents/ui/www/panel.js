// Draws the panel's list and the main chat's cards.
import { drawControls } from "./controls.js";
import { showNotes, showResult } from "./dialogs.js";
import { button, element, send, syncList } from "./dom.js";

const panels = new Map(); // the latest state of each panel, by its id

function newRow(panel, id) {
  const row = element("button", "subagents-row");
  row.type = "button";
  row.addEventListener("click", () => send(panel, "pick", id));
  return row;
}

function fill(node, row) {
  const key = JSON.stringify(row);
  if (node.drawn === key) return;
  node.drawn = key;
  node.replaceChildren(
    element("span", "subagents-agent", row.agent),
    element("span", `subagents-status subagents-${row.status}`, row.label),
    element("span", "subagents-task", row.task),
    element("span", "subagents-figures", row.figures),
  );
}

class SubagentList extends HTMLElement {
  connectedCallback() {
    this.panel = this.closest(".subagents-panel")?.id;
    this.notes = element("div", "subagents-notes");
    this.notes.setAttribute("role", "status");
    this.rows = element("div", "subagents-rows");
    this.hint = element("p", "subagents-hint");
    this.memory = button("Memory", "link p-0 mb-2", () => send(this.panel, "memory", true));
    this.replaceChildren(this.memory, this.notes, this.rows, this.hint);
    this.draw();
  }

  draw() {
    const { rows, notes, picked, memory } = panels.get(this.panel) ?? { rows: [], notes: [] };
    this.memory.hidden = !memory;
    this.notes.replaceChildren(...notes.map((note) => element("p", "subagents-note", note)));
    syncList(
      this.rows,
      rows,
      (row) => newRow(this.panel, row.id),
      (node, row) => {
        fill(node, row);
        Object.assign(node.dataset, { delegationId: row.id, status: row.status });
        node.style.setProperty("--depth", Math.min(row.depth, 8));
        node.setAttribute("aria-pressed", row.id === picked);
      },
    );
    if (rows.length) {
      const open = rows.some((row) => row.id === picked);
      this.hint.textContent = open ? "" : "Pick a subagent to read what it did.";
    } else {
      this.hint.textContent = notes.length ? "" : "No subagents in this conversation yet.";
    }
  }
}

class SubagentActions extends HTMLElement {
  draw() {
    const panel = this.closest(".subagents-panel")?.id;
    const actions = panels.get(panel)?.actions;
    syncList(
      this,
      actions ? [actions] : [],
      ({ id }) => this.form((action, text) => send(panel, "act", { id, action, text })),
      (form, { queued }) => {
        const messages = queued === 1 ? "1 message waits" : `${queued} messages wait`;
        form.queue.hidden = !queued;
        form.queue.firstChild.textContent = `${messages} for its next request. `;
      },
    );
  }

  form(act) {
    const input = element("input", "form-control form-control-sm");
    Object.assign(input, { placeholder: "Tell it something", maxLength: 10000 });
    input.setAttribute("aria-label", "Message to the subagent");
    const steer = () => {
      if (input.value.trim()) act("steer", input.value);
      input.value = "";
    };
    input.addEventListener("keydown", (event) => {
      if (event.key === "Enter" && !event.isComposing) steer();
    });
    const buttons = element("div", "subagents-buttons");
    buttons.append(input, button("Steer", "outline-primary", steer), button("Stop", "outline-danger", () => act("stop")));
    const form = element("div");
    form.queue = element("p", "subagents-note");
    form.queue.append(element("span"), button("Clear", "link p-0 align-baseline", () => act("clear")));
    form.append(buttons, form.queue);
    return form;
  }
}

class SubagentCard extends HTMLElement {
  connectedCallback() {
    this.draw();
  }

  draw() {
    for (const [panel, { byId }] of panels) {
      const row = byId.get(this.dataset.delegation);
      if (!row) continue;
      if (!this.row) this.replaceChildren((this.row = newRow(panel, row.id)));
      return fill(this.row, row);
    }
    if (this.row) this.textContent = "Delegated to a subagent";
    this.row = null;
  }
}

customElements.define("subagent-list", SubagentList);
customElements.define("subagent-actions", SubagentActions);
customElements.define("subagent-card", SubagentCard);

Shiny.addCustomMessageHandler("subagents-controls", drawControls);
Shiny.addCustomMessageHandler("subagents-notes", showNotes);
Shiny.addCustomMessageHandler("subagents-result", showResult);
Shiny.addCustomMessageHandler("subagents", (state) => {
  panels.set(state.panel, { ...state, byId: new Map(state.rows.map((row) => [row.id, row])) });
  for (const view of document.querySelectorAll("subagent-list, subagent-actions, subagent-card")) {
    view.draw();
  }
});

document.addEventListener("click", ({ target }) => {
  const opener = target.closest?.(".subagents-panel [data-subagents-result]");
  if (opener) send(opener.closest(".subagents-panel").id, "result", opener.dataset.subagentsResult);
});
