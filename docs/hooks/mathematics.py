"""Typesets `$…$` and `math` blocks as MathML while the site is built, so a page needs no script.

Those are the two forms that Git hosts typeset too. LaTeX that does not convert fails the build.
"""

import html
import re

from math_core import LatexToMathML

BLOCK = re.compile(r"^```math\n(.*?)^```$", re.DOTALL | re.MULTILINE)
MARKED = re.compile(r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.DOTALL)


def on_page_markdown(markdown, **_):
    return BLOCK.sub(r"$$\n\1$$", markdown)  # as Arithmatex wants it


def on_page_content(content, **_):
    return MARKED.sub(typeset, content)


def typeset(match):
    display, latex = match[1] == "div", html.unescape(match[2])
    mathml = LatexToMathML().convert_with_local_state(latex, displaystyle=display)
    return f'<div class="equation">{mathml}</div>' if display else mathml
