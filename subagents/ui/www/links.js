// A link to a subagent or a step is the page's address with a fragment. It grants nothing.
import { send } from "./dom.js";

export function linkTo(id, step) {
  const url = new URL(location);
  url.hash = new URLSearchParams(step ? { subagent: id, step } : { subagent: id });
  return url.href;
}

// Read at once, since shinychat rewrites the address as it opens the conversation.
let wanted = location.hash;

export function followLink(state) {
  const parts = new URLSearchParams(wanted.slice(1));
  const id = parts.get("subagent");
  if (!state.rows.has(id) && !state.elsewhere?.includes(id)) return;
  wanted = "";
  state.reveal = !parts.has("step") && id;
  send(state.id, "pick", { id, step: Number(parts.get("step")) || 0, show: true, anywhere: true });
}

export function onLinkChange(follow) {
  addEventListener("hashchange", () => {
    wanted = location.hash;
    follow();
  });
}
