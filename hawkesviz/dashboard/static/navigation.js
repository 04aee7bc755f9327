export function render({model, el}) {
  el.innerHTML = `<p></p><div role="navigation" aria-label="Views"></div>`
  const [title, list] = el.children
  const mark = () => { for (const entry of list.children) entry.ariaCurrent = entry.name === model.value }
  const build = () => {
    title.textContent = title.title = model.title
    list.replaceChildren(...model.entries.map(([name, textContent, hint]) => {
      const onclick = () => { model.value = name }
      const entry = Object.assign(document.createElement("button"), {name, textContent, ariaLabel: textContent, onclick})
      entry.append(Object.assign(document.createElement("small"), {textContent: hint}))
      return entry
    }))
    mark()
  }
  model.on(["title", "entries"], build)
  model.on("value", mark)
  build()
}
