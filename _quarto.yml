project:
  type: website

format:
  html:
    theme: cosmo
    toc: true
    html-math-method: mathml

metadata-files: [nbdev.yml, sidebar.yml]
