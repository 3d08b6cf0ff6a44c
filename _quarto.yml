project:
  type: website

format:
  html:
    theme: cosmo
    css: styles.css
    toc: true
    tbl-colwidths: false
    grid:
      body-width: 920px
    html-math-method: mathml

website:
  search: true
  page-navigation: true
  sidebar:
    style: floating
    collapse-level: 1

metadata-files: [nbdev.yml, sidebar.yml]
