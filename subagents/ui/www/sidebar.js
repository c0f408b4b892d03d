// Adds to shinychat's sidebar: our marks, older conversations, and a search that asks the server.
// This relies on shinychat's insides. tests/browser/test_sidebar.py and test_keep_running.py fail when they change.
import { button, element, send, setText } from "./dom.js";
import { Finder } from "./finder.js";
import { propAbove } from "./react.js";

const WORDS = { running: "Running", waiting: "Needs approval", unseen: "New result" };
const SEARCH_PAUSE_MS = 150;
const SEARCH_BOX = ".shiny-chat-history-search";

const sidebars = new Map();

function storeOf(chat) {
  const inside = document.getElementById(chat)?.querySelector(".shiny-chat-messages");
  return inside && propAbove(inside, "historyStore");
}

class Sidebar {
  constructor(panel, chat) {
    Object.assign(this, { panel, chat, words: "" });
    this.older = button("Show older conversations", "link", () => send(panel, "older", true));
    this.rest = element("subagent-note", "", "Search to find older ones.");
    this.footer = element("div", "subagents-sidebar");
    this.finder = new Finder(panel, (conversation) => this.select(conversation));
    this.footer.append(this.older, this.rest, this.finder.hits.root);
  }

  update({ marks, more, grows, finds }) {
    this.finds = finds;
    this.marks = marks ?? {};
    if (marks) this.keepUsable();
    this.older.hidden = !grows;
    this.rest.hidden = grows || !more;
    this.draw();
  }

  // shinychat disables the sidebar while a reply streams, through a store that only React holds.
  keepUsable() {
    const store = storeOf(this.chat);
    if (!store) return;
    store.setBusy(false);
    store.setBusy = () => {};
  }

  select(conversation) {
    const store = storeOf(this.chat);
    const { activeId, busy } = store.getSnapshot();
    if (busy && activeId !== conversation) return false;
    if (activeId !== conversation) store.actions.select(conversation);
    propAbove(this.list, "onActionComplete")?.(); // It closes a drawer that covers the chat.
    return true;
  }

  // It is in the page, in a drawer that comes and goes, or nowhere.
  get list() {
    return [...document.querySelectorAll(".shiny-chat-history-list")].find((list) => {
      const place = list.closest("shiny-chat-history, shiny-chat-container");
      return (place?.getAttribute("for") ?? place?.id) === this.chat;
    });
  }

  draw() {
    const list = this.list;
    if (list && list.lastElementChild !== this.footer) list.append(this.footer);
    if (list && this.finds && list.previousElementSibling !== this.finder.filters) list.before(this.finder.filters);
    for (const item of list?.querySelectorAll(".shiny-chat-history-item") ?? []) this.drawMark(item);
    this.searchSoon(list?.parentElement.querySelector(SEARCH_BOX).value ?? "");
  }

  drawMark(item) {
    const mark = this.marks[item.querySelector("[data-menu-id]")?.dataset.menuId];
    const row = item.querySelector(".shiny-chat-history-item-select");
    let badge = item.querySelector(".subagents-badge");
    if (!mark || !row) badge?.remove();
    else {
      badge ??= row.appendChild(element("span", "subagents-badge"));
      badge.dataset.mark = mark;
      setText(badge, WORDS[mark]);
    }
  }

  searchSoon(words) {
    if (words === this.words) return;
    this.words = words;
    if (this.finds) this.finder.findSoon(words);
    clearTimeout(this.pause);
    this.pause = setTimeout(() => this.ask(), SEARCH_PAUSE_MS);
  }

  ask() {
    send(this.panel, "titles", { words: this.words });
  }
}

export function drawSidebar(message) {
  if (!message.chat) return;
  if (!sidebars.has(message.panel)) sidebars.set(message.panel, new Sidebar(message.panel, message.chat));
  sidebars.get(message.panel).update(message);
}

function drawAll() {
  sidebars.forEach((sidebar) => sidebar.draw());
}

// React draws its rows when it likes.
new MutationObserver((changes) => {
  const touches = ({ target, addedNodes }) =>
    target.closest("shiny-chat-history, .shiny-chat-history") ||
    [...addedNodes].some((node) => node.matches?.(".shiny-chat-history"));
  if (changes.some(touches)) drawAll();
}).observe(document.documentElement, { childList: true, subtree: true });

document.addEventListener("input", ({ target }) => target.matches(SEARCH_BOX) && drawAll());

// What a tab in another process has changed shows when the user comes back to this one.
addEventListener("focus", () => sidebars.forEach((sidebar) => sidebar.ask()));
