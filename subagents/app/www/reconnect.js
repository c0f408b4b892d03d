// When the socket drops, the page says so, and loads itself again once the server answers.
// The address names the conversation, and the draft is carried over.
(() => {
  const DRAFT = `subagents-draft:${location.pathname}`;
  const FIRST_PAUSE_MS = 500;
  const LONGEST_PAUSE_MS = 5000;
  // A server that serves the page but refuses its socket must not keep it reloading.
  const RELOADS = `subagents-reloads:${location.pathname}`;
  const MAX_RELOADS = 5;
  const STEADY_MS = 10000;

  let isLeaving = false;
  let steady;
  const box = () => document.querySelector("#chat .shiny-chat-composer [role=textbox]");

  async function isServerBack() {
    try {
      const signal = AbortSignal.timeout(LONGEST_PAUSE_MS);
      const reply = await fetch(location.href, { cache: "no-store", redirect: "manual", signal });
      return reply.status < 500;
    } catch {
      return false;
    }
  }

  function keepDraft() {
    sessionStorage.setItem(DRAFT, box()?.innerText ?? "");
  }

  async function reconnect() {
    clearTimeout(steady);
    const reloads = Number(sessionStorage.getItem(RELOADS));
    const banner = document.createElement("div");
    banner.className = "subagents-offline alert alert-warning";
    banner.setAttribute("role", "alert");
    banner.textContent = "The connection was lost. Reconnecting …";
    document.body.append(banner);
    // A message sent now would go nowhere, so it stays in the box.
    const hold = (event) => {
      const isEnter = event.key === "Enter" && !event.shiftKey;
      const isSending = isEnter || (event.type === "click" && event.target.closest("button"));
      if (isSending && event.target.closest(".shiny-chat-composer")) {
        event.preventDefault();
        event.stopPropagation();
      }
    };
    for (const kind of ["keydown", "click"]) addEventListener(kind, hold, true);
    addEventListener("pagehide", keepDraft);
    if (reloads >= MAX_RELOADS) {
      banner.textContent = "The connection was lost, and does not hold. Reload to try again.";
      return sessionStorage.removeItem(RELOADS);
    }
    let pause = FIRST_PAUSE_MS;
    do {
      await new Promise((resolve) => setTimeout(resolve, pause * (1 + Math.random())));
      pause = Math.min(2 * pause, LONGEST_PAUSE_MS / 2);
    } while (!(await isServerBack()));
    sessionStorage.setItem(RELOADS, reloads + 1);
    location.reload();
  }

  addEventListener("beforeunload", () => (isLeaving = true));
  $(document).on("shiny:disconnected", () => isLeaving || reconnect());
  $(document).on("shiny:connected", () => {
    steady = setTimeout(() => sessionStorage.removeItem(RELOADS), STEADY_MS);
    const draft = sessionStorage.getItem(DRAFT);
    sessionStorage.removeItem(DRAFT);
    if (draft?.trim()) Shiny.setInputValue("draft", draft);
  });
})();
