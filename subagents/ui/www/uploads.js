// shinychat attaches only some kinds of file, and sends each in one message. The rest come here.
import { element } from "./dom.js";
import { stateForComposer } from "./state.js";
import { upload } from "./transfers.js";

const MAX_IN_ONE_MESSAGE = 2_000_000;
const IMAGE = /^image\/(png|jpeg|gif|webp)$/; // shinychat scales these down.

const underWay = new Map(); // for each message box: how many, and whether Send was pressed

// Its file input, if it takes files and the app has not narrowed their kinds.
function inputOf(target) {
  const composer = target.closest?.(".shiny-chat-composer");
  const isOurs = composer && stateForComposer(composer)?.uploads && !composer.closest("[attachment-accept]");
  const input = isOurs && composer.querySelector("input[type=file]");
  if (input && input.accept) [input.known, input.accept] = [input.accept.split(","), ""];
  return input;
}

function isForShinychat(file, { known }) {
  if (IMAGE.test(file.type)) return true;
  const ending = `.${file.name.split(".").at(-1).toLowerCase()}`;
  return file.size <= MAX_IN_ONE_MESSAGE && (known.includes(ending) || file.type === "application/pdf");
}

function takeOurs(input, files) {
  const theirs = new DataTransfer();
  for (const file of files) {
    if (isForShinychat(file, input)) theirs.items.add(file);
    else send(input.closest(".shiny-chat-composer"), file);
  }
  input.files = theirs.files;
}

async function send(composer, file) {
  const status = element("div", "subagents-upload");
  status.setAttribute("role", "status");
  composer.prepend(status);
  const box = underWay.get(composer) ?? underWay.set(composer, { count: 0 }).get(composer);
  box.count++;
  try {
    const show = (share) => (status.textContent = `Uploading ${file.name}: ${Math.floor(100 * share)}%`);
    await upload(stateForComposer(composer).id, file, show);
    await new Promise((resolve) => setTimeout(resolve, 100)); // shinychat draws it first.
    status.remove();
  } catch (error) {
    box.isToSend = false;
    status.textContent = `${file.name} was not attached. ${error.message}`;
    status.classList.add("text-danger");
    composer.addEventListener("input", () => status.remove(), { once: true });
  }
  if (--box.count) return;
  underWay.delete(composer);
  if (box.isToSend) composer.querySelector(".shiny-chat-btn-send[data-state=ready]")?.click();
}

// A message that is sent too soon waits for its files.
function holdMessage(event) {
  const box = underWay.get(event.target.closest?.(".shiny-chat-composer"));
  const isEnter = event.key === "Enter" && !event.shiftKey && event.target.isContentEditable;
  const isClick = event.type === "click" && event.target.closest?.(".shiny-chat-btn-send[data-state=ready]");
  if (box && (isEnter || isClick)) {
    event.preventDefault();
    event.stopPropagation();
    box.isToSend = true;
  }
}

function onChange({ target }) {
  if (target === inputOf(target)) takeOurs(target, [...target.files]);
}

function onDrop(event) {
  const input = inputOf(event.target);
  if (!input || !event.dataTransfer.files.length) return;
  event.preventDefault();
  event.stopPropagation();
  input.files = event.dataTransfer.files;
  input.dispatchEvent(new Event("change", { bubbles: true }));
}

addEventListener("click", ({ target }) => inputOf(target), true);
addEventListener("change", onChange, true);
addEventListener("drop", onDrop, true);
for (const kind of ["keydown", "click"]) addEventListener(kind, holdMessage, true);
