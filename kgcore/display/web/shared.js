const SVG_TAGS = new Set(["svg", "path", "rect", "circle", "text", "g", "title", "line"]);
const SVG = "http://www.w3.org/2000/svg";

// Users' text only ever goes into textContent or an attribute, never into HTML.
export function make(tag, attributes = {}, ...children) {
  const node = SVG_TAGS.has(tag) ? document.createElementNS(SVG, tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else node.setAttribute(name, value);
  }
  node.append(...children);
  return node;
}

export const div = (classes, ...children) => make("div", { class: classes }, ...children);
export const span = (classes, ...children) => make("span", { class: classes }, ...children);
export const linkButton = (text, onclick, attributes = {}) =>
  make("button", { class: "link", onclick, ...attributes }, text);

export const count = (number) => number.toLocaleString("en-US");
export const fixed = (number, digits) => number.toFixed(digits).replace("-", "−");

// Streamlit calls a component again with every new `data`. Its view is made once and then updated.
export function mounted(View) {
  return ({ data, parentElement, setTriggerValue }) => {
    const root = parentElement.querySelector(".root");
    root.send = setTriggerValue;
    root.view ??= new View(root, (event, value) => root.send(event, value));
    root.view.update(data);
  };
}
