// The map of the library: the dot nearest the pointer is named, and a click chooses it.

import { onEach, refresh } from "../js/skywave.js";

onEach("[data-sound-map]", (figure) => {
  const svg = figure.querySelector("svg");
  const caption = figure.querySelector("[data-pointed]");
  const dots = [...svg.querySelectorAll("circle")];
  const chosenName = caption.textContent;
  let hovered;

  const nearest = ({ clientX, clientY }) => {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(svg.getScreenCTM().inverse());
    const distance = (dot) => Math.hypot(dot.cx.baseVal.value - x, dot.cy.baseVal.value - y);
    return dots.reduce((best, dot) => (distance(dot) < distance(best) ? dot : best));
  };
  const hover = (dot) => {
    hovered?.classList.remove("sound-hovered");
    hovered = dot;
    dot?.classList.add("sound-hovered");
    caption.textContent = dot?.dataset.name ?? chosenName;
  };

  svg.addEventListener("pointermove", (event) => hover(nearest(event)));
  svg.addEventListener("pointerleave", () => hover());
  svg.addEventListener("click", (event) => {
    const address = new URL(figure.dataset.soundMap, location.href);
    address.searchParams.set("track", nearest(event).dataset.track);
    history.replaceState(history.state, "", address);
    refresh();
  });
});
