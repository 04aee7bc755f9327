const POSITIONS = 60 // of a logarithmic slider

export function render({model, el}) {
  el.innerHTML = `<div class="field"><label for="range"></label><input type="number" step="any">
    <input id="range" type="range"><p class="tip"></p></div>`
  const [, label, box, range, tip] = el.querySelectorAll("*")
  const span = () => Math.log(model.end / model.start)
  const send = (value) => {
    const stepped = Number((Math.round(value / model.step) * model.step).toPrecision(12))
    model.value = Math.min(Math.max(stepped, model.start), model.end)
    box.value = model.value
  }
  const fill = () => range.style.setProperty("--filled", `${100 * (range.value - range.min) / (range.max - range.min)}%`)
  const update = () => {
    label.textContent = model.label
    box.ariaLabel = `${model.label}, typed`
    range.ariaDescription = tip.textContent = model.tip
    box.disabled = range.disabled = model.disabled
    const value = model.value ?? model.automatic
    range.ariaValueText = box.value = value
    const [min, max, step] = model.log ? [0, POSITIONS, 1] : [model.start, model.end, model.step]
    Object.assign(range, {min, max, step})
    if (!dragging) range.value = model.log ? POSITIONS * Math.log(value / model.start) / span() : value
    fill()
  }
  // Several positions may round to one value, so the thumb is left alone while it is being moved.
  let dragging = false
  range.oninput = () => {
    dragging = true
    const position = range.valueAsNumber
    send(model.log ? Number((model.start * Math.exp(span() * position / POSITIONS)).toPrecision(2)) : position)
    dragging = false
    fill()
  }
  box.onchange = () => Number.isFinite(box.valueAsNumber) ? send(box.valueAsNumber) : update()
  box.onkeydown = (event) => { if (event.key === "Enter") box.onchange() } // JupyterLab keeps Enter from committing.
  model.on(["value", "automatic", "start", "end", "label", "disabled"], update)
  update()
}
