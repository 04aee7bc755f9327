export function render({model, el}) {
  el.innerHTML = `<div class="status" role="status">
    <progress aria-label="Progress"></progress><span></span><button class="cancel">Cancel</button>
    <button class="resume"></button></div>`
  const [line, bar, text, ...buttons] = el.querySelectorAll("*")
  for (const button of buttons) button.onclick = () => model.send_msg(button.className)
  buttons[1].textContent = model.resume_label
  const update = () => {
    line.dataset.state = model.busy ? "busy" : model.failed ? "failed" : model.stopped ? "stopped" : "idle"
    text.textContent = model.text + (model.busy ? "…" : "")
    if (model.fraction > 0) bar.value = model.fraction
    else bar.removeAttribute("value")
  }
  model.on(["text", "busy", "failed", "stopped", "fraction"], update)
  update()
}
