// Draws a file's text as a table or a chart, in the app's page and in an exported one.
// Data and labels stay text, and nothing is fetched.
window.subagentsViewers = (() => {
  const PAGE_ROWS = 10;
  const MAX_CELL_CHARS = 1000;
  const NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
  const collator = new Intl.Collator(undefined, { numeric: true });

  function element(tag, properties = {}) {
    return Object.assign(document.createElement(tag), properties);
  }

  function parseCsv(text) {
    const rows = [];
    let row = [];
    const header = text.slice(0, 10000).replace(/"[^"]*"/g, "").split("\n")[0];
    const separator = [",", ";", "\t"].find((each) => header.includes(each)) ?? ",";
    const field = new RegExp(`(?:"([^"]*(?:""[^"]*)*)"|([^${separator}\\r\\n]*))(${separator}|\\r?\\n|\\r|$)`, "y");
    while (field.lastIndex < text.length || row.length) {
      const [, quoted, plain, end] = field.exec(text);
      // The apostrophe is there only to stop a spreadsheet from running the cell.
      row.push((quoted?.replaceAll('""', '"') ?? plain).replace(/^'(?=[=@+\-\t\r])/, ""));
      if (end !== separator) rows.push(row), (row = []);
    }
    return rows;
  }

  function table(parent, text, { isCut }) {
    const [names = [], ...rows] = parseCsv(text);
    if (isCut) rows.pop();
    const isNumeric = names.map((_, at) => rows.every((row) => !row[at] || NUMBER.test(row[at])));
    let [sorted, start] = [rows, 0];

    const grid = element("table");
    const header = grid.createTHead().insertRow();
    const body = grid.createTBody();
    const place = element("span");
    place.setAttribute("role", "status");
    const turn = (label, step) =>
      element("button", { type: "button", textContent: label, onclick: () => draw(start + step) });
    const [back, on] = [turn("Previous", -PAGE_ROWS), turn("Next", PAGE_ROWS)];

    function draw(from) {
      start = Math.max(0, from);
      const shown = sorted.slice(start, start + PAGE_ROWS);
      body.replaceChildren();
      for (const row of shown) {
        const line = body.insertRow();
        for (let at = 0; at < Math.max(names.length, row.length); at++) {
          const whole = row[at] ?? "";
          const textContent = whole.length > MAX_CELL_CHARS ? `${whole.slice(0, MAX_CELL_CHARS)} [… shortened]` : whole;
          Object.assign(line.insertCell(), { textContent, className: isNumeric[at] ? "subagents-number" : "" });
        }
      }
      const count = (number) => number.toLocaleString("en");
      const all = isCut ? `the first ${count(rows.length)}` : count(rows.length);
      place.textContent = `Rows ${count(start + 1)}–${count(start + shown.length)} of ${all}`;
      back.disabled = start === 0;
      on.disabled = start + PAGE_ROWS >= rows.length;
    }

    function sortBy(at, heading) {
      const direction = heading.ariaSort === "ascending" ? -1 : 1;
      for (const cell of header.cells) cell.ariaSort = null;
      heading.ariaSort = direction > 0 ? "ascending" : "descending";
      const compare = isNumeric[at] ? (one, other) => one - other : collator.compare;
      const isEmptyFirst = (one, other) => !one[at] - !other[at];
      sorted = rows.toSorted((one, other) => isEmptyFirst(one, other) || direction * compare(one[at], other[at]));
      draw(0);
    }

    names.forEach((name, at) => {
      const heading = element("th", { scope: "col", className: isNumeric[at] ? "subagents-number" : "" });
      const onclick = () => sortBy(at, heading);
      heading.append(element("button", { type: "button", textContent: name || "(no name)", onclick }));
      header.append(heading);
    });
    const scroller = element("div", { className: "subagents-grid", tabIndex: 0 });
    scroller.append(grid);
    const pager = element("div", { className: "subagents-pages" });
    pager.append(place, back, on);
    parent.replaceChildren(scroller, ...(rows.length > PAGE_ROWS || isCut ? [pager] : []));
    draw(0);
  }

  // A copy of a chart's description, with `change` applied to each value in it.
  function parsed(text, change) {
    return JSON.parse(text, (key, value) => (key === "__proto__" ? undefined : change(key, value)));
  }

  const INPUT_KEYS = ["input", "name", "min", "max", "step", "options", "labels", "placeholder"];
  const LIKE_A_CSS_ADDRESS = /^\s*(url|[\w\s]*\\[\w\\\s]*)\((?!#)/i;

  // Vega copies a control's other keys onto its element, and a colour, even from data, into the page.
  function withinItsFrame(key, value) {
    if (typeof value === "string") return LIKE_A_CSS_ADDRESS.test(value) ? `\u200b${value}` : value;
    if (key === "bind" && value?.element) return undefined;
    const controls = key !== "bind" || typeof value !== "object" || !value ? [] : value.input ? [value] : Object.values(value);
    for (const control of controls.filter((each) => typeof each === "object" && each)) {
      for (const name of Object.keys(control)) if (!INPUT_KEYS.includes(name)) delete control[name];
    }
    return value;
  }

  async function vega(parent, text) {
    const { View, compile, expressionInterpreter, loader, parse } = subagentsVega;
    const description = parsed(text, withinItsFrame);
    const refuse = () => Promise.reject(new Error("It needs something from the network."));
    let needsNetwork = false;
    const offline = Object.assign(loader(), { sanitize: refuse, load: () => ((needsNetwork = true), refuse()) });
    const compiled = parse(compile(description).spec, {}, { ast: true });
    const options = { expr: expressionInterpreter, loader: offline, renderer: "svg", container: parent };
    const view = new View(compiled, { ...options, hover: true, logLevel: 0 });
    await view.runAsync();
    if (needsNetwork) {
      view.finalize();
      throw new Error("Its data is on the network, and nothing is fetched.");
    }
    return {
      resize: () => description.width === "container" && view.width(parent.clientWidth).runAsync(),
      end: () => view.finalize(),
    };
  }

  const NEEDS_MAPS = /geo|map(box)?$|choropleth/;
  // Plotly reads some tags in any label. Those that only shape the text may stay.
  const TAG = /<(?!\/?(?:br|b|i|em|sub|sup|extra)\s*\/?>)(?=[a-z/])/gi;

  async function plotly(parent, text) {
    const { data = [], layout = {}, frames } = parsed(text, (key, value) => {
      if (typeof value !== "string") return value;
      if (key === "source" && !value.startsWith("data:")) return undefined;
      return value.replace(TAG, "&lt;");
    });
    const isMap = ({ type = "" }) => NEEDS_MAPS.test(type) && !/heatmap|treemap/.test(type);
    if (data.some(isMap)) throw new Error("It needs maps from the network, and nothing is fetched.");
    const config = { displaylogo: false, showSendToCloud: false, topojsonURL: "data:," };
    await Plotly.newPlot(parent, { data, layout, frames, config });
    return { resize: () => Plotly.Plots.resize(parent), end: () => Plotly.purge(parent) };
  }

  function textOf(bytes) {
    const text = new TextDecoder().decode(bytes);
    return text.includes("\ufffd") && !/[^\0-\x7f\ufffd]/.test(text) ? new TextDecoder("windows-1252").decode(bytes) : text;
  }

  // Returns what to call when `parent` leaves the page.
  async function show(parent, kind, bytes, options = {}) {
    try {
      const text = textOf(bytes);
      const chart = await { table, vega, plotly }[kind](parent, text, options);
      if (!chart) return;
      const watcher = new ResizeObserver(() => parent.clientWidth && requestAnimationFrame(chart.resize));
      watcher.observe(parent);
      return () => (watcher.disconnect(), chart.end());
    } catch (error) {
      parent.replaceChildren(element("subagent-note", { textContent: `This cannot be drawn. ${error.message}` }));
    }
  }

  // An export has each file in its download link. `load` brings the library for a kind, if need be.
  function showExported(root, load) {
    root.querySelectorAll(".subagents-view[data-exported]").forEach(async (parent) => {
      const link = parent.parentElement.querySelector("a[download]");
      const bytes = Uint8Array.from(atob(link.href.split(",")[1]), (letter) => letter.charCodeAt(0));
      try {
        await load?.(parent.dataset.kind);
      } finally {
        show(parent, parent.dataset.kind, bytes);
      }
    });
  }

  showExported(document);
  return { show, showExported };
})();
