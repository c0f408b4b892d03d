// A request to a panel's server, as a promise of its answer. A refusal is an answer with an `error`.
import { send } from "./dom.js";

const waiting = new Map();
let count = 0;

export function ask(panel, kind, fields = {}) {
  const number = ++count;
  send(panel, "request", { ...fields, kind, number });
  return new Promise((resolve) => waiting.set(number, resolve));
}

export function answered(answer) {
  waiting.get(answer.number)?.(answer);
  waiting.delete(answer.number);
}

// For a view that asks as the user types: one request at a time, and only the last one's answer.
export function latestOnly(request, show) {
  let [isAsking, isStale] = [false, false];
  return async () => {
    isStale = true;
    if (isAsking) return;
    isAsking = true;
    let answer;
    while (isStale) {
      isStale = false;
      answer = await request();
    }
    isAsking = false;
    show(answer);
  };
}
