import { make, mounted, span } from "../../../kgcore/display/web/shared.js";

// Short texts, each a button that does one thing to what it names.
class Chips {
  constructor(root, send) {
    this.root = root;
    this.send = send;
  }

  chip({ key, title, kind }, action, sign) {
    const label = [`${action}:`, kind, title].filter(Boolean).join(" ");
    const attributes = { class: "chip", title: label, "aria-label": label, onclick: () => this.send("clicked", key) };
    const parts = [kind && span("kind", kind), span("title", title), span("link", sign)];
    return make("button", { ...attributes, "data-kind": kind }, ...parts);
  }

  update({ chips, action, sign }) {
    this.root.replaceChildren(...chips.map((chip) => this.chip(chip, action, sign)));
  }
}

export default mounted(Chips);
