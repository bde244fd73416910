"""Writes the API reference: every public name, with its docstring and its source."""

import inspect
import pkgutil

from mkdocs.structure.files import File

import nanonet as nn

# The names in `nanonet` itself go by the part of the package that defines them.
TOPICS = {
    "Models": ["model", "history", "reports", "training"],
    "Layers": ["layers"],
    "Losses": ["losses"],
    "Optimisers": ["optimizers"],
    "Explaining and checking": ["explain", "gradcheck"],
    "Data": ["data", "cross_validation"],
    "Export and devices": ["onnx", "backend"],
}
# What the public functions return, which users meet without importing.
RESULTS = [
    "nanonet.reports:Report",
    "nanonet.cross_validation:Scores",
    "nanonet.explain.explanation:Explanation",
    "nanonet.explain.step:Step",
    "nanonet.explain.worksheets:Worksheet",
    "nanonet.gradcheck:GradientReport",
    "nanonet.gradcheck:Fault",
    "nanonet.gradcheck:Finding",
]


def on_files(files, config):
    section = []
    for title, text in pages().items():
        address = f"api/{title.lower().replace(' ', '-')}.md"
        files.append(File.generated(config, address, content=f"# {title}\n\n{text}"))
        section.append({title: address})
    config.nav.append({"API reference": section})


def pages():
    """Markdown, by title."""
    public = [getattr(nn, name) for name in nn.__all__] + list(map(pkgutil.resolve_name, RESULTS))
    parts = {part: "" for each in TOPICS.values() for part in each}
    modules = {}
    for thing in public:
        if inspect.ismodule(thing):
            modules[thing.__name__] = "".join(entry(thing, name) for name in public_names(thing))
        else:
            parts[thing.__module__.split(".")[1]] += entry(inspect.getmodule(thing), thing.__name__)
    modules["nanonet.sklearn"] = "::: nanonet.sklearn\n"  # importing it would need scikit-learn
    return {title: "".join(map(parts.get, each)) for title, each in TOPICS.items()} | modules


def public_names(module):
    defined = (name for name, each in vars(module).items() if inspect.getmodule(each) is module)
    return getattr(module, "__all__", [name for name in defined if not name.startswith("_")])


def entry(module, name):
    """With the whole source, where mkdocstrings would show only a class's `__init__`."""
    thing, text = getattr(module, name), f"::: {module.__name__}.{name}\n\n"
    if not callable(thing):
        return text
    summary = f"<summary>Source of {name}, in {thing.__module__}</summary>"
    source = f"````python\n{inspect.getsource(thing)}````"
    return f"{text}<details class=quote markdown>{summary}\n\n{source}\n\n</details>\n\n"
