from ungarble.web.tags import TagTable as TagTable
