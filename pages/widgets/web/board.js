const ROW = 43;
const unpack = (text) => new Float32Array(Uint8Array.from(atob(text), (c) => c.charCodeAt(0)).buffer);

// The indices of the highest scores. Equal scores keep their order, as in the engine.
function leaders(scores, wanted) {
  const best = [];
  for (let i = 0; i < scores.length; i++) {
    if (best.length === wanted && scores[i] <= scores[best.at(-1)]) continue;
    let place = best.length;
    while (place && scores[i] > scores[best[place - 1]]) place--;
    best.splice(place, 0, i);
    if (best.length > wanted) best.pop();
  }
  return best;
}

class Board {
  constructor(root, send) {
    Object.assign(this, { root, send, afterTitle: make("span") });
    this.sliders = new Sliders(send, () => this.draw());
    this.rows = new Map();
    for (const name of ["verdict", "known", "before", "after"]) this[name] = make("div", { class: name });
    this.joins = make("svg", { class: "joins", preserveAspectRatio: "none", "aria-hidden": "true" });
    this.verdict.setAttribute("role", "status");
    this.chanceTitle = make("span", { class: "chance" }, "Chance");
    root.append(this.sliders.node, make("div", { class: "ranking" },
      make("div", { class: "summary" }, this.verdict, this.known),
      make("div", { class: "lists titles quiet" }, make("span", {}, "Before: the base model"), make("span"),
        make("span", { class: "columns" }, this.afterTitle, make("span", {}, "What sets it apart (grey: base)"), this.chanceTitle)),
      make("div", { class: "lists" }, this.before, this.joins, this.after)));
  }

  update(data) {
    if (data.base !== this.data?.base) {
      this.rows.clear();
      this.after.replaceChildren();
    }
    this.data = data;
    this.root.classList.toggle("plain", !data.sliders.length);
    this.afterTitle.textContent = data.sliders.length ? "After reranking" : "The base model's ranking";
    this.base = unpack(data.base);
    this.columns = data.columns.map(([key, packed]) => [key, unpack(packed)]);
    this.first = leaders(this.base, data.rows);
    this.height = this.first.length * ROW;
    this.after.style.height = this.joins.style.height = `${this.height}px`;
    this.joins.setAttribute("viewBox", `0 0 100 ${this.height}`);
    this.sliders.update(data);
    this.before.replaceChildren(...this.first.map((i) =>
      make("button", { class: this.classes(i), title: data.about[data.entities[i]] ?? "", onclick: () => this.pick(data.entities[i]) },
        make("span", { class: "rank" }, count(data.before[i])), make("span", { class: "cut" }, data.names[i]))));
    const chips = data.known.map(([entity, name, status]) =>
      make("button", { class: "chip", title: name, onclick: () => this.pick(entity) },
        make("span", { class: "cut" }, name), make("span", { class: "quiet" }, status)));
    const more = data.moreKnown ? [make("span", { class: "quiet" }, `+${count(data.moreKnown)}`)] : [];
    this.known.replaceChildren(...(chips.length ? [make("span", { class: "quiet" }, "Not ranked:"), ...chips, ...more] : []));
    this.draw();
  }

  // The details open below the board, which on a small screen is out of sight.
  pick(entity) {
    this.send("picked", entity);
    const reveal = (tries) => {
      const panel = this.data.focus === entity && document.querySelector(".st-key-details");
      if (!panel) return tries && setTimeout(reveal, 100, tries - 1);
      if (panel.getBoundingClientRect().top > innerHeight - 200) panel.scrollIntoView({ behavior: "smooth" });
    };
    setTimeout(reveal, 200, 30);
  }

  classes(i) {
    const entity = this.data.entities[i];
    return ["row", entity === this.data.answer?.entity ? "answer" : "", entity === this.data.focus ? "focus" : ""].join(" ");
  }

  // score = base + Σ weight × column, rounded to fp32 at each step as the engine rounds it.
  draw() {
    const { data } = this;
    const weights = { ...data.weights, ...Object.fromEntries(data.sliders.map((s) => [s.key, this.sliders.values[s.key]])) };
    const scores = this.base.slice();
    for (const [key, column] of this.columns) {
      const weight = Math.fround(weights[key] ?? 0);
      if (weight) for (let i = 0; i < scores.length; i++) scores[i] += Math.fround(weight * column[i]);
    }
    const order = this.sliders.settled ? data.confirmed.map((entity) => data.entities.indexOf(entity)) : leaders(scores, data.rows);
    const rankOf = (i) => scores.reduce((rank, score) => rank + (score > scores[i]) + (score === scores[i]) / 2, 0.5);
    const parts = order.map((i) => this.parts(i, weights));
    // What all visible rows share cannot order them, so the bars leave most of it out.
    parts[0]?.forEach((_, n) => {
      const least = Math.min(...parts.map((own) => own[n].shown));
      const shared = n ? Math.max(0, least - data.unit / 2) : least - data.unit / 2;
      for (const own of parts) own[n].value = own[n].shown - shared;
    });
    const reach = (sign) => Math.max(...parts.map((own) => own.reduce((sum, part) => sum + Math.max(0, sign * part.value), 0)));
    const [left, right] = [reach(-1), reach(1)];
    for (const [i, row] of this.rows) if (!order.includes(i)) { row.node.remove(); this.rows.delete(i); }
    order.forEach((i, place) => this.place(i, place, rankOf(i), parts[place], left, left + right));
    if (this.sliders.settled) this.keepTabOrder(order);
    this.chanceTitle.style.visibility = this.sliders.settled && Object.keys(data.chances).length ? "" : "hidden";
    this.drawJoins(order);
    this.drawVerdict(order, rankOf);
    this.after.dataset.order = order.map((i) => data.entities[i]).join(" ");
    this.after.dataset.settled = this.sliders.settled;
  }

  keepTabOrder(order) {
    const nodes = order.map((i) => this.rows.get(i).node);
    if (nodes.some((node, place) => this.after.children[place] !== node)) this.after.append(...nodes);
  }

  parts(i, weights) {
    const parts = new Map([["base", { colour: this.data.baseColour, shown: this.base[i] }]]);
    for (const [key, column] of this.columns) {
      const [signal, colour] = this.data.signals[key];
      parts.set(signal, { colour, shown: (parts.get(signal)?.shown ?? 0) + (weights[key] ?? 0) * column[i] });
    }
    return [...parts].map(([name, part]) => ({ name, ...part }));
  }

  place(i, place, rank, parts, zero, span) {
    const { data } = this;
    const entity = data.entities[i];
    if (!this.rows.has(i)) {
      const row = Object.fromEntries(["rank", "move", "badge", "bar", "chance"].map((name) => [name, make("span", { class: name })]));
      row.about = make("span", { class: "quiet cut" });
      row.node = make("button", { onclick: () => this.pick(entity) }, row.rank, row.move,
        make("span", { class: "who" }, make("span", { class: "name" }, make("span", { class: "cut" }, data.names[i]), row.badge), row.about),
        row.bar, row.chance);
      this.rows.set(i, row);
      this.after.append(row.node);
    }
    const row = this.rows.get(i);
    const gain = data.before[i] - rank;
    const chance = this.sliders.settled ? data.chances[entity] : undefined;
    row.node.className = this.classes(i);
    row.node.style.transform = `translateY(${place * ROW}px)`;
    row.rank.textContent = count(rank);
    row.move.textContent = gain ? `${gain > 0 ? "▲" : "▼"} ${count(Math.round(Math.abs(gain)))}` : "";
    row.badge.textContent = data.unmarked ? "" : data.heldOut.includes(entity) ? "held out" : "new";
    row.node.title = row.about.textContent = data.about[entity] ?? "";
    row.chance.textContent = chance === undefined ? "" : chance < 0.005 ? "<1%" : chance > 0.995 ? ">99%" : `${Math.round(100 * chance)}%`;
    const ends = { true: zero, false: zero };
    row.bar.title = parts.map((part) => `${part.name} ${part.shown.toFixed(2)}`).join("\n");
    row.bar.replaceChildren(...parts.filter((part) => part.value).map(({ value, colour }) => {
      const start = ends[value > 0];
      ends[value > 0] += value;
      const style = `left:${(100 * Math.min(start, start + value)) / span}%;width:${(100 * Math.abs(value)) / span}%;background-color:${colour}`;
      return make("i", { style, class: value < 0 ? "against" : "" });
    }));
  }

  // A candidate that is in only one of the two lists is joined to the bottom edge.
  drawJoins(order) {
    const y = (place) => (place < 0 ? this.height + ROW : (place + 0.5) * ROW);
    this.joins.replaceChildren(...[...new Set([...this.first, ...order])].map((i) => {
      const [from, to] = [y(this.first.indexOf(i)), y(order.indexOf(i))];
      return make("path", { d: `M0 ${from}C50 ${from} 50 ${to} 100 ${to}`, class: `${this.classes(i)} ${Math.max(from, to) > this.height ? "off" : ""}` });
    }));
  }

  drawVerdict(order, rankOf) {
    const { answer, entities, rows } = this.data;
    if (!answer) return this.verdict.replaceChildren(make("span", { class: "quiet" }, this.data.unmarked ? "The answer is hidden." : "Your own question, with no answer held out."));
    const i = entities.indexOf(answer.entity);
    // Below the board, only the engine knows all the rivals.
    const after = this.sliders.settled ? count(answer.after) : order.includes(i) ? count(rankOf(i)) : `below ${rows}`;
    this.verdict.replaceChildren("Held-out answer ",
      make("button", { class: "cut", onclick: () => this.pick(answer.entity) }, answer.name),
      make("span", {}, this.data.sliders.length ? ` rank ${count(answer.before)} → ` : " rank ", make("b", {}, after)));
  }
}

export default mounted(Board);
