// Selecting a layer anywhere marks it everywhere, and shows its row of the table beside the graph.
"use strict";

const drawing = document.getElementById("drawing");

function showDetails(row) {
  const headings = document.querySelectorAll("#layers th");
  const details = document.getElementById("details");
  details.replaceChildren();
  for (const cell of row.cells) {
    if (!cell.hasChildNodes()) continue;
    const term = document.createElement("dt");
    const value = document.createElement("dd");
    term.textContent = headings[cell.cellIndex].textContent;
    value.append((cell.querySelector("ul") ?? cell.firstChild).cloneNode(true));
    details.append(term, value);
  }
}

function select(layer) {
  for (const old of document.querySelectorAll(".selected")) old.classList.remove("selected");
  const mine = `[data-layer="${layer}"]`;
  for (const element of document.querySelectorAll(mine)) element.classList.add("selected");
  showDetails(document.querySelector(`#layers ${mine}`));
}

function centreOnSelection() {
  const box = drawing.querySelector(".selected").getBoundingClientRect();
  const view = drawing.getBoundingClientRect();
  drawing.scrollBy(
    box.left - view.left + (box.width - view.width) / 2,
    box.top - view.top + (box.height - view.height) / 2,
  );
}

document.addEventListener("click", ({ target }) => {
  const chosen = target.closest("[data-layer]");
  if (!chosen) return;
  select(chosen.dataset.layer);
  if (drawing.contains(chosen)) return;
  centreOnSelection();
  if (chosen.matches("li, #fallbacks tr")) drawing.scrollIntoView({ block: "nearest" });
});

const costliest = document.querySelector("#layers .selected");
if (costliest) {
  select(costliest.dataset.layer);
  centreOnSelection();
}
