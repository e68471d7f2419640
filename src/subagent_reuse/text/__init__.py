"""Text: paths in prose, search terms, redaction and escaping. Nothing here touches the disk."""
