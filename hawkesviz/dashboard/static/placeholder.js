export function render({model, el, view}) {
  el.textContent = "The explorer appears under the last cell that displayed it, while the kernel is running."
  stopEchoes(view)
  keepColumnsCurrent()
  model.send_msg("drawn")
}
