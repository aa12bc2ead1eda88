// An ipywidgets slider withholds each move until the kernel has processed the previous one.
// Jupyter's server in turn delays small replies by 40 ms (Nagle's algorithm), or until the next
// message from the page. This module forwards the slider's value while it is being withheld.

const MAX_IN_FLIGHT = 3; // so that a busy kernel gets no backlog
const RESEND_MILLISECONDS = 16;

async function initialize({ model }) {
  const slider = await model.widget_manager.get_model(model.get("slider").slice("IPY_MODEL_".length));
  let inFlight = 0;
  let resendTimer;
  const onStatus = ({ content }) => (inFlight -= content.execution_state === "idle");

  function forwardValue() {
    if (!slider._pending_msgs || inFlight >= MAX_IN_FLIGHT) return;
    inFlight++;
    model.send(slider.get("value"), { iopub: { status: onStatus } });
  }

  function onChange(_, step, { updated_view: isUserInput }) {
    if (!isUserInput) return;
    forwardValue();
    clearTimeout(resendTimer);
    resendTimer = setTimeout(forwardValue, RESEND_MILLISECONDS);
  }

  slider.on("change:value", onChange);
  return () => slider.off("change:value", onChange);
}

export default defineWidget({ initialize });
