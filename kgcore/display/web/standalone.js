import { Board } from "./board.js";
import { div, make } from "./shared.js";
import { Sketch } from "./sketch.js";

const NO_REASONS = "Reasons were kept only for the candidates that most settings of the weights bring into view.";

const paragraph = (classes, text) => (text ? make("p", { class: classes }, text) : "");

// Each part has a shadow root of its own, as in the app, so that their style sheets never meet.
function isolated(css) {
  const host = make("div");
  const root = div("root");
  host.attachShadow({ mode: "open" }).append(make("style", {}, css), root);
  return { host, root };
}

function reasonItem(pieces) {
  return make("li", {}, ...pieces.map((piece, n) => (n % 2 ? make("mark", {}, piece) : piece)));
}

// The app's board, with this in the server's place.
class Standalone {
  constructor(root, query, styles) {
    this.query = query;
    this.styles = styles;
    this.data = query.board;
    this.details = div("details");
    const board = isolated(styles.board);
    this.board = new Board(board.root, (event, value) => this[event](value));
    root.append(make("style", {}, styles.frame), make("h3", {}, query.title), paragraph("quiet", query.about));
    root.append(board.host, paragraph("quiet notes", query.notes), this.details);
    this.board.update(this.data);
  }

  update(changes) {
    this.data = { ...this.data, ...changes };
    this.board.update(this.data);
  }

  // The engine's order and probabilities hold for the weights that it was given. Any other move goes unanswered, and
  // the board keeps to its own sum.
  moved({ number }) {
    const { sliders, values } = this.board.sliders;
    const asGiven = sliders.every(({ key, value }) => values[key] === value);
    this.update(asGiven ? { answered: number } : {});
  }

  picked(entity) {
    this.update({ focus: entity });
    this.details.replaceChildren(...(entity === null ? [] : this.explained(entity)));
    this.details.scrollIntoView({ block: "nearest" });
  }

  explained(entity) {
    const close = make("button", { onclick: () => this.picked(null) }, "Close");
    const details = this.query.details[entity];
    if (!details) {
      const name = this.data.names[this.data.entities.indexOf(entity)];
      return [close, make("h4", {}, name), paragraph("quiet", NO_REASONS)];
    }
    const about = [paragraph("quiet", `Id: ${details.id}`), paragraph("", details.description)];
    return [close, make("h4", {}, details.title), ...about, ...details.signals.flatMap((own) => this.signal(own))];
  }

  signal({ title, quote, summary, reasons, drawing }) {
    const parts = [make("h4", {}, title), paragraph("quote", quote), paragraph("", summary)];
    if (reasons.length) parts.push(make("ul", {}, ...reasons.map(reasonItem)));
    if (drawing) {
      const sketch = isolated(this.styles.sketch);
      new Sketch(sketch.root).update(drawing);
      parts.push(
        sketch.host,
        paragraph("quiet", "Solid lines are known facts; dashed ones come from text or vectors."),
      );
    }
    return parts;
  }
}

// A notebook runs this once for each output, and may attach an element more than once.
export function defineBoard(styles) {
  class BoardElement extends HTMLElement {
    connectedCallback() {
      this.view ??= new Standalone(this.attachShadow({ mode: "open" }), JSON.parse(this.dataset.query), styles);
    }
  }
  if (!customElements.get("rerank-board")) customElements.define("rerank-board", BoardElement);
}
