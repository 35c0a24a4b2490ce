// Picking tags, artists and stations, with a foretaste of the list that they give.

import { onEach } from "../js/skywave.js";

onEach("[data-picker]", (form) => {
  const [chosen, search, suggestions] = ["[data-chosen]", "[name=q]", "#pick-suggestions"].map((part) => form.querySelector(part));
  const foretaste = document.getElementById("pick-foretaste");

  form.addEventListener("change", ({ target: box }) => {
    if (box.type !== "checkbox") return;
    if (suggestions.contains(box)) {
      const twin = [...chosen.querySelectorAll("input")].find(({ name, value }) => name === box.name && value === box.value);
      twin?.parentElement.remove();
      chosen.prepend(box.parentElement);
      suggestions.replaceChildren();
      search.value = "";
      search.focus({ preventScroll: true });
    }
    const picks = [...chosen.querySelectorAll(":checked")].map(({ name, value }) => [name, value]);
    htmx.ajax("GET", `${form.dataset.picker}?${new URLSearchParams(picks)}`, { source: foretaste, target: foretaste });
  });

  form.addEventListener("htmx:beforeOnLoad", ({ target, detail }) => target === form && detail.xhr.status === 200 && scrollTo(0, 0));

  // Enter takes the first suggestion, and submits only when nothing is typed.
  search.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !search.value) return;
    event.preventDefault();
    suggestions.querySelector("input")?.click();
  });
});

onEach("[data-announce]", (count) => (document.getElementById(count.dataset.announce).textContent = count.textContent));
