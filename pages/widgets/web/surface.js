import { div, linkButton, make } from "../../../kgcore/display/web/shared.js";

const WIDTH = 220;
const HEIGHT = 170;
const PLOT = { left: 44, top: 6, width: 172, height: 130 };

// Where a value lies along an uneven grid, counted in grid steps.
function along(grid, value) {
  const next = grid.findIndex((point) => point >= value);
  return next <= 0 ? 0 : next - (grid[next] - value) / (grid[next] - grid[next - 1]);
}

const ticks = (axis) => [...axis.grid.keys()].filter((step) => step % Math.ceil(axis.grid.length / 4) === 0);
const label = (x, y, text, classes = "") => make("text", { x, y, class: classes }, text);

// MRR over a grid of weights. A point is its `steps` along the axes and its `value`.
class Surface {
  constructor({ axes, mrr, colour, title }, sliders) {
    Object.assign(this, { axes, mrr, colour, title, sliders });
    this.low = Math.min(...mrr.flat());
    this.high = Math.max(...mrr.flat());
    this.cellWidth = PLOT.width / axes[0].grid.length;
  }

  x(step) {
    return PLOT.left + (step + 0.5) * this.cellWidth;
  }

  share(value) {
    return this.high > this.low ? (value - this.low) / (this.high - this.low) : 0.5;
  }

  named({ steps }) {
    return this.axes.map((axis, n) => `${axis.symbol} ${axis.grid[steps[n]]}`).join(", ");
  }

  jump({ steps }) {
    this.sliders.set(Object.fromEntries(this.axes.map((axis, n) => [axis.key, axis.grid[steps[n]]])));
  }

  cell(point) {
    const place = { x: this.x(point.steps[0] - 0.5), width: this.cellWidth, ...this.cellShape(point) };
    const tip = make("title", {}, `${this.named(point)}: MRR ${point.value.toFixed(3)}`);
    return make("rect", { class: "cell", fill: this.colour, ...place, onclick: () => this.jump(point) }, tip);
  }

  draw() {
    const [across] = this.axes;
    const points = this.points();
    const best = points.find((point) => point.value === this.high);
    const now = this.between(this.axes.map((axis) => along(axis.grid, this.sliders.values[axis.key])));
    const chart = make(
      "svg",
      { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": this.title },
      ...points.map((point) => this.cell(point)),
      ...this.extras(points),
      ...ticks(across).map((step) => label(this.x(step), PLOT.top + PLOT.height + 11, across.grid[step])),
      label(PLOT.left + PLOT.width / 2, HEIGHT - 8, across.symbol, "symbol"),
      label(this.x(best.steps[0]), this.y(best), "★", "best"),
      make("circle", { cx: this.x(now.steps[0]), cy: this.y(now), r: 7.5 }),
    );
    const toBest = linkButton(`★ ${this.named(best)}: ${this.high.toFixed(3)}`, () => this.jump(best));
    return div("surface", div("quiet cut", this.title), chart, toBest);
  }
}

// One weight: height is MRR.
class Curve extends Surface {
  points() {
    return this.mrr.map((value, step) => ({ steps: [step], value }));
  }

  between(steps) {
    const below = Math.floor(steps[0]);
    const rise = (this.mrr[below + 1] ?? this.mrr[below]) - this.mrr[below];
    return { steps, value: this.mrr[below] + (steps[0] - below) * rise };
  }

  y({ value }) {
    return PLOT.top + 8 + (PLOT.height - 16) * (1 - this.share(value));
  }

  cellShape() {
    return { y: PLOT.top, height: PLOT.height, "fill-opacity": 0.07 };
  }

  extras(points) {
    const corners = points.map((point) => `${this.x(point.steps[0])} ${this.y(point)}`);
    const line = make("path", { d: `M${corners.join("L")}`, stroke: this.colour });
    const ends = [this.low, this.high].map((value) =>
      label(PLOT.left - 4, this.y({ value }), value.toFixed(3), "side"),
    );
    return [line, ...ends];
  }
}

// Two weights: shade is MRR.
class HeatMap extends Surface {
  points() {
    return this.mrr.flatMap((column, i) => column.map((value, j) => ({ steps: [i, j], value })));
  }

  between(steps) {
    return { steps };
  }

  y({ steps }) {
    return PLOT.top + PLOT.height * (1 - (steps[1] + 0.5) / this.axes[1].grid.length);
  }

  cellShape(point) {
    const height = PLOT.height / this.axes[1].grid.length;
    return { y: this.y(point) - height / 2, height, "fill-opacity": 0.06 + 0.94 * this.share(point.value) ** 3 };
  }

  extras() {
    const up = this.axes[1];
    const marks = ticks(up).map((step) => label(PLOT.left - 4, this.y({ steps: [0, step] }), up.grid[step], "side"));
    return [label(6, PLOT.top + PLOT.height / 2, up.symbol, "symbol"), ...marks];
  }
}

export function drawSurface(surface, sliders) {
  const Kind = surface.axes.length === 1 ? Curve : HeatMap;
  return new Kind(surface, sliders).draw();
}
