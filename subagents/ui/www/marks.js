// Marks the words of a search. It changes no element, since React owns the transcript's.
const MAX_MARKS = 2000;

const rangesByPlace = new Map();

// Each place's marks replace its earlier ones.
export function mark(place, root, query, { from = () => true } = {}) {
  const ranges = query ? rangesOf(root, query, from) : [];
  rangesByPlace.set(place, ranges);
  globalThis.CSS.highlights?.set("subagents-hit", new Highlight(...[...rangesByPlace.values()].flat()));
  return ranges;
}

export function landOn(range) {
  const holder = range.startContainer.parentElement;
  for (let fold = holder.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  globalThis.CSS.highlights?.set("subagents-current-hit", Object.assign(new Highlight(range), { priority: 1 }));
  // A range cannot be scrolled to, and its element may be a million characters long.
  for (let box = holder; box && box !== document.body; box = box.parentElement) {
    if (!/auto|scroll/.test(getComputedStyle(box).overflow)) continue;
    const [at, view] = [range.getBoundingClientRect(), box.getBoundingClientRect()];
    const left = at.right > view.right || at.left < view.left ? at.left - view.left - view.width / 2 : 0;
    box.scrollBy({ top: at.top - view.top - view.height / 2, left, behavior: "instant" });
  }
}

function rangesOf(root, query, from) {
  const words = query.split(/\s+/).map((word) => word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"));
  const pattern = new RegExp(words.join("|"), "giu");
  const ranges = [];
  const texts = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    for (const found of texts.currentNode.data.matchAll(pattern)) {
      if (ranges.length === MAX_MARKS) return ranges;
      const range = new Range();
      range.setStart(texts.currentNode, found.index);
      range.setEnd(texts.currentNode, found.index + found[0].length);
      if (from(range)) ranges.push(range);
    }
  }
  return ranges;
}
