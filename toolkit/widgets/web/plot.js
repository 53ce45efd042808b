// Shows the model's figure and words. The kernel sends plotly.js once for each page.

function loadPlotly(model) {
  return new Promise((resolve) => {
    if (window.toolkitPlotly) return resolve(window.toolkitPlotly);
    model.on("msg:custom", (_message, buffers) => {
      if (!window.toolkitPlotly) {
        const module = { exports: {} };
        const source = new TextDecoder().decode(buffers[0]);
        new Function("module", "exports", "define", source)(module, module.exports);
        window.toolkitPlotly = module.exports;
      }
      resolve(window.toolkitPlotly);
    });
    model.send({ wants: "plotly.js" });
  });
}

// Titles and keys go over the plot as HTML, since plotly would measure and redraw them each time.
function captionsOf({ annotations = [], font, margin, width, height }) {
  const place = ({ text, x, y, xshift = 0, yshift = 0, font: own = font }) => {
    const left = margin.l + x * (width - margin.l - margin.r) + xshift + 2;
    const top = margin.t + (1 - y) * (height - margin.t - margin.b) - yshift - 2;
    const style = `position:absolute;left:${left}px;bottom:${-top}px;white-space:pre`;
    return `<div style="${style};font:${own.size}px/1.3 ${font.family}">${text}</div>`;
  };
  return annotations.map(place).join("");
}

function copyButton(code) {
  const className = "jupyter-widgets jupyter-button";
  const button = Object.assign(document.createElement("button"), { className, textContent: "Copy" });
  button.onclick = async () => {
    getSelection().selectAllChildren(code); // a page served over plain HTTP has no clipboard
    if (!navigator.clipboard) return (button.textContent = "Selected: press Ctrl+C");
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  };
  return button;
}

function render({ model, el }) {
  const child = (parent, className) =>
    parent.appendChild(Object.assign(document.createElement("div"), { className }));
  const [captions, stage, words] = ["mathjax_ignore", "toolkit-picture", ""].map((name) =>
    child(el, name),
  );
  const plot = child(stage, "");
  const sign = Object.assign(child(el, ""), { role: "status", textContent: "Working…" });
  el.style.position = "relative";
  sign.style.cssText = "position:absolute;top:0;right:8px;font-weight:bold;color:var(--jp-widgets-color)";
  captions.style.cssText = "position:relative;color:var(--jp-widgets-color)";
  stage.style.contain = "size layout style"; // drawing then never lays the page out again
  words.style.cssText = "color:var(--jp-widgets-color);font-size:var(--jp-widgets-font-size)";
  let Plotly = null;
  let width = 0;
  let frame = 0;
  let stale = false;

  // A figure is drawn at once. Of any more that come within that frame, only the last is.
  function draw() {
    stale = true;
    if (frame || !width) return;
    stale = false;
    frame = requestAnimationFrame(() => {
      frame = 0;
      if (stale) draw();
    });
    const { data, layout } = JSON.parse(model.get("figure"));
    const { annotations, template, ...plain } = { ...layout, width };
    stage.style.height = `${data ? (plain.height ??= 450) : 0}px`;
    captions.innerHTML = data ? captionsOf({ annotations, ...plain }) : "";
    plot.hidden = !data;
    if (data) Plotly?.react(plot, data, plain, { displayModeBar: false });
  }

  function write() {
    words.innerHTML = model.get("words");
    for (const code of words.querySelectorAll("details pre")) code.before(copyButton(code));
  }

  function showWork() {
    const working = model.get("working");
    sign.hidden = !working;
    el.ariaBusy = working;
    for (const part of [stage, words]) part.style.opacity = working ? 0.4 : "";
  }

  const resizes = new ResizeObserver(() => {
    if (stage.offsetWidth === width) return;
    width = stage.offsetWidth;
    draw();
  });
  resizes.observe(stage);
  model.on("change:figure", draw);
  model.on("change:words", write);
  model.on("change:working", showWork);
  write();
  showWork();
  loadPlotly(model).then((loaded) => {
    Plotly = loaded;
    draw();
  });

  return () => {
    resizes.disconnect();
    model.off("change:figure", draw);
    model.off("change:words", write);
    model.off("change:working", showWork);
    Plotly?.purge(plot);
  };
}

export default { render };
