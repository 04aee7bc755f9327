const element = (tag, textContent) => Object.assign(document.createElement(tag), {textContent})
const part = ([title, colour, share]) =>
  Object.assign(element("span", share > 0.16 ? title : ""), {title, style: `flex: ${share} 0 0; background: ${colour}`})

export function render({model, el}) {
  el.innerHTML = `<h2></h2><p></p><dl></dl><div class="bar"></div><ul></ul>`
  const [heading, text, facts, bar, notes] = el.children
  const update = () => {
    heading.textContent = model.heading
    text.textContent = model.text
    facts.replaceChildren(...model.facts.flatMap(([name, fact]) => [element("dt", name), element("dd", fact)]))
    bar.replaceChildren(...model.bar.map(part))
    notes.replaceChildren(...model.notes.map((note) => element("li", note)))
  }
  model.on(["heading", "text", "facts", "bar", "notes"], update)
  update()
}
