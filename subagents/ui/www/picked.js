// What is above and below the picked delegation's transcript. The server has cleaned its HTML.
import { button, element, send, setText, syncList } from "./dom.js";
import { drawFiles } from "./files.js";
import { linkTo } from "./links.js";
import { landOn, mark } from "./marks.js";
import { PanelElement } from "./state.js";

const SETTLE_MS = 1500;

function setHtml(node, html) {
  if (node.html === html) return;
  node.html = html;
  const open = [...node.querySelectorAll("details")].map((details) => details.open);
  node.innerHTML = html;
  node.querySelectorAll("details").forEach((details, index) => (details.open = open[index]));
}

// A control that is about to go hands the focus to the transcript, or it would fall to the page.
function keepFocus(node) {
  if (node.contains(document.activeElement)) node.closest(".subagents-detail").focus({ preventScroll: true });
}

function pager(state, which) {
  const made = button("", "outline-secondary subagents-pager", () => send(state.id, "more", which));
  made.draw = () => {
    const left = state.picked[which];
    if (!left) keepFocus(made);
    made.hidden = !left;
    setText(made, `Show ${which} steps (${left?.toLocaleString("en")} more)`);
  };
  return made;
}

function textBox(placeholder, label, onText) {
  const input = element("input", "form-control form-control-sm");
  Object.assign(input, { placeholder, maxLength: 10000 });
  input.setAttribute("aria-label", label);
  const submit = () => {
    if (input.value.trim()) onText(input.value);
    input.value = "";
  };
  input.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && !event.isComposing) submit();
  });
  return [input, submit];
}

export class SubagentFacts extends PanelElement {
  build() {
    this.hint = element("subagent-note", "", "Pick a subagent to read what it did.");
    this.facts = element("div", "subagents-record");
    this.facts.addEventListener("click", ({ target }) => {
      const id = target.closest(".subagents-graph [data-part]")?.dataset.part;
      if (id) send(this.state.id, "pick", { id });
    });
    this.files = element("div", "subagents-files");
    this.actions = element("div");
    this.asking = element("div");
    this.earlier = pager(this.state, "earlier");
    this.link = element("a", "small", "Link to this subagent");
    this.elsewhere = element("subagent-note", "", "This subagent worked on another branch of the conversation.");
    new MutationObserver(() => this.markHits()).observe(this.parentElement, { childList: true, subtree: true });
    this.enlarger = button("Enlarge", "outline-secondary subagents-enlarge", () => this.enlarge(!this.isEnlarged));
    this.rating = Object.assign(element("subagent-rating"), { panel: this.state.id });
    this.before(this.enlarger);
    this.replaceChildren(this.hint, this.elsewhere, this.facts, this.link, this.rating, this.files, this.actions, this.asking, this.earlier);
  }

  draw() {
    const { id, facts, files, actions, asking, elsewhere } = this.state.picked;
    this.hint.hidden = id || !this.state.rows.size;
    this.closest(".subagents-panel").classList.toggle("subagents-reading", !!id);
    this.enlarger.hidden = !id;
    if (!id) this.enlarge(false);
    if (id !== this.shown) {
      this.shown = id;
      this.parentElement.scrollTop = 0;
      this.parentElement.tabIndex = id ? 0 : -1;
      setHtml(this.facts, "");
    }
    setHtml(this.facts, facts ?? "");
    drawFiles(this.files, id, files ?? []);
    Object.assign(this.rating, { item: id }).draw();
    this.elsewhere.hidden = !elsewhere;
    Object.assign(this.link, { hidden: !id, href: id ? linkTo(id) : "" });
    this.markHits();
    this.earlier.draw();
    if (!actions) keepFocus(this.actions);
    syncList(
      this.actions,
      actions ? [{ id, ...actions }] : [],
      () => this.form((action, text) => send(this.state.id, "act", { id, action, text })),
      (form, { queued }) => {
        const messages = queued === 1 ? "1 message waits" : `${queued} messages wait`;
        form.queue.hidden = !queued;
        setText(form.queue.firstChild, `${messages} for its next request. `);
      },
    );
    if (!asking) keepFocus(this.asking);
    syncList(
      this.asking,
      asking ? [{ id, ...asking }] : [],
      () => this.askingForm((text) => send(this.state.id, "ask", { id, text })),
      (form, { retry }) => (form.retry.hidden = !retry),
    );
  }

  // The transcript takes the list's room too.
  enlarge(isEnlarged) {
    this.isEnlarged = isEnlarged;
    this.closest(".subagents-panel").classList.toggle("subagents-enlarged", isEnlarged);
    setText(this.enlarger, isEnlarged ? "Show list" : "Enlarge");
  }

  // The box shows only when it is wanted, since most people come here to read.
  askingForm(ask) {
    const [input, submit] = textBox("Your question", "Follow-up question", ask);
    const sendButton = button("Ask", "outline-primary", submit);
    const opener = button("Ask more", "outline-primary", () => {
      input.hidden = sendButton.hidden = false;
      input.focus();
      opener.hidden = true;
    });
    input.hidden = sendButton.hidden = true;
    const form = element("div", "subagents-actions subagents-buttons");
    form.retry = button("Retry", "outline-secondary", () => ask(null));
    form.append(opener, input, sendButton, form.retry);
    return form;
  }

  // Scrolls past the facts. The drawer may still be opening, and the steps being laid out, so it
  // does so again until their size has settled, or the user takes over.
  showSteps() {
    const steps = this.nextElementSibling;
    const top = this.earlier.hidden ? steps : this.earlier;
    this.landing?.abort();
    const landing = (this.landing = new AbortController());
    let timer;
    const sizes = new ResizeObserver(() => {
      top.scrollIntoView({ block: "start" });
      this.state.isLanding = true;
      this.draw();
      if (steps.offsetHeight && steps.querySelector("subagent-step")) timer ??= setTimeout(() => landing.abort(), SETTLE_MS);
    });
    for (const each of [this, steps]) sizes.observe(each);
    landing.signal.addEventListener("abort", () => sizes.disconnect());
    for (const kind of ["wheel", "pointerdown", "keydown"]) {
      addEventListener(kind, () => landing.abort(), { capture: true, passive: true, signal: landing.signal });
    }
  }

  markHits() {
    const { id, query, hit, picked, isLanding } = this.state;
    const ranges = mark(id, this.parentElement, query);
    if (!isLanding || !hit || hit.id !== picked.id) return;
    const within = hit.step ? this.nextElementSibling : this.facts;
    const first = ranges.find((range) => within.contains(range.startContainer));
    if (first && !hit.part) landOn(first);
    this.state.isLanding = !first;
  }

  form(act) {
    const [input, steer] = textBox("Tell it something", "Message to the subagent", (text) => act("steer", text));
    const stop = button("Stop", "outline-danger", () => act("stop"));
    const buttons = element("div", "subagents-buttons");
    buttons.append(input, button("Steer", "outline-primary", steer), stop);
    const form = element("div", "subagents-actions");
    form.queue = element("subagent-note");
    form.queue.append(element("span"), button("Clear", "link p-0 align-baseline", () => act("clear")));
    form.append(buttons, form.queue);
    return form;
  }
}

export class SubagentTail extends PanelElement {
  build() {
    this.now = element("div", "subagents-prose subagents-now");
    this.later = pager(this.state, "later");
    this.replaceChildren(this.now, this.later);
  }

  draw() {
    setHtml(this.now, this.state.picked.now ?? "");
    this.later.draw();
  }
}

// The number of the step that follows, as a link to it.
export class SubagentStep extends PanelElement {
  build() {
    const link = element("a", "", this.dataset.part);
    link.href = linkTo(this.state.picked.id, this.dataset.part);
    link.setAttribute("aria-label", `Link to step ${this.dataset.part}`);
    this.replaceChildren(link);
  }

  draw() {}
}

// Opens the whole of a long text.
export class SubagentOpen extends PanelElement {
  build() {
    const open = () => send(this.state.id, "result", { id: this.state.picked.id, part: this.dataset.part });
    this.replaceChildren(button(this.textContent, "link p-0", open));
  }

  draw() {}
}
