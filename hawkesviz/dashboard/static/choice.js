export function render({model, el}) {
  el.innerHTML = `<div class="field" role="radiogroup"><label></label><div class="options"></div>
    <p class="tip"></p></div>`
  const [group, label, options, tip] = el.querySelectorAll("*")
  group.ariaLabel = label.textContent = model.label
  group.ariaDescription = tip.textContent = model.tip
  const check = () => options.querySelectorAll("input").forEach((radio, index) => {
    radio.checked = model.options[index][1] === model.value
  })
  const build = () => {
    options.replaceChildren(...model.options.map(([text, value]) => {
      const [option, radio] = [document.createElement("label"), document.createElement("input")]
      option.append(Object.assign(radio, {type: "radio", name: "option", onchange: () => { model.value = value }}), text)
      return option
    }))
    check()
  }
  model.on("options", build)
  model.on("value", check)
  build()
}
