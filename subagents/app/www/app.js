// The clock tells the time where the user is, unless it is asked about another place.
$(document).on("shiny:connected", () => {
  Shiny.setInputValue("time_zone", Intl.DateTimeFormat().resolvedOptions().timeZone);
});

// Behind a SockJS host, this shows the server which site the connection is from. See _relayed.py.
Shiny.addCustomMessageHandler("subagents-ticket", (ticket) => {
  fetch(`subagents-ticket?ticket=${ticket}`, { method: "POST" });
});

// shinychat keeps the conversation in the address, with a relative URL. Under a host's
// <base href> that would name one worker, and a bookmark would not outlive it.
const replaceState = history.replaceState.bind(history);
history.replaceState = (state, title, url) =>
  replaceState(state, title, new URL(url ?? "", location.href));
