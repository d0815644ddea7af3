site_name: skcalib
theme:
  name: readthedocs
  highlightjs: false
strict: true
validation:
  anchors: warn
markdown_extensions:
  - tables
  - toc:
      permalink: true
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_options:
              warn_unknown_params: false
              warn_missing_types: false
            docstring_section_style: list
            heading_level: 3
            inherited_members: true
            show_bases: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false
nav:
  - index.md
  - costs.md
  - input.md
  - choosing.md
  - kernels.md
  - deciding.md
  - trees.md
  - certificates.md
  - review.md
  - logs.md
  - deploying.md
  - monitoring.md
  - ecosystem.md
  - storing.md
  - scale.md
  - theory.md
  - theory-limits.md
  - theory-logs.md
  - benchmarks.md
  - Results:
      - results/cost.md
      - results/large.md
      - results/rare.md
      - results/ablation.md
      - results/changed-costs.md
      - results/boosting.md
      - results/holes.md
      - results/formula.md
      - results/logs.md
      - results/trials.md
      - results/routing.md
      - results/logs-coverage.md
      - results/logs-widths.md
      - results/kernel.md
      - results/linear.md
      - results/cvxpy.md
      - results/small.md
      - results/scale.md
      - results/coverage.md
      - results/tightness.md
      - results/avoidable.md
      - results/avoidable-real.md
      - results/avoidable-weak.md
      - results/monitor.md
      - results/certify.md
      - results/limits-validity.md
      - results/limits-cost.md
      - results/limits-speed.md
      - results/subgroups.md
      - results/price.md
      - results/export.md
      - results/shap.md
  - architecture.md
  - api.md
