// If a module takes over 2 s to load, as on a busy computer, anywidget still renders its views but
// discards every later message to their model. The public API has no way to undo that.
function resumeMessagesAfterTimeout(proxy) {
  const model = proxy.set({}); // Backbone returns the model behind anywidget's proxy
  model._handle_comm_msg({ content: { data: {} } }).catch(() => {
    const basePrototype = Object.getPrototypeOf(Object.getPrototypeOf(model));
    model.comm?.on_msg(basePrototype._handle_comm_msg.bind(model));
    model.comm?.send({ method: "request_state" }, {});
  });
}

const defineWidget = ({ initialize, render }) => ({
  initialize(context) {
    resumeMessagesAfterTimeout(context.model);
    return initialize?.(context);
  },
  render,
});
