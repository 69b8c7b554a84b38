"use strict";

const collator = new Intl.Collator(undefined, { numeric: true });

function orderOf(cell) {
  const order = cell.dataset.order ?? cell.textContent;
  return order !== "" && Number.isFinite(Number(order)) ? Number(order) : order;
}

function compare(a, b) {
  return typeof a === "number" && typeof b === "number" ? a - b : collator.compare(a, b);
}

// What the reader has chosen lives in the history entry, so Back and Reload bring it back.
const chosen = history.state ?? { tag: "", listings: [] };

function hasTag(element, tag) {
  return (element.dataset.tags ?? "").split(" ").includes(tag);
}

function remember() {
  history.replaceState(chosen, "");
}

// Gives the function that shows the listing's rows as they are now chosen.
function enliven(listing, place) {
  const body = listing.querySelector("tbody");
  const filter = listing.querySelector("input[type=search]");
  const problemsOnly = listing.querySelector("input[type=checkbox]");
  const menus = [...listing.querySelectorAll("select")];
  const more = listing.querySelector("footer button");
  const headings = [...listing.querySelectorAll("th")];
  const original = [...body.rows];
  const obeysTiles = !menus.length && original.some((row) => row.dataset.tags);
  const own = (chosen.listings[place] ??= { words: "", tags: [], limit: Number(listing.dataset.step) });
  let rows = original;

  function fitsTile(row) {
    return !chosen.tag || !obeysTiles || hasTag(row, chosen.tag);
  }

  function matches(row, words) {
    if (!fitsTile(row) || (own.problemsOnly && !row.matches(".doubtful, .bad"))) return false;
    if (own.tags.some((tag) => tag && !hasTag(row, tag))) return false;
    if (!words.length) return true;
    row.searched ??= [...[...row.cells].map((cell) => cell.textContent), row.dataset.tags]
      .join(" ")
      .toLowerCase();
    return words.every((word) => row.searched.includes(word));
  }

  function show() {
    const words = own.words.toLowerCase().split(/\s+/).filter(Boolean);
    let found = 0;
    for (const row of rows) {
      row.hidden = !(matches(row, words) && ++found <= own.limit);
      // A narrow screen has no columns, so each cell names its own.
      if (!row.hidden) headings.forEach((each, at) => (row.cells[at].dataset.heading = each.textContent));
    }
    more.hidden = found <= own.limit;
    listing.hidden = Boolean(chosen.tag) && !rows.some((row) => hasTag(row, chosen.tag));
    listing.querySelector("output").value = found
      ? `Showing ${Math.min(found, own.limit).toLocaleString()} of ${found.toLocaleString()}`
      : "No row matches";
  }

  function sort() {
    for (const each of headings) each.removeAttribute("aria-sort");
    rows = original;
    if (own.direction) {
      headings[own.column].setAttribute("aria-sort", own.direction);
      const sign = own.direction === "ascending" ? 1 : -1;
      rows = original
        .map((row) => [orderOf(row.cells[own.column]), row])
        .sort(([a], [b]) => sign * compare(a, b))
        .map(([, row]) => row);
    }
    body.append(...rows);
  }

  function setControls() {
    filter.value = own.words;
    if (problemsOnly) problemsOnly.checked = Boolean(own.problemsOnly);
    menus.forEach((menu, at) => (menu.value = own.tags[at] ?? ""));
  }

  function on(element, event, change) {
    element.addEventListener(event, () => {
      change();
      show();
      remember();
    });
  }

  headings.forEach((heading, column) => {
    // Each click moves on: ascending, descending, then the report's own order.
    on(heading, "click", () => {
      own.direction = { null: "ascending", ascending: "descending" }[heading.getAttribute("aria-sort")];
      own.column = column;
      sort();
    });
  });
  on(filter, "input", () => (own.words = filter.value));
  if (problemsOnly) on(problemsOnly, "change", () => (own.problemsOnly = problemsOnly.checked));
  on(more, "click", () => (own.limit *= 4));
  menus.forEach((menu, at) => on(menu, "change", () => (own.tags[at] = menu.value)));
  for (const link of document.querySelectorAll(`a[href="#${listing.id}"][data-tags]`)) {
    on(link, "click", () => {
      own.tags = menus.map((menu) => [...menu.options].find((each) => hasTag(link, each.value))?.value);
      own.words = "";
      setControls();
    });
  }
  // Following such a link makes a new history entry.
  addEventListener("hashchange", remember);
  setControls();
  if (own.direction) sort();
  return show;
}

function enlivenAll() {
  const listings = [...document.querySelectorAll(".listing")];
  const shows = listings.map(enliven);
  const tiles = document.querySelectorAll("button.tile");

  function showAll() {
    for (const tile of tiles) {
      tile.setAttribute("aria-pressed", Boolean(chosen.tag) && tile.dataset.shows === chosen.tag);
    }
    for (const show of shows) show();
  }

  for (const tile of tiles) {
    tile.addEventListener("click", () => {
      chosen.tag = tile.dataset.shows === chosen.tag ? "" : tile.dataset.shows;
      showAll();
      remember();
      listings.find((each) => !each.hidden)?.querySelector("tbody tr:not([hidden])")?.scrollIntoView({ block: "nearest" });
    });
  }
  showAll();
}

const languages = new Intl.DisplayNames("en", { type: "language" });
for (const each of document.querySelectorAll(".language")) each.textContent = languages.of(each.title);
enlivenAll();
