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
function captionsOf({ annotations, font, margin, width, height }) {
  const place = ({ text, x, y, yshift = 0, font: own = font }) => {
    const left = margin.l + x * (width - margin.l - margin.r) + 2;
    const top = margin.t + (1 - y) * (height - margin.t - margin.b) - yshift - 2;
    const style = `position:absolute;left:${left}px;bottom:${-top}px;white-space:pre`;
    return `<div style="${style};color:${font.color};font:${own.size}px/1.3 ${font.family}">${text}</div>`;
  };
  return annotations.map(place).join("");
}

function render({ model, el }) {
  const [captions, plot, words] = [0, 1, 2].map(() => el.appendChild(document.createElement("div")));
  captions.className = "mathjax_ignore";
  captions.style.position = "relative";
  plot.style.contain = "size layout style"; // drawing then never lays the page out again
  words.style.cssText = "color:var(--jp-widgets-color);font-size:var(--jp-widgets-font-size)";
  let Plotly = null;
  let width = 0;
  let frame = 0;
  let stale = false;

  // A figure is drawn at once. Of any more that come within that frame, only the last is.
  function draw() {
    stale = true;
    if (frame || !Plotly || !width) return;
    stale = false;
    const { data, layout } = JSON.parse(model.get("figure"));
    plot.style.height = `${layout?.height ?? 0}px`;
    if (!data) {
      captions.replaceChildren();
      return Plotly.purge(plot);
    }
    frame = requestAnimationFrame(() => {
      frame = 0;
      if (stale) draw();
    });
    const { annotations, template, ...plain } = { ...layout, width };
    Plotly.react(plot, data, plain, { displayModeBar: false });
    captions.innerHTML = captionsOf({ annotations, ...plain });
  }

  function write() {
    words.innerHTML = model.get("words");
  }

  const resizes = new ResizeObserver(() => {
    if (plot.offsetWidth === width) return;
    width = plot.offsetWidth;
    draw();
  });
  resizes.observe(plot);
  model.on("change:figure", draw);
  model.on("change:words", write);
  write();
  loadPlotly(model).then((loaded) => {
    Plotly = loaded;
    draw();
  });

  return () => {
    resizes.disconnect();
    model.off("change:figure", draw);
    model.off("change:words", write);
    Plotly?.purge(plot);
  };
}

export default { render };
