export function render({model, el}) {
  el.innerHTML = `<section><header><h2></h2><div class="action"></div><span class="help" tabindex="0" role="note">?</span>
    <p class="tip"></p></header><p class="note"></p><div class="body"></div><p class="key"></p></section>`
  const part = (selector) => el.querySelector(selector)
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
