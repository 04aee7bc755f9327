export function render({model, el}) {
  el.innerHTML = `<aside aria-label="Lesson"><h1></h1><p class="question"></p><div class="steps"><b>Try</b></div>
    <details><summary>Answer</summary><p class="answer"></p></details></aside>`
  el.querySelector("h1").textContent = model.title
  el.querySelector(".question").textContent = model.question
  el.querySelector(".answer").textContent = model.answer
  const button = (text, step) =>
    Object.assign(document.createElement("button"), {textContent: text, onclick: () => model.send_msg(step)})
  const steps = model.steps.map(button)
  el.querySelector(".steps").append(...steps)
  const mark = () => steps.forEach((one, index) => { one.ariaPressed = index === model.active })
  model.on("active", mark)
  mark()
  if (model.following) el.querySelector("h1").after(button(`Next: ${model.following}`, "next"))
}
