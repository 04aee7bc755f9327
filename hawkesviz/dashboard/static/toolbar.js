const HTML = `<nav><div role="tablist"></div>
  <details class="lessons"><summary>Lessons</summary><div class="menu"></div></details>
  <button class="link" aria-label="Copy link"><span>Copy </span>link</button>
  <button class="code" aria-label="Copy Python code"><span>Copy Python </span>code</button>
  <details class="files"><summary>Download</summary><div class="menu"></div></details></nav>
  <div class="lost" hidden><p role="alert">The server no longer answers, so this page will not update.
  <button>Reload</button></p></div>
  <dialog><p></p><textarea readonly aria-label="Copied text"></textarea>
  <form method="dialog"><button>Close</button></form></dialog>`

function button(text, onclick, attributes = {}) {
  return Object.assign(document.createElement("button"), {textContent: text, onclick, ...attributes})
}

function save(name, blob) {
  const link = Object.assign(document.createElement("a"), {download: name, href: URL.createObjectURL(blob)})
  link.click()
  setTimeout(() => URL.revokeObjectURL(link.href), 60000)
}

// Like `querySelectorAll`, but on through shadow roots.
function findAll(root, selector) {
  const inside = [...root.querySelectorAll("*"), root].filter((element) => element.shadowRoot)
  return [...root.querySelectorAll(selector), ...inside.flatMap((element) => findAll(element.shadowRoot, selector))]
}

// Arrow keys move among the buttons of `group`.
function moveFocus(group, event, back, forth) {
  const [buttons, step] = [[...group.querySelectorAll("button")], {[back]: -1, [forth]: 1}[event.key]]
  if (!step) return
  event.preventDefault()
  buttons.at((buttons.indexOf(event.target) + step) % buttons.length)?.focus()
}

// One picture of the visible figures that are up to date, placed as on the page, under their cards' words.
function saveFigures(root, tell) {
  const layers = (card) => findAll(card, "canvas").filter((canvas) => canvas.offsetWidth > 0)
  const cards = findAll(root, "section").filter((card) =>
    layers(card).length && !getComputedStyle(card).getPropertyValue("--stale"))
  if (!cards.length) return tell("There is no figure for the present settings yet.")
  const boxes = cards.map((card) => card.getBoundingClientRect())
  const edge = (pick, side) => pick(...boxes.map((box) => box[side]))
  const [left, top, scale] = [edge(Math.min, "left"), edge(Math.min, "top"), devicePixelRatio]
  const canvas = document.createElement("canvas")
  canvas.width = scale * (edge(Math.max, "right") - left)
  canvas.height = scale * (edge(Math.max, "bottom") - top)
  const context = canvas.getContext("2d")
  context.fillStyle = getComputedStyle(cards[0]).getPropertyValue("--mui-palette-background-paper") || "white"
  context.fillRect(0, 0, canvas.width, canvas.height)
  context.setTransform(scale, 0, 0, scale, -scale * left, -scale * top)
  context.textBaseline = "middle"
  for (const layer of cards.flatMap(layers)) {
    const {x, y, width, height} = layer.getBoundingClientRect()
    context.drawImage(layer, x, y, width, height)
  }
  for (const element of cards.flatMap((card) => [...card.querySelectorAll("h2, .note, .key *")])) {
    const {fontWeight, fontSize, fontFamily, color, backgroundImage} = getComputedStyle(element)
    const scale = backgroundImage.match(/rgba?\(.*?\)/g) ?? []
    scale.forEach((colour, index) => {
      const {x, y, width, height} = element.getBoundingClientRect(), step = Math.floor(width / scale.length)
      context.fillStyle = colour
      context.fillRect(Math.round(x) + index * step, y, step, height)
    })
    Object.assign(context, {font: `${fontWeight} ${fontSize} ${fontFamily}`, fillStyle: color})
    for (const text of [...element.childNodes].filter((node) => node instanceof Text)) {
      const range = new Range()
      range.selectNode(text)
      const {x, y, width, height} = range.getBoundingClientRect()
      context.fillText(text.data, x, y + height / 2, width)
    }
  }
  canvas.toBlob((blob) => save("hawkesviz.png", blob))
}

export function render({model, el, view}) {
  el.innerHTML = HTML
  keepColumnsCurrent()
  outermost(view).dataset.lmSuppressShortcuts = "true" // Else JupyterLab takes digits and Enter as its commands.
  const part = (selector) => el.querySelector(selector)
  const tell = (words, text = "") => {
    part("dialog p").textContent = words
    Object.assign(part("textarea"), {value: text, hidden: !text, rows: Math.min(text.split("\n").length + 1, 24)})
    part("dialog").showModal()
  }
  // navigator.clipboard is missing on plain HTTP, which is how a classroom is served.
  const copy = (what, text) => {
    tell(`Copy this ${what}:`, text)
    part("textarea").select()
    if (document.execCommand("copy")) part("dialog p").textContent = `This ${what} is on your clipboard.`
  }
  const address = () => {
    const query = model.dark ? "theme=dark" : ""
    return location.origin + location.pathname + model.query + (query && (model.query ? "&" : "?") + query)
  }

  part("[role=tablist]").append(...model.tabs.map(([name, title]) =>
    button(title, () => { model.tab = name }, {role: "tab", name})))
  part("[role=tablist]").onkeydown = (event) => moveFocus(event.currentTarget, event, "ArrowLeft", "ArrowRight")
  part(".lessons .menu").append(...model.lessons.map(([name, title]) => button(title, () => { model.tab = name })))
  part(".lessons").hidden = !model.lessons.length
  part(".link").hidden = !model.served
  part(".link").onclick = () => {
    copy("link", address())
    if (model.omitted.length) part("dialog p").append(
      ` It leaves out your ${model.omitted.join(", ")}, which are too long for a link: use Download for those.`)
  }
  part(".code").onclick = () => model.send_msg({want: "code"})
  part(".files").ontoggle = ({target}) => {
    if (target.open) model.send_msg({want: "files"})
    else part(".files .menu").replaceChildren() // Next time they may be another tab's.
  }
  for (const menu of el.querySelectorAll("details")) {
    const close = menu.querySelector(".menu").onclick = () => {
      menu.open = false
      menu.querySelector("summary").focus()
    }
    menu.onkeydown = (event) => event.key === "Escape" ? close() : moveFocus(menu, event, "ArrowUp", "ArrowDown")
    menu.addEventListener("focusout", ({relatedTarget}) => {
      if (relatedTarget && !menu.contains(relatedTarget)) menu.open = false
    })
    document.addEventListener("click", (event) => { if (!event.composedPath().includes(menu)) menu.open = false })
  }

  model.on("msg:custom", ({code, files, name, base64, error}) => {
    if (error) tell(error)
    else if (code) copy("code", code)
    else if (name) save(name, new Blob([Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0))]))
    else part(".files .menu").replaceChildren(
      button("Figures (PNG)", () => saveFigures(outermost(view), tell)),
      ...files.map((file) => button(file, () => model.send_msg({want: "file", name: file}))))
  })

  view.model.document.on_event("connection_lost", () => { part(".lost").hidden = false })
  view.model.document.on_event("client_reconnected", () => { part(".lost").hidden = true })
  part(".lost button").onclick = () => location.reload()

  // Each tab is a step in the browser's history, so that Back does not leave the page and its uploads.
  const remember = () => {
    const moved = history.state?.tab && history.state.tab !== model.tab
    history[moved ? "pushState" : "replaceState"]({tab: model.tab}, "", address())
  }
  if (model.served) addEventListener("popstate", ({state}) => { if (state?.tab) model.tab = state.tab })
  if (model.served) addEventListener("beforeunload", (event) => { if (model.unsaved) event.preventDefault() })

  let pending
  const update = () => {
    for (const tab of el.querySelectorAll("[role=tab]")) tab.ariaSelected = tab.name === model.tab
    part(".lessons").classList.toggle("open", model.lessons.some(([name]) => name === model.tab))
    clearTimeout(pending) // Browsers limit how often the address may change.
    if (model.served) pending = setTimeout(remember, 150)
  }
  model.on(["tab", "query", "dark"], update)
  update()
}
