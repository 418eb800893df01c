// The review page. Users' text only ever becomes text nodes, never markup.
"use strict";

const token = new URLSearchParams(location.search).get("token");
const $ = (id) => document.getElementById(id);
let state = null; // what the server last sent
let queue = "errors"; // where the keys pressed so far lead, which the server may not have answered yet
let picked = []; // for multilabel: the labels switched on, until they are confirmed
let pending = Promise.resolve();

function element(name, className, ...children) {
  const made = document.createElement(name);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

// Steps run one after another, each on the row that the one before it left, so typing ahead loses nothing.
function inTurn(step) {
  pending = pending.then(step).catch((error) => {
    const gone = "Headway is no longer running, so that was not saved. Start headway review again.";
    $("problem").textContent = error instanceof TypeError ? gone : error.message;
    $("problem").hidden = false;
  });
}

async function ask(path, body) {
  const headers = { "X-Token": token, "Content-Type": "application/json" };
  const options = body ? { method: "POST", body: JSON.stringify(body) } : {};
  const response = await fetch(`api/${path}`, { headers, ...options });
  if (!response.ok) {
    const refusal = await response.json().catch(() => ({ error: `That was not saved (${response.status}).` }));
    throw new Error(refusal.error);
  }
  const before = state?.row?.id;
  state = await response.json();
  picked = (state.row?.answer ?? state.row?.label ?? "").split("; ").filter(Boolean);
  $("problem").hidden = true;
  render();
  if (state.row?.id === before) return;
  scrollTo(0, 0);
  renderMedia(); // only for a new row, so that tagging does not interrupt a clip
}

const act = (action, value = "") => state.row && ask(`${state.queue}/${state.row.id}`, { action, value });
const move = (by) => inTurn(() => ask(`${state.queue}?position=${state.position + by}`));
const undo = () => inTurn(async () => { await ask("undo", {}); queue = state.queue; });

function open(name) {
  queue = name;
  inTurn(() => ask(name));
}

function next() {
  inTurn(() => {
    if (state.queue === "errors") return act("seen");
    return act("label", state.several ? picked.join("; ") : state.row?.answer ?? state.row?.label);
  });
}

function choose(name) {
  if (name === undefined || !state.row) return undefined;
  if (state.queue === "errors") return act("tag", name);
  if (!state.several) return act("label", name);
  if (!state.choices.includes(name)) throw new Error(`"${name}" is not one of the labels.`);
  picked = picked.includes(name) ? picked.filter((other) => other !== name) : [...picked, name];
  return renderChoices();
}

const options = () => (state.queue === "errors" ? state.tags.map((tag) => tag.name) : state.choices);
const keyOf = (index) => (index < 10 ? [element("kbd", "", String((index + 1) % 10)), " "] : []);

function option(name, index, on) {
  const button = element("button", "", ...keyOf(index), name);
  button.setAttribute("aria-pressed", on);
  button.onclick = () => inTurn(() => choose(name));
  return button;
}

function answer(className, title, text) {
  const shown = /^-?\d+\.\d+$/.test(text) && !state.choices.length ? String(Number(Number(text).toPrecision(7))) : text;
  return element("div", className, element("small", "", title), element("strong", "", shown || "none"));
}

// One version of a token's sentence. Each span, or each tagged word, is a mark with its name below it.
function sentenceLine({ words, own }, { title, parts }) {
  const pieces = words.map((word, place) => element("bdi", place === own ? "own" : "", word));
  for (const { first, last, name, odd } of parts.toReversed()) {
    const inside = pieces.slice(first, last + 1).flatMap((piece) => [" ", piece]).slice(1);
    const mark = element("mark", odd ? "odd" : "", element("span", "", ...inside), element("small", "", name));
    pieces.splice(first, last - first + 1, mark);
  }
  const text = element("p", "", ...pieces.flatMap((piece) => [piece, " "]));
  text.dir = /^[^\p{L}]*[\p{sc=Arabic}\p{sc=Hebrew}]/u.test(words.join("")) ? "rtl" : "ltr";
  return element("div", title.toLowerCase(), element("h3", "", title), text);
}

// A file is asked for by its row and its column. The server knows no paths from the page.
function mediaPiece({ name, medium, shown }, column) {
  const instead = (why) => element("p", "muted", `The ${medium} in ${name} is not shown: ${why}.`);
  if (!medium) return [];
  if (!shown) return [instead("its file is outside the data's folder, or has gone or changed")];
  const file = document.createElement(medium === "image" ? "img" : "audio");
  const piece = element("div", "", file);
  file.onerror = () => piece.replaceWith(instead("its file cannot be read"));
  if (medium === "image") {
    file.alt = name;
    file.onload = () => file.classList.toggle("tiny", file.naturalWidth <= 64);
  } else {
    file.controls = true;
    file.onfocus = () => file.blur(); // or it would take the keys
    piece.append(element("small", "muted", element("kbd", "", "P"), " plays it again"));
  }
  file.src = `media/${state.row.id}/${column}?token=${encodeURIComponent(token)}`;
  return [piece];
}

function renderMedia() {
  $("media").replaceChildren(...(state.row?.media ?? []).flatMap(mediaPiece));
  play();
}

function play() {
  const audio = document.querySelector("#media audio");
  if (!audio) return;
  audio.currentTime = 0;
  audio.play().catch(() => {}); // a browser plays nothing before the first key press
}

function renderCard() {
  const { row, position } = state;
  const [done, count] = state.progress[state.queue];
  const end = count ? `End of the queue: ${done} of ${count} done. Everything is saved.` : "This queue is empty.";
  $("position").textContent = row
    ? [`Row ${position + 1} of ${count}`, row.place && `${row.place} of the data`, row.done && "done"].filter(Boolean).join(" · ")
    : end;
  const answers = row ? [answer("", "Label", row.label)] : [];
  if (row?.prediction !== undefined) {
    answers.push(answer("prediction", ["Prediction", row.confidence].filter(Boolean).join(", "), row.prediction));
  } else if (row && row.answer !== null && row.answer !== row.label) {
    answers.push(answer("prediction", "You said", row.answer));
  }
  $("answers").replaceChildren(...answers);
  $("sentence").replaceChildren(...(row?.sentence?.lines ?? []).map((line) => sentenceLine(row.sentence, line)));
  $("fields").replaceChildren(...(row?.fields ?? []).map(([name, value]) => element(
    "div", value?.length > 40 ? "long" : "",
    element("dt", "", name), element("dd", value === null ? "missing" : "", value ?? "missing"),
  )));
  const bare = row && !row.fields.length ? "These predictions came with no features or ids to show." : "";
  $("more").textContent = row?.more ? `${row.more} more columns are not shown.` : bare;
}

function renderTags() {
  const highest = Math.max(...state.tags.map((tag) => tag.share));
  $("tags").hidden = !state.tags.length;
  $("tags").tBodies[0].replaceChildren(...state.tags.map((tag, index) => element(
    "tr", tag.n && tag.share === highest ? "highest" : "",
    element("td", "", option(tag.name, index, Boolean(state.row?.tags.includes(tag.name)))),
    element("td", "number", String(tag.n)),
    element("td", "number", `${Math.round(100 * tag.share)}%`),
    element("td", "number", element("span", "ceiling", tag.ceiling), element("small", "", tag.interval)),
  )));
}

function renderChoices() {
  const shown = state.queue === "errors" || !state.row ? [] : state.choices.slice(0, state.several ? 60 : 30);
  const isOn = (name) => (state.several ? picked.includes(name) : name === (state.row.answer ?? state.row.label));
  $("choices").replaceChildren(...shown.map((name, index) => option(name, index, isOn(name))));
}

function render() {
  const tagging = state.queue === "errors";
  $("run").textContent = state.run;
  for (const tab of document.querySelectorAll("nav button")) {
    tab.setAttribute("aria-current", tab.dataset.queue === state.queue);
    tab.lastElementChild.textContent = state.progress[tab.dataset.queue].join("/");
  }
  $("question").textContent = tagging ? "Why is it wrong?" : "What is the true label?";
  $("entry").placeholder = tagging ? "T: a new tag, or any by name" : "T: type the true label";
  $("known").replaceChildren(...options().map((name) => new Option(name, name)));
  $("note").hidden = !tagging;
  $("skip").hidden = tagging;
  if (document.activeElement !== $("note")) $("note").value = state.row?.note ?? "";
  $("next").lastElementChild.textContent = tagging ? "Next" : "Confirm";
  $("summary").replaceChildren(...state.summary.map((line) => element("p", "", line)));
  renderCard();
  renderTags();
  renderChoices();
}

function typeInto(field) {
  field.hidden = false;
  field.focus();
}

const KEYS = {
  enter: next,
  " ": next,
  arrowright: () => (queue === "errors" ? next() : move(1)),
  arrowleft: () => move(-1),
  u: undo,
  p: () => inTurn(play),
  t: () => typeInto($("entry")),
  n: () => queue === "errors" && typeInto($("note")),
  e: () => open("errors"),
  a: () => open("audit"),
  c: () => open("correct"),
};

document.addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  if (event.target.matches("input, textarea") || event.altKey) return;
  if (event.target.matches("button") && (key === "enter" || key === " ")) return;
  const digit = /^\d$/.test(key) && (() => inTurn(() => choose(options()[(Number(key) + 9) % 10])));
  const step = event.ctrlKey || event.metaKey ? key === "z" && undo : digit || KEYS[key];
  if (!step) return;
  event.preventDefault();
  if (!event.repeat || key === "arrowleft") step(); // a key held down would pass rows unseen
});

$("entry").addEventListener("keydown", (event) => {
  if (event.isComposing || (event.key !== "Enter" && event.key !== "Escape")) return;
  const text = $("entry").value.trim();
  $("entry").value = "";
  $("entry").blur();
  if (event.key === "Enter" && text) inTurn(() => choose(text));
});

let noteChanged = false;
$("note").addEventListener("input", () => { noteChanged = true; });
$("note").addEventListener("keydown", (event) => {
  if (event.isComposing || !(event.key === "Escape" || (event.key === "Enter" && !event.shiftKey))) return;
  event.preventDefault();
  $("note").blur();
});
$("note").addEventListener("blur", () => {
  const text = $("note").value;
  if (noteChanged) inTurn(() => act("note", text));
  noteChanged = false;
});
addEventListener("beforeunload", (event) => noteChanged && event.preventDefault());

// A button that was clicked must not keep the focus, or Enter would press it again.
document.addEventListener("click", (event) => event.detail && event.target.closest("button")?.blur());
for (const tab of document.querySelectorAll("nav button")) tab.onclick = () => open(tab.dataset.queue);
$("back").onclick = () => move(-1);
$("skip").onclick = () => move(1);
$("undo").onclick = undo;
$("next").onclick = next;
open(queue);
