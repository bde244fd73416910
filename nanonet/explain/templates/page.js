// Every number is already in the page. This only chooses what to show.
"use strict";

const all = (selector) => [...document.querySelectorAll(selector)];
const one = (selector) => document.querySelector(selector);
const steps = all(".step");
const probes = all(".probe");
let current = 0;

function centre(element, scroller) {
  if (!element) return;
  const box = element.getBoundingClientRect();
  const frame = scroller.getBoundingClientRect();
  scroller.scrollLeft += box.left + box.width / 2 - (frame.left + frame.width / 2);
}

function show(step) {
  current = Math.max(0, Math.min(step, steps.length - 1));
  steps.forEach((section, i) => (section.hidden = i !== current));
  one("#drawing").dataset.phase = steps[current].dataset.phase;
  for (const part of all("[data-from]")) {
    const { from, until = Infinity } = part.dataset;
    part.classList.toggle("shown", Number(from) <= current && current < Number(until));
  }
  for (const part of all("[data-lit]")) {
    part.classList.toggle("lit", part.dataset.lit.split(" ").includes(String(current)));
  }
  all("[data-step]").forEach((button, i) => {
    button.classList.toggle("done", i < current);
    button.setAttribute("aria-current", i === current ? "step" : "false");
  });
  one("#back").disabled = current === 0;
  one("#next").disabled = current === steps.length - 1;
  centre(one('[aria-current="step"]'), one("#strip"));
  centre(one(".column.lit, .cost.lit") ?? one(".link.lit"), one("#drawing .scroll"));
}

function inspect(number) {
  probes.forEach((section, i) => (section.hidden = String(i) !== number));
  one("#hint").hidden = number !== undefined;
  for (const weight of all("[data-probe]")) {
    weight.classList.toggle("chosen", weight.dataset.probe === number);
  }
  probes[number]?.querySelector(".nudges").scrollIntoView({ block: "nearest" });
}

document.addEventListener("click", ({ target }) => {
  const { step, probe } = target.closest("[data-step], [data-probe]")?.dataset ?? {};
  if (step) show(Number(step));
  else if (probe) inspect(probe);
  else if (target.closest("#next")) show(current + 1);
  else if (target.closest("#back")) show(current - 1);
  else if (target.closest(".close")) inspect();
});

document.addEventListener("keydown", (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  const moves = { ArrowRight: current + 1, ArrowLeft: current - 1, Home: 0, End: Infinity };
  const probe = event.target.dataset?.probe;
  if (event.key in moves) show(moves[event.key]);
  else if (event.key === "Escape") inspect();
  else if (probe && ["Enter", " "].includes(event.key)) inspect(probe);
  else return;
  event.preventDefault();
});

show(0);
