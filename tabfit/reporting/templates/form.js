// Text from the model or the user enters the page only as text nodes, and so is never markup.
const MAX_DRIVERS = 8;
const MAX_COMPARED_INPUTS = 6;
const MAX_UNFOLDED_FIELDS = 20; // With more, only the most important are shown at first.
const MAIN_FIELD_COUNT = 12;
const TIMEOUT_SECONDS = 30;
const POLL_INTERVAL_SECONDS = 15;
const MISSING = "(missing)";
const UNIT_SUFFIX = "::unit"; // Of an input that the server derives from the unit of another.
const METHOD_NOTES = {
  tree_shap: "These are TreeSHAP values of the model's own trees.",
  surrogate: "These are TreeSHAP values, in part of a surrogate model.",
  permutation: "These are permutation Shapley estimates.",
};
const DATE_FORMAT = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeZone: "UTC" });

let model; // The response of GET /model.
let fields = [];
let shownResult; // The version, the typed row and the prediction that are on the page.
let requestCount = 0;

const getElement = (id) => document.getElementById(id);

function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// Formatting

function formatNumber(value, signDisplay = "auto") {
  const digits = Math.abs(value) >= 1000 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 4 };
  return value.toLocaleString("en-US", { ...digits, signDisplay });
}

// A number has no separators, which could be ambiguous, and a date spells out its month.
function formatValue(value, input) {
  if (value === null || value === "") return MISSING;
  if (typeof value === "number") return String(+value.toPrecision(12));
  if (input?.kind !== "date") return value;
  const time = value.slice(11, 16).replace("00:00", "");
  return `${DATE_FORMAT.format(new Date(value.slice(0, 10)))} ${time}`.trim();
}

function formatWithUnit(row, input) {
  const value = row[input.name] ?? null;
  const unit = row[input.name + UNIT_SUFFIX] ?? input.unit;
  return [formatValue(value, input), value !== null && unit].filter(Boolean).join(" ");
}

function formatHint(input) {
  const hints = [];
  if (input.kind === "date") {
    const localFormats = { true: " or DD/MM/YYYY", false: " or MM/DD/YYYY" };
    hints.push(`YYYY-MM-DD${localFormats[input.day_first] ?? ""}`);
  }
  if (input.range) hints.push(`Usually ${[...new Set(input.range)].map((value) => formatValue(value)).join(" to ")}`);
  if (input.unit) hints.push(`In ${input.unit}`);
  if (input.kind === "number" && input.decimal === ",") hints.push("Decimal comma");
  return hints.join(". ");
}

// Fields

class Field {
  constructor(input, id) {
    this.input = input;
    this.textBox = createElement("input", { autocomplete: "off" });
    this.menu = input.labels && this.createMenu();
    this.reading = createElement("small", { id: `${id}-reading`, className: "reading" });
    this.error = createElement("small", { id: `${id}-error`, className: "alert" });
    const controls = [this.menu, this.textBox].filter(Boolean);
    controls[0].id = id;
    for (const control of controls) control.setAttribute("aria-describedby", `${id}-error ${id}-hint ${id}-reading`);
    const label = createElement("label", { htmlFor: id }, input.name);
    const hint = createElement("small", { id: `${id}-hint` }, formatHint(input));
    this.element = createElement("div", { className: "field" }, label, ...controls, this.error, hint, this.reading);
  }

  // The last option reveals the text box, for a label that is not listed.
  createMenu() {
    const options = this.input.labels.map((label) => new Option(label, label));
    const menu = createElement("select", {}, new Option(MISSING, ""), ...options, new Option("Other…", ""));
    menu.oninput = () => (this.textBox.hidden = menu.selectedIndex < menu.length - 1);
    this.textBox.ariaLabel = `Other ${this.input.name}`;
    return menu;
  }

  get control() {
    return this.textBox.hidden ? this.menu : this.textBox;
  }

  get typicalText() {
    const { typical, decimal } = this.input;
    return typeof typical === "number" ? String(typical).replace(".", decimal) : (typical ?? "");
  }

  get text() {
    return this.control.value;
  }

  set text(text) {
    const index = this.menu ? ["", ...this.input.labels].indexOf(text) : -1;
    if (this.menu) this.menu.selectedIndex = index >= 0 ? index : this.menu.length - 1;
    this.textBox.hidden = index >= 0;
    this.textBox.value = index >= 0 ? "" : text;
  }

  showError(message) {
    this.error.textContent = message;
    this.control.ariaInvalid = message ? "true" : null;
  }
}

const readRow = () => Object.fromEntries(fields.map((field) => [field.input.name, field.text]));
const isRowTypical = () => fields.every((field) => field.text === field.typicalText);
const findInput = (name) => model.inputs.find((input) => input.name === name);
const isDerived = (name) => name.endsWith(UNIT_SUFFIX);
const getStorageKey = () => `tabfit row: ${model.target}`;

// The coordinates stay together, and are ranked as one input.
function sortInputs() {
  const locationImportance = model.coordinates.reduce((sum, name) => sum + findInput(name).importance, 0);
  const getImportance = (input) => (model.coordinates.includes(input.name) ? locationImportance : input.importance);
  return model.inputs.filter(({ name }) => !isDerived(name)).sort((a, b) => getImportance(b) - getImportance(a));
}

function buildFields(row) {
  const focusedName = fields.find((field) => field.element.contains(document.activeElement))?.input.name;
  const texts = new Map(Object.entries(row));
  fields = sortInputs().map((input, index) => new Field(input, `input-${index}`));
  for (const field of fields) field.text = texts.get(field.input.name) ?? field.typicalText;
  const elements = fields.map((field) => field.element);
  const otherElements = elements.length > MAX_UNFOLDED_FIELDS ? elements.splice(MAIN_FIELD_COUNT) : [];
  getElement("main-fields").replaceChildren(...elements);
  getElement("other-fields").replaceChildren(...otherElements);
  getElement("more").querySelector("summary").textContent = `${otherElements.length} less important inputs`;
  getElement("search-box").hidden = fields.length <= MAIN_FIELD_COUNT;
  filterFields();
  fields.find((field) => field.input.name === focusedName)?.control.focus();
}

function filterFields() {
  const simplify = (text) => text.toLowerCase().replace(/[\s_.-]/g, "");
  const query = simplify(getElement("search").value);
  for (const field of fields) field.element.hidden = !simplify(field.input.name).includes(query);
  getElement("more").hidden = !getElement("other-fields").querySelector(".field:not([hidden])");
  if (query) getElement("more").open = true;
  getElement("no-match").hidden = fields.some((field) => !field.element.hidden);
}

function focusField(field) {
  getElement("search").value = "";
  filterFields();
  if (getElement("more").contains(field.element)) getElement("more").open = true;
  field.control.focus();
  field.element.scrollIntoView({ block: "nearest" });
}

function resetFields() {
  for (const field of fields) field.text = field.typicalText;
  saveRow();
}

function saveRow() {
  const editedFields = fields.filter((field) => field.text !== field.typicalText);
  try {
    sessionStorage.setItem(getStorageKey(), JSON.stringify(editedFields.length ? readRow() : {}));
  } catch {} // The browser may forbid storage.
}

function loadRow() {
  try {
    return JSON.parse(sessionStorage.getItem(getStorageKey())) ?? {};
  } catch {
    return {};
  }
}

// Results

function showResult(result) {
  shownResult = result;
  const { prediction, lower, upper, warnings, inputs, comparables } = result.prediction;
  const level = +(100 * model.level).toFixed(2);
  getElement("result-title").textContent = result.isTypical ? "Prediction for a typical row" : "Prediction";
  getElement("prediction").textContent = formatNumber(prediction);
  getElement("interval").textContent = `${level}% interval: ${formatNumber(lower)} to ${formatNumber(upper)}`;
  const time = new Date().toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });
  getElement("version").textContent = `Model ${result.version}, ${time}`;
  const notices = warnings.split("; ").filter(Boolean);
  getElement("warnings").replaceChildren(...notices.map((text) => createElement("p", { className: "notice" }, text)));
  getElement("method").textContent = METHOD_NOTES[model.explanation_method];
  showDrivers(result.prediction);
  if (comparables) showComparables(result.prediction);
  const entries = fields.map(({ input }) => [
    createElement("dt", {}, input.name),
    createElement("dd", {}, formatWithUnit(inputs, input)),
  ]);
  getElement("inputs").querySelector("dl").replaceChildren(...entries.map((entry) => createElement("div", {}, ...entry)));
  updateResultState();
}

// Show the result if there is one, and say whether it still belongs to the form.
function updateResultState() {
  const isChanged = (field) => shownResult?.row[field.input.name] !== field.text;
  for (const field of fields) {
    const row = shownResult?.prediction.inputs ?? {};
    const isChosenLabel = field.control === field.menu && row[field.input.name] === field.text;
    field.reading.textContent = isChanged(field) || isChosenLabel ? "" : `Read as ${formatWithUnit(row, field.input)}`;
  }
  let reason = fields.some(isChanged) ? "An input has changed" : "";
  if (shownResult?.version !== model.model) reason = `The server now has model ${model.model}`;
  getElement("stale").textContent = `Out of date. ${reason}. Press Predict.`;
  getElement("stale").hidden = !reason;
  getElement("print").disabled = Boolean(reason);
  document.body.classList.toggle("is-stale", Boolean(reason));
  getElement("result").hidden = getElement("inputs").hidden = !shownResult;
  getElement("comparables").hidden = !shownResult?.prediction.comparables;
}

// Latitude and longitude have effects that mean nothing apart, so they make one driver.
function listDrivers({ effects, inputs }) {
  const drivers = Object.entries(effects)
    .filter(([name]) => !model.coordinates.includes(name) && !isDerived(name))
    .map(([name, effect]) => [name, effect + (effects[name + UNIT_SUFFIX] ?? 0)])
    .map(([name, effect]) => ({ name, effect, text: formatValue(inputs[name], findInput(name)), isInput: true }));
  if (model.coordinates.length) {
    const effect = model.coordinates.reduce((sum, name) => sum + effects[name], 0);
    drivers.push({ name: "Location", effect, text: model.coordinates.map((name) => formatValue(inputs[name])).join(", ") });
  }
  return drivers.sort((a, b) => Math.abs(b.effect) - Math.abs(a.effect));
}

function showDrivers(prediction) {
  const drivers = listDrivers(prediction);
  if (drivers.length > MAX_DRIVERS + 1) {
    const others = drivers.splice(MAX_DRIVERS);
    const effect = others.reduce((sum, driver) => sum + driver.effect, 0);
    drivers.push({ name: `${others.length} other inputs`, text: "", effect });
  }
  const maxEffect = Math.max(...drivers.map((driver) => Math.abs(driver.effect))) || 1;
  const createRow = (labels, number, ...bar) => {
    const content = createElement("div", {}, createElement("span", {}, number), ...bar);
    return createElement("tr", {}, createElement("td", {}, ...labels), createElement("td", { className: "bar" }, content));
  };
  const rows = drivers.map(({ name, text, effect }) => {
    const bar = createElement("i", { className: effect < 0 ? "warm" : "" });
    bar.style.width = `${(100 * Math.abs(effect)) / maxEffect}%`;
    return createRow([name, createElement("small", {}, text)], formatNumber(effect, "exceptZero"), createElement("i", {}, bar));
  });
  getElement("drivers").replaceChildren(createRow(["Base value"], formatNumber(prediction.base)), ...rows);
}

// A long name may wrap after an underscore.
function createHeading(name) {
  return createElement("th", {}, ...name.split(/(?<=_)/).flatMap((word) => [word, createElement("wbr", {})]));
}

function showComparables(prediction) {
  const { comparables, comparable_distances: distances, inputs } = prediction;
  const strongestNames = listDrivers(prediction).filter((driver) => driver.isInput).slice(0, 3).map((driver) => driver.name);
  const names = [...new Set([...strongestNames, ...model.comparable_inputs])].slice(0, MAX_COMPARED_INPUTS);
  const idName = Object.keys(comparables[0]).find((name) => name !== model.target && !findInput(name));
  // Each column is its heading, its text for the predicted row, and its text for each comparable.
  const columns = [
    [idName ?? "Row", "This row", ...comparables.map((row, index) => (idName ? formatValue(row[idName]) : String(index + 1)))],
    [model.target, "", ...comparables.map((row) => formatNumber(row[model.target]))],
    ["Difference", "", ...distances.map(({ distance }) => distance.toFixed(2))],
  ];
  if (model.coordinates.length) {
    const texts = distances.map(({ map_distance: distance }) => distance?.toFixed(1) ?? MISSING);
    columns.push([model.map_unit ? `Distance (${model.map_unit})` : "Distance", "", ...texts]);
  }
  for (const name of names) {
    columns.push([name, ...[inputs, ...comparables].map((row) => formatValue(row[name], findInput(name)))]);
  }
  const rows = columns[0].map((_, index) => {
    const cells = columns.map((column) => (index ? createElement("td", {}, column[index]) : createHeading(column[0])));
    return createElement("tr", { className: index === 1 ? "total" : "" }, ...cells);
  });
  getElement("comparables").querySelector("table").replaceChildren(...rows);
}

function showProblems(problems) {
  const findProblem = (field) => problems.find((problem) => problem.field === field.input.name);
  for (const field of fields) field.showError(findProblem(field)?.message ?? "");
  const invalidFields = fields.filter(findProblem);
  const names = invalidFields.map((field) => field.input.name).join(", ");
  getElement("error").textContent = names ? `Correct ${names}.` : (problems[0]?.message ?? "");
  if (invalidFields.length) focusField(invalidFields[0]);
}

// Requests

// Resolves to the response's JSON with its status. Any failure has a list `detail` of problems.
async function sendRequest(path, body) {
  const token = getElement("token").value.trim();
  if (/[^ -~]/.test(token)) return { status: 401, detail: [] }; // A header cannot carry it.
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
  const controller = new AbortController();
  const timer = setTimeout(() => controller.abort(), 1000 * TIMEOUT_SECONDS);
  try {
    const options = { headers, method: body ? "POST" : "GET", body: JSON.stringify(body), signal: controller.signal };
    const response = await fetch(path, options);
    const content = await response.json().catch(() => null);
    const isUsable = content && (response.ok || Array.isArray(content.detail));
    if (isUsable) return { status: response.status, ...content };
    return { status: response.status, detail: [{ message: `The server responded with status ${response.status}. Try again.` }] };
  } catch {
    const timeoutMessage = `The server did not respond within ${TIMEOUT_SECONDS} s. Try again.`;
    return { detail: [{ message: controller.signal.aborted ? timeoutMessage : "The server cannot be reached. Is it still running?" }] };
  } finally {
    clearTimeout(timer);
  }
}

function showLogin() {
  getElement("login").hidden = false;
  getElement("load-error").textContent = getElement("token").value ? "That is not this server's token." : "";
  getElement("token").focus();
}

function showModel(description) {
  const row = model ? readRow() : null;
  model = description;
  document.querySelector("h1").textContent = model.target;
  document.title = `Prediction: ${model.target}`;
  const { test, cv } = model.metrics;
  const mae = (test ?? cv)?.mae;
  const source = test ? "on the test rows" : "in cross-validation";
  const refitNote = model.refit ? ", before it was refitted on all rows" : "";
  getElement("about").textContent = mae == null ? "" : `The model's mean absolute error was ${formatNumber(mae)} ${source}${refitNote}.`;
  buildFields(row ?? loadRow());
  getElement("workspace").hidden = false;
  updateResultState();
}

// Follow a promotion or a rollback, and resolve to a sentence about it, or to "" if there was none.
async function refreshModel() {
  const description = await sendRequest("model");
  if (description.detail || description.model === model.model) return "";
  const oldModel = model;
  showModel(description);
  const listNames = (first, second) => first.inputs.map(({ name }) => name).filter((name) => !isDerived(name) && !second.inputs.some((input) => input.name === name));
  const addedNames = listNames(model, oldModel);
  const removedNames = listNames(oldModel, model);
  for (const field of fields.filter(({ input }) => addedNames.includes(input.name))) {
    field.showError("New in this model. Check its value.");
    if (getElement("more").contains(field.element)) getElement("more").open = true;
  }
  let notice = `The model changed from ${oldModel.model} to ${model.model}.`;
  if (addedNames.length) notice += ` New inputs: ${addedNames.join(", ")}.`;
  if (removedNames.length) notice += ` No longer used: ${removedNames.join(", ")}.`;
  return notice;
}

// The typical row has a route of its own, so that a row that nobody entered is never logged.
async function requestPrediction() {
  const requestNumber = ++requestCount;
  let row = readRow();
  getElement("row").ariaBusy = "true";
  getElement("status").textContent = "Predicting…";
  showProblems([]);
  const body = { rows: [row], explain: true, echo: true, comparables: model.comparables };
  const isTypical = isRowTypical();
  const response = await (isTypical ? sendRequest("typical") : sendRequest("predict", body));
  const mayHaveChanged = response.detail ? [403, 422].includes(response.status) : response.model !== model.model;
  const notice = mayHaveChanged ? await refreshModel() : "";
  if (requestNumber !== requestCount) return false;
  getElement("row").ariaBusy = null;
  getElement("status").textContent = notice;
  if (response.status === 401) {
    showLogin();
  } else if (response.detail && !notice) {
    showProblems(response.detail);
  } else if (response.model === model.model) {
    // A new model has another typical row, which is the one that it has just predicted.
    if (isTypical && notice) {
      resetFields();
      row = readRow();
    }
    showResult({ version: response.model, isTypical, row, prediction: response.predictions[0] });
    return true;
  }
  return false;
}

async function openPage() {
  const description = await sendRequest("model");
  if (description.status === 401) return showLogin();
  getElement("load-error").textContent = description.detail?.[0].message ?? "";
  if (description.detail) return;
  getElement("login").hidden = true;
  showModel(description);
  if (isRowTypical()) await requestPrediction();
  else getElement("status").textContent = "Your values were kept. Press Predict.";
}

getElement("login").onsubmit = (event) => {
  event.preventDefault();
  openPage();
};
getElement("row").onsubmit = async (event) => {
  event.preventDefault();
  if (getElement("row").ariaBusy || !(await requestPrediction())) return;
  getElement("result").querySelector(".tile").scrollIntoView({ block: "nearest" });
};
getElement("row").oninput = (event) => {
  if (event.target.id === "search") return filterFields();
  fields.find((field) => field.element.contains(event.target)).showError("");
  if (!document.querySelector("[aria-invalid]")) getElement("error").textContent = "";
  saveRow();
  updateResultState();
};
getElement("search").onkeydown = (event) => {
  if (event.key !== "Enter") return;
  event.preventDefault();
  fields.find((field) => !field.element.hidden)?.control.focus();
};
getElement("reset").onclick = () => {
  resetFields();
  updateResultState();
  requestPrediction();
};
getElement("print").onclick = () => print();
setInterval(async () => {
  const notice = model && !document.hidden && !getElement("row").ariaBusy && (await refreshModel());
  if (notice) getElement("status").textContent = notice;
}, 1000 * POLL_INTERVAL_SECONDS);
openPage();
