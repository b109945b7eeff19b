site_name: raam
site_description: Recursive auto-associative memories in Python
theme:
  name: readthedocs
use_directory_urls: false
validation:
  anchors: warn
  omitted_files: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            heading_level: 3
            members_order: source
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            filters: ["!^_"]
            docstring_options:
              warnings: false
nav:
  - A tour: index.md
  - Which model: models.md
  - Commands: commands.md
  - Files and objects:
      - formats.md
      - formats-trees.md
      - formats-more.md
      - python.md
  - Codecs:
      - linear.md
      - narrow-codes.md
      - deep.md
      - classic.md
      - vector-output.md
  - Memories:
      - memories.md
      - lraam.md
  - transducers.md
  - pictures.md
  - scale.md
  - papers.md
  - Benchmarks:
      - benchmarks.md
      - benchmarks-deep.md
      - benchmarks-sparse.md
      - benchmarks-lraam.md
      - benchmarks-transducers.md
  - limits.md
  - troubleshooting.md
  - api.md
  - architecture.md
