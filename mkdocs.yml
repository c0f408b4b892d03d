# The docs' site, which scripts/docs builds with Zensical.
site_name: shiny-subagents
use_directory_urls: false # so that the built pages open as files, with no server

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - Concepts: concepts.md
  - How-to:
      - Build agents:
          - agents.md
          - models.md
          - agent-files.md
          - code-agents.md
          - files.md
          - teams.md
          - handoff.md
          - subtasks.md
          - long-work.md
          - state.md
          - memory.md
          - mcp.md
      - Keep them in check:
          - limits.md
          - control.md
          - disclosure.md
      - Show and save their work:
          - embedding.md
          - chat.md
          - panel.md
          - history.md
          - storage.md
      - Question the record:
          - search.md
          - audit.md
          - sharing.md
      - Run the app:
          - specialists.md
          - analyst.md
          - gmail.md
          - deploying.md
          - viewers.md
          - operating.md
          - security.md
  - Reference:
      - api.md
      - settings.md
      - format.md
  - Project:
      - figures.md
      - architecture.md

theme:
  font: false # The default comes from the network.
  features: [content.code.copy, navigation.footer, navigation.sections]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

validation:
  invalid_links: true
  invalid_link_anchors: true

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            extensions: [scripts/public_api.py]
            # One entry of "Args" may cover several arguments, which Griffe warns of.
            docstring_options: { warnings: false }
            docstring_section_style: list
            filters: public
            heading_level: 3
            inherited_members: true
            line_length: 80
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_root_toc_entry: false
            show_signature_annotations: true
            show_source: false
