// Sorts and filters the summary. A cell's data-order stands in for its text.
const table = document.getElementById("overview"), rows = [...table.tBodies[0].rows], heads = [...table.tHead.rows[0].cells];
const filter = document.getElementById("filter"), wanted = document.getElementById("verdict");

function show() {
  const text = filter.value.trim().toLowerCase();
  for (const row of rows) {
    row.hidden = !row.cells[0].textContent.toLowerCase().includes(text) || Boolean(wanted.value) && row.dataset.verdict !== wanted.value;
  }
  document.getElementById("shown").textContent = `${rows.filter(row => !row.hidden).length} of ${rows.length}`;
}

function sortBy(head, sign) {
  const key = row => row.cells[head.cellIndex].dataset.order ?? row.cells[head.cellIndex].textContent.trim();
  const compare = head.cellIndex ? (a, b) => a - b : (a, b) => a.localeCompare(b, "en", {numeric: true, sensitivity: "base"});
  heads.forEach(other => other.removeAttribute("aria-sort"));
  head.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  // Blanks go last in either direction.
  table.tBodies[0].append(...rows.toSorted((a, b) => (key(a) === "") - (key(b) === "") || sign * compare(key(a), key(b))));
}

for (const head of heads.filter(each => !each.classList.contains("chart"))) {
  const button = document.createElement("button");
  button.append(...head.childNodes);
  head.append(button);
  button.onclick = () => sortBy(head, head.getAttribute("aria-sort") === "ascending" ? -1 : 1);
}
// A browser fills the controls in again after Back, but only once this script has run.
filter.oninput = wanted.onchange = window.onpageshow = show;
document.querySelector(".controls").hidden = rows.length < 2;
