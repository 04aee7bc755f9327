export function render({model, el}) {
  el.innerHTML = "<details><summary role='button'></summary><div></div></details>"
  el.querySelector("summary").textContent = model.title
  const details = el.querySelector("details")
  details.open = model.opened
  details.ontoggle = () => { model.opened = details.open }
  model.on("opened", () => { details.open = model.opened })
  const place = () => el.querySelector("div").replaceChildren(...model.get_child("objects"))
  model.on("objects", place)
  place()
}
