// The column table. Gradio runs this once, and provides `element`, `trigger` and `watch`.

element.addEventListener("submit", (event) => {
  event.preventDefault();
  const form = new FormData(event.target);
  trigger("submit", { roles: form.getAll("role"), labels: form.getAll("label"), noun: form.get("noun") });
});

element.addEventListener("reset", () => trigger("clear"));

// Gradio patches the old form instead of replacing it, so what was typed for one file would stay for the next.
watch("value", () => {
  for (const input of element.querySelectorAll("input")) input.value = input.defaultValue;
  for (const select of element.querySelectorAll("select")) select.value = select.dataset.value;
});
