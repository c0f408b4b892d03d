// Draws the panel's list and the main chat's cards. Text goes in by textContent, never as HTML.
(() => {
  const panels = new Map(); // the latest state of each panel, by its id

  function element(tag, className, text = "") {
    return Object.assign(document.createElement(tag), { className, textContent: text });
  }

  function send(panel, name, value) {
    Shiny.setInputValue(`${panel}_${name}`, value, { priority: "event" });
  }

  function newButton(panel, id) {
    const button = element("button", "subagents-row");
    button.type = "button";
    button.addEventListener("click", () => send(panel, "pick", id));
    return button;
  }

  function fill(button, row) {
    const key = JSON.stringify(row);
    if (button.drawn === key) return;
    button.drawn = key;
    button.replaceChildren(
      element("span", "subagents-agent", row.agent),
      element("span", `subagents-status subagents-${row.status}`, row.label),
      element("span", "subagents-task", row.task),
      element("span", "subagents-figures", row.figures),
    );
  }

  class SubagentList extends HTMLElement {
    buttons = new Map();

    connectedCallback() {
      this.notes = element("div", "subagents-notes");
      this.notes.setAttribute("role", "status");
      this.rows = element("div", "subagents-rows");
      this.hint = element("p", "subagents-hint");
      this.replaceChildren(this.notes, this.rows, this.hint);
      this.draw();
    }

    draw() {
      const panel = this.closest(".subagents-panel")?.id;
      const { rows, notes, picked } = panels.get(panel) ?? { rows: [], notes: [] };
      this.notes.replaceChildren(...notes.map((note) => element("p", "subagents-note", note)));

      // Buttons are kept and moved only if need be, so that focus and scroll stay put.
      const ids = new Set(rows.map((row) => row.id));
      for (const [id, button] of this.buttons) {
        if (!ids.has(id)) {
          button.remove();
          this.buttons.delete(id);
        }
      }
      rows.forEach((row, index) => {
        if (!this.buttons.has(row.id)) this.buttons.set(row.id, newButton(panel, row.id));
        const button = this.buttons.get(row.id);
        fill(button, row);
        Object.assign(button.dataset, { delegationId: row.id, status: row.status });
        button.style.setProperty("--depth", Math.min(row.depth, 8));
        button.setAttribute("aria-pressed", row.id === picked);
        const there = this.rows.children[index];
        if (there !== button) this.rows.insertBefore(button, there ?? null);
      });

      if (rows.length) {
        this.hint.textContent = ids.has(picked) ? "" : "Pick a subagent to read what it did.";
      } else {
        this.hint.textContent = notes.length ? "" : "No subagents in this conversation yet.";
      }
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
        if (!this.button) this.replaceChildren((this.button = newButton(panel, row.id)));
        return fill(this.button, row);
      }
      if (this.button) this.textContent = "Delegated to a subagent";
      this.button = null;
    }
  }

  customElements.define("subagent-list", SubagentList);
  customElements.define("subagent-card", SubagentCard);

  Shiny.addCustomMessageHandler("subagents", (state) => {
    panels.set(state.panel, { ...state, byId: new Map(state.rows.map((row) => [row.id, row])) });
    document.querySelectorAll("subagent-list, subagent-card").forEach((view) => view.draw());
  });

  document.addEventListener("click", (event) => {
    const opener = event.target.closest?.(".subagents-panel [data-subagents-result]");
    if (opener) send(opener.closest(".subagents-panel").id, "result", opener.dataset.subagentsResult);
  });
})();
