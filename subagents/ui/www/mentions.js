// Completes the @name that a message starts with.
import { element } from "./dom.js";
import { stateForComposer } from "./state.js";

const MOST = 8;

const list = Object.assign(element("div", "subagents-mentions"), { id: "subagents-mentions" });
list.setAttribute("role", "listbox");
list.setAttribute("aria-label", "Subagents to send it to");
let [box, found, chosen] = [null, [], 0];

function close() {
  list.remove();
  box?.removeAttribute("aria-controls");
  box?.removeAttribute("aria-activedescendant");
}

function complete(agent) {
  close();
  box.focus();
  getSelection().selectAllChildren(box);
  document.execCommand("insertText", false, `@${agent.name} `);
}

function draw() {
  const options = found.map((agent, index) => {
    const option = Object.assign(element("div"), { id: `${list.id}-${index}`, ariaSelected: index === chosen });
    option.setAttribute("role", "option");
    option.append(element("strong", "", `@${agent.name}`), element("span", "", agent.description));
    option.addEventListener("mousedown", (event) => (event.preventDefault(), complete(agent)));
    return option;
  });
  list.replaceChildren(...options);
  box.setAttribute("aria-controls", list.id);
  box.setAttribute("aria-activedescendant", options[chosen].id);
}

function suggest({ target }) {
  const composer = target.isContentEditable && target.closest(".shiny-chat-composer");
  if (!composer) return;
  close();
  const typed = /^@(\S*)$/.exec(target.textContent)?.[1].toLowerCase();
  if (typed === undefined) return;
  const place = ({ name }) => name.toLowerCase().indexOf(typed);
  const agents = stateForComposer(composer)?.agents ?? [];
  found = agents.filter((agent) => place(agent) >= 0).sort((one, other) => place(one) - place(other));
  [box, found, chosen] = [target, found.slice(0, MOST), 0];
  if (!found.length) return;
  composer.prepend(list);
  draw();
}

function onKey(event) {
  if (!list.isConnected || event.target !== box || event.isComposing) return;
  const step = { ArrowDown: 1, ArrowUp: found.length - 1 }[event.key];
  if (step !== undefined) (chosen = (chosen + step) % found.length), draw();
  else if (event.key === "Enter" || event.key === "Tab") complete(found[chosen]);
  else if (event.key === "Escape") close();
  else return;
  event.preventDefault();
  event.stopPropagation();
}

addEventListener("input", suggest, true);
// The editor deletes some selections by itself, with no input event.
addEventListener("keyup", (event) => ["Backspace", "Delete"].includes(event.key) && suggest(event), true);
addEventListener("keydown", onKey, true);
addEventListener("focusout", ({ target }) => target === box && close(), true);
