// Gradio runs this once for a gr.HTML component, and provides `element`, `trigger` and `watch`.

element.addEventListener("click", (event) => {
  const button = event.target.closest("[data-request]");
  if (button) trigger("submit", { request: JSON.parse(button.dataset.request) });
});

// A picture that doesn't load leaves no broken icon. Errors don't bubble, so this captures.
element.addEventListener("error", (event) => (event.target.hidden = true), true);

// The latest turn is read from its top, however long its list.
watch("value", () =>
  requestAnimationFrame(() => {
    const log = element.querySelector(".log");
    if (log) log.scrollTop = log.lastElementChild.offsetTop - 12;
  }),
);
