const ARROWS = {ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1]}

// In a figure tagged "cells", the arrow keys move `cursor` from cell to cell, and Enter clicks there.
function steer(event, cursor) {
  const click = ["Enter", " "].includes(event.key)
  if (!click && !ARROWS[event.key]) return
  const figure = taggedFigure("cells", event.composedPath())
  if (!figure) return
  event.preventDefault()
  const move = cursor.hidden ? [0, 0] : ARROWS[event.key] ?? [0, 0]
  const inside = (index) => Math.max(0, Math.min(index, figure.size - 1))
  const [x, y] = cursor.cell = move.map((step, axis) => inside((cursor.cell?.[axis] ?? 0) + step))
  const [[left, top], [next]] = [figure.onScreen(x, y), figure.onScreen(x + 1, y)]
  const card = cursor.parentElement.getBoundingClientRect()
  cursor.style.cssText = `left: ${left - card.x - 1}px; top: ${top - card.y - 1}px; width: ${next - left}px`
  if (click && !cursor.hidden) figure.click(x, y)
  cursor.hidden = false
}

const renderers = (part) => part.renderers ?? part.children?.flatMap(renderers) ?? []

export function render({model, el, view}) {
  layOutAlone(view)
  ignoreStyleVariables(view)
  el.innerHTML = `<section><header><h2></h2><div class="action"></div><span class="help" tabindex="0" role="note">?</span>
    <p class="tip"></p></header><p class="note"></p><div class="body"></div><p class="key"></p>
    <div class="cursor" hidden></div></section>`
  const part = (selector) => el.querySelector(selector)
  part(".body").onkeydown = (event) => steer(event, part(".cursor"))
  part(".body").addEventListener("focusout", () => { part(".cursor").hidden = true })
  part(".help").onkeydown = ({key, target}) => { target.classList.toggle("closed", key === "Escape") }
  const entry = ([mark, colour, text]) => {
    const [item, symbol] = [document.createElement("span"), document.createElement("b")]
    // Several colours make a scale.
    if (Array.isArray(colour)) symbol.style.cssText = `width: 7em; background: linear-gradient(90deg, ${colour})`
    else symbol.style.color = colour
    symbol.textContent = Array.isArray(colour) ? "\u00a0" : mark
    item.append(Array.isArray(colour) ? mark : "", symbol, text)
    return item
  }
  const update = () => {
    part("section").ariaLabel = part("h2").textContent = model.title
    part(".note").textContent = model.note
    part(".help").ariaLabel = part(".tip").textContent = model.tip
    part(".help").hidden = !model.tip
    part(".key").replaceChildren(...model.key.map(entry))
  }
  const place = () => part(".body").replaceChildren(model.get_child("body"))
  model.on(["title", "note", "tip", "key"], update)
  model.on("body", place)
  // Material gives axes and titles the colour of the page's text, but not the words within a figure.
  const ink = () => {
    for (const {glyph} of renderers(model.body))
      if (glyph?.tags.includes("ink")) glyph.text_color = {value: getComputedStyle(el).color}
  }
  model.on("after_layout", ink)
  part("section").ontransitionend = ink
  if (model.action) part(".action").append(model.get_child("action"))
  update()
  place()
}
