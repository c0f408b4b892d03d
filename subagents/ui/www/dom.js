// Text goes in by textContent, never as HTML.
export function element(tag, className = "", text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

export function button(text, style, onClick) {
  const made = element("button", `btn btn-sm btn-${style}`, text);
  made.type = "button";
  made.addEventListener("click", onClick);
  return made;
}

export function send(panel, name, value) {
  Shiny.setInputValue(`${panel}_${name}`, value, { priority: "event" });
}

// Makes `parent` hold one node for each item. Nodes are kept, and moved only if need be, so that
// focus, scroll and half-typed text stay put.
export function syncList(parent, items, make, update) {
  const ids = new Set(items.map((item) => item.id));
  const nodes = new Map();
  for (const node of [...parent.children]) {
    if (ids.has(node.itemId)) nodes.set(node.itemId, node);
    else node.remove();
  }
  let next = parent.firstElementChild;
  for (const item of items) {
    const node = nodes.get(item.id) ?? Object.assign(make(item), { itemId: item.id });
    update(node, item);
    if (node === next) next = next.nextElementSibling;
    else parent.insertBefore(node, next);
  }
}

export function saveAs(name, blob) {
  const href = URL.createObjectURL(blob);
  Object.assign(element("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
