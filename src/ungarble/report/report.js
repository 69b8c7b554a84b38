"use strict";

const collator = new Intl.Collator(undefined, { numeric: true });

function orderOf(cell) {
  const order = cell.dataset.order ?? cell.textContent;
  return order !== "" && Number.isFinite(Number(order)) ? Number(order) : order;
}

function compare(a, b) {
  return typeof a === "number" && typeof b === "number" ? a - b : collator.compare(a, b);
}

function enliven(listing) {
  const body = listing.querySelector("tbody");
  const filter = listing.querySelector("input[type=search]");
  const problemsOnly = listing.querySelector("input[type=checkbox]");
  const more = listing.querySelector("footer button");
  const headings = [...listing.querySelectorAll("th")];
  const step = Number(listing.dataset.step);
  const original = [...body.rows];
  let rows = original;
  let limit = step;

  function matches(row, words) {
    if (problemsOnly.checked && !row.matches(".doubtful, .bad")) return false;
    if (!words.length) return true;
    row.searched ??= [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase();
    return words.every((word) => row.searched.includes(word));
  }

  function show() {
    const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
    let found = 0;
    for (const row of rows) row.hidden = !(matches(row, words) && ++found <= limit);
    more.hidden = found <= limit;
    listing.querySelector("output").value = found
      ? `Showing ${Math.min(found, limit).toLocaleString()} of ${found.toLocaleString()}`
      : "No row matches";
  }

  // Each click moves on: ascending, descending, then the report's own order.
  function sortBy(heading, column) {
    const before = heading.getAttribute("aria-sort");
    const direction = { null: "ascending", ascending: "descending" }[before];
    for (const each of headings) each.removeAttribute("aria-sort");
    rows = original;
    if (direction) {
      heading.setAttribute("aria-sort", direction);
      const sign = direction === "ascending" ? 1 : -1;
      rows = original
        .map((row) => [orderOf(row.cells[column]), row])
        .sort(([a], [b]) => sign * compare(a, b))
        .map(([, row]) => row);
    }
    body.append(...rows);
    show();
  }

  headings.forEach((heading, column) => {
    heading.addEventListener("click", () => sortBy(heading, column));
  });
  filter.addEventListener("input", show);
  problemsOnly.addEventListener("change", show);
  more.addEventListener("click", () => {
    limit *= 4;
    show();
  });
  show();
}

const languages = new Intl.DisplayNames("en", { type: "language" });
for (const each of document.querySelectorAll(".language")) each.textContent = languages.of(each.title);
document.querySelectorAll(".listing").forEach(enliven);
