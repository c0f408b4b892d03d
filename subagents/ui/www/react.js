// The one place that reads React's insides, for what shinychat keeps nowhere else.

// The prop of the nearest component above `node` that has one of that name.
export function propAbove(node, name) {
  const key = Object.keys(node).find((each) => each.startsWith("__reactFiber"));
  for (let fiber = key && node[key]; fiber; fiber = fiber.return) {
    if (fiber.memoizedProps?.[name]) return fiber.memoizedProps[name];
  }
}
