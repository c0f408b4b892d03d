// The filters and the results of a search of stored conversations.
import { button, element, setText } from "./dom.js";
import { input, labelled, select, status, when } from "./forms.js";
import { ask, latestOnly } from "./requests.js";

const STATUSES = ["completed", "failed", "cancelled", "timed_out", "limit_reached", "interrupted", "running", "waiting"];

export function filterFields({ dates }) {
  const inWords = (name) => name[0].toUpperCase() + name.slice(1).replace("_", " ");
  const days = [labelled("From", input("since", { type: "date" })), labelled("To", input("until", { type: "date" }))];
  return [
    labelled("By agent", input("agent", { placeholder: "Exact name" })),
    labelled("With tool", input("tool", { placeholder: "Exact name" })),
    labelled("Ended as", select("status", [["", "Any"], ...STATUSES.map((name) => [name, inWords(name)])])),
    ...(dates ? days : []),
  ];
}

export class Hits {
  constructor(panel, { open, withOwner }) {
    Object.assign(this, { panel, open, withOwner });
    this.note = status();
    this.list = element("div", "subagents-hits");
    this.more = button("Show more hits", "link", () => this.find(this.query, this.pages + 1));
    this.root = Object.assign(element("section"), { ariaLabel: "Search results" });
    this.root.append(this.note, this.list, this.more);
    const request = () => this.query && ask(panel, "search", { ...this.query, pages: this.pages });
    this.refresh = latestOnly(request, (answer) => this.draw(answer));
    this.draw(null);
  }

  // With no query, it is empty.
  find(query, pages = 1) {
    Object.assign(this, { query, pages });
    if (!query) return this.draw(null);
    this.root.hidden = false;
    setText(this.note, "Searching …");
    this.refresh();
  }

  draw(answer) {
    const { hits = [], notes = [], more, error } = (this.query && answer) || {};
    this.root.hidden = !this.query;
    const count = `${hits.length}${more ? " latest" : ""} found in messages and subagents' work.`;
    setText(this.note, error ?? [hits.length ? count : "Nothing found in messages or subagents' work.", ...notes].join(" "));
    const shown = this.list.children.length;
    this.list.replaceChildren(...hits.map((hit) => this.row(hit)));
    if (document.activeElement === this.more) this.list.children[shown]?.focus();
    this.more.hidden = !more;
  }

  row(hit) {
    const made = Object.assign(element("button", "subagents-hit"), { type: "button", onclick: () => this.open(hit) });
    const isElsewhere = !hit.id && hit.question === null;
    const facts = [this.withOwner && hit.person, hit.agent, hit.status, when(hit.at), isElsewhere && "on another branch"];
    const [before, found, after] = hit.snippet;
    const snippet = element("span");
    snippet.append(before, found && element("mark", "", found), after);
    made.append(element("strong", "", hit.title), element("span", "subagents-more", facts.filter(Boolean).join(" · ")));
    made.append(hit.decision ? element("span", "", hit.decision) : "", snippet);
    return made;
  }
}
