// Builds the page from nodes. Nothing is ever parsed as markup, so names and records stay text.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(node.style, value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...present(children));
  return node;
}

const present = (children) => [children].flat(Infinity).filter((child) => child != null && child !== false);

function builder(create) {
  return (selector, ...rest) => {
    const [tag, ...classes] = selector.split(".");
    const node = create(tag || "div");
    if (classes.length) node.classList.add(...classes);
    return fill(node, rest[0]?.constructor === Object ? rest.shift() : {}, rest);
  };
}

/** `html("a.name", { href }, ...children)`. The attributes are optional. */
export const html = builder((tag) => document.createElement(tag));
export const svg = builder((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));

export const show = (node, ...children) => node.replaceChildren(...present(children));
