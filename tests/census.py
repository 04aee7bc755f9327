"""A Panel app that counts what its server holds of uploads: files, paths, and texts with a certain word."""

import gc

import panel as pn

if __name__.startswith("bokeh_app"):
    from hawkesviz.dashboard.upload import File
    from hawkesviz.events.paths import Paths

    gc.collect()
    word = pn.state.session_args["drow"][0].decode()[::-1]  # reversed, or the request itself would hold it
    everything = gc.get_objects()
    texts = {id(one) for one in gc.get_referents(*everything) if type(one) is str and word in one} - {
        id(word)
    }
    counts = [sum(type(one) is kind for one in everything) for kind in (File, Paths)]
    pn.Spacer().servable(title=f"census {counts[0]} {counts[1]} {len(texts)}")
    del everything, word
