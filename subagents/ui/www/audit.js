// The audit page: usage that leads down to records, a search across owners, and the access log.
import { button, element, saveAs, setText } from "./dom.js";
import { form, input, labelled, select, status, submit } from "./forms.js";
import { Hits, filterFields } from "./hits.js";
import { landIn } from "./links.js";
import { ask, latestOnly } from "./requests.js";
import { looksTable } from "./sharing.js";
import { MEASURES, usageChart, usageTable } from "./usage.js";
import { view } from "./viewing.js";

const GROUPS = ["owner", "agent", "model", "day"];
const PERIODS = [[7, "The last 7 days"], [1, "Today"], [30, "The last 30 days"], [365, "The last year"], ["", "All time"]];
const DAY_MS = 86_400_000;

const allowed = new Set();

export function allowAudit({ panel, allowed: isAllowed }) {
  allowed[isAllowed ? "add" : "delete"](panel);
  document.querySelectorAll("subagent-audit").forEach((page) => page.connectedCallback());
}

export class SubagentAudit extends HTMLElement {
  connectedCallback() {
    this.panel = this.dataset.panel;
    const isAllowed = allowed.has(this.panel);
    if (isAllowed && this.hasAttribute("data-allowed")) return;
    this.toggleAttribute("data-allowed", isAllowed);
    this.inView?.disconnect();
    if (isAllowed) this.build();
    else this.replaceChildren(element("p", "", "This page is only for auditors."));
  }

  build() {
    this.chosen = new Map(); // the rows that were followed down, by their group
    this.chips = element("div", "subagents-buttons subagents-chips");
    this.replaceChildren(...this.usagePart(), ...this.searchPart(), this.logPart());
    // Most visits to the app never come to this page.
    this.inView = new IntersectionObserver(([{ isIntersecting }]) => isIntersecting && this.readUsage());
    this.inView.observe(this);
  }

  usagePart() {
    this.period = select("period", PERIODS);
    this.by = select("by", GROUPS.map((name) => [name, name[0].toUpperCase() + name.slice(1)]));
    this.measure = select("measure", Object.keys(MEASURES).map((name) => [name, name]));
    const controls = element("div", "subagents-fields-row");
    controls.append(labelled("Period (UTC)", this.period), labelled("Group by", this.by), labelled("Chart", this.measure));
    controls.addEventListener("change", ({ target }) => {
      this.hasChosenMeasure ||= target === this.measure;
      this.readUsage();
    });
    this.note = status();
    this.figures = element("div");
    const request = () => ask(this.panel, "usage", { by: this.by.value, ...this.filters() });
    this.readUsage = latestOnly(request, (answer) => this.drawUsage(answer));
    return [element("h2", "", "Usage"), controls, this.chips, this.note, this.figures];
  }

  searchPart() {
    this.hits = new Hits(this.panel, { open: (hit) => this.open(hit), withOwner: true });
    const find = () => {
      const { approvals, ...typed } = this.search.values();
      const given = Object.entries(typed).filter(([, value]) => value);
      const filters = this.filters();
      if (typed.words && !this.chosen.has("day")) filters.since = null;
      this.hits.find({ ...filters, ...Object.fromEntries(given), approvals: approvals === "yes" });
    };
    this.search = form("subagents-fields-row", find);
    const words = labelled("Words", input("words", { type: "search", maxLength: 200 }));
    words.classList.add("subagents-broad");
    const kinds = select("approvals", [["", "Subagents and messages"], ["yes", "Approvals"]]);
    this.search.append(words, ...filterFields({ dates: true }), labelled("List", kinds), submit("Find"));
    const about =
      "It keeps to what you chose above, but words are searched over all time. " +
      "Owners can see each record that you find, open or export.";
    return [element("h2", "", "Records"), element("subagent-note", "", about), this.search, this.hits.root];
  }

  logPart() {
    const [log, content] = [element("details"), element("div")];
    log.append(element("summary", "", "Access log"), content);
    log.addEventListener("toggle", async () => {
      if (!log.open) return;
      const answer = await ask(this.panel, "looks", { owner: this.filters().owner });
      content.replaceChildren(...looksTable(answer, { withOwner: true }));
    });
    return log;
  }

  filters() {
    const { day, ...rest } = Object.fromEntries([...this.chosen].map(([group, row]) => [group, row.key]));
    if (day) return { ...rest, since: day, until: day };
    const days = Number(this.period.value);
    return { ...rest, since: days ? new Date(Date.now() - (days - 1) * DAY_MS).toISOString().slice(0, 10) : null };
  }

  drawUsage({ rows, total, notes, error }) {
    setText(this.note, error ?? [rows.length ? "" : "Nothing was used in this period.", ...notes].join(" ").trim());
    if (!rows?.length) return this.figures.replaceChildren();
    if (!this.hasChosenMeasure) this.measure.value = total.cost === null || !total.cost ? "Tokens" : "Cost";
    const by = this.by.value;
    const choose = (row) => this.choose(by, row);
    const records = button("Show these records", "outline-primary", () => {
      this.search.reset();
      this.search.requestSubmit();
      this.search.querySelector("button").focus();
      this.search.scrollIntoView();
    });
    this.figures.replaceChildren(usageChart(rows, by, this.measure.value, choose), usageTable(rows, total, by, choose), records);
  }

  // With no row, it takes that group's choice back.
  choose(group, row) {
    if (row) this.chosen.set(group, row);
    else this.chosen.delete(group);
    this.by.value = row ? (GROUPS.find((each) => !this.chosen.has(each)) ?? group) : group;
    const chip = ([name, { label }]) => {
      const made = button(`${name}: ${label} ✕`, "outline-secondary", () => this.choose(name));
      return Object.assign(made, { ariaLabel: `No longer keep to the ${name} ${label}` });
    };
    this.chips.replaceChildren(...[...this.chosen].map(chip));
    this.by.focus();
    this.hits.find(null);
    this.readUsage();
  }

  async open(hit) {
    const key = { owner: hit.owner, chat: hit.chat, conversation: hit.conversation };
    const [exports, note] = [element("div", "subagents-buttons subagents-chips"), status()];
    const save = async (format) => {
      const { name, type, text, error } = await ask(this.panel, "export", { ...key, format });
      setText(note, error ?? "");
      if (!error) saveAs(name, new Blob([text], { type }));
    };
    const formats = Object.entries(JSON.parse(this.dataset.formats));
    exports.append("Export:", ...formats.map(([format, name]) => button(name, "link p-0", () => save(format))), note);
    const page = await view(this.panel, `A conversation of ${hit.person}`, ask(this.panel, "open", key), exports);
    const start = page && placeOf(hit, page);
    if (start) landIn(page, start, hit.snippet[1]);
  }
}

function placeOf({ id, step, question }, page) {
  if (!id) return page.querySelectorAll("section")[question ?? -1];
  const selector = step ? `[data-step="${CSS.escape(`${id} ${step}`)}"]` : `[data-record="${CSS.escape(id)}"] .subagents-record`;
  const place = page.querySelector(selector);
  if (step) place?.querySelector("details")?.setAttribute("open", "");
  return place;
}
