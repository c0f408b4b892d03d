// Connects the server's messages to the elements that draw them.
import { SubagentAudit, allowAudit } from "./audit.js";
import { drawControls } from "./controls.js";
import { saveExport, showResult } from "./dialogs.js";
import { SubagentRating, drawFeedback } from "./feedback.js";
import { SubagentFile } from "./files.js";
import { followLink, onLinkChange } from "./links.js";
import { SubagentCount, SubagentList, SubagentSpent } from "./list.js";
import { showNotes } from "./memory.js";
import { SubagentGmail, SubagentPlace } from "./own.js";
import { SubagentFacts, SubagentOpen, SubagentStep, SubagentTail } from "./picked.js";
import { answered } from "./requests.js";
import { SubagentCard } from "./row.js";
import { openSharedLink } from "./sharing.js";
import { drawSidebar } from "./sidebar.js";
import { applyBox, applyList, stateOf } from "./state.js";
import { takeAnswer } from "./transfers.js";
import { withdraw } from "./viewing.js";
import "./mentions.js";
import "./typed.js";
import "./uploads.js";

// `rating` comes first, since `facts` makes one.
const elements = {
  rating: SubagentRating,
  audit: SubagentAudit,
  card: SubagentCard,
  count: SubagentCount,
  facts: SubagentFacts,
  file: SubagentFile,
  gmail: SubagentGmail,
  list: SubagentList,
  open: SubagentOpen,
  place: SubagentPlace,
  spent: SubagentSpent,
  step: SubagentStep,
  tail: SubagentTail,
};
for (const [name, kind] of Object.entries(elements)) customElements.define(`subagent-${name}`, kind);

function all(...names) {
  return [...document.querySelectorAll(names.map((name) => `subagent-${name}`).join())];
}

const handlers = {
  list(message) {
    applyList(message);
    all("list", "card", "count", "facts", "spent").forEach((view) => view.draw());
    followLink(stateOf(message.panel));
  },
  picked({ panel, ...changes }) {
    Object.assign(stateOf(panel).picked, changes);
    all("facts", "tail", ..."id" in changes ? ["list"] : []).forEach((view) => view.draw());
  },
  controls: drawControls,
  sidebar: drawSidebar,
  found: ({ panel }) => all("facts").forEach((view) => view.state.id === panel && view.showSteps()),
  export(message) {
    all("list").forEach((list) => list.showExporting(false));
    saveExport(message);
  },
  offers({ panel, ...offers }) {
    Object.assign(stateOf(panel), offers);
    all("list").forEach((list) => list.draw());
    if (offers.sharing) openSharedLink(panel);
  },
  answer: answered,
  audit: allowAudit,
  feedback: drawFeedback,
  withdrawn: (_) => withdraw(),
  box: applyBox,
  file: takeAnswer,
  notes: showNotes,
  result: showResult,
};
for (const [kind, handle] of Object.entries(handlers)) {
  Shiny.addCustomMessageHandler(`subagents-${kind}`, handle);
}

onLinkChange(() => all("list").forEach((list) => followLink(list.state)));

const clock = setInterval(() => {
  all("list").forEach((list) => list.tick());
  all("card").forEach((card) => card.draw());
}, 1000);
$(document).on("shiny:disconnected", () => clearInterval(clock));
