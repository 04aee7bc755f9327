// Every use that the dashboard's scripts make of BokehJS's undocumented parts. See internals.py.

// In a notebook, Panel reports Python's own changes back to it, and Bokeh describes in full every model that
// it has not yet mentioned, though it came from Python. Together they would return a whole tab.
function stopEchoes(view) {
  const doc = view.model.document
  const {apply_json_patch, create_json_patch} = Object.getPrototypeOf(doc)
  doc.create_json_patch = (events) => create_json_patch.call(doc, events.filter((event) => event.sync))
  doc.apply_json_patch = (...patch) => {
    apply_json_patch.apply(doc, patch)
    doc.create_json_patch([]) // From now on, all models count as mentioned.
  }
}

// When any view changes size, Bokeh lays out every figure of the page again, hidden tabs included.
// After this, the figures in `view` are laid out when one of them changes, and only then.
function layOutAlone(view) {
  if (Object.hasOwn(view, "is_managed")) return // It is being drawn again.
  let active = false
  Object.defineProperties(view, {
    is_managed: {value: false},
    layoutable_views: {get: () => active ? view.child_views : []},
  })
  for (const name of ["invalidate_layout", "compute_layout"]) {
    const original = view[name]
    view[name] = () => {
      const before = active
      active = true
      original.call(view)
      active = before
    }
  }
}

// For each tick's colour, font and width, Bokeh asks the browser whether a CSS variable overrules it, which is
// half of a repaint. We set none. After this, the figures in the document of `view` do not ask.
function ignoreStyleVariables(view) {
  view.model.document.has_no_style_variables = true
  const visual = Bokeh.require("core/visuals/visual").VisualProperties.prototype
  if (Object.hasOwn(visual, "ask_browser")) return
  visual.ask_browser = visual._get_css_value
  visual._get_css_value = function (name) {
    return this.obj.model.document?.has_no_style_variables ? "" : this.ask_browser(name)
  }
}

// A column's view takes a while to build. It misses a change of its children meanwhile, and two changes in
// quick succession can give a child two views. After this, changes wait their turn and none is lost.
function keepColumnsCurrent() {
  const column = Bokeh.Models["panel.models.layout.Column"].prototype.default_view.prototype
  if (Object.hasOwn(column, "in_turn")) return
  const {update_children, after_render} = column
  Object.assign(column, {
    in_turn(action) { return this.turn = Promise.allSettled([this.turn]).then(action) },
    update_children() { return this.in_turn(() => update_children.call(this)) },
    after_render() {
      after_render.call(this)
      const behind = () => [this.child_views.length, this._child_views.size].some((n) => n !== this.child_models.length)
      if (behind()) this.in_turn(() => behind() && update_children.call(this))
    },
  })
}

// Panel's `useState` writes each value that React has drawn back to the model. A slow browser draws late, and so
// undoes a newer value from Python: a button stays disabled. After this, Material widgets keep no copy of a value.
function keepWidgetsCurrent() {
  const widget = Bokeh.Models["panel.models.esm.ReactComponent"].prototype.default_view.prototype
  if (Object.hasOwn(widget, "read_from_model")) return
  const {render_esm} = widget
  Object.assign(widget, {
    render_esm() {
      const {bundle, esm} = this.model
      this._module_cache.get(bundle === "url" ? esm : bundle)?.then((code) => this.read_from_model(code.default.React))
      render_esm.call(this)
    },
    read_from_model(React) {
      if (Object.hasOwn(this, "render_fn")) return // It is being drawn again.
      const {data, events, children} = this.model, draw = this.render_fn
      const isValue = (name) => name in data.properties && ![...events, ...children].includes(name)
      const useValue = (name) => {
        const {change} = data.properties[name]
        const [follow, set] = React.useMemo(() => [
          (changed) => (change.connect(changed), () => change.disconnect(changed)),
          (value) => data.setv({[name]: value instanceof Function ? value(data[name]) : value}),
        ], [name])
        return [React.useSyncExternalStore(follow, () => data[name]), set]
      }
      const value = (props) => {
        const useState = (name) => isValue(name) ? useValue(name) : props.model.useState(name)
        const get = (model, key) => key === "useState" ? useState : model[key]
        return draw({...props, model: React.useMemo(() => new Proxy(props.model, {get}), [props.model])})
      }
      Object.defineProperty(this, "render_fn", {value})
    },
  })
}
keepWidgetsCurrent() // Scripts are imported before anything is drawn.

// The element that holds the whole page, or the whole output of a cell.
function outermost(view) {
  return view.root.el
}

// The figure tagged `tag` among `elements`: its size in cells, where a cell is on the screen, and a click on one.
function taggedFigure(tag, elements) {
  const plot = [...Bokeh.index.all_views()].find((view) => view.model.tags.includes(tag) && elements.includes(view.el))
  if (!plot) return null
  const within = (x, y) => [plot.frame.x_scale.compute(x), plot.frame.y_scale.compute(y)]
  return {
    size: plot.model.x_range.end + 0.5,
    onScreen(x, y) {
      const [[left, top], box] = [within(x, y), plot.el.getBoundingClientRect()]
      return [box.x + left, box.y + top]
    },
    click(x, y) {
      const {Tap} = Bokeh.require("core/bokeh_events")
      plot.model.trigger_event(new Tap(...within(x, y), x, y, {}))
    },
  }
}

