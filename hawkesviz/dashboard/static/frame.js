export function render({model, el}) {
  el.innerHTML = `<div class="part"><header></header><div class="extras"></div><div class="cards"></div></div>`
  const [part, ...places] = el.querySelectorAll("*")
  for (const [index, name] of ["header", "extras", "cards"].entries()) places[index].append(...model.get_child(name))
  const update = () => { part.hidden = !model.shown }
  model.on("shown", update)
  update()
}
