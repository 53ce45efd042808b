// Draws the model's figure with Plotly.react. The kernel sends plotly.js once for each page.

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

function render({ model, el }) {
  const plot = el.appendChild(document.createElement("div"));
  let Plotly = null;
  let frame = 0;
  let stale = false;

  // A figure is drawn at once. Of any more that come within that frame, only the last is.
  function draw() {
    stale = true;
    if (frame || !Plotly || !plot.offsetWidth) return;
    stale = false;
    const { data, layout } = JSON.parse(model.get("figure"));
    layout.width = plot.offsetWidth;
    frame = requestAnimationFrame(() => {
      frame = 0;
      if (stale) draw();
    });
    Plotly.react(plot, data, layout, { displayModeBar: false });
  }

  let width = 0;
  const resizes = new ResizeObserver(() => {
    if (plot.offsetWidth !== width) draw();
    width = plot.offsetWidth;
  });
  resizes.observe(plot);
  model.on("change:figure", draw);
  loadPlotly(model).then((loaded) => {
    Plotly = loaded;
    draw();
  });

  return () => {
    resizes.disconnect();
    model.off("change:figure", draw);
    Plotly?.purge(plot);
  };
}

export default { render };
