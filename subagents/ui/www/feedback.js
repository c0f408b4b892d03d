// A thumb and a note, under each reply and on the picked delegation.
import { button, element, setText } from "./dom.js";
import { input, status } from "./forms.js";
import { ask } from "./requests.js";
import { stateOf } from "./state.js";

const THUMB =
  '<svg viewBox="0 0 16 16" aria-hidden="true"><path d="M2 7h3v7H2zM5 7l3-5c1.5 0 2 1 1.5 2.5L9 6.5h4c.8 0 1.2.7 1 1.4l-1.2 5c-.2.7-.6 1.1-1.3 1.1H5"/></svg>';

const panels = new Map(); // For each: its conversation, its replies' keys, and the ratings.

export class SubagentRating extends HTMLElement {
  connectedCallback() {
    if (!this.note) this.build();
    this.draw();
  }

  build() {
    this.thumbs = ["up", "down"].map((thumb) => {
      const made = element("button", "subagents-thumb");
      Object.assign(made, { type: "button", value: thumb, innerHTML: THUMB, ariaLabel: `Thumb ${thumb}`, title: `Thumb ${thumb}` });
      made.addEventListener("click", () => this.rate(this.rating?.thumb === thumb ? null : thumb, ""));
      return made;
    });
    this.note = input("note", { placeholder: "Add a note", ariaLabel: "Note on your feedback", maxLength: 2000 });
    const save = () => this.rate(this.rating.thumb, "Saved.");
    this.note.addEventListener("keydown", (event) => event.key === "Enter" && !event.isComposing && save());
    this.form = element("div", "subagents-buttons");
    this.form.append(this.note, button("Save", "outline-secondary", save));
    this.status = status();
    this.append(...this.thumbs, this.form, this.status);
  }

  get rating() {
    return panels.get(this.panel)?.ratings[this.item];
  }

  async rate(thumb, done) {
    const { error } = await request(this.panel, "rate", { item: this.item, thumb, note: this.note.value });
    setText(this.status, error ?? done);
  }

  draw() {
    const { rating, item } = this;
    this.hidden = !item || !panels.get(this.panel)?.conversation;
    for (const made of this.thumbs) made.ariaPressed = rating?.thumb === made.value;
    this.form.hidden = !rating;
    const saved = `${item} ${rating?.note}`;
    if (saved !== this.saved) {
      this.note.value = rating?.note ?? "";
      setText(this.status, "");
    }
    this.saved = saved;
  }
}

async function request(panel, kind, fields) {
  const { conversation } = panels.get(panel);
  const answer = await ask(panel, kind, { conversation, ...fields });
  if (answer.ratings && panels.get(panel).conversation === conversation) panels.get(panel).ratings = answer.ratings;
  document.querySelectorAll("subagent-rating").forEach((each) => each.draw());
  return answer;
}

// The last message before the user's next one has the thumbs.
function place(panel) {
  const chat = document.getElementById(stateOf(panel).chat)?.querySelector(".shiny-chat-messages-content");
  const messages = [...(chat?.children ?? [])];
  const isAsked = (message) => message.matches(".shiny-chat-user-message");
  let question = -1;
  messages.forEach((message, index) => {
    if (isAsked(message)) return void question++;
    const isLast = !messages[index + 1]?.matches(".shiny-chat-message");
    const item = isLast && panels.get(panel).replies[question];
    const content = message.querySelector(".shiny-chat-message-content");
    let rating = content?.querySelector(":scope > subagent-rating");
    if (!item || !content) return rating?.remove();
    rating ??= content.appendChild(element("subagent-rating"));
    Object.assign(rating, { panel, item }).draw();
  });
}

export function drawFeedback({ panel, conversation, replies }) {
  const before = panels.get(panel);
  const isNew = before?.conversation !== conversation;
  panels.set(panel, { conversation, replies, ratings: isNew ? {} : before.ratings });
  if (isNew && conversation) request(panel, "ratings");
  place(panel);
}

let isDue = false;
new MutationObserver((changes) => {
  if (isDue || !changes.some(({ target }) => target.matches(".shiny-chat-messages-content"))) return;
  isDue = true;
  requestAnimationFrame(() => {
    isDue = false;
    panels.forEach((_, panel) => place(panel));
  });
}).observe(document.documentElement, { childList: true, subtree: true });
