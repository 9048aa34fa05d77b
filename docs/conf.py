"""Sphinx's settings for `make site`. build_site.py gathers the pages."""

import re
from typing import Any

from docutils import nodes
from math_core import LatexError, LatexToMathML
from pygments.lexers.special import TextLexer
from sphinx.util import logging

import siolib

project = html_title = "siolib"
release = siolib.__version__
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

nb_execution_mode = "off"  # the stored outputs
nb_merge_streams = True
myst_enable_extensions = ["amsmath", "dollarmath"]
myst_dmath_double_inline = True
myst_heading_anchors = 4

default_role = "code"
# A type such as "ndarray, shape (draws, n)" is prose, in which Sphinx would look for names to link.
napoleon_use_param = napoleon_use_rtype = False
suppress_warnings = ["ref.python"]  # it still does so for attributes
napoleon_use_ivar = True  # or a dataclass's fields would be described twice
autodoc_default_options = {
    "members": True,
    "undoc-members": True,
    "inherited-members": "BaseException, tuple",  # all but theirs
    "member-order": "bysource",
}
autodoc_typehints = "none"  # the docstrings give shapes, which say more

html_theme = "furo"
html_math_renderer = "mathml"  # browsers draw it themselves, where MathJax would be fetched
html_show_copyright = html_copy_source = False
html_static_path = html_css_files = ["site.css"]

MATHS = LatexToMathML(fancy_error=False, allow_unreliable_rendering=True)


def write_maths(writer: Any, node: nodes.Element) -> None:
    block = isinstance(node, nodes.math_block)
    try:
        mathml = MATHS.convert_with_local_state(node.astext(), displaystyle=block)
    except LatexError as error:
        logging.getLogger(__name__).warning(f"{error} in {node.astext()}", location=node)
    else:
        writer.body.append(f'<div class="equation">{mathml}</div>' if block else mathml)
    raise nodes.SkipNode


def keep_plain(app: Any, kind: str, name: str, thing: Any, options: Any, lines: list[str]) -> None:
    """Docstrings are plain text with `code`, but reStructuredText takes |c| and c* for markup."""
    in_example = False  # which is shown as it stands, from its prompt to the next empty line
    for k, line in enumerate(lines):
        in_example = bool(line.strip()) and (in_example or line.lstrip().startswith(">>>"))
        if not in_example:
            lines[k] = re.sub(r"(`[^`]*`)|[|*]|_\b", lambda mark: mark[1] or f"\\{mark[0]}", line)


def setup(app: Any) -> None:
    app.add_html_math_renderer("mathml", (write_maths, None), (write_maths, None))
    app.add_lexer("csv", TextLexer)
    app.connect("autodoc-process-docstring", keep_plain, priority=100)  # before napoleon's markup
