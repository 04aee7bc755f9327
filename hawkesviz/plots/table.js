const BATCH = 100 // Rows are added as one scrolls, so that a long table costs no more than a short one.

const NARROWEST = 13 // letters, to which a column of long names may be squeezed before the table scrolls sideways

const element = (tag, properties, ...children) => {
  const made = Object.assign(document.createElement(tag), properties)
  made.append(...children) // Strings become text, never HTML.
  return made
}

const figure = (value, decimals) =>
  decimals && value > 0 && value < 10 ** -decimals / 2 ? `< ${10 ** -decimals}` : value?.toFixed(decimals) ?? ""

// A table that sorts at a click on a heading. `choose`, if given, is told the index of a clicked row.
// The result's `mark(index)` shows a row as chosen, and scrolls to it.
function sortableTable({columns, visible}, choose) {
  const [body, order] = [element("tbody"), [...columns[0].values.keys()]]
  const cell = ({values, decimals}, row) => decimals === null ? element("td", {}, values[row])
    : element("td", {className: "number"}, figure(values[row], decimals))
  let marked = -1
  const mark = (row) => {
    marked = row
    const place = order.indexOf(row)
    while (body.children.length <= place) extend()
    for (const other of body.children) other.ariaSelected = other.row === row
    const top = body.children[place]?.offsetTop - frame.scrollTop
    if (top < 0 || top > 0.9 * frame.clientHeight) frame.scrollTop += top - frame.clientHeight / 2
  }
  const line = (row) => {
    const made = element("tr", {row, ariaSelected: row === marked}, ...columns.map((column) => cell(column, row)))
    const pick = () => choose(row)
    const onkeydown = (event) => { // The rows are one stop for Tab; arrows move among them.
      if (event.key === "Enter") pick()
      const next = {ArrowUp: made.previousSibling, ArrowDown: made.nextSibling}[event.key]
      if (!next) return
      event.preventDefault()
      for (const other of body.querySelectorAll("[tabindex='0']")) other.tabIndex = -1
      next.tabIndex = 0
      next.focus()
    }
    return Object.assign(made, choose && {tabIndex: row === order[0] ? 0 : -1, onclick: pick, onkeydown})
  }
  const extend = () => body.append(...order.slice(body.children.length, body.children.length + BATCH).map(line))

  const headings = columns.map(({title, values, decimals}) => {
    const words = new Intl.Collator(undefined, {numeric: true}).compare
    const compare = decimals === null ? words : (a, b) => (a ?? -Infinity) - (b ?? -Infinity) || 0
    const sort = () => {
      const rising = heading.ariaSort !== "ascending"
      for (const other of headings) other.ariaSort = null
      heading.ariaSort = rising ? "ascending" : "descending"
      order.sort((a, b) => compare(values[a], values[b]) * (rising ? 1 : -1))
      body.replaceChildren()
      extend()
    }
    const button = element("button", {onclick: sort}, title)
    const heading = element("th", {className: decimals === null ? "" : "number"}, button)
    if (decimals === null)
      heading.style.minWidth = `${values.reduce((most, text) => Math.max(most, Math.min(text.length, NARROWEST)), 0)}ch`
    return heading
  })
  const table = element("table", {}, element("thead", {}, element("tr", {}, ...headings)), body)
  const frame = element("div", {className: "rows", style: `max-height: ${1.75 * (visible + 1.5)}em`}, table)
  frame.onscroll = () => { if (frame.scrollTop > frame.scrollHeight - 3 * frame.clientHeight) extend() }
  extend()
  return Object.assign(frame, {mark})
}
