const ARROWS = {ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1]}

// In a figure tagged "cells", the arrow keys move `cursor` from cell to cell, and Enter clicks there.
function steer(event, cursor) {
  const click = ["Enter", " "].includes(event.key)
  if (!click && !ARROWS[event.key]) return
  const path = event.composedPath()
  const plot = [...Bokeh.index.all_views()].find((view) => view.model.tags.includes("cells") && path.includes(view.el))
  if (!plot) return
  event.preventDefault()
  const [{x_scale, y_scale}, last] = [plot.frame, plot.model.x_range.end - 0.5]
  const move = cursor.hidden ? [0, 0] : ARROWS[event.key] ?? [0, 0]
  const [x, y] = cursor.cell = move.map((step, axis) => Math.max(0, Math.min((cursor.cell?.[axis] ?? 0) + step, last)))
  const [sx, sy, box] = [x_scale.compute(x), y_scale.compute(y), plot.el.getBoundingClientRect()]
  const card = cursor.parentElement.getBoundingClientRect(), side = x_scale.compute(x + 1) - sx
  cursor.style.cssText = `left: ${box.x - card.x + sx - 1}px; top: ${box.y - card.y + sy - 1}px; width: ${side}px`
  const {Tap} = Bokeh.require("core/bokeh_events")
  if (click && !cursor.hidden) plot.model.trigger_event(new Tap(sx, sy, x, y, {}))
  cursor.hidden = false
}

export function render({model, el}) {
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
  if (model.action) part(".action").append(model.get_child("action"))
  update()
  place()
}
