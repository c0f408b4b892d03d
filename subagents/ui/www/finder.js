// In the sidebar: a search of all one's conversations, whose hits open at their place.
import { button, element } from "./dom.js";
import { form } from "./forms.js";
import { Hits, filterFields } from "./hits.js";
import { follow } from "./links.js";
import { stateOf } from "./state.js";

const PAUSE_MS = 400;

export class Finder {
  // `select` opens a conversation, and says whether it could.
  constructor(panel, select) {
    const open = (hit) => {
      if (select(hit.conversation)) follow(stateOf(panel), { ...hit, found: hit.snippet[1] });
      else this.hits.note.textContent = "Wait until the reply has ended.";
    };
    this.hits = new Hits(panel, { open });
    this.form = form("subagents-fields-row", () => this.find());
    this.form.append(...filterFields({ dates: true }), button("Clear filters", "link p-0", () => this.clear()));
    this.form.addEventListener("input", () => this.findSoon(this.words));
    this.filters = element("details", "subagents-sidebar");
    this.filters.append(element("summary", "subagents-more", "Filters"), this.form);
    this.words = "";
  }

  get isFiltered() {
    return Object.values(this.form.values()).some(Boolean);
  }

  findSoon(words) {
    this.words = words;
    clearTimeout(this.pause);
    this.pause = setTimeout(() => this.find(), PAUSE_MS);
  }

  find() {
    const isAsked = this.words.trim() || this.isFiltered;
    this.filters.toggleAttribute("data-filtered", this.isFiltered);
    this.hits.find(isAsked ? { words: this.words, ...this.form.values() } : null);
  }

  clear() {
    this.form.reset();
    this.find();
  }
}
