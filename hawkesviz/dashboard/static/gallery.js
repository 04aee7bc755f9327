// Each picture is a list of upright strokes [x, top, bottom], in a box of 300 by 100.
const picture = (strokes, colour) => `<svg viewBox="0 0 300 100" preserveAspectRatio="none" aria-hidden="true">
  <path stroke="${colour}" d="${strokes.map(([x, top, bottom]) => `M${x} ${top}V${bottom}`).join("")}"/></svg>`

export function render({model, el}) {
  el.innerHTML = "<div></div>"
  const build = () => el.firstChild.replaceChildren(...model.examples.map(({name, title, text, strokes, colour}) => {
    const card = Object.assign(document.createElement("button"), {ariaLabel: title, onclick: () => model.send_msg(name)})
    card.innerHTML = `${picture(strokes, colour)}<b></b><span></span>`
    card.querySelector("b").textContent = title
    card.querySelector("span").textContent = text
    return card
  }))
  model.on("examples", build)
  build()
}
