import { stackedBars } from "./bars.js";
import { workedSum } from "./formula.js";
import { QueryMap } from "./querymap.js";
import { rankOf, topK, unpack, weightedSum } from "./ranking.js";
import { count, div, fixed, make, mounted, span } from "./shared.js";
import { Sliders } from "./sliders.js";

const ROW_HEIGHT = 43;

function percent(probability) {
  if (probability === undefined) return "";
  if (probability < 0.005) return "<1%";
  if (probability > 0.995) return ">99%";
  return `${Math.round(100 * probability)}%`;
}

function movement(gain) {
  if (!gain) return "";
  return `${gain > 0 ? "▲" : "▼"} ${count(Math.round(Math.abs(gain)))}`;
}

// Candidates go by their index `i` in `data.entities`.
export class Board {
  constructor(root, send) {
    this.root = root;
    this.send = send;
    this.sliders = new Sliders(send, () => this.draw());
    this.map = new QueryMap();
    this.rows = new Map();
    this.verdict = make("div", { class: "verdict", role: "status" });
    this.known = div("known");
    this.formula = div("formula");
    this.before = div("before");
    this.after = div("after");
    this.joins = make("svg", { class: "joins", preserveAspectRatio: "none", "aria-hidden": "true" });
    this.afterTitle = span("which");
    this.scoreTitle = span("score");
    this.probabilityTitle = span("probability", "Probability");
    const barTitle = span("apart cut", "What sets it apart (grey: base)");
    const columns = span("columns", this.afterTitle, barTitle, this.scoreTitle, this.probabilityTitle);
    const titles = div("lists titles quiet", span("", "Before: the base model"), span(""), columns);
    const lists = div("lists", this.before, this.joins, this.after);
    const summary = div("summary", this.verdict, this.known);
    root.append(this.sliders.node, div("ranking", summary, this.formula, titles, lists, this.map.node));
  }

  update(data) {
    if (data.base !== this.data?.base || `${data.names}` !== `${this.data.names}`) {
      this.rows.clear();
      this.after.replaceChildren();
    }
    this.data = data;
    this.base = unpack(data.base);
    this.signalScores = data.signalScores.map((column) => ({ ...column, values: unpack(column.values) }));
    this.baseOrder = topK(this.base, data.rows);
    this.height = this.baseOrder.length * ROW_HEIGHT;
    this.after.style.height = `${this.height}px`;
    this.joins.style.height = `${this.height}px`;
    this.joins.setAttribute("viewBox", `0 0 100 ${this.height}`);
    this.root.classList.toggle("plain", !data.groups.length);
    this.root.classList.toggle("uncalibrated", !data.calibrated);
    this.afterTitle.textContent = data.groups.length ? "After reranking" : "The base model's ranking";
    this.scoreTitle.textContent = data.formula?.term ?? "Score";
    this.sliders.update(data);
    this.map.update(data);
    this.before.replaceChildren(...this.baseOrder.map((i) => this.baseRow(i)));
    this.drawKnown();
    this.draw();
  }

  picker(entity, attributes, ...children) {
    return make("button", { ...attributes, onclick: () => this.send("picked", entity) }, ...children);
  }

  classes(i) {
    const entity = this.data.entities[i];
    const answer = entity === this.data.answer?.entity ? " answer" : "";
    const focus = entity === this.data.focus ? " focus" : "";
    return `row${answer}${focus}`;
  }

  baseRow(i) {
    const { entities, names, about, before } = this.data;
    const attributes = { class: this.classes(i), title: about[entities[i]] ?? "" };
    return this.picker(entities[i], attributes, span("rank", count(before[i])), span("cut", names[i]));
  }

  drawKnown() {
    const { known, moreKnown } = this.data;
    const chips = known.map(({ entity, name, status }) =>
      this.picker(entity, { class: "chip", title: name }, span("cut", name), span("quiet", status)),
    );
    if (chips.length) chips.unshift(span("quiet", "Not ranked:"));
    if (moreKnown) chips.push(span("quiet", `+${count(moreKnown)}`));
    this.known.replaceChildren(...chips);
  }

  draw() {
    const { data } = this;
    const { settled } = this.sliders;
    this.weights = { ...data.weights };
    for (const { key } of this.sliders.sliders) this.weights[key] = this.sliders.values[key];
    this.scores = weightedSum(this.base, this.signalScores, this.weights);
    const confirmed = data.confirmed.map((entity) => data.entities.indexOf(entity));
    const order = settled ? confirmed : topK(this.scores, data.rows);
    this.drawRows(order);
    this.drawJoins(order);
    this.drawVerdict(order);
    this.drawFormula();
    this.map.draw(order, (key, i) => (key === null ? this.base[i] : (this.weights[key] ?? 0) * this.term(key, i)));
    const calibrated = settled && Object.keys(data.probabilities).length > 0;
    this.probabilityTitle.style.visibility = calibrated ? "" : "hidden";
    this.after.dataset.order = order.map((i) => data.entities[i]).join(" ");
    this.after.dataset.settled = settled;
  }

  // The base score, then each signal's contribution.
  parts(i) {
    const parts = new Map([["Base model", { colour: this.data.baseColour, score: this.base[i] }]]);
    for (const { key, signal, colour, values } of this.signalScores) {
      const earlier = parts.get(signal)?.score ?? 0;
      parts.set(signal, { colour, score: earlier + (this.weights[key] ?? 0) * values[i] });
    }
    return [...parts].map(([name, part]) => ({ name, ...part }));
  }

  drawRows(order) {
    for (const [i, row] of this.rows) {
      if (order.includes(i)) continue;
      row.node.remove();
      this.rows.delete(i);
    }
    const parts = order.map((i) => this.parts(i));
    const bars = stackedBars(parts, this.data.temperature / 2);
    order.forEach((i, place) => {
      const row = this.rows.get(i) ?? this.addRow(i);
      row.node.style.transform = `translateY(${place * ROW_HEIGHT}px)`;
      row.bar.title = parts[place].map((part) => `${part.name} ${fixed(part.score, 2)}`).join("\n");
      row.bar.replaceChildren(...bars[place]);
      this.fillRow(row, i);
    });
    if (!this.sliders.moving) this.keepTabOrder(order);
  }

  addRow(i) {
    const names = ["rank", "move", "badge", "earlier", "bar", "score", "probability"];
    const row = Object.fromEntries(names.map((name) => [name, span(name)]));
    row.about = span("about quiet cut");
    const who = span("who", span("name", span("cut", this.data.names[i]), row.badge, row.earlier), row.about);
    row.node = this.picker(this.data.entities[i], {}, row.rank, row.move, who, row.bar, row.score, row.probability);
    this.rows.set(i, row);
    this.after.append(row.node);
    return row;
  }

  fillRow(row, i) {
    const { entities, before, about, badges, defaultBadge, probabilities, marks, earlier, formula } = this.data;
    const entity = entities[i];
    const rank = rankOf(this.scores, i);
    row.node.className = this.classes(i);
    row.node.title = about[entity] ?? "";
    row.rank.textContent = count(rank);
    row.move.textContent = movement(before[i] - rank);
    row.badge.textContent = badges[entity] ?? defaultBadge;
    row.badge.classList.toggle("fact", entity in badges);
    row.about.replaceChildren(entity in marks ? make("mark", {}, marks[entity]) : "", about[entity] ?? "");
    row.earlier.textContent = this.sliders.settled ? (earlier[entity] ?? "") : "";
    row.score.textContent = formula ? fixed(this.term(formula.key, i) / formula.scale, 3) : fixed(this.scores[i], 2);
    row.probability.textContent = this.sliders.settled ? percent(probabilities[entity]) : "";
  }

  keepTabOrder(order) {
    const nodes = order.map((i) => this.rows.get(i).node);
    if (nodes.some((node, place) => this.after.children[place] !== node)) this.after.append(...nodes);
  }

  // A candidate that is in only one of the two lists is joined to the bottom edge.
  drawJoins(order) {
    const y = (place) => (place < 0 ? this.height + ROW_HEIGHT : (place + 0.5) * ROW_HEIGHT);
    const joins = [...new Set([...this.baseOrder, ...order])].map((i) => {
      const from = y(this.baseOrder.indexOf(i));
      const to = y(order.indexOf(i));
      const off = Math.max(from, to) > this.height ? " off" : "";
      return make("path", { d: `M0 ${from}C50 ${from} 50 ${to} 100 ${to}`, class: this.classes(i) + off });
    });
    this.joins.replaceChildren(...joins);
  }

  answerRank(order) {
    const { answer, entities, rows } = this.data;
    if (this.sliders.settled) return count(answer.after);
    // Below the board, only the engine knows all the rivals.
    const i = entities.indexOf(answer.entity);
    return order.includes(i) ? count(rankOf(this.scores, i)) : `below ${rows}`;
  }

  drawVerdict(order) {
    const { answer, note, groups } = this.data;
    if (!answer) {
      this.verdict.replaceChildren(span("quiet", note));
      return;
    }
    const name = this.picker(answer.entity, { class: "cut" }, answer.name);
    const before = groups.length ? ` rank ${count(answer.before)} → ` : " rank ";
    this.verdict.replaceChildren("Held-out answer ", name, span("", before, make("b", {}, this.answerRank(order))));
  }

  // What a weight multiplies.
  term(key, i) {
    return this.signalScores.find((column) => column.key === key).values[i];
  }

  drawFormula() {
    const { formula, answer, entities } = this.data;
    this.formula.hidden = !formula;
    if (!formula) return;
    const i = entities.indexOf(answer.entity);
    const numbers = { base: this.base[i], weight: this.weights[formula.key], value: this.term(formula.key, i) };
    this.formula.replaceChildren(...workedSum(formula, numbers));
  }
}

export default mounted(Board);
