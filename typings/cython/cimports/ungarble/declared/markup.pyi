from ungarble.declared.markup import scan_markup as scan_markup
