// While a reply is under way, what is typed in the message box can be added to it.
import { button, element } from "./dom.js";
import { ask } from "./requests.js";

export class Adding {
  constructor(panel, findComposer) {
    this.panel = panel;
    this.findComposer = findComposer;
    this.root = element("section", "subagents-adding");
    this.root.setAttribute("aria-label", "Adding to the reply");
    this.texts = element("span", "subagents-verbatim");
    this.texts.setAttribute("role", "status");
    this.queued = element("div", "subagents-handoff");
    this.queued.append(this.texts, button("Take back", "outline-secondary", () => this.takeBack()));
    this.offer = button("Add to this reply", "outline-primary", () => this.add());
    this.error = element("div", "text-danger");
    this.error.setAttribute("role", "alert");
    this.root.append(this.queued, this.offer, this.error);
    addEventListener("keydown", (event) => this.onKey(event), true);
    for (const kind of ["input", "keyup"]) addEventListener(kind, () => this.showOffer(), true);
  }

  get box() {
    return this.findComposer()?.querySelector("[contenteditable=true]");
  }

  get typed() {
    return this.box?.innerText.trim() ?? "";
  }

  // `queued` is null when nothing can be added. Returns whether it has anything to show.
  draw(queued) {
    this.isOpen = Boolean(queued);
    this.queued.hidden = !queued?.length;
    this.texts.textContent = queued?.length ? `Goes with the next step: ${queued.join("\n")}` : "";
    if (!this.isOpen) this.error.textContent = "";
    this.showOffer();
    return this.isOpen;
  }

  showOffer() {
    this.offer.hidden = !(this.isOpen && this.typed);
    this.root.hidden = this.offer.hidden && this.queued.hidden && !this.error.textContent;
  }

  onKey(event) {
    if (!this.isOpen || event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    const state = this.findComposer()?.querySelector(".shiny-chat-btn-send")?.dataset.state;
    if (event.target !== this.box || !["cancel", "pending"].includes(state)) return;
    event.preventDefault();
    event.stopPropagation();
    this.add();
  }

  // The box is emptied only once the server has the text.
  async add() {
    const text = this.typed;
    if (!text || this.isSending) return;
    this.isSending = true;
    const { error } = await ask(this.panel, "add", { text });
    this.isSending = false;
    if (!error && this.typed.startsWith(text)) this.type(this.typed.slice(text.length).trimStart());
    this.tell(error);
  }

  async takeBack() {
    const { text, error } = await ask(this.panel, "take_back");
    if (text) this.type([text, this.typed].filter(Boolean).join("\n"));
    this.tell(error);
  }

  tell(error) {
    this.error.textContent = error ?? "";
    this.showOffer();
  }

  type(text) {
    this.box.focus();
    getSelection().selectAllChildren(this.box);
    document.execCommand("delete");
    text.split("\n").forEach((line, index) => {
      if (index) document.execCommand("insertLineBreak");
      document.execCommand("insertText", false, line);
    });
  }
}
