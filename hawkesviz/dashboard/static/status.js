export function render({model, el}) {
  el.innerHTML = `<div class="status" role="status">
    <progress aria-label="Progress"></progress><span></span><button>Cancel</button></div>`
  const [line, bar, text, button] = el.querySelectorAll("*")
  button.onclick = () => model.send_msg({})
  const update = () => {
    line.dataset.state = model.busy ? "busy" : model.failed ? "failed" : "idle"
    text.textContent = model.text + (model.busy ? "…" : "")
    if (model.fraction > 0) bar.value = model.fraction
    else bar.removeAttribute("value")
  }
  model.on(["text", "busy", "failed", "fraction"], update)
  update()
  setTimeout(() => { model.shown = true })
}
