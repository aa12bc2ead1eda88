// This tab's session. sessionStorage survives a reload and Back, and is private to the tab.
// The upload is kept in memory only, so that a shared computer retains no copy.

import { showBanner } from "./banner.js";

export const POLL_INTERVAL_MILLISECONDS = 2000;
const ID_KEY = "trimwidget.sessionId";
const CHECKPOINT_KEY = "trimwidget.checkpoint";
const RESTORING_KEY = "trimwidget.isRestoring";

let upload = null;

export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
export const getSessionId = () => sessionStorage.getItem(ID_KEY);

addEventListener("trimwidget:checkpoint", ({ detail }) => sessionStorage.setItem(CHECKPOINT_KEY, detail));
addEventListener("trimwidget:upload", ({ detail }) => (upload = detail));
addEventListener("pagehide", () => {
  if (getSessionId()) navigator.sendBeacon(`/api/sessions/${getSessionId()}/unload`);
});

// Resolves to null if the server is unreachable.
export const fetchSession = (signal) => fetch(`/api/sessions/${getSessionId()}`, { signal }).catch(() => null);

// Replaces an expired session, or creates the first. Retries until the server accepts.
export async function createSession() {
  const checkpoint = sessionStorage.getItem(CHECKPOINT_KEY);
  const body = new FormData();
  if (checkpoint) body.append("checkpoint", new Blob([checkpoint]));
  if (checkpoint && upload) body.append("upload", upload);
  for (;;) {
    const response = await fetch("/api/sessions", { method: "POST", body: checkpoint && body }).catch(() => null);
    const result = await response?.json().catch(() => null);
    if (result?.id) {
      sessionStorage.setItem(ID_KEY, result.id);
      if (checkpoint) sessionStorage.setItem(RESTORING_KEY, "true");
      return;
    }
    if (response?.status === 413 && body.has("upload")) {
      body.delete("upload"); // a proxy limits the request size
      continue;
    }
    showBanner(result?.max_visitors ? "full" : "disconnected", result?.max_visitors);
    await sleep(POLL_INTERVAL_MILLISECONDS * (upload ? 5 : 1)); // each attempt sends the upload
  }
}

// Resolves to the started session, or to null if its kernel failed to start.
export async function openSession() {
  for (;;) {
    const response = getSessionId() ? await fetchSession() : { status: 404 };
    if (response?.ok) {
      const wasExpired = sessionStorage.getItem(RESTORING_KEY) !== null;
      sessionStorage.removeItem(RESTORING_KEY);
      return { ...(await response.json()), wasExpired };
    }
    if (response?.status === 500) return null;
    if (response?.status === 404) {
      await createSession();
      showBanner("starting");
    } else {
      showBanner("disconnected");
      await sleep(POLL_INTERVAL_MILLISECONDS);
    }
  }
}
