from ungarble.declared.plain import scan_plain as scan_plain
