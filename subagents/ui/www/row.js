// One delegation, as a row of the list or as a card in the main chat.
import { element, send, setText } from "./dom.js";
import { drawFiles } from "./files.js";
import { findRow, isElsewhere, isUnstarted, serverTime } from "./state.js";

export function goToHit(state, hit) {
  const { id, step, part } = hit;
  Object.assign(state, { hit, isLanding: !step });
  send(state.id, "pick", { id, step });
  if (part) send(state.id, "result", { id, part });
  document.querySelector(`#${CSS.escape(state.id)} subagent-facts`)?.markHits();
}

export function needsDrawer(state) {
  const panel = document.getElementById(state.id);
  return !panel || panel.closest(".shiny-chat-drawer") !== null;
}

export function newRow(state, id, { show }) {
  const node = element("button", "subagents-row");
  node.type = "button";
  node.addEventListener("click", () => {
    state.reveal = show && id;
    if (!show && node.row.hits.length) goToHit(state, { id, ...node.row.hits[0] });
    else send(state.id, "pick", { id, step: 0, show: show && needsDrawer(state) });
    if (state.picked.id === id) document.querySelector(`#${CSS.escape(state.id)} subagent-list`).draw();
  });
  return node;
}

export function fillRow(node, row, state, { compact }) {
  if (node.row === row) return;
  node.row = row;
  const mark = element("span", "subagents-mark", row.mark);
  mark.setAttribute("aria-hidden", "true");
  node.time = element("span", "", row.duration ? ` · ${row.duration}` : "");
  const status = element("span", `subagents-status subagents-${row.status}`);
  status.append(mark, ` ${row.label}`, node.time);
  node.replaceChildren(
    element("span", "subagents-agent", row.agent),
    status,
    element("span", "subagents-task", row.task),
    element("span", "subagents-figures", compact ? "" : row.spent),
  );
  if (row.kind) node.append(element("span", "subagents-more", row.kind));
  if (row.error && !row.report) node.append(element("span", "subagents-more", row.error));
  if (row.below) node.append(element("span", "subagents-more subagents-failed", `✕ ${row.below}`));
  tick(node, state);
  if (compact) return;

  if (row.subtree) node.append(element("span", "subagents-more", row.subtree));
  if (row.hits.length) {
    const [before, found, after] = row.hits[0].snippet;
    node.appendChild(element("span", "subagents-more")).append(before, element("mark", "", found), after);
  }
  node.append(element("span", `subagents-bar subagents-${row.status}`));
}

// Counts up a running delegation's time.
export function tick(node, state) {
  if (!node.row.live) return;
  const seconds = Math.max(0, Math.floor(serverTime(state) - node.row.start));
  const minutes = seconds < 60 ? "" : `${Math.floor(seconds / 60)} min `;
  node.time.textContent = ` · ${minutes}${seconds % 60} s`;
}

export class SubagentCard extends HTMLElement {
  connectedCallback() {
    this.draw();
  }

  draw() {
    const [state, row] = findRow(this.dataset.delegation);
    if (row) {
      if (!this.node) this.replaceChildren((this.node = newRow(state, row.id, { show: true })));
      fillRow(this.node, row, state, { compact: true });
      tick(this.node, state);
      this.showReport(row.report);
      if (!this.closest(".subagents-panel")) this.showFiles(row);
    } else if (isElsewhere(this.dataset.delegation)) {
      const href = `#${new URLSearchParams({ subagent: this.dataset.delegation })}`;
      if (!this.querySelector("a")) this.replaceChildren(Object.assign(element("a", "", "Open its subagent"), { href }));
      this.node = this.report = this.files = null;
    } else {
      const failed = isUnstarted(this.dataset.delegation);
      setText(this, failed ? "A subagent was asked for, and could not be started" : "Delegated to a subagent");
      this.node = this.report = this.files = null;
    }
  }

  // An outcome that no reply passes on. The server has cleaned its HTML.
  showReport(html) {
    if (html === this.report) return;
    this.report = html;
    this.querySelector(".subagents-report")?.remove();
    if (!html) return;
    this.node.after(Object.assign(element("div", "subagents-report subagents-prose"), { innerHTML: html }));
  }

  showFiles({ id, files }) {
    if (files.length) this.files ??= this.appendChild(element("div", "subagents-files"));
    if (this.files) drawFiles(this.files, id, files);
  }
}
