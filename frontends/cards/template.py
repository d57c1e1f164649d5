from unfurld.frontends.render.options import Layout, Theme

__all__ = ["Layout", "Theme"]
