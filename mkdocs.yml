site_name: QSpeech
theme: readthedocs
nav:
  - index.md
  - own-circuit.md
  - own-model.md
  - data.md
  - layers.md
  - backends.md
  - hardware.md
  - devices.md
  - plugins.md
  - training.md
  - classify.md
  - commands.md
  - keywords.md
  - asr.md
  - spoof.md
  - tts.md
  - comparisons.md
  - inputs.md
  - speed.md
  - architecture.md
  - engine.md
  - api.md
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
