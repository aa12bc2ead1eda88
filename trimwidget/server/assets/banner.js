// The banner that reports the session's state. A blocking state also disables the explorer.

const banner = document.getElementById("tw-banner");
const [title, detail, button] = banner.children;

const STATES = {
  starting: { title: "Starting the explorer…" },
  disconnected: {
    title: "Disconnected from the server",
    detail: () => "Reconnecting… Keep this page open: it holds a copy of your table and settings.",
    isBlocking: true,
  },
  full: {
    title: "The dashboard is full",
    detail: (limit) =>
      `It serves ${limit === 1 ? "1 visitor" : `${limit} visitors`} at a time. ` +
      "Keep this page open: it continues automatically when someone leaves.",
    isBlocking: true,
  },
  failed: {
    title: "The explorer could not be started",
    detail: () => "The server may be out of memory. Its console shows the cause.",
    button: ["Try again", () => location.reload()],
    isBlocking: true,
  },
  restored: {
    title: "Your session was restored",
    detail: () =>
      "It had expired on the server. Your table, columns and settings are back; " +
      "edited points, chosen fits and the view were reset.",
    button: ["Dismiss", hideBanner],
  },
  reset: {
    title: "Your session expired",
    detail: () => "Your table could not be restored. If it was an upload, upload it again in the Data tab.",
    button: ["Dismiss", hideBanner],
  },
};

export function showBanner(name, value) {
  const state = STATES[name];
  if (!banner.hidden && banner.dataset.state === name) return; // screen readers announce each change
  banner.dataset.state = name;
  banner.hidden = false;
  title.textContent = state.title;
  detail.textContent = state.detail?.(value) ?? "";
  button.hidden = !state.button;
  [button.textContent, button.onclick] = state.button ?? ["", null];
  document.getElementById("rendered_cells").inert = Boolean(state.isBlocking);
}

export function hideBanner() {
  banner.hidden = true;
  document.getElementById("rendered_cells").inert = false;
}

export const isBlocked = () => document.getElementById("rendered_cells").inert;
