export function render({model, el}) {
  el.innerHTML = `<fieldset><legend></legend><div class="menus"></div><div class="picked"></div></fieldset>`
  const [, legend, menus, picked] = el.querySelectorAll("*")
  legend.textContent = model.label
  // An entry is added as soon as each menu has a choice.
  const add = () => {
    const places = [...menus.children].map((menu) => menu.selectedIndex - 1)
    if (places.includes(-1)) return
    model.send_msg({add: places.map((place) => model.names[place])})
    for (const menu of menus.children) menu.selectedIndex = 0
  }
  const offer = () => menus.replaceChildren(...model.prompts.map((prompt) => {
    const menu = Object.assign(document.createElement("select"), {ariaLabel: `${model.label}: ${prompt}`, onchange: add})
    menu.append(...[prompt, ...model.names].map((name) => new Option(name)))
    return menu
  }))
  const list = () => picked.replaceChildren(...model.entries.map((entry) => {
    const [text, onclick] = [entry.join(" → "), () => model.send_msg({remove: entry})]
    return Object.assign(document.createElement("button"), {textContent: `${text} ×`, ariaLabel: `Remove ${text}`, onclick})
  }))
  model.on("names", offer)
  model.on("entries", list)
  offer()
  list()
}
