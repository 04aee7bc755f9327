export function render({model, el}) {
  el.innerHTML = "<label><span></span><select></select></label>"
  const [label, select] = el.firstChild.children
  label.textContent = select.ariaLabel = model.label
  select.onchange = () => { model.title = model.titles[select.selectedIndex] }
  const choose = () => { select.selectedIndex = model.titles.indexOf(model.title) }
  const fill = () => {
    select.replaceChildren(...model.titles.map((title) => new Option(title)))
    choose()
  }
  model.on("titles", fill)
  model.on("title", choose)
  fill()
}
