// `sortableTable` comes from plots/table.js, which the report shares.
export function render({model, el}) {
  const mark = () => el.firstChild.mark(model.chosen)
  const build = () => {
    el.replaceChildren(sortableTable(model.content, model.clickable && ((row) => model.send_msg({row}))))
    mark()
  }
  model.on("content", build)
  model.on("chosen", mark)
  build()
}
