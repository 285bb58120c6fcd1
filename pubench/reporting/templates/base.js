// A new element. Text among its children is only ever text.
function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value) node.setAttribute(name, value);
  }
  node.append(...children);
  return node;
}

// A button that saves the text which `content` gives.
function saveButton(label, fileName, content) {
  async function click() {
    const href = URL.createObjectURL(new Blob([await content()]));
    element("a", { href, download: fileName }).click();
  }
  return element("button", { type: "button", class: "save", click }, label);
}

// Draws a Vega-Lite specification in a figure that is on the page, and gives its view.
async function drawChart(figure, spec, name) {
  const plot = element("div", { class: "plot" });
  const save = saveButton("Save SVG", `${name}.svg`, () => figure.view.toSVG());
  figure.view?.finalize();
  figure.replaceChildren(plot, save);
  // `ast` has Vega interpret its expressions, since the page's policy forbids eval.
  const options = { config: THEME, renderer: "svg", actions: false, ast: true };
  figure.view = (await vegaEmbed(plot, spec, options)).view;
  return figure.view;
}

for (const figure of document.querySelectorAll("figure[data-spec]")) {
  drawChart(figure, JSON.parse(figure.dataset.spec), figure.dataset.name);
}
