// shinychat attaches only some kinds of file, and sends each in one message. The rest come here.
import { showResult } from "./dialogs.js";
import { element, saveAs } from "./dom.js";
import { stateForComposer } from "./state.js";
import { download, upload } from "./transfers.js";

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

function onDropOrPaste(event) {
  const input = inputOf(event.target);
  const { files } = event.dataTransfer ?? event.clipboardData;
  if (!input || [...files].every((file) => isForShinychat(file, input))) return;
  event.preventDefault();
  event.stopPropagation();
  input.files = files;
  input.dispatchEvent(new Event("change", { bubbles: true }));
}

// In a message, shinychat would open the text that stands in for an upload.
async function downloadInstead(event) {
  const chip = event.target.closest?.(".shiny-chat-user-message .shiny-chat-text-preview[role=button]");
  const sha256 = /^Upload of .* \((\w{8})\)$/m.exec(chip?.firstChild.textContent.split("\n")[0].trim())?.[1];
  const state = sha256 && stateForComposer(chip);
  if (!state || !(event.type === "click" || event.key === "Enter" || event.key === " ")) return;
  event.preventDefault();
  event.stopPropagation();
  try {
    const { pieces } = await download(state.id, { sha256, show: false });
    saveAs(chip.title, new Blob(pieces, { type: "application/octet-stream" }));
  } catch (error) {
    showResult({ error: error.message });
  }
}

addEventListener("click", ({ target }) => inputOf(target), true);
addEventListener("change", onChange, true);
for (const kind of ["drop", "paste"]) addEventListener(kind, onDropOrPaste, true);
for (const kind of ["keydown", "click"]) addEventListener(kind, downloadInstead, true);
for (const kind of ["keydown", "click"]) addEventListener(kind, holdMessage, true);
