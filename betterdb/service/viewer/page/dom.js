// Builds elements. A string always becomes a text node, so nothing that is shown is ever parsed as HTML.

export function el(name, attributes, ...children) {
  const [tag, ...classes] = name.split(".");
  return dress(document.createElement(tag || "div"), classes, attributes, children);
}

export function svg(name, attributes, ...children) {
  const [tag, ...classes] = name.split(".");
  return dress(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, attributes, children);
}

/** Replace a node's children. Lists are flattened, and what is null, false or empty is left out. */
export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false && child !== ""));
  return node;
}

/** An element with no attributes. */
export const box = (name, ...children) => el(name, null, children);

function dress(node, classes, attributes, children) {
  node.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "style")
      Object.assign(node.style, value); // the page's policy forbids the attribute
    else if (value != null && value !== false) node.setAttribute(name, value === true ? "" : value);
  }
  return fill(node, children);
}
