// `sortableTable` comes from plots/table.js, which the report shares.
export function render({model}) {
  return sortableTable(model.content, model.clickable && ((row) => model.send_msg({row})))
}
