site_name: nanonet
site_description: Neural networks in NumPy, with backpropagation spelled out
use_directory_urls: false  # so that site/index.html works without a server

nav:
  - Home: index.md
  - Course:
      - course/README.md
      - course/1-one-neuron.md
      - course/2-four-equations.md
      - course/3-costs.md
      - course/4-vanishing-gradients.md
      - course/5-optimizers.md
      - course/6-convolution.md
      - course/7-your-own-layer.md
  - Manual:
      - Looking inside:
          - explain.md
          - gradient-checks.md
          - plots.md
      - Models:
          - layers.md
          - losses.md
          - inputs.md
          - training.md
          - optimizers.md
          - own-loop.md
          - evaluation.md
          - files.md
      - Data:
          - your-data.md
          - images.md
          - augmentation.md
      - Other ways in and out:
          - command.md
          - scikit-learn.md
          - export.md
      - Scale:
          - gpu.md
          - mpi.md
          - performance.md
  - Studies:
      - sonar.md
      - fourier.md
      - fft-study.md
  - architecture.md
  # hooks/reference.py adds the API reference.

hooks:
  - docs/hooks/repository.py
  - docs/hooks/mathematics.py
  - docs/hooks/reference.py
exclude_docs: /hooks/
not_in_nav: /source/
watch: [README.md, nanonet]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # the site fetches nothing
  features: [content.code.copy, navigation.footer, navigation.sections, navigation.tabs]
extra_css: [site.css]

markdown_extensions:
  - md_in_html
  - pymdownx.arithmatex: {generic: true}
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_options: {warn_missing_types: false, warn_unknown_params: false}
            docstring_section_style: list
            filters: ["!^_", "^__call__$"]
            line_length: 100
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_root_heading: true
            show_root_full_path: false
            show_source: false
