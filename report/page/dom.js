// Making elements. Text from the files only ever goes into text nodes and titles, never into markup.

const byId = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

/** Writes the sentences, leaving out those that are false or empty. */
function say(id, ...sentences) {
  byId(id).textContent = sentences.filter(Boolean).join(" ");
}

const themeColour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
