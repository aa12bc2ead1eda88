// Opens the session, starts Voila's front end on its kernel, and monitors the connection.
// The kernel holds all widget state, so reloading the page is how it resynchronizes.

import { hideBanner, isBlocked, showBanner } from "./banner.js";
import { POLL_INTERVAL_MILLISECONDS, createSession, fetchSession, getSessionId, openSession, sleep } from "./session.js";

const HEARTBEAT_TIMEOUT_MILLISECONDS = 5000;
const MAX_RESUMABLE_OUTAGE_MILLISECONDS = 10_000; // after a longer outage the WebSocket may be half-open
const RENDER_TIMEOUT_MILLISECONDS = 30_000;
const RESTORATION_POLL_MILLISECONDS = 10;
const RENDER_TIMEOUT_KEY = "trimwidget.renderTimeout";
const NAVIGATION_TIMEOUT_MILLISECONDS = 10_000;

let isRendered = false;
let needsReload = false;
let navigationStartTime = -Infinity;

const isNavigating = () => performance.now() - navigationStartTime < NAVIGATION_TIMEOUT_MILLISECONDS;

addEventListener("beforeunload", (event) => {
  navigationStartTime = performance.now();
  event.stopImmediatePropagation(); // Voila's listener would request the kernel's shutdown
});
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

function startVoila() {
  const config = document.getElementById("jupyter-config-data");
  config.textContent = JSON.stringify({ ...JSON.parse(config.textContent), kernelId: getSessionId() });
  // Voila starts in a listener for the load event, which may have fired already.
  window.addEventListener = (type, listener, options) => {
    if (type === "load" && document.readyState === "complete") setTimeout(listener);
    else EventTarget.prototype.addEventListener.call(window, type, listener, options);
  };
  document.body.append(Object.assign(document.createElement("script"), { src: "/voila/static/voila.js" }));
}

// Voila never retries a failed startup. The timeout doubles with each reload, for slow networks.
async function renderExplorer(modelId) {
  const timeout = Number(sessionStorage.getItem(RENDER_TIMEOUT_KEY) ?? RENDER_TIMEOUT_MILLISECONDS);
  const timer = setTimeout(() => {
    sessionStorage.setItem(RENDER_TIMEOUT_KEY, 2 * timeout);
    needsReload = true;
  }, timeout);
  // Voila's renderer waits only 2 s for the models, which a busy computer exceeds.
  while (!window.jupyterapp?.widgetManager?.restoredStatus) await sleep(RESTORATION_POLL_MILLISECONDS);
  const manager = window.jupyterapp.widgetManager;
  const { luminoWidget } = await manager.create_view(await manager.get_model(modelId));
  luminoWidget.constructor.attach(luminoWidget, document.getElementById("tw-output"));
  clearTimeout(timer);
}

function onConnectionStatus(_, status) {
  if (status === "connected") return;
  needsReload = true; // messages may have been lost
  if (!isNavigating()) showBanner("disconnected");
}

async function monitorConnection() {
  let outageStartTime = null;
  for (;;) {
    await sleep(POLL_INTERVAL_MILLISECONDS);
    const response = await fetchSession(AbortSignal.timeout(HEARTBEAT_TIMEOUT_MILLISECONDS));
    if (isNavigating()) continue; // a reload would cancel the navigation
    if (response?.status === 404) {
      showBanner("disconnected");
      await createSession();
      return location.reload();
    }
    if (!response?.ok) {
      outageStartTime ??= Date.now();
      needsReload ||= !isRendered; // a script may have failed to load
      showBanner("disconnected");
      continue;
    }
    const isLongOutage = outageStartTime !== null && Date.now() - outageStartTime > MAX_RESUMABLE_OUTAGE_MILLISECONDS;
    const hasStoppedRetrying = window.jupyterapp?.widgetManager?.kernel.connectionStatus === "disconnected";
    if (needsReload || isLongOutage || hasStoppedRetrying) return location.reload();
    outageStartTime = null;
    if (isBlocked()) hideBanner();
  }
}

const session = await openSession();
if (session === null) {
  showBanner("failed");
} else {
  showBanner("starting");
  startVoila();
  monitorConnection();
  await renderExplorer(session.model_id);
  isRendered = true;
  if (session.wasExpired) showBanner(session.is_restored ? "restored" : "reset");
  else hideBanner();
  window.jupyterapp.widgetManager.kernel.connectionStatusChanged.connect(onConnectionStatus);
}
