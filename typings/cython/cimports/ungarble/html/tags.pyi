from ungarble.html.tags import TagTable as TagTable
