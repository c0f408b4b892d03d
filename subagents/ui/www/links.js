// Leads to a subagent, a step or a message: from a link's fragment, or from a hit. It grants nothing.
import { send } from "./dom.js";
import { landOn, mark } from "./marks.js";
import { goToHit, needsDrawer } from "./row.js";

const PATIENCE_MS = 10_000;
const SETTLE_MS = 300; // for the chat to scroll to its end, as it does on opening
const NOT_FOUND = "The subagent that was asked for is not in this conversation, or you may not see it.";

// Only a fragment, so that it holds whatever becomes of the rest of the address.
export function linkTo(id, step) {
  return `#${new URLSearchParams(step ? { subagent: id, step } : { subagent: id })}`;
}

let wanted;
let giveUp;

function want(target) {
  wanted = target;
  clearTimeout(giveUp);
  if (target?.id) giveUp = setTimeout(() => Shiny.notifications.show({ html: NOT_FOUND, duration: PATIENCE_MS }), PATIENCE_MS);
}

function wantFromAddress() {
  const parts = new URLSearchParams(location.hash.slice(1));
  if (parts.has("subagent")) want({ id: parts.get("subagent"), step: Number(parts.get("step")) || 0 });
}

// At once, since shinychat rewrites the address as it opens the conversation.
wantFromAddress();

export function follow(state, target) {
  want(target);
  followLink(state);
}

// It is called again with each change of the list, until it has arrived.
export function followLink(state) {
  if (!wanted || (wanted.conversation && wanted.conversation !== state.conversation)) return;
  if (!wanted.id) return toMessage(state, wanted);
  const { id, step, found } = wanted;
  const row = state.rows.get(id);
  if (!row && !state.elsewhere?.includes(id)) return;
  const list = document.getElementById(state.id)?.querySelector("subagent-list");
  if (row && found && list && state.query !== found.trim()) return list.searchFor(found);
  want(null);
  state.reveal = !step && id;
  send(state.id, "pick", { id, step, show: needsDrawer(state), anywhere: true });
  const hit = found && row?.hits.find((each) => each.step === step);
  if (hit) goToHit(state, { id, ...hit });
}

function toMessage(state, { question, found, agent }) {
  want(null);
  setTimeout(() => {
    const chat = document.getElementById(state.chat).querySelector(".shiny-chat-messages");
    const asked = chat.querySelectorAll(".shiny-chat-user-message")[question ?? -1];
    if (asked) landIn(chat, agent === "user" ? asked : (asked.nextElementSibling ?? asked), found);
  }, SETTLE_MS);
}

// On the first `found` from `start` on, or else on `start`.
export function landIn(root, start, found) {
  const isFromStart = ({ startContainer: text }) =>
    start.compareDocumentPosition(text) & Node.DOCUMENT_POSITION_FOLLOWING && !text.parentElement.closest("[hidden]");
  const range = mark("hit", root, found?.trim(), { from: isFromStart }).at(0);
  for (let fold = start.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  start.scrollIntoView({ block: "center" });
  if (range) landOn(range);
}

export function onLinkChange(followAll) {
  addEventListener("hashchange", () => {
    wantFromAddress();
    followAll();
  });
}
