const element = (tag, textContent) => Object.assign(document.createElement(tag), {textContent})

export function render({model, el}) {
  el.innerHTML = "<h2></h2><p></p><dl></dl><ul></ul>"
  const [heading, text, facts, notes] = el.children
  const update = () => {
    heading.textContent = model.heading
    text.textContent = model.text
    facts.replaceChildren(...model.facts.flatMap(([name, fact]) => [element("dt", name), element("dd", fact)]))
    notes.replaceChildren(...model.notes.map((note) => element("li", note)))
  }
  model.on(["heading", "text", "facts", "notes"], update)
  model.on("msg:custom", () => {
    const {top} = el.getBoundingClientRect()
    if (top < 60 || top > innerHeight - 380) el.scrollIntoView({block: "center", behavior: "smooth"})
  })
  update()
}
