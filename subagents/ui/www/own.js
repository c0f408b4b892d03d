// The app's Settings page: where the visitor is, and their Gmail.
import { button, element } from "./dom.js";
import { ask } from "./requests.js";

const PLACE_KEY = "subagents-place";
const WITHDRAW = "Google could not be told. To withdraw your consent, see myaccount.google.com/connections.";

function status() {
  const made = element("p", "mt-2");
  made.setAttribute("role", "status");
  return made;
}

// A browser may refuse its storage. The place then lasts as long as the page.
function stored(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

export class SubagentPlace extends HTMLElement {
  connectedCallback() {
    if (this.box) return;
    this.box = Object.assign(element("input", "form-control"), { maxLength: 100, placeholder: "Oslo, Norway" });
    this.box.setAttribute("aria-label", "Your place");
    this.box.value = stored((storage) => storage.getItem(PLACE_KEY)) ?? "";
    this.box.addEventListener("change", () => this.save());
    this.status = status();
    const row = element("div", "subagents-buttons");
    row.append(
      this.box,
      button("Save", "primary", () => this.save()),
      button("Use my location", "outline-primary", () => this.locate()),
    );
    this.append(row, this.status);
    Shiny.initializedPromise.then(() => this.send());
  }

  send() {
    Shiny.setInputValue("place", this.box.value.trim());
  }

  save() {
    const place = this.box.value.trim();
    stored((storage) => storage.setItem(PLACE_KEY, place));
    this.send();
    this.status.textContent = place ? `Saved: ${place}` : "No place is set.";
  }

  // To about a kilometre, which is enough for the weather.
  locate() {
    navigator.geolocation.getCurrentPosition(
      ({ coords }) => {
        this.box.value = `${coords.latitude.toFixed(2)},${coords.longitude.toFixed(2)}`;
        this.save();
      },
      () => (this.status.textContent = "The browser did not give your location. Type a place instead."),
    );
  }
}

export class SubagentGmail extends HTMLElement {
  connectedCallback() {
    if (this.status) return;
    this.status = status();
    this.connect = button("Connect Gmail", "primary", () => this.begin());
    this.disconnect = button("Disconnect Gmail", "outline-danger", () => this.run("gmail_disconnect"));
    this.connect.hidden = this.disconnect.hidden = true;
    this.append(this.connect, this.disconnect, this.status);
    this.channel = new BroadcastChannel("subagents-gmail");
    this.channel.onmessage = ({ data }) => data.state === this.begun && this.run("gmail_finish", data);
    new IntersectionObserver(([{ isIntersecting }]) => isIntersecting && this.run("gmail")).observe(this.parentElement);
  }

  async run(kind, fields) {
    const { isConnected, isWithdrawn, error } = await ask(this.dataset.panel, kind, fields);
    const said = isConnected ? "Gmail is connected." : "Gmail is not connected.";
    this.status.textContent = error ?? (isWithdrawn === false ? `${said} ${WITHDRAW}` : said);
    if (error) return;
    this.connect.hidden = isConnected;
    this.disconnect.hidden = !isConnected;
  }

  // The window is opened at once, or the browser would take it for a pop-up.
  async begin() {
    const opened = open("", "_blank");
    if (!opened) return void (this.status.textContent = "Allow this page to open a window, and try again.");
    opened.opener = null;
    const { url, state, error } = await ask(this.dataset.panel, "gmail_begin", { page: location.href });
    this.begun = state;
    this.status.textContent = error ?? "Go on in the window that has opened.";
    if (error) opened.close();
    else opened.location = url;
  }
}
