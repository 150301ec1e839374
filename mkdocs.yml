site_name: aiservice
site_description: Typed interfaces that a language model implements
strict: true
theme:
  name: readthedocs
  highlightjs: false
  navigation_depth: 2
extra_css: [manual.css]
hooks: [docs/reference.py]
exclude_docs: |
  *.py
  __pycache__/
markdown_extensions: [attr_list]
validation:
  omitted_files: warn
  anchors: warn
nav:
  - Start:
      - Tutorial: index.md
      - From LangChain4j, Solon AI or Eino: names.md
  - Typed services:
      - Services: services.md
      - Typed output: output.md
      - Tools: tools.md
      - Memory: memory.md
      - Streams and events: streams.md
      - Images, audio and files: media.md
      - Pause, resume, recover: pausing.md
  - Models:
      - Models: models.md
      - Vendors: vendors.md
      - The embedded model: local.md
  - Larger programs:
      - Agents: agents.md
      - Teams: teams.md
      - Flows: flows.md
      - Flows in YAML: yaml.md
      - Retrieval: retrieval.md
      - MCP: mcp.md
  - Running it:
      - Tenants: tenants.md
      - Runs in the background: background.md
      - Serving: serving.md
      - The playground: playground.md
      - The command: cli.md
      - Bulk jobs: bulk.md
      - Scaling: scaling.md
      - Stores: stores.md
      - Deploying over stored runs: deploying.md
      - Wiring: wiring.md
      - Extending: extending.md
  - Keeping control:
      - Guardrails and interceptors: guardrails.md
      - Cost, limits and the cache: budgets.md
      - Rate limits: rates.md
      - Tracing: tracing.md
      - Testing: testing.md
      - Examples and decisions: examples.md
      - Evals and tuning: evals.md
  - Reference:
      - API reference: reference.md
      - Errors and limits: errors.md
      - The stored format: format.md
      - Speed: speed.md
      - Stress: stress.md
      - Architecture: architecture.md
      - Development: development.md
