// Builds elements. A string becomes a text node and nothing is ever parsed as markup, so stored text stays text.

/** `h("p.quiet", {title: "…"}, "text", child)`. The attributes may be left out; `onclick` and the like listen. */
export function h(selector, ...rest) {
  return build((tag) => document.createElement(tag), selector, rest);
}

export function svg(selector, ...rest) {
  return build((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag), selector, rest);
}

export function fill(element, ...children) {
  element.replaceChildren(...present(children));
  return element;
}

/** A form whose values go to `submit`, and never to the server by themselves. */
export function form(selector, submit, ...children) {
  const element = h(selector, ...children);
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    submit(Object.fromEntries(new FormData(element)));
  });
  return element;
}

/** Draws an element's content again whenever its size changes. */
export function onResize(element, draw) {
  const observer = new ResizeObserver(() => (element.isConnected ? draw() : observer.disconnect()));
  observer.observe(element);
  return element;
}

function build(create, selector, rest) {
  const [tag, ...classes] = selector.split(".");
  const element = create(tag);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value == null) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  element.classList.add(...classes.filter(Boolean));
  return fill(element, rest);
}

function present(children) {
  return children.flat(Infinity).filter((child) => child != null && child !== false && child !== "");
}
