// Where replies keep running, shinychat's sidebar stays usable during one, and has our marks.
// This relies on shinychat's insides. tests/browser/test_keep_running.py fails when they change.
import { element, setText } from "./dom.js";
import { propAbove } from "./react.js";

const WORDS = { running: "Running", waiting: "Needs approval", unseen: "New result" };

const marksByChat = new Map();
let observer;

// shinychat disables the sidebar while a reply streams, through a store that only React holds.
function keepUsable(chat) {
  const inside = document.getElementById(chat)?.querySelector(".shiny-chat-messages");
  const store = inside && propAbove(inside, "historyStore");
  if (!store) return;
  store.setBusy(false);
  store.setBusy = () => {};
}

function drawMarks() {
  const marks = Object.assign({}, ...marksByChat.values());
  for (const item of document.querySelectorAll(".shiny-chat-history-item")) {
    const mark = marks[item.querySelector("[data-menu-id]")?.dataset.menuId];
    const row = item.querySelector(".shiny-chat-history-item-select");
    let badge = item.querySelector(".subagents-badge");
    if (!mark || !row) badge?.remove();
    else {
      badge ??= row.appendChild(element("span", "subagents-badge"));
      badge.dataset.mark = mark;
      setText(badge, WORDS[mark]);
    }
  }
}

export function drawSidebar({ chat, sidebar }) {
  if (!sidebar) return;
  keepUsable(chat);
  marksByChat.set(chat, sidebar);
  drawMarks();
  // React draws its rows when it likes.
  observer ??= new MutationObserver(drawMarks);
  if ([...marksByChat.values()].some((marks) => Object.keys(marks).length)) {
    observer.observe(document.body, { childList: true, subtree: true });
  } else observer.disconnect();
}
