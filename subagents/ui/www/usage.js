// The audit page's chart and table.
import { button, element } from "./dom.js";
import { table } from "./forms.js";

const MAX_BARS = { day: 62, other: 12 };

const number = (amount) => amount.toLocaleString("en");

function dollars({ cost, known_cost: known }) {
  const amount = known.toFixed(known && known < 1 ? 4 : 2);
  if (cost !== null) return `$${amount}`;
  return known ? `$${amount} or more` : "unknown";
}

// Each has the field that a bar measures, and its words.
export const MEASURES = {
  Cost: ["known_cost", dollars],
  Tokens: ["total_tokens", (row) => number(row.total_tokens)],
  Requests: ["requests", (row) => number(row.requests)],
  Delegations: ["delegations", (row) => number(row.delegations)],
  Failures: ["failures", (row) => number(row.failures)],
  Time: ["seconds", (row) => row.time],
  "Thumbs up": ["thumbs_up", (row) => number(row.thumbs_up)],
  "Thumbs down": ["thumbs_down", (row) => number(row.thumbs_down)],
};

export function usageChart(rows, by, measure, choose) {
  const [field, inWords] = MEASURES[measure];
  const largestFirst = () => rows.toSorted((a, b) => b[field] - a[field]).slice(0, MAX_BARS.other);
  const shown = by === "day" ? rows.slice(-MAX_BARS.day) : largestFirst();
  const most = Math.max(...shown.map((row) => row[field])) || 1;
  const chart = element("figure", "subagents-bars");
  const part = shown.length < rows.length ? `, the ${by === "day" ? "latest" : "largest"} ${shown.length}` : "";
  chart.append(element("figcaption", "", `${measure} by ${by}${part}`));
  for (const row of shown) {
    // The table has the same buttons, for the keyboard.
    const line = Object.assign(element("div"), { onclick: () => choose(row) });
    const bar = element("span", "subagents-amount");
    bar.style.setProperty("--share", row[field] / most);
    line.append(element("span", "", row.label), bar, element("span", "", inWords(row)));
    chart.append(line);
  }
  return chart;
}

export function usageTable(rows, total, by, choose) {
  const figures = (row) => Object.values(MEASURES).map(([, inWords]) => inWords(row));
  const lines = rows.map((row) => [button(row.label, "link p-0", () => choose(row)), ...figures(row)]);
  const heading = by[0].toUpperCase() + by.slice(1);
  const made = table("Usage", [heading, ...Object.keys(MEASURES)], [...lines, [total.label, ...figures(total)]]);
  made.classList.add("subagents-usage");
  return made;
}
