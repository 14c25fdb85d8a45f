// Users' text only ever goes into textContent or an attribute, never into HTML.
const SVG_TAGS = new Set(["svg", "path", "rect", "circle", "text", "g", "title", "line"]);

function make(tag, attributes = {}, ...children) {
  const node = SVG_TAGS.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else node.setAttribute(name, value);
  }
  node.append(...children);
  return node;
}

const count = (number) => number.toLocaleString("en-US");

// Streamlit calls a component again with every new `data`. Its view is made once and then updated.
function mounted(View) {
  return ({ data, parentElement, setTriggerValue }) => {
    const root = parentElement.querySelector(".root");
    root.send = setTriggerValue;
    root.view ??= new View(root, (event, value) => root.send(event, value));
    root.view.update(data);
  };
}
