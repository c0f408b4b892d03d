// Read-only links to a conversation, and the list of who has looked.
import { show } from "./dialogs.js";
import { button, element, setText } from "./dom.js";
import { form, input, labelled, select, status, submit, table, when } from "./forms.js";
import { ask } from "./requests.js";
import { view } from "./viewing.js";

const SHOWS = { outcomes: "Tasks and outcomes", full: "Everything, with transcripts", none: "Only the chat" };
const AUDIENCES = { signed_in: "Anyone signed in", named: "Named people", anyone: "Anyone with the link" };
const LIFETIMES = [[7, "7 days"], [1, "1 day"], [30, "30 days"], ["", "Until revoked"]];
const ABOUT =
  "A link shows this conversation as it stands now, read-only. Nothing later is added. " +
  "Its reader never sees more of the subagents than the app allows them.";

export async function showSharing({ id: panel, conversation, isSignedIn }) {
  const [note, made, listed] = [status(), element("div"), element("div")];
  const request = async (kind, fields) => {
    const answer = await ask(panel, kind, { conversation, ...fields });
    setText(note, answer.error ?? "");
    if (answer.links) listed.replaceChildren(linksTable(answer.links, revoke));
    return answer;
  };
  const revoke = async (id) => {
    const { error } = await request("revoke", { id });
    if (error) return;
    made.replaceChildren();
    setText(note, "The link is revoked.");
    terms.querySelector("button").focus();
  };
  const terms = form("subagents-fields-row", async () => {
    const { days, ...rest } = terms.values();
    const { token } = await request("share", { ...rest, days: days ? Number(days) : null });
    if (token) showLink(made, token);
  });
  const audience = select("audience", Object.entries(AUDIENCES));
  if (!isSignedIn) audience.value = "anyone"; // The app may have no sign-in at all.
  const names = Object.assign(labelled("Names, one to a line", Object.assign(element("textarea", "form-control"), { name: "names" })), { hidden: true });
  audience.addEventListener("change", () => (names.hidden = audience.value !== "named"));
  terms.append(labelled("Subagents' work", select("shows", Object.entries(SHOWS))), labelled("For", audience), names);
  terms.append(labelled("Lasts", select("days", LIFETIMES)), submit("Make a link"));
  show("Share this conversation", element("p", "", ABOUT), terms, note, made, listed);
  request("links");
}

function showLink(place, token) {
  const url = Object.assign(new URL(location), { search: "", hash: `share=${token}` });
  const box = input("link", { value: url.href, readOnly: true });
  place.replaceChildren(labelled("Your link. Copy it now, since it is not shown again.", box));
  box.focus();
  box.select();
}

function linksTable(links, revoke) {
  const rows = links.map((link) => [
    when(link.made_at),
    SHOWS[link.shows],
    link.audience === "named" ? link.names.join("; ") : AUDIENCES[link.audience],
    link.until ? `${when(link.until)}${link.expired ? " (expired)" : ""}` : "No end",
    button("Revoke", "outline-danger", () => revoke(link.id)),
  ]);
  return rows.length ? table("Links", ["Made", "Shows", "For", "Until", "Action"], rows) : "";
}

export function looksTable({ looks, more, error }, { withOwner }) {
  if (error || !looks.length) return [element("p", "", error ?? "Nobody else has opened, found or exported any.")];
  const rows = looks.map(({ at, who, action, owner, conversation, delegation }) => [
    when(at),
    who,
    action,
    `${withOwner ? `${owner}: ` : ""}${conversation}${delegation ? `, subagent ${delegation.slice(0, 8)}` : ""}`,
  ]);
  const rest = more ? `These are the latest ${looks.length}. The command subagents access-log prints all.` : "";
  return [table("Access log", ["When", "Who", "Did", "What"], rows), element("subagent-note", "", rest)];
}

export async function showLooks({ id: panel }) {
  show("Who looked at your conversations", ...looksTable(await ask(panel, "looks"), { withOwner: false }));
}

// The token is in the fragment, which no server or proxy logs.
const tokenInAddress = () => new URLSearchParams(location.hash.slice(1)).get("share");
let token = tokenInAddress();
let sharingPanel;

export function openSharedLink(panel) {
  sharingPanel ??= panel;
  if (!token || !sharingPanel) return;
  view(sharingPanel, "A shared conversation", ask(sharingPanel, "shared", { token }));
  token = null;
}

addEventListener("hashchange", () => {
  token = tokenInAddress();
  openSharedLink();
});
