const all = (selector) => [...document.querySelectorAll(selector)];
const trait = document.getElementById("trait");
const search = document.getElementById("search");
const collator = new Intl.Collator("en", { numeric: true });

function filter() {
  const wanted = search.value.trim().toLowerCase();
  for (const item of all("[data-trait]")) {
    const unwanted = item.closest("#top-sets") && !item.cells[0].textContent.toLowerCase().includes(wanted);
    item.hidden = Boolean(unwanted || (trait.value && item.dataset.trait !== trait.value));
  }
  all("[data-figures]").forEach((figures, place) => {
    figures.hidden = trait.value ? figures.dataset.figures !== trait.value : place >= 3;
  });
}

function sort(title) {
  const sign = title.ariaSort === "ascending" ? -1 : 1;
  for (const other of title.parentElement.cells) other.ariaSort = null;
  title.ariaSort = sign > 0 ? "ascending" : "descending";
  const body = title.closest("table").tBodies[0];
  const compare = title.classList.contains("number") ? (a, b) => a - b : collator.compare;
  const keyed = [...body.rows].map((row) => {
    const cell = row.cells[title.cellIndex];
    return { row, key: cell.dataset.key ?? cell.textContent };
  });
  // Rows without a value come last, in either direction.
  keyed.sort((a, b) => (a.key === "") - (b.key === "") || sign * compare(a.key, b.key));
  body.replaceChildren();
  body.append(...keyed.map(({ row }) => row));
}

function reveal(hit) {
  if (!hit?.matches(".hit")) return;
  if (hit.hidden) choose(hit.dataset.trait);
  hit.open = true;
}

function choose(number) {
  trait.value = number;
  filter();
}

trait?.addEventListener("change", filter);
search?.addEventListener("input", filter);
document.addEventListener("click", ({ target }) => {
  if (target.closest("th")) sort(target.closest("th"));
  else if (target.dataset.choose) choose(target.dataset.choose);
  else if (target.download) target.href = target.closest("figure").querySelector("img").src;
  else if (target.hash) reveal(document.getElementById(target.hash.slice(1)));
});
if (trait) filter();
reveal(document.getElementById(location.hash.slice(1)));
