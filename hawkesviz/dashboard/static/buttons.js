export function render({model, el}) {
  el.append(...model.labels.map((textContent) =>
    Object.assign(document.createElement("button"), {textContent, onclick: () => model.send_msg(textContent)})))
}
