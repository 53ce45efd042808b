// A plotly figure of boxes, cells and marks as plain SVG, in a fraction of plotly's time. It has
// no hovers and no zoom. Every text in a figure is escaped already (views/shapes.py).

const SKETCHED = new Set(
  `type mode orientation x y z base width x0 dx zmin zmax colorscale showscale marker line fill
   fillcolor text textposition textangle insidetextfont insidetextanchor name showlegend xaxis yaxis
   cliponaxis hoverinfo hovertext hovertemplate hoverongaps`.split(/\s+/),
);
const ruler = document.createElement("canvas").getContext("2d");
const pagePrefix = Math.random().toString(36).slice(2);
let hatches = 0;

// Anything else, such as a legend or an axis that finds its own range, is left to plotly.
function canSketch({ data, layout }) {
  const knows = (trace) => Object.keys(trace).every((key) => SKETCHED.has(key));
  const hasRanges = (trace) => axesOf(trace, layout).every((axis) => axis.range);
  return !layout.showlegend && data.every((trace) => knows(trace) && hasRanges(trace));
}

function axesOf({ xaxis, yaxis }, layout) {
  return [xaxis, yaxis].map((name) => layout[`${name[0]}axis${name.slice(1)}`]);
}

function sketch({ data, layout }) {
  const { width, height, margin, font } = layout;
  ruler.font = `${font.size}px ${font.family}`;
  const charts = [...new Set(data.map((trace) => trace.xaxis))].map((name) => {
    const traces = data.filter((trace) => trace.xaxis === name);
    const [across, down] = axesOf(traces[0], layout);
    const x = scaleOf(across, margin.l, width - margin.r);
    const y = scaleOf(down, height - margin.b, margin.t);
    const shapes = layout.shapes.filter((shape) => shape.xref === name);
    const drawn = traces.map((trace) => PAINTERS[trace.mode ?? trace.type](trace, x, y));
    const area = `${x.start} ${y.end} ${x.end - x.start} ${y.start - y.end}`;
    const frame = `x="${x.start}" y="${y.end}" width="${x.end - x.start}" height="${y.start - y.end}"`;
    const inside = [...drawn, ...shapes.map((shape) => lineOf(shape, x, y))].join("");
    return `${axes(across, down, x, y)}<svg ${frame} viewBox="${area}">${inside}</svg>`;
  });
  const style = `font:${ruler.font};display:block`;
  return `<svg width="${width}" height="${height}" fill="${font.color}" text-anchor="middle"
    style='${style}'>${charts.join("")}</svg>`;
}

// From an axis's values to pixels. The whole figure lies between `from` and `to`.
function scaleOf({ domain, range: [low, high] }, from, to) {
  const [start, end] = domain.map((share) => from + share * (to - from));
  const unit = (end - start) / (high - low);
  return Object.assign((value) => start + (value - low) * unit, { start, end, unit });
}

function axes(across, down, x, y) {
  const columns = ticksOf(across, x);
  const grid = columns.map(([value]) => `M${x(value)},${y.start}V${y.end}`).join("");
  return [
    across.showgrid === false ? "" : path(grid, { color: across.gridcolor, width: 1 }),
    ...columns.map(([value, text]) => words(text, x(value), y.start + 14)),
    ...(down.tickvals ?? []).map((row, i) =>
      words(down.ticktext[i], x.start - 6, y(row), 'text-anchor="end"'),
    ),
    words(across.title.text, (x.start + x.end) / 2, y.start + 28),
  ].join("");
}

// As plotly chooses and writes them.
function ticksOf({ range: [low, high], dtick }, x) {
  const rough = (high - low) / (Math.min(Math.max((x.end - x.start) / 80, 4), 9) + 1);
  const decade = 10 ** Math.floor(Math.log10(rough));
  const step = dtick ?? decade * [2, 5, 10].find((times) => times * decade > rough);
  const digits = Math.floor(Math.log10(high) + 0.01);
  const thousands = digits > 3 ? Math.min(Math.floor(digits / 3), 4) : 0;
  const ticks = [];
  for (let turn = Math.ceil(low / step); turn * step <= high + step / 1e6; turn++) {
    const figure = +((turn * step) / 1000 ** thousands).toPrecision(12);
    ticks.push([turn * step, figure + (figure && thousands ? "kMBT"[thousands - 1] : "")]);
  }
  return ticks;
}

const PAINTERS = {
  bar({ base, x: lengths, y: rows, width: heights, marker, text, insidetextfont }, x, y) {
    const boxes = base.map((start, i) => {
      const [wide, high] = [lengths[i] * x.unit, Math.abs(heights[i] * y.unit)];
      const outline = `M${x(start)},${y(rows[i]) - high / 2}h${wide}v${high}h${-wide}Z`;
      const edge = { color: marker.line.color[i], width: marker.line.width[i] };
      const name = text?.[i] ? fitted(text[i], wide, high) : null;
      const middle = [x(start) + wide / 2, y(rows[i])];
      return (
        path(outline, edge, marker.color[i]) +
        (marker.pattern?.shape[i] ? hatched(outline, marker.pattern.fgcolor[i]) : "") +
        (name ? words(text[i], ...middle, `font-size="${name}em" fill="${insidetextfont.color[i]}"`) : "")
      );
    });
    return boxes.join("");
  },

  heatmap({ z, zmin, zmax, colorscale, x0 = 0, dx = 1 }, x, y) {
    const outlines = new Map(); // one path for each value, since there may be thousands of cells
    z.forEach((values, row) => {
      for (let first = 0, last = 1; first < values.length; first = last++) {
        const value = values[first];
        while (values[last] === value) last++;
        const wide = (last - first) * dx;
        const run = `M${x0 + (first - 0.5) * dx},${row - 0.5}h${wide}v1h${-wide}Z`;
        if (value !== null) outlines.set(value, (outlines.get(value) ?? "") + run);
      }
    });
    const paths = [...outlines].map(([value, cells]) =>
      path(cells, { width: 0 }, colourAt((value - zmin) / (zmax - zmin), colorscale)),
    );
    return inUnitsOf(x, y, paths.join(""));
  },

  markers({ x: xs, y: ys, marker: { symbol = "circle", size, color, line } }, x, y) {
    const marks = xs.map((value, i) => `M${x(value)},${y(ys[i])}${SYMBOLS[symbol](size / 2)}`);
    return path(marks.join(""), line ?? { width: 0 }, color);
  },

  text({ x: xs, y: ys, text, textposition }, x, y) {
    const anchor = textposition.endsWith("right") ? 'text-anchor="start"' : "";
    return xs.map((value, i) => words(text[i], x(value), y(ys[i]), anchor)).join("");
  },

  lines({ x: xs, y: ys, line, fillcolor }, x, y) {
    return path(`M${xs.map((value, i) => [x(value), y(ys[i])]).join("L")}`, line, fillcolor);
  },
};

const SYMBOLS = {
  circle: (r) => `m${r},0a${r},${r} 0 1,1 ${-2 * r},0a${r},${r} 0 1,1 ${2 * r},0`,
  diamond: (r) => `m${(r *= 1.3)},0l${-r},${r} ${-r},${-r} ${r},${-r}Z`,
  "x-thin": (r) => `m${r},${r}l${-2 * r},${-2 * r}m${2 * r},0l${-2 * r},${2 * r}`,
};

function lineOf({ path: outline, x0, y0, x1, y1, line }, x, y) {
  return inUnitsOf(x, y, path(outline ?? `M${x0},${y0}L${x1},${y1}`, line));
}

function inUnitsOf(x, y, paths) {
  const matrix = [x.unit, 0, 0, y.unit, x(0), y(0)];
  return `<g transform="matrix(${matrix})" shape-rendering="crispEdges">${paths}</g>`;
}

function path(outline, { color, width, dash }, fill = "none") {
  const stroke = width ? `stroke="${color}" stroke-width="${width}"` : "";
  const dots = dash ? 'stroke-dasharray="3"' : "";
  return `<path d="${outline}" fill="${fill}" ${stroke} ${dots} vector-effect="non-scaling-stroke"/>`;
}

function hatched(outline, colour) {
  const id = `hatch-${pagePrefix}-${hatches++}`;
  const tile = 'width="8" height="8" patternUnits="userSpaceOnUse" patternTransform="rotate(45)"';
  const stripe = `<rect width="1.6" height="8" fill="${colour}" opacity="0.5"/>`;
  return `<pattern id="${id}" ${tile}>${stripe}</pattern>${path(outline, {}, `url(#${id})`)}`;
}

function words(text, x, y, style = "") {
  return `<text x="${x}" y="${y}" dy="0.35em" style="white-space:pre" ${style}>${text}</text>`;
}

// By how much a label must shrink to fit its box.
function fitted(text, wide, high) {
  const room = (length) => (length > 6 ? length - 6 : length);
  const letters = ruler.measureText(text.replace(/&#?\w+;/g, "x"));
  const line = letters.fontBoundingBoxAscent + letters.fontBoundingBoxDescent;
  return Math.min(1, room(wide) / letters.width, room(high) / line);
}

function colourAt(share, colorscale) {
  const place = Math.min(Math.max(share, 0), 1) * (colorscale.length - 1);
  const [below, above] = [Math.floor(place), Math.ceil(place)].map((step) => colorscale[step][1]);
  return `color-mix(in srgb, ${above} ${100 * (place % 1)}%, ${below})`;
}
