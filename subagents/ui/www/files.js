// One file of an agent: its name, what it holds, and a download.
import { button, element, saveAs, syncList } from "./dom.js";
import { panelFor } from "./state.js";
import { download } from "./transfers.js";

const OPEN_AT_FIRST = 6;

const libraries = new Map();

export function load(kind) {
  if (kind === "table") return;
  const address = document.querySelector("subagent-charts")?.dataset[kind];
  if (!address) throw new Error("To draw it, the app needs plotly installed.");
  if (!libraries.has(kind)) {
    const script = Object.assign(document.createElement("script"), { src: new URL(address, import.meta.url) });
    libraries.set(kind, new Promise((onload, onerror) => Object.assign(script, { onload, onerror })));
    document.head.append(script);
  }
  return libraries.get(kind);
}

// A long conversation would otherwise load every file as it opens.
const nearView = new IntersectionObserver(
  (entries) => entries.forEach(({ target, isIntersecting }) => isIntersecting && target.fill()),
  { rootMargin: "100% 0px", scrollMargin: "100% 0px" },
);

export class SubagentFile extends HTMLElement {
  connectedCallback() {
    this.file ??= JSON.parse(this.dataset.part);
    this.className = "subagents-file";
    this.setAttribute("role", "group");
    this.setAttribute("aria-label", this.file.name);
    const save = button("Download", "link p-0", () => this.save(save));
    save.setAttribute("aria-label", `Download ${this.file.name}`);
    const head = element("div", "subagents-file-head");
    head.append(element("strong", "", this.file.name), element("span", "", this.file.size), save);
    this.note = element("subagent-note");
    this.view = element("div", "subagents-view");
    this.view.dataset.kind = this.file.kind;
    this.replaceChildren(head, this.note, this.view);
    nearView.observe(this);
  }

  disconnectedCallback() {
    nearView.unobserve(this);
    this.end?.();
    this.end = null;
  }

  request(state, show) {
    return download(state.id, { ...this.file, delegation: this.dataset.delegation, show });
  }

  async fill() {
    nearView.unobserve(this);
    const { view, note, file } = this;
    try {
      const state = await panelFor(this);
      const { notes, pieces, html, type, isCut } = await this.request(state, true);
      note.textContent = notes.filter(Boolean).join("\n");
      const blob = new Blob(pieces, { type });
      if (html) {
        view.classList.add("subagents-prose");
        view.innerHTML = html; // The server has cleaned it.
      } else if (blob.size && file.kind === "image") {
        // An SVG at an address of our own origin could run script, if it were opened by itself.
        const reader = new FileReader();
        reader.onload = () => view.append(Object.assign(new Image(), { src: reader.result, alt: notes[0] ?? file.name }));
        reader.readAsDataURL(blob);
      } else if (blob.size) {
        await load(file.kind);
        const end = await subagentsViewers.show(view, file.kind, await blob.arrayBuffer(), { isCut });
        if (view.isConnected) this.end = end;
        else end?.();
      }
    } catch (error) {
      note.textContent = error.message ?? "What draws it could not be loaded.";
    }
  }

  async save(clicked) {
    Object.assign(clicked, { disabled: true, textContent: "Preparing …" });
    try {
      const { pieces } = await this.request(await panelFor(this), false);
      saveAs(this.file.name.split("/").at(-1), new Blob(pieces, { type: "application/octet-stream" }));
    } catch (error) {
      this.note.textContent = error.message;
    }
    Object.assign(clicked, { disabled: false, textContent: "Download" });
  }
}

// The newest are shown, and the others are a click away.
export function drawFiles(parent, delegation, files) {
  if (!parent.earlier) {
    parent.earlier = element("details");
    parent.earlier.append(element("summary"), element("div"));
    parent.append(parent.earlier, element("div"));
  }
  const items = files.map((file) => ({ id: `${delegation} ${file.name} ${file.sha256}`, file }));
  const older = items.splice(0, items.length - OPEN_AT_FIRST);
  const make = ({ file }) => {
    const node = Object.assign(document.createElement("subagent-file"), { file });
    node.dataset.delegation = delegation;
    return node;
  };
  parent.earlier.hidden = !older.length;
  parent.earlier.firstChild.textContent = older.length ? `Earlier files (${older.length})` : "";
  syncList(parent.earlier.lastChild, older, make, () => {});
  syncList(parent.lastChild, items, make, () => {});
}
