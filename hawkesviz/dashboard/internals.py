"""Every use that the dashboard's Python makes of a library's private interface.

`static/internals.js` has those in the browser. Because of these two files, pyproject.toml holds Bokeh,
Panel and panel-material-ui below their next minor versions: check each use here before raising a cap.
"""

import asyncio
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Any

import panel as pn
import panel_material_ui as pmui
import param
from bokeh.core.has_props import HasProps, is_DataModel
from bokeh.core.property.bases import ParameterizedProperty
from bokeh.core.property.descriptors import PropertyDescriptor
from bokeh.core.property.either import Either
from bokeh.document import document as documents
from bokeh.model import Model
from bokeh.model import util as walking
from bokeh.settings import settings
from bokeh.util.paths import static_path
from panel.custom import JSComponent
from panel.io import document as writing
from panel.io.resources import DIST_DIR, Resources, get_dist_path
from panel.util import edit_readonly
from panel_material_ui.base import DIST_PATH, MaterialComponent


def keep_stylesheets_local() -> None:
    """Panel says where they are only as it writes the HTML, so a late page's new session would use a CDN."""
    if pn.state.curdoc:
        pn.state.curdoc.template_variables["dist_url"] = get_dist_path(cdn=False)


def large_scripts() -> list[Path]:
    """Those of every page, in the order in which a browser asks for them."""
    bokeh = [static_path() / "js" / f"bokeh{part}.min.js" for part in ("", "-gl", "-widgets", "-tables")]
    return [*bokeh, DIST_DIR / "panel.min.js", DIST_PATH / "panel-material-ui.bundle.js"]


def ignore_other_visitors(page: pmui.Page) -> None:
    """A page follows the server's one busy flag: any visitor's move would walk every open page's models."""
    with edit_readonly(page):
        page.busy = False


def define_only(components: Iterable[type[MaterialComponent]]) -> None:
    """A page begins by defining all 120 Material components. After this, no page can hold any but these."""
    unused = {kind._data_model for kind in set(param.descendents(MaterialComponent)) - set(components)}
    documents.is_DataModel = lambda kind: is_DataModel(kind) and kind not in unused


@cache  # so that it is done once
def make_pages_cheap() -> None:
    """Spare Bokeh and Panel much of their work for each visitor. It affects the whole process."""
    # They would check the same page and its callbacks again and again.
    settings.perform_document_validation.set_value(False)
    settings.perform_error_diagnostics.set_value(False)
    _remember_what_pages_share()
    _walk_only_what_is_set()


def _walk_only_what_is_set() -> None:
    """A page's models are listed many times, each time by asking every model for all its properties."""
    walk = walking.visit_value_and_its_immediate_references

    def visit_references(value: Any, visit: Callable[[Any], None]) -> None:
        if not isinstance(value, HasProps):
            walk(value, visit)
            return
        values = value._unstable_default_values | value._unstable_themed_values | value._property_values
        for name in value.properties_with_refs():
            child = values.get(name)
            if isinstance(child, Model):
                visit(child)
            elif not isinstance(child, None | int | float | str):
                walk(child, visit)

    walking.visit_immediate_value_references = visit_references


def _remember_what_pages_share() -> None:
    """Keep answers that Bokeh and Panel work out anew for each page."""
    find_default, find_resources = PropertyDescriptor._get_default, Resources.extra_resources
    defaults: dict[tuple[type, str], Any] = {}
    resources: dict[tuple[Any, ...], list[str]] = {}

    def default(descriptor: Any, model: Any) -> Any:
        """Each walk through a page's models copies and validates every default."""
        if descriptor.name in (model.themed_values() or ()):
            return find_default(descriptor, model)
        if descriptor.name in model._unstable_default_values:
            return model._unstable_default_values[descriptor.name]
        key = type(model), descriptor.name
        if key in defaults:
            return defaults[key]
        value = find_default(descriptor, model)
        if isinstance(value, None | bool | int | float | str) and not descriptor.has_unstable_default(model):
            defaults[key] = value
        return value

    def extra_resources(self: Resources, files: list[str], kind: str) -> None:
        """It looks on the disk for the files of every class of component."""
        key = self.mode, pn.state.rel_path, kind
        if key not in resources:
            find_resources(self, resources.setdefault(key, []), kind)
        files.extend(file for file in resources[key] if file not in files)

    # Most models have no themed values, and a model is slow to say that it lacks an attribute.
    HasProps.themed_values = lambda model: vars(model).get("__themed_values__")  # type: ignore
    PropertyDescriptor._get_default, Resources.extra_resources = default, extra_resources
    HasProps._overridden_defaults = classmethod(cache(vars(HasProps)["_overridden_defaults"].__func__))  # type: ignore
    ParameterizedProperty._may_have_unstable_default = _once(ParameterizedProperty._may_have_unstable_default)
    for kind in (ParameterizedProperty, Either):
        kind.replace = _once(kind.replace)  # Bokeh's one use of it always takes the strings out of a type.


def _once(method: Callable[..., Any]) -> Callable[..., Any]:
    """Keep the first answer on the property itself, which cannot be a key as it has no hash."""
    name = f"_kept_{method.__name__}"

    def kept(self: Any, *arguments: Any) -> Any:
        if name not in vars(self):
            setattr(self, name, method(self, *arguments))
        return getattr(self, name)

    return kept


@cache  # so that it is done once
def send_every_update() -> None:
    """Panel strands an update that is queued just as the last one is written, until yet another comes.

    The writer of the last one clears the flag that the new writer looks for. It affects the whole process.
    """
    write = writing._dispatch_msgs

    async def write_queued(document: Any) -> None:
        if document in writing._WRITE_MSGS:
            writing._WRITE_BLOCK[document] = True
        await write(document)

    writing._dispatch_msgs = write_queued


def extension_is_loaded() -> bool:
    return pn.extension._loaded


class Component(JSComponent):
    """The base of our own components, whose scripts are plain JavaScript."""

    def _get_properties(self, doc: Any) -> dict[str, Any]:
        """Unless a script is called a bundle, the browser translates it anew for every instance."""
        return super()._get_properties(doc) | {"bundle": f"{self.__module__}.{type(self).__name__}"}

    @classmethod
    def _patch_datamodel_ref(cls, props: Any, ref: str) -> None:
        """At each change Panel would search a card's whole figure for components, which tag themselves."""
        if (tag := f"__ref:{ref}") not in props.tags:
            props.tags.append(tag)


class NotebookRoot(pmui.Paper):
    """The outermost component of a cell's output."""

    def __init__(self, *objects: Any, loop: asyncio.AbstractEventLoop, **params: Any) -> None:
        super().__init__(*objects, **params)
        self._loop = loop

    def _on_msg(self, ref: str, manager: Any, msg: dict[str, Any]) -> None:
        """JupyterLab delivers each output's messages in a thread of its own, and Panel takes no lock.

        If the callback of one change updates the page, Panel sends the message's other changes back to the
        browser, where they undo newer ones, such as the next step of a zoom. So each is applied alone.
        """
        for event in msg["content"]["events"]:
            single = msg | {"content": msg["content"] | {"events": [event]}}
            self._loop.call_soon_threadsafe(super()._on_msg, ref, manager, single)

    def _preprocess(self, root: Any, changed: Any = None, old_models: Any = None) -> None:
        """Offline, each Material component would carry the 1.4 MB of code that came with this one."""
        super()._preprocess(root, changed, old_models)
        if pn.config.inline and changed is not None:
            for component in changed.select(MaterialComponent):
                model, _ = component._models[root.ref["id"]]
                model.esm = ""
