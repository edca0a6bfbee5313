site_name: QSpeech
theme: readthedocs
nav:
  - index.md
  - How to:
      - own-circuit.md
      - own-network.md
      - own-recordings.md
      - hardware.md
      - papers.md
      - plugins.md
  - Recipes:
      - classify.md
      - commands.md
      - keywords.md
      - asr.md
      - spoof.md
      - tts.md
  - Reference:
      - glossary.md
      - layers.md
      - backends.md
      - devices.md
      - data.md
      - own-model.md
      - training.md
      - comparisons.md
      - inputs.md
      - speed.md
      - api.md
  - Inside:
      - architecture.md
      - engine.md
      - contributing.md
validation:
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., layers, models]
          options:
            show_source: false
            show_root_heading: true
            heading_level: 2
