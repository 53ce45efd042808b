// Panels and exercises with no kernel, from states worked out beforehand. It follows plot.js.

window.toolkitPlotly = window.Plotly;

function element(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

// Returns a function that shows its options and which of them is chosen.
function control(parent, { label, kind }, choose) {
  const holder = element(parent, "label", { textContent: label });
  const input =
    kind === "menu" ? element(holder, "select") : element(holder, "input", { type: kind });
  const readout = element(holder, "output");
  input.ariaLabel = label;
  input.oninput = () => choose(kind === "checkbox" ? +input.checked : +input.value);
  return (options, index) => {
    if (kind === "menu") input.replaceChildren(...options.map((text, n) => new Option(text, n)));
    if (kind === "range") {
      input.max = options.length - 1;
      readout.textContent = input.ariaValueText = options[index];
    }
    Object.assign(input, kind === "checkbox" ? { checked: index === 1 } : { value: index });
  };
}

async function showPanel(holder) {
  const { controls, start, states } = await unpack(holder.dataset.states);
  const listeners = [];
  let key = start;
  const model = {
    get: (name) => states[key][name] ?? false,
    on: (_event, listener) => listeners.push(listener),
  };
  const row = element(holder, "div", { className: "controls" });
  const shows = controls.map((own, place) => control(row, own, (index) => move(place, index)));
  const showControls = () =>
    shows.forEach((show, place) => show(states[key].options[place], key[place]));

  function move(place, index) {
    key = key.with(place, index);
    // A later menu may have lost its choice.
    if (!states[key]) key = key.map((own, later) => (later > place ? 0 : own));
    showControls();
    for (const listener of listeners) listener();
  }

  showControls();
  render({ model, el: element(holder, "div", { className: "toolkit-canvas" }) });
}

function showExercise(form) {
  const { verdicts, otherwise } = JSON.parse(form.dataset.exercise);
  form.onsubmit = (event) => {
    event.preventDefault();
    const given = form.answer.value.trim().replace(/^(["'])(.*)\1$/, "$2");
    const isIt = (own) => given !== "" && own === (typeof own === "number" ? +given : given);
    form.verdict.value = verdicts.find(([own]) => isIt(own))?.[1] ?? otherwise;
  };
}

document.querySelectorAll("[data-states]").forEach(showPanel);
document.querySelectorAll("[data-exercise]").forEach(showExercise);
