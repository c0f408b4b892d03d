// Google has sent this window back. The chat that began the sign-in takes it from here.
const reply = new URLSearchParams(location.search);
history.replaceState(null, "", location.pathname);
new BroadcastChannel("subagents-gmail").postMessage({ state: reply.get("state"), code: reply.get("code") });
close();
