const SIZE = { width: 220, height: 170, left: 44, top: 6, bottom: 34 };
const signed = (value) => `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(3)}`;

// Where a value lies along an uneven grid, counted in grid steps.
function along(grid, value) {
  const next = grid.findIndex((point) => point >= value);
  return next <= 0 ? 0 : next - (grid[next] - value) / (grid[next] - grid[next - 1]);
}

class Tuner {
  constructor(root, send) {
    this.send = send;
    this.sliders = new Sliders(send, () => this.moved());
    for (const name of ["figures", "surfaces", "movers"]) this[name] = make("div", { class: name });
    this.caption = make("div", { class: "quiet" });
    this.guide = make("div", { class: "quiet" });
    this.results = make("div", { class: "results" }, this.figures, this.caption, this.surfaces, this.guide, this.movers);
    root.append(this.sliders.node, this.results);
  }

  update(data) {
    this.data = data;
    this.sliders.update(data);
    this.caption.textContent = data.caption;
    this.guide.textContent = data.guide;
    const tile = (label, value, note) =>
      make("div", { class: "figure" }, make("div", { class: "quiet" }, label), make("b", {}, value), make("div", { class: "quiet" }, note));
    this.figures.replaceChildren(
      ...data.figures.map(([label, before, after]) => tile(label, after.toFixed(3), `${signed(after - before)} on ${before.toFixed(3)}`)),
      tile("Helped", count(data.helped), "queries"), tile("Hurt", count(data.hurt), "queries"));
    this.movers.replaceChildren(...Object.entries(data.movers).map(([title, rows]) =>
      make("div", {}, make("b", {}, title), ...(rows.length ? [] : [make("div", { class: "quiet" }, "None.")]),
        ...rows.map(([row, text, before, after]) =>
          make("button", { class: "mover", title: `${text}\nOpen in Predict`, onclick: () => this.send("opened", row) },
            make("span", { class: "cut" }, text), make("span", {}, `${count(before)} → ${count(after)}`))))));
    this.moved();
  }

  moved() {
    this.results.dataset.settled = this.sliders.settled;
    // The charts take longer to lay out than the figures, so they wait for the frame after.
    this.redraw ??= requestAnimationFrame(() => setTimeout(() => {
      this.redraw = null;
      this.surfaces.replaceChildren(...this.data.surfaces.map((surface) => this.surface(surface)));
    }, 10));
  }

  surface({ axes, mrr, colour, title }) {
    const { width, height, left, top, bottom } = SIZE;
    const [across, up] = axes;
    const flat = mrr.flat();
    const [low, high] = [Math.min(...flat), Math.max(...flat)];
    const share = (value) => (high > low ? (value - low) / (high - low) : 0.5);
    const [cellWidth, plotHeight] = [(width - left - 4) / across.grid.length, height - top - bottom];
    const x = (step) => left + (step + 0.5) * cellWidth;
    const y = up ? (step) => top + plotHeight * (1 - (step + 0.5) / up.grid.length) : (value) => top + 8 + (plotHeight - 16) * (1 - share(value));
    const points = across.grid.flatMap((_, i) => (up ? up.grid.map((_, j) => ({ steps: [i, j], value: mrr[i][j] })) : [{ steps: [i], value: mrr[i] }]));
    const centre = ({ steps, value }) => [x(steps[0]), y(up ? steps[1] : value)];
    const jump = ({ steps }) => () => this.sliders.set(Object.fromEntries(axes.map((axis, n) => [axis.key, axis.grid[steps[n]]])));
    const named = ({ steps }) => axes.map((axis, n) => `${axis.symbol} ${axis.grid[steps[n]]}`).join(", ");
    const cells = points.map((point) => {
      const cellHeight = up ? plotHeight / up.grid.length : plotHeight;
      return make("rect", {
        class: "cell", x: centre(point)[0] - cellWidth / 2, y: up ? centre(point)[1] - cellHeight / 2 : top, width: cellWidth, height: cellHeight,
        fill: colour, "fill-opacity": up ? 0.06 + 0.94 * share(point.value) ** 3 : 0.07, onclick: jump(point),
      }, make("title", {}, `${named(point)}: MRR ${point.value.toFixed(3)}`));
    });
    const best = points.find((point) => point.value === high);
    const now = axes.map((axis) => along(axis.grid, this.sliders.values[axis.key]));
    const below = Math.floor(now[0]);
    const nowY = up ? y(now[1]) : y(mrr[below] + (now[0] - below) * ((mrr[below + 1] ?? mrr[below]) - mrr[below]));
    const ticks = (axis) => [...axis.grid.keys()].filter((step) => step % Math.ceil(axis.grid.length / 4) === 0);
    const side = up ? ticks(up).map((j) => [y(j), up.grid[j]]) : [low, high].map((value) => [y(value), value.toFixed(3)]);
    return make("div", { class: "surface" }, make("div", { class: "quiet cut" }, title),
      make("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": title }, ...cells,
        ...(up ? [make("text", { x: 6, y: top + plotHeight / 2, class: "symbol" }, up.symbol)] : [make("path", { d: `M${points.map(centre).join("L")}`, stroke: colour })]),
        ...ticks(across).map((i) => make("text", { x: x(i), y: height - bottom + 11 }, across.grid[i])),
        ...side.map(([at, label]) => make("text", { x: left - 4, y: at, class: "side" }, label)),
        make("text", { x: (left + width) / 2, y: height - 8, class: "symbol" }, across.symbol),
        make("text", { x: centre(best)[0], y: centre(best)[1], class: "best" }, "★"),
        make("circle", { cx: x(now[0]), cy: nowY, r: 7.5 })),
      make("button", { class: "link", onclick: jump(best) }, `★ ${named(best)}: ${high.toFixed(3)}`));
  }
}

export default mounted(Tuner);
