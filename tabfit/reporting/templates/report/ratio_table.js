const container = document.getElementById("ratio-table");
const tableBody = container.querySelector("tbody");
const rows = [...tableBody.rows];
const headers = [...container.querySelectorAll("th")];
const searchInput = container.querySelector("input");
const collator = new Intl.Collator(undefined, { numeric: true });

function filterRows() {
  const terms = searchInput.value.toLowerCase().split(/\s+/);
  for (const row of rows) {
    const label = row.cells[0].textContent.toLowerCase();
    row.hidden = !terms.every((term) => label.includes(term));
  }
  const visibleCount = rows.filter((row) => !row.hidden).length;
  container.querySelector("[role=status]").textContent = `${visibleCount} of ${rows.length} slices`;
}

// A statistic that is not defined parses as NaN, and sorts last in both directions.
function compareNumbers(firstText, secondText, direction) {
  const [first, second] = [firstText, secondText].map((text) => parseFloat(text.replaceAll(",", "")));
  return Number.isNaN(first) - Number.isNaN(second) || direction * (first - second) || 0;
}

function sortRows(columnIndex) {
  const direction = headers[columnIndex].ariaSort === "ascending" ? -1 : 1;
  for (const header of headers) header.ariaSort = null;
  headers[columnIndex].ariaSort = direction > 0 ? "ascending" : "descending";
  rows.sort((firstRow, secondRow) => {
    const [first, second] = [firstRow, secondRow].map((row) => row.cells[columnIndex].textContent);
    return columnIndex ? compareNumbers(first, second, direction) : direction * collator.compare(first, second);
  });
  for (const row of rows) tableBody.append(row);
}

for (const [columnIndex, header] of headers.entries()) {
  const button = document.createElement("button");
  button.append(...header.childNodes);
  button.addEventListener("click", () => sortRows(columnIndex));
  header.append(button);
}
searchInput.addEventListener("input", filterRows);
searchInput.parentElement.hidden = false;
filterRows();
