// shinychat reads a user's message as Markdown, in which `2*3*4` is 234. Here it is shown as typed.
// Only React holds the text. tests/browser/test_as_meant.py fails when that changes.
import { element } from "./dom.js";
import { propAbove } from "./react.js";

const BODY = ".shiny-chat-user-message .shiny-chat-message-body";

function showAsTyped(body) {
  const message = propAbove(body, "message");
  if (!message?.blocks.every((block) => block.contentType === "markdown")) return;
  const isCommand = body.querySelector(".command-chip");
  const text = message.content.trim();
  if (isCommand || (text === body.textContent && !/\n|\s\s/.test(text))) return;
  body.append(Object.assign(element("div", "subagents-typed", text), { dir: "auto" }));
}

const seen = new WeakSet();

function look(node) {
  const bodies = node.matches?.(BODY) ? [node] : (node.querySelectorAll?.(BODY) ?? []);
  for (const body of bodies) {
    if (!seen.has(body)) showAsTyped(body);
    seen.add(body);
  }
}

new MutationObserver((changes) => changes.forEach(({ addedNodes }) => addedNodes.forEach(look))).observe(
  document.documentElement,
  { childList: true, subtree: true },
);
look(document.documentElement);
