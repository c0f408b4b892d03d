// What the server has said about each panel. The elements draw themselves from it.
const panels = new Map();
let heard;
const hasHeard = new Promise((resolve) => (heard = resolve));

export function stateOf(id) {
  if (!panels.has(id)) {
    panels.set(id, { id, rows: new Map(), groups: new Map(), notes: [], query: "", picked: {} });
  }
  return panels.get(id);
}

export function findRow(delegation) {
  for (const state of panels.values()) {
    if (state.rows.has(delegation)) return [state, state.rows.get(delegation)];
  }
  return [];
}

export function isUnstarted(delegation) {
  return [...panels.values()].some((state) => state.unstarted?.includes(delegation));
}

export function isElsewhere(delegation) {
  return [...panels.values()].some((state) => state.elsewhere?.includes(delegation));
}

// A changed row is a new object, so that a view can tell by identity whether to redraw it.
export function applyList({ panel, now, rows, groups, ...rest }) {
  const state = Object.assign(stateOf(panel), rest, { skew: now - Date.now() / 1000 });
  for (const [kept, changes] of [
    [state.rows, rows],
    [state.groups, groups],
  ]) {
    for (const [id, fields] of Object.entries(changes)) {
      if (fields) kept.set(id, { id, ...fields });
      else kept.delete(id);
    }
  }
}

// What a panel's server offers in its chat's message box.
export function applyBox({ panel, ...offers }) {
  Object.assign(stateOf(panel), offers);
  heard();
}

export function stateForComposer(composer) {
  return [...panels.values()].find(({ chat }) => chat && composer.closest("shiny-chat-container")?.id === chat);
}

// The panel whose server has a file's conversation.
export async function panelFor(node) {
  await hasHeard;
  return findRow(node.dataset.delegation)[0] ?? stateForComposer(node) ?? [...panels.values()][0];
}

export function serverTime(state) {
  return Date.now() / 1000 + state.skew;
}

export class PanelElement extends HTMLElement {
  connectedCallback() {
    this.state = stateOf(this.dataset.panel ?? this.closest(".subagents-panel")?.id);
    if (!this.built) this.build?.();
    this.built = true;
    this.draw();
  }
}
