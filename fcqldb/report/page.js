// Sort, filter and open the table of rules. Without this script the page shows all of it.
const table = document.querySelector("#rules table");
const rows = [...table.tBodies];
const headings = [...table.tHead.rows[0].cells];
const [filter, everything] = document.querySelectorAll("#rules input");

// Numbers count as numbers, also inside text: `x > -2`, `x > 0.25`, `x > 0.3`, `x > 10`.
function compare(first, second) {
  const [a, b] = [first, second].map((text) => text.split(/((?:(?<!\w)-)?\d+(?:\.\d+)?(?:e[-+]?\d+)?)/));
  for (let i = 0; i < Math.min(a.length, b.length); i++) {
    const order = i % 2 ? a[i] - b[i] : a[i].localeCompare(b[i]);
    if (order) return order;
  }
  return a.length - b.length;
}

headings.forEach((heading, column) => heading.addEventListener("click", () => {
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  headings.forEach((other) => other.removeAttribute("aria-sort"));
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  table.append(...[...rows].sort((first, second) => {
    const [a, b] = [first, second].map((row) => row.rows[0].cells[column].dataset.value);
    if (a === "" || b === "") return (a === "") - (b === "");  // Empty cells always come last.
    return sign * compare(a, b);
  }));
}));

const squeezed = (text) => text.toLowerCase().replace(/\s+/g, "");

// `#12` is an id. Anything else is looked for in the text, and `12` is tried both ways.
function matches(row, wanted) {
  const isId = row.dataset.ids.split(" ").includes(wanted.replace(/^#/, ""));
  return isId || JSON.parse(row.dataset.texts).some((text) => squeezed(text).includes(wanted));
}

function show() {
  const wanted = squeezed(filter.value);
  for (const row of rows) {
    row.hidden = wanted ? !matches(row, wanted) : !(everything?.checked || row.matches(".ranked"));
  }
  const found = rows.filter((row) => !row.hidden).length;
  document.querySelector("#found").textContent = wanted
    ? `“${filter.value.trim()}” matches ${found || "none"} of the ${rows.length} rules on this page, removed ones included.`
    : "";
}

function open(row, isOpen) {
  row.classList.toggle("open", isOpen);
  row.querySelector("button").setAttribute("aria-expanded", isOpen);
}

// A link to a rule opens it, even if the filter hides it.
function reveal(hash) {
  const target = document.getElementById(hash.slice(1));
  const row = target?.closest("#rules tbody");
  if (!row) return;
  row.hidden = false;
  open(row, true);
  target.scrollIntoView();
}

for (const row of rows) {
  row.querySelector("button").addEventListener("click", () => open(row, !row.matches(".open")));
}
document.addEventListener("click", (event) => reveal(event.target.closest("a")?.hash ?? ""));
document.querySelector("#rules .controls").addEventListener("input", show);
show();
reveal(location.hash);
