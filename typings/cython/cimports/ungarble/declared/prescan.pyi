from ungarble.declared.prescan import scan_markup as scan_markup
