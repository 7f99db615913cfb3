// The message box. gr.Textbox empties itself only when the reply comes, which eats whatever was typed meanwhile.
// Gradio runs this once, and provides `element` and `trigger`.

const box = () => element.querySelector("input");
const unanswered = [];
const turns = () => document.querySelector(".log")?.dataset.turns;
let turnsBefore;

function sendNext() {
  turnsBefore = turns();
  trigger("submit", { request: { text: unanswered[0] } });
}

element.addEventListener("submit", (event) => {
  event.preventDefault();
  const text = box().value;
  box().value = "";
  if (text.trim() && unanswered.push(text) === 1) sendNext();
});

// Messages go one at a time, so they arrive in order. One that was refused returns to the box.
document.addEventListener("convrec:answered", () =>
  setTimeout(() => {
    if (turns() === turnsBefore) box().value = [...unanswered.splice(0), box().value].join(" ").trim();
    else unanswered.shift();
    if (unanswered.length) sendNext();
  }, 50),
);

// A pressed button vanishes with its turn, and would take the keyboard's focus with it. A phone's keyboard stays shut.
const focusBox = () => matchMedia("(pointer: fine)").matches && box().focus({ preventScroll: true });
document.addEventListener("click", (event) => event.target.closest("[data-request], #clear") && focusBox());
focusBox();
