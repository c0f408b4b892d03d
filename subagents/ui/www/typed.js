// shinychat reads a user's message as Markdown, in which `2*3*4` is 234. Here it is shown as typed.
// Only React holds the text. tests/browser/test_as_meant.py fails when that changes.
import { element } from "./dom.js";

const BODY = ".shiny-chat-user-message .shiny-chat-message-body";

function messageOf(body) {
  const key = Object.keys(body).find((name) => name.startsWith("__reactFiber"));
  for (let fiber = key && body[key]; fiber; fiber = fiber.return) {
    if (fiber.memoizedProps?.message) return fiber.memoizedProps.message;
  }
}

function showAsTyped(body) {
  const message = messageOf(body);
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
