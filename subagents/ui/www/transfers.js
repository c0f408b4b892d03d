// Moves files to and from the server in pieces. A few go at a time, and the rest wait.
import { send } from "./dom.js";

const PIECE_BYTES = 512 * 1024;
const AT_ONCE = 3;

const answers = new Map();
const waiting = [];
let [count, running] = [0, 0];

export function takeAnswer({ number, ...fields }) {
  answers.get(number)?.(fields);
}

async function transfer(panel, work) {
  if (running === AT_ONCE) await new Promise((go) => waiting.push(go));
  else running++;
  const number = ++count;
  const ask = async (request) => {
    const answer = new Promise((resolve) => answers.set(number, resolve));
    send(panel, "file", { number, ...request });
    const fields = await answer;
    if (fields.error) throw new Error(fields.error);
    return fields;
  };
  try {
    return await work(ask);
  } finally {
    answers.delete(number);
    if (waiting.length) waiting.shift()();
    else running--;
  }
}

export function download(panel, request) {
  return transfer(panel, async (ask) => {
    const first = await ask(request);
    const pieces = [];
    for (let answer = first; ; answer = await ask({})) {
      pieces.push(Uint8Array.from(atob(answer.data), (letter) => letter.charCodeAt(0)));
      if (!answer.more) return { ...first, pieces };
    }
  });
}

function base64Of(blob) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",")[1] ?? "");
    reader.onerror = () => reject(new Error("It could not be read."));
    reader.readAsDataURL(blob);
  });
}

export function upload(panel, file, onProgress) {
  return transfer(panel, async (ask) => {
    for (let start = 0; ; start += PIECE_BYTES) {
      onProgress(start / (file.size || 1));
      const data = await base64Of(file.slice(start, start + PIECE_BYTES)).catch(async (error) => {
        await ask({ name: file.name, size: -1, data: "" }).catch(() => {}); // That ends it there too.
        throw error;
      });
      const answer = await ask({ name: file.name, size: file.size, data });
      if (!answer.more) return answer.name;
    }
  });
}
