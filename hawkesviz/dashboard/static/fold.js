export function render({model, el}) {
  el.innerHTML = "<details><summary role='button'></summary><div></div></details>"
  el.querySelector("summary").textContent = model.title
  const details = el.querySelector("details")
  details.ontoggle = () => { model.opened = details.open }
  const place = () => el.querySelector("div").replaceChildren(...model.get_child("objects"))
  model.on("objects", place)
  place()
}
