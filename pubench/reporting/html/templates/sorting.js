// Entries with no number, such as "not run", stay at the bottom in either direction.
function sortBy(heading) {
  const table = heading.closest("table"), column = heading.cellIndex;
  const text = (body) => body.rows[0].cells[column].textContent;
  const bodies = [...table.tBodies];
  const numeric = column > 0 && table.matches(".scores");
  const before = heading.getAttribute("aria-sort");
  const descending = before ? before === "ascending" : numeric && !/rank/.test(heading.textContent);
  const sign = descending ? -1 : 1;
  bodies.sort((a, b) => {
    if (!numeric) return sign * text(a).localeCompare(text(b), "en", { numeric: true });
    const x = parseFloat(text(a)), y = parseFloat(text(b));
    return isNaN(x) - isNaN(y) || sign * (x - y) || 0;
  });
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
  table.append(...bodies);
}

for (const heading of document.querySelectorAll(".headings th")) {
  heading.addEventListener("click", () => sortBy(heading));
}
