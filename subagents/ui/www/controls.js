// Above the chat's message box: approvals, questions, who is active, and Retry.
import { Adding } from "./adding.js";
import { button, element, send, syncList } from "./dom.js";
import { Noted } from "./memory.js";

// A request that has just appeared, or moved under the pointer, has not been read yet.
const SETTLE_MS = 400;
const SILENT = "The model has sent nothing for a while. It may still be thinking. You can wait, or stop it and ask again.";

class Controls {
  constructor(panel) {
    this.panel = panel;
    this.root = element("div", "subagents-controls");
    this.count = element("strong");
    this.count.setAttribute("role", "status");
    this.all = element("span", "subagents-buttons");
    this.all.append(
      button("Approve all", "outline-primary", () => this.decide(this.ids, { approve: true })),
      button("Reject all", "outline-danger", () => this.rejectAll()),
    );
    const header = element("header");
    header.append(this.count, this.all);
    this.list = element("div", "subagents-requests");
    this.approvals = element("section", "subagents-approvals");
    this.approvals.setAttribute("aria-label", "Approvals");
    this.approvals.append(header, this.list);

    this.who = element("span");
    this.who.setAttribute("role", "status");
    this.back = button("", "outline-primary", () => send(panel, "back", this.activeId));
    this.handoff = element("section", "subagents-handoff");
    this.handoff.setAttribute("aria-label", "Active agent");
    this.handoff.append(this.who, this.back);

    this.ending = element("span");
    this.goOn = button("", "primary", () => send(panel, "continue", true));
    this.interrupted = element("section", "subagents-handoff");
    this.interrupted.setAttribute("aria-label", "Unfinished reply");
    this.interrupted.append(this.ending, this.goOn);
    this.silence = element("div", "subagents-handoff", SILENT);
    this.silence.setAttribute("role", "status");
    this.questions = element("div", "subagents-questions");
    this.adding = new Adding(panel, () => this.composer);
    this.noted = new Noted(panel);
    this.root.append(this.approvals, this.questions, this.handoff, this.interrupted, this.silence);
    this.root.append(this.noted.root, this.adding.root);
  }

  // Each call has its own reason, or else all that were typed for the others.
  rejectAll() {
    const typed = [...this.list.children].map((card) => card.querySelector("input").value.trim());
    const shared = [...new Set(typed.filter(Boolean))].join(" ");
    const reasons = Object.fromEntries(this.ids.map((id, index) => [id, typed[index] || shared]));
    this.decide(this.ids, { approve: false, reasons });
  }

  decide(ids, decision) {
    send(this.panel, "decide", { ids, ...decision });
  }

  draw({ chat, requests: all, waiting: count, stack, offer, silent, queued, noted }) {
    this.chat = chat;
    const questions = all.filter((request) => request.question);
    const requests = all.filter((request) => !request.question);
    const waiting = count - questions.length;
    const showError = (card, request) => (card.querySelector("[role=alert]").textContent = request.error ?? "");
    this.questions.hidden = !questions.length;
    syncList(this.questions, questions, (request) => this.question(request), showError);

    const ids = requests.map((request) => request.id);
    const changed = String(ids) !== String(this.ids);
    this.ids = ids;
    this.approvals.hidden = !waiting;
    this.all.hidden = ids.length < 2;
    const more = waiting > ids.length ? ` (${ids.length} shown)` : "";
    this.count.textContent =
      waiting === 1 ? "A tool call needs your approval" : `${waiting} tool calls need your approval${more}`;
    syncList(this.list, requests, (request) => this.card(request), showError);
    if (changed) this.holdApproving();

    this.handoff.hidden = !stack.length;
    this.activeId = stack.at(-1)?.id;
    this.who.replaceChildren("You are talking with ", element("strong", "", stack.at(-1)?.agent));
    this.back.textContent = `Back to ${stack.at(-2)?.agent ?? "the lead"}`;
    this.interrupted.hidden = !offer;
    this.ending.textContent = offer?.text ?? "";
    this.goOn.textContent = offer?.button ?? "";
    this.silence.hidden = !silent;
    const shown = [count, stack.length, offer, silent, this.adding.draw(queued), this.noted.draw(noted)];
    if (shown.some(Boolean)) this.attach();
    else this.root.remove();
  }

  holdApproving() {
    const hold = (held) => {
      for (const made of this.approvals.querySelectorAll(".btn-primary, .btn-outline-primary")) {
        made.disabled = held;
      }
    };
    hold(true);
    clearTimeout(this.timer);
    this.timer = setTimeout(() => hold(false), SETTLE_MS);
  }

  get composer() {
    const within = (this.chat && document.getElementById(this.chat)) || document;
    return [...within.querySelectorAll(".shiny-chat-composer")].find((found) => !found.closest(".subagents-panel"));
  }

  attach() {
    if (this.root.isConnected) return;
    const { composer } = this;
    this.root.classList.toggle("subagents-floating", !composer);
    if (composer) composer.prepend(this.root);
    else document.body.append(this.root);
  }

  question({ id, agent, question }) {
    const card = element("section", "subagents-approvals subagents-question");
    card.setAttribute("aria-label", `${agent} asks`);
    const text = Object.assign(element("p", "subagents-verbatim", question), { dir: "auto" });
    text.setAttribute("role", "status");
    const box = Object.assign(element("textarea", "form-control"), { rows: 1, dir: "auto" });
    box.setAttribute("aria-label", `Your answer to ${agent}`);
    const answer = () => this.decide([id], { approve: true, answer: box.value });
    box.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      answer();
    });
    const error = element("p", "text-danger");
    error.setAttribute("role", "alert");
    const buttons = element("div", "subagents-buttons");
    const skip = () => this.decide([id], { approve: false });
    buttons.append(box, button("Answer", "primary", answer), button("Skip", "outline-secondary", skip));
    card.append(element("strong", "", `${agent} asks`), text, error, buttons);
    return card;
  }

  card(request) {
    const card = element("div", "subagents-request");
    card.setAttribute("role", "group");
    card.setAttribute("aria-label", `${request.agent} wants to run ${request.tool}`);
    const title = element("p");
    title.append(element("strong", "", request.agent), " wants to run ", element("code", "", request.tool));

    const fields = element("dl");
    for (const [name, value] of request.fields) {
      fields.append(element("dt", "", name), element("dd", "subagents-verbatim", value));
    }
    const editor = element("textarea", "form-control font-monospace");
    Object.assign(editor, { value: request.arguments, hidden: true, spellcheck: false });
    editor.rows = Math.min(request.arguments.split("\n").length, 8);
    editor.setAttribute("aria-label", "Arguments, as JSON");
    const error = element("p", "text-danger");
    error.setAttribute("role", "alert");

    const reason = element("input", "form-control form-control-sm");
    Object.assign(reason, { placeholder: "Reason, if you reject", maxLength: 1000 });
    reason.setAttribute("aria-label", "Reason for rejecting");
    const approve = () =>
      this.decide([request.id], { approve: true, arguments: editor.hidden ? null : editor.value });
    const reject = () => this.decide([request.id], { approve: false, reasons: { [request.id]: reason.value } });
    reason.addEventListener("keydown", (event) => event.key === "Enter" && reject());
    const edit = button("Edit", "outline-secondary", () => {
      editor.hidden = !editor.hidden;
      fields.hidden = !editor.hidden;
      editor.value = request.arguments;
      edit.textContent = editor.hidden ? "Edit" : "Undo edit";
      editor.focus();
    });
    edit.hidden = !request.fields.length;

    const buttons = element("div", "subagents-buttons");
    buttons.append(button("Approve", "primary", approve), edit, reason, button("Reject", "outline-danger", reject));
    card.append(title, fields, editor, error, buttons);
    return card;
  }
}

const shown = new Map();

export function drawControls(state) {
  if (!shown.has(state.panel)) shown.set(state.panel, new Controls(state.panel));
  shown.get(state.panel).draw(state);
}
