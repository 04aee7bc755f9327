const PIECE = 3e6 // As base64, this is well within the message limits of Bokeh and of Jupyter.

const encoded = (blob) => new Promise((resolve, reject) => {
  const reader = Object.assign(new FileReader(), {onerror: reject})
  reader.onload = () => resolve(blob.size ? reader.result.split(",").at(-1) : "")
  reader.readAsDataURL(blob)
})

// Several files travel as one, and the server parts them again by their sizes.
const joined = (files) => {
  if (files.length === 1) return files[0]
  const parts = files.map(({name, size}) => ({name, size}))
  return Object.assign(new File(files, `${files[0].name} and ${files.length - 1} more`), {parts})
}

export function render({model, el}) {
  el.innerHTML = `<div class="box"><b></b><span></span><input type="file" title="">
    <button title="Remove the file">×</button><progress></progress></div>
    <p role="alert"></p><button class="offer"></button>`
  const [box, label, text, input, remove, bar, problem, offer] = el.querySelectorAll("*")
  let [file, ticket] = [null, 0] // the file on its way, and the number that the server's answers must carry

  const update = (message = "") => {
    input.ariaLabel = model.label
    label.textContent = file || model.filename ? model.label : model.prompt || model.label
    input.multiple = model.several
    remove.ariaLabel = `Remove ${model.filename}`
    text.textContent = file?.name ?? (model.filename || model.hint)
    box.dataset.state = file ? "sending" : model.filename ? "full" : "empty"
    problem.textContent = message || (file ? "" : model.remark)
    offer.textContent = file ? "" : model.offer
  }
  const stop = (message) => {
    file = null
    update(message)
  }
  const discard = (message) => {
    ticket += 1
    stop(message)
    model.send_msg("remove")
  }
  const send = async (start, length = PIECE) => {
    const piece = {ticket, start, name: file.name, size: file.size, parts: file.parts ?? []}
    bar.value = start / (file.size || 1)
    const base64 = await encoded(file.slice(start, start + length)).catch(() => null)
    if (piece.ticket !== ticket) return
    if (base64 === null) discard(`The browser cannot read ${piece.name}.`)
    else model.send_msg({...piece, base64})
  }

  input.onchange = () => {
    if (!input.files.length) return
    file = joined([...input.files])
    ticket += 1
    input.value = "" // so that the same file, corrected, can be chosen again
    update()
    send(0, 0)
  }
  remove.onclick = () => discard()
  offer.onclick = () => model.send_msg("restore")
  model.on("msg:custom", (answer) => {
    if (answer.ticket !== ticket) return
    if (answer.more) send(answer.start)
    else stop()
  })
  model.on(["label", "hint", "filename", "remark", "offer"], () => update())
  // The server forgets uploads with their page, so the browser asks before it leaves.
  const guard = (event) => { if (file || model.filename) event.preventDefault() }
  addEventListener("beforeunload", guard)
  model.on("remove", () => removeEventListener("beforeunload", guard))
  update()
}
