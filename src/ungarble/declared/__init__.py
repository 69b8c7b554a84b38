"""What the bytes claim: BOM, Content-Type, declarations in documents; what a browser obeys."""
