"""Jinja templates in which the user's words stay text."""

from functools import cache

import jinja2


@cache
def template(package: str, name: str) -> jinja2.Template:
    """From the package's templates folder. In an .html file, every value is escaped."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(package, "templates"),
        autoescape=jinja2.select_autoescape(["html"]),
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
    )
    environment.filters["repr"] = repr
    return environment.get_template(name)
