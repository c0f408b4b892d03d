// The tree of delegations, with its search, its filters and its timeline.
import { button, element, send, setText, syncList } from "./dom.js";
import { fillRow, goToHit, newRow, tick } from "./row.js";
import { showLooks, showSharing } from "./sharing.js";
import { PanelElement, serverTime } from "./state.js";

const SEARCH_PAUSE_MS = 250;
const MAX_INDENT = 8;

// Each group's rows, every one after its parent.
function arranged(rows) {
  const children = new Map();
  for (const row of [...rows.values()].sort((a, b) => a.start - b.start)) {
    const parent = row.depth ? row.parent : null;
    if (!children.has(parent)) children.set(parent, []);
    children.get(parent).push(row);
  }
  const groups = new Map();
  const stack = [...(children.get(null) ?? [])].reverse();
  while (stack.length) {
    const row = stack.pop();
    if (!groups.has(row.group)) groups.set(row.group, []);
    groups.get(row.group).push(row);
    stack.push(...[...(children.get(row.id) ?? [])].reverse());
  }
  return groups;
}

// Each ranks the rows of all replies in one flat list.
const RANKINGS = {
  "Costliest first": (a, b) => b.cost - a.cost || b.tokens - a.tokens,
  "Slowest first": (a, b, now) => secondsOf(b, now) - secondsOf(a, now),
};

function secondsOf(row, now) {
  return row.status === "running" ? now - row.start : row.seconds;
}

function filter(label, all, onChange) {
  const select = element("select", "form-select form-select-sm");
  select.setAttribute("aria-label", label);
  select.addEventListener("change", onChange);
  select.offer = (options) => {
    // What is chosen stays on offer, even while no row has it.
    if (select.value) options.set(select.value, select.selectedOptions[0].text);
    const items = [["", all], ...[...options].sort()].map(([id, text]) => ({ id, text }));
    syncList(select, items, ({ id, text }) => new Option(text, id), () => {});
  };
  return select;
}

export class SubagentList extends PanelElement {
  build() {
    this.totals = element("p", "subagents-totals");
    this.memory = button("Memory", "outline-secondary", () => send(this.state.id, "memory", {}));
    this.exporter = this.exportMenu();
    const head = element("div", "subagents-head");
    this.share = button("Share", "outline-secondary", () => showSharing(this.state));
    this.looks = button("Who looked", "outline-secondary", () => showLooks(this.state));
    head.append(this.totals, this.memory, this.looks, this.share, this.exporter);

    this.search = element("input", "form-control form-control-sm");
    Object.assign(this.search, { type: "search", placeholder: "Search", maxLength: 200 });
    this.search.setAttribute("aria-label", "Search tasks and transcripts");
    this.search.addEventListener("input", () => {
      clearTimeout(this.pause);
      const ask = () => send(this.state.id, "search", { query: this.search.value });
      this.pause = setTimeout(ask, SEARCH_PAUSE_MS);
    });
    this.search.addEventListener("keydown", (event) => {
      if (event.key === "Enter" && !event.isComposing) this.stepHit(event.shiftKey ? -1 : 1);
    });
    this.position = element("span", "subagents-more");
    this.position.setAttribute("role", "status");
    this.stepper = element("div", "subagents-buttons subagents-stepper");
    this.stepper.append(
      button("Previous hit", "outline-secondary", () => this.stepHit(-1)),
      button("Next hit", "outline-secondary", () => this.stepHit(1)),
      this.position,
    );
    this.agent = filter("Agent", "All agents", () => this.draw());
    this.status = filter("Status", "Any status", () => this.draw());
    this.order = filter("Order", "In order", () => this.draw());
    this.order.offer(new Map(Object.keys(RANKINGS).map((name) => [name, name])));
    this.filters = element("div", "subagents-filters");
    this.filters.append(this.search, this.agent, this.status, this.order);

    this.warning = element("div", "alert alert-warning small p-2 my-2");
    this.notes = element("div");
    this.found = element("subagent-note");
    const messages = element("div");
    messages.setAttribute("role", "status");
    messages.append(this.warning, this.notes, this.found);
    this.groups = element("div", "subagents-groups");
    this.groups.addEventListener("keydown", (event) => this.moveFocus(event));
    this.empty = element("div", "subagents-empty");
    this.empty.append(
      element("strong", "", "No subagents in this conversation yet."),
      "When the lead hands work to one, you can follow it here and read back what it did.",
    );
    this.replaceChildren(head, this.filters, this.stepper, messages, this.groups, this.empty);
  }

  exportMenu() {
    const menu = element("details", "subagents-menu");
    const choices = element("div");
    for (const [format, name] of Object.entries(JSON.parse(this.dataset.formats))) {
      const choose = () => {
        menu.open = false;
        menu.firstChild.focus();
        send(this.state.id, "export", { format });
        this.showExporting(true);
      };
      choices.append(button(name, "link", choose));
    }
    menu.append(element("summary", "btn btn-sm btn-outline-secondary", "Export"), choices);
    menu.addEventListener("focusout", ({ relatedTarget }) => {
      if (relatedTarget && !menu.contains(relatedTarget)) menu.open = false;
    });
    menu.addEventListener("keydown", (event) => {
      if (event.key !== "Escape" || !menu.open) return;
      event.stopPropagation(); // It would close the drawer too.
      menu.open = false;
      menu.firstChild.focus();
    });
    return menu;
  }

  searchFor(query) {
    this.agent.value = this.status.value = "";
    this.search.value = query;
    send(this.state.id, "search", { query });
  }

  showExporting(busy) {
    setText(this.exporter.firstChild, busy ? "Exporting …" : "Export");
  }

  draw() {
    const { rows, notes, warning, totals, memory, picked } = this.state;
    setText(this.warning, warning ?? "");
    this.warning.hidden = !warning;
    setText(this.totals, totals ?? "");
    this.memory.hidden = !memory;
    this.exporter.hidden = !totals;
    this.looks.hidden = !this.state.looks;
    this.share.hidden = !(this.state.sharing && this.state.conversation);
    this.filters.hidden = !rows.size;
    this.empty.hidden = rows.size || notes.length || this.state.elsewhere?.length;
    const others = this.state.elsewhere?.length;
    const offBranch = others ? [`${others} more on other branches: not listed or searched here.`] : [];
    const texts = [...notes, ...offBranch].map((id) => ({ id }));
    syncList(this.notes, texts, ({ id }) => element("subagent-note", "", id), () => {});
    this.agent.offer(new Map([...rows.values()].map((row) => [row.agent, row.agent])));
    this.status.offer(new Map([...rows.values()].map((row) => [row.status, row.label])));

    const { matches, shown } = this.filtered();
    const ranking = RANKINGS[this.order.value];
    const items = (ranking ? this.ranked(matches, ranking) : this.inOrder(shown)).filter((group) => group.rows.length);
    this.groups.classList.toggle("subagents-ranked", Boolean(ranking));
    const listed = items.flatMap((group) => group.rows).filter((row) => matches.has(row.id));
    this.hits = listed.flatMap((row) => row.hits.map((hit) => ({ id: row.id, ...hit })));
    this.drawPosition();
    // The list is one tab stop, and the arrow keys move within it.
    const closed = new Set([...this.groups.children].filter((node) => !node.open).map((node) => node.itemId));
    const reachable = items.filter((group) => !closed.has(group.id)).flatMap((group) => group.rows);
    const stop = (reachable.find((row) => row.id === picked.id) ?? reachable[0])?.id;
    syncList(
      this.groups,
      items,
      () => this.newGroup(),
      (node, group) => {
        node.all = group.all;
        setText(node.heading, group.title);
        setText(node.totals, group.totals);
        const make = (row) => newRow(this.state, row.id, { show: false });
        syncList(node.list, group.rows, make, (made, row) => {
          this.drawRow(made, row, node.all[0].start, [picked.id === row.id, stop === row.id, matches.has(row.id)]);
        });
        this.scale(node);
      },
    );
    if (this.state.reveal === picked.id) this.reveal();
  }

  hitIndex() {
    const { id, step, part } = this.state.hit ?? {};
    return this.hits.findIndex((hit) => hit.id === id && hit.step === step && hit.part === part);
  }

  stepHit(by) {
    if (!this.hits.length) return;
    const at = this.hitIndex();
    goToHit(this.state, this.hits.at((at < 0 ? Math.min(by, 0) : at + by) % this.hits.length));
    this.drawPosition();
  }

  drawPosition() {
    const [at, count] = [this.hitIndex(), this.hits.length];
    this.stepper.hidden = !count;
    setText(this.position, at < 0 ? `${count} ${count === 1 ? "place" : "places"}` : `${at + 1} of ${count}`);
  }

  inOrder(shown) {
    const { rows, groups } = this.state;
    return [...arranged(rows)].map(([id, all]) => ({ ...groups.get(id), all, rows: all.filter((row) => shown.has(row.id)) }));
  }

  ranked(matches, ranking) {
    const all = [...this.state.rows.values()].sort((a, b) => a.start - b.start);
    const now = serverTime(this.state);
    const rows = all.filter((row) => matches.has(row.id)).sort((a, b) => ranking(a, b, now));
    return [{ id: "ranked", title: this.order.value, totals: "", all, rows }];
  }

  // The rows that match, and with them their ancestors.
  filtered() {
    const { rows, query } = this.state;
    const [agent, status] = [this.agent.value, this.status.value];
    const [matches, shown] = [new Set(), new Set()];
    for (let row of rows.values()) {
      if ((query && !row.hits.length) || (agent && row.agent !== agent) || (status && row.status !== status)) continue;
      matches.add(row.id);
      for (; row && !shown.has(row.id); row = rows.get(row.parent)) shown.add(row.id);
    }
    const count = matches.size ? `${matches.size} of ${rows.size} match.` : "Nothing matches. This searches only the subagents of the open branch.";
    setText(this.found, rows.size && (query || agent || status) ? count : "");
    return { matches, shown };
  }

  newGroup() {
    const node = element("details", "subagents-group");
    node.open = true;
    node.addEventListener("toggle", () => this.draw());
    node.heading = element("strong");
    node.totals = element("span", "subagents-more");
    node.list = element("div", "subagents-rows");
    node.appendChild(element("summary")).append(node.heading, node.totals);
    node.append(node.list);
    return node;
  }

  drawRow(node, row, origin, flags) {
    const key = `${origin} ${flags}`;
    if (node.row === row && node.key === key) return;
    const [picked, stop, matches] = flags;
    fillRow(node, row, this.state, { compact: false });
    Object.assign(node, { key, tabIndex: stop ? 0 : -1 });
    Object.assign(node.dataset, { delegationId: row.id, status: row.status });
    node.classList.toggle("subagents-context", !matches);
    node.setAttribute("aria-pressed", picked);
    node.setAttribute("aria-description", `Level ${row.depth + 1}`);
    node.style.setProperty("--depth", Math.min(row.depth, MAX_INDENT));
    node.style.setProperty("--start", row.start - origin);
    node.style.setProperty("--end", row.live ? "var(--span)" : (row.end ?? row.start) - origin);
  }

  // A group's bars share one span of time, which grows while any of them runs.
  scale(group) {
    const now = serverTime(this.state);
    const end = group.all.reduce((last, row) => Math.max(last, row.live ? now : (row.end ?? row.start)), 0);
    group.list.style.setProperty("--span", Math.max(end - group.all[0].start, 0.001));
  }

  tick() {
    for (const group of this.groups.children) {
      if (!group.all.some((row) => row.live)) continue;
      this.scale(group);
      for (const node of group.list.children) tick(node, this.state);
    }
  }

  // After a click on a card. The drawer may still be opening, and takes the focus as it does.
  reveal() {
    this.state.reveal = false;
    const node = this.querySelector('[aria-pressed="true"]');
    if (!node) return; // A search or a filter hides it.
    node.closest("details").open = true;
    const focus = () => requestAnimationFrame(() => requestAnimationFrame(() => node.focus()));
    if (this.offsetParent) return focus();
    const shown = new ResizeObserver(() => {
      if (!this.offsetParent) return;
      shown.disconnect();
      focus();
    });
    shown.observe(this);
  }

  moveFocus(event) {
    const rows = [...this.querySelectorAll("details[open] .subagents-row")];
    const at = rows.indexOf(event.target);
    const next = rows[{ ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: rows.length - 1 }[event.key]];
    if (at < 0 || !next) return;
    event.preventDefault();
    next.focus();
  }
}

export class SubagentCount extends PanelElement {
  draw() {
    const running = [...this.state.rows.values()].filter((row) => row.live).length;
    setText(this, running ? String(running) : "");
    this.closest("button")?.setAttribute("aria-description", running ? `${running} running` : "");
  }
}

export class SubagentSpent extends PanelElement {
  draw() {
    setText(this, this.state.spent ? `This conversation: ${this.state.spent}` : "");
  }
}
