// Sorts and filters the whole ranking, and draws only as many rows as were asked for.
const columns = JSON.parse(document.getElementById("rows").textContent);
const [filter, wanted, found, more, shown] = ["filter", "status", "found", "more", "shown"].map(id => document.getElementById(id));
const heads = [...document.querySelectorAll("#ranking th")];
let order = columns.rank.map((_, row) => row), limit = 25;

function cellText(name, value) {
  if (value === null) return "–";
  if (typeof value === "string" || name === "rank") return value;
  if (name === "fdr") return value < 0.001 ? "< 0.001" : value.toFixed(3);
  return Math.abs(value) >= 1000 ? value.toFixed(0) : value.toPrecision(3);
}

function draw() {
  const text = filter.value.trim().toLowerCase();
  const rows = order.filter(row => columns.marker[row].toLowerCase().includes(text)
    && (!wanted.value || columns.status[row] === wanted.value)
    && (!found.checked || (columns.fdr[row] !== null && columns.fdr[row] < Number(found.value))));
  const body = document.querySelector("#ranking tbody");
  body.replaceChildren();
  for (const row of rows.slice(0, limit)) {
    const line = body.insertRow();
    for (const head of heads) {
      const cell = line.insertCell();
      cell.className = head.className || "name";
      const pictured = head.dataset.column === "marker" && document.getElementById(`picture-${row + 1}`);
      const holder = pictured ? cell.appendChild(Object.assign(document.createElement("a"), {href: `#${pictured.id}`})) : cell;
      holder.textContent = cellText(head.dataset.column, columns[head.dataset.column][row]);
    }
  }
  shown.textContent = `Showing ${Math.min(limit, rows.length)} of ${rows.length}; screen.csv has every marker.`;
  more.disabled = limit >= rows.length;
}

for (const head of heads) {
  const button = document.createElement("button");
  button.append(...head.childNodes);
  head.append(button);
  button.onclick = () => {
    const sign = head.getAttribute("aria-sort") === "ascending" ? -1 : 1, values = columns[head.dataset.column].map(value => value?.toLowerCase?.() ?? value);
    heads.forEach(other => other.removeAttribute("aria-sort"));
    head.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    // Blanks go last in either direction.
    order.sort((a, b) => (values[a] === null) - (values[b] === null) || sign * ((values[a] > values[b]) - (values[a] < values[b])) || a - b);
    draw();
  };
}
// A browser fills the controls in again after Back, but only once this script has run.
filter.oninput = wanted.onchange = found.onchange = window.onpageshow = draw;
more.onclick = () => { limit *= 4; draw(); };
document.querySelector(".controls").hidden = false;
draw();
