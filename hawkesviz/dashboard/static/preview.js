const element = (tag, properties, ...children) => {
  const made = Object.assign(document.createElement(tag), properties)
  made.append(...children) // Strings become text, never HTML.
  return made
}

export function render({model, el}) {
  const menu = ({name, role, roles}, column) => {
    const onchange = ({target}) => model.send_msg({column, role: roles[target.selectedIndex][0]})
    const options = roles.map(([value, title]) => new Option(title, value, false, value === role))
    return element("select", {ariaLabel: `Role of ${name}`, onchange}, ...options)
  }
  const row = (tag, content) => element("tr", {}, ...model.columns.map((column, index) =>
    element(tag, {className: column.role ? "used" : ""}, content(column, index))))
  const build = () => {
    const cells = model.columns[0]?.cells.map((_, index) => row("td", (column) => column.cells[index])) ?? []
    if (!el.firstChild) el.append(element("div", {}))
    el.firstChild.replaceChildren(element("table", {}, row("td", menu), row("th", ({name}) => name), ...cells))
  }
  model.on("columns", build)
  build()
}
