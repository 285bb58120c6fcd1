"""Users' files and objects as a `Graph`. `reading` runs these stages, each once:

open      `sources`, `delimited`, `graphs`: a file or an object becomes a `Table`
columns   `headers`, `columns`: its header, and what each column is for
ids       `ids`, `network`, `lists`, `labels`: ids become node indices
encode    `values`, `encoding`, `leaks`: cells become features and edge attributes
assemble  `assembly`: the parts become a `Graph`
"""
